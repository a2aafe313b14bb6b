"""The result of `test`."""

from dataclasses import dataclass, field

import numpy as np

from fidwitness.results.base import Distance, Shown


@dataclass(frozen=True)
class Telling:
    """The images of one side that most set it apart from the other."""

    images: list[str]
    significant: bool
    label: str | None
    traits: list[str]
    shown: list[Shown] = field(repr=False)
    names: list[str] = field(repr=False)  # of all the side's images
    scores: np.ndarray = field(repr=False, compare=False)  # NaN if not tested


@dataclass(frozen=True, kw_only=True)
class TwoSampleTest(Distance):
    method: str
    statistic: float
    p_value: float
    significant: bool
    details: dict[str, float]
    telling_real: Telling
    telling_fake: Telling
    kernel_gauss_wasserstein: float | None = None
    sinkhorn_divergence: float | None = None
    sheet: str | None = None

    def telling(self, side: str) -> Telling:
        return self.telling_real if side == "real" else self.telling_fake

    @property
    def shown(self) -> list[Shown]:
        return self.telling_real.shown + self.telling_fake.shown
