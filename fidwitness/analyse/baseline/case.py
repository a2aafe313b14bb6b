"""Two checkpoints, each measured against the same reals, and the level that their tests share."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from fidwitness.analyse import classes
from fidwitness.analyse.attributes.model import Attributes
from fidwitness.analyse.distances import Estimate
from fidwitness.analyse.faults.overall import Overall
from fidwitness.analyse.modes import Modes
from fidwitness.analyse.pair import Pair
from fidwitness.codeset import CodeSet
from fidwitness.maths.scan import LEVEL
from fidwitness.maths.shares import Shares

# The parts of the one level. Only "kinds" needs much of it, for a thinned class: it covers the
# search and the repeats. The rest have large least effects.
PARTS = {
    "kinds": 0.7,
    "attributes": 0.05,
    "strays": 0.06,
    "reach": 0.05,
    "distance": 0.05,
    "copies": 0.04,
    "faults": 0.05,
}


def critical_z(test: str, among: int = 1) -> float:
    return NormalDist().inv_cdf(1 - LEVEL * PARTS[test] / among)


@dataclass(frozen=True)
class Measured:
    """A checkpoint against the reals."""

    pair: Pair
    overall: Overall
    estimate: Estimate  # of the distance, at the smaller of the two checkpoints' counts
    copy_of: np.ndarray  # for each image, the original that it copies, or -1

    @property
    def images(self) -> CodeSet:
        return self.pair.fake

    @property
    def count(self) -> int:
        return len(self.images.names)

    @property
    def is_broken(self) -> bool:
        """Whether it has too little in common with the reals for its parts to be compared."""
        return self.overall.has("collapse", "no-overlap")


@dataclass(frozen=True)
class Case:
    baseline: Measured
    fake: Measured
    modes: Modes | None
    seed: int
    attributes: Attributes | None = None

    @property
    def real(self) -> CodeSet:
        return self.fake.pair.real

    @property
    def count(self) -> int:
        return min(self.baseline.count, self.fake.count)

    @property
    def checkpoints(self) -> dict[str, Measured]:
        return {"baseline": self.baseline, "fake": self.fake}

    @cached_property
    def pair(self) -> Pair:
        """The baseline, in the place of the reals, and the fakes."""
        old, new = (each.pair.units_by_side[1] for each in (self.baseline, self.fake))
        return Pair(self.baseline.images, self.fake.images, np.r_[old, old.max() + 1 + new])

    @cached_property
    def mode_shares(self) -> dict[str, Shares]:
        """By checkpoint, if the reals have modes."""
        sides = self.checkpoints.items()
        return {s: self.modes.measure(each.images).shares for s, each in sides if self.modes}

    @cached_property
    def classified(self) -> dict[str, bool]:
        """By checkpoint: whether the reals have classes, whose classifier can be trusted on it."""
        modes = self.modes
        return {
            side: bool(modes and modes.confusion and classes.drift(each.pair, modes) is not None)
            for side, each in self.checkpoints.items()
        }

    def by_change(self, change: str) -> tuple[Measured, Measured]:
        """Return the checkpoint that has the defect, and then the other."""
        return (self.fake, self.baseline) if change == "worse" else (self.baseline, self.fake)
