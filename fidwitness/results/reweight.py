"""The result of `reweight`."""

from dataclasses import dataclass, field

import numpy as np

from fidwitness.results.base import Check, Record, Shown, Side


@dataclass(frozen=True, kw_only=True)
class Reweighting(Record):
    """The distances are max-sliced Bures, on the same reals that the weights were fitted to."""

    real: Side
    fake: Side
    label: str | None
    kernel: str
    bandwidth: float | None
    distance_before: float
    distance_after: float
    effective_sample_size: float
    heaviest: list[str]
    lightest: list[str]
    selected: list[str] | None
    selected_distance: float | None
    checks: list[Check]
    out: str | None = None
    sheet: str | None = None
    selection: str | None = None
    names: list[str] = field(repr=False)
    weights: np.ndarray = field(repr=False, compare=False)  # they sum to 1

    @property
    def shown(self) -> list[Shown]:
        return Shown.rows("fake", self.names, map(self.names.index, self.heaviest + self.lightest))
