"""What changed from a baseline to the fakes."""

from dataclasses import dataclass, field

import numpy as np

from fidwitness.results.base import Shown
from fidwitness.results.witness import Witness


@dataclass(frozen=True)
class DistanceChange:
    """Both checkpoints' distances from the reals, at the smaller of their counts."""

    count: int
    baseline: float
    fake: float
    difference: float  # the fakes' less the baseline's
    interval: tuple[float, float]  # 95%

    @property
    def change(self) -> str | None:
        return "worse" if self.interval[0] > 0 else "better" if self.interval[1] < 0 else None


@dataclass(frozen=True)
class CopiesChange:
    baseline: int  # how many of each checkpoint's images are copies
    fake: int
    limit: int  # the most fakes that would be no clear rise
    change: str | None


@dataclass(frozen=True, kw_only=True)
class Change(Witness):
    """A kind of image that one checkpoint has out of proportion, and the other less so.

    Its `side` is that defect's: of the fakes if it is worse, and of the baseline if it is better.
    """

    change: str  # "better" or "worse"
    baseline_share: float | None
    baseline_share_interval: tuple[float, float] | None
    baseline_images: list[str]
    message: str = ""
    times: int = field(default=0, repr=False)  # how often a picture must come to count as repeated
    shown: dict[str, list[Shown]] = field(repr=False, compare=False)  # by side
    # Of all three sides, if the change is of one kind of image.
    scores_by_side: dict[str, np.ndarray] = field(default_factory=dict, repr=False, compare=False)

    def _all_scores(self) -> dict[str, np.ndarray]:
        return self.scores_by_side

    @property
    def heavy(self) -> str:
        return "real" if self.side == "under" else at_fault(self.change)

    @property
    def difference(self) -> float:
        return abs((self.baseline_share or 0) - (self.fake_share or 0))

    @property
    def size(self) -> float:
        """The part of the larger checkpoint's share that the other lacks."""
        fewer, more = sorted((self.baseline_share or 0, self.fake_share or 0))
        return 1 - fewer / more if more else 0.0


@dataclass(frozen=True, kw_only=True)
class FaultChange:
    """A fault of the whole set that came or grew, or else went or shrank."""

    kind: str
    change: str
    message: str
    measure: str  # what the three values are
    real: float
    baseline: float | None  # None where the two were not measured alike
    fake: float | None
    sheet: str | None = None
    step: float = field(repr=False)  # in the fault's least effects, and what it had to pass
    limit: float = field(repr=False)
    number_format: str = field(repr=False)
    shown: dict[str, list[Shown]] = field(repr=False, compare=False)

    @property
    def values(self) -> str:
        sides = {"real": self.real, "baseline": self.baseline, "fake": self.fake}
        known = (
            f"{s} {value:{self.number_format}}" for s, value in sides.items() if value is not None
        )
        return f"{self.measure[0].upper()}{self.measure[1:]}: {', '.join(known)}."


def at_fault(change: str) -> str:
    """Return the checkpoint that has the defect."""
    return "fake" if change == "worse" else "baseline"
