"""What is kept of a checkpoint once its codes have left memory, and the level of a run's tests."""

from dataclasses import dataclass, field, replace

import numpy as np

from fidwitness.analyse.attributes.model import Reading
from fidwitness.analyse.faults import spread
from fidwitness.analyse.faults.overall import Overall
from fidwitness.analyse.modes import Modes, ModeShares
from fidwitness.analyse.run.film import TYPICAL
from fidwitness.codeset import CodeSet
from fidwitness.maths.scan import LEVEL
from fidwitness.maths.shares import Shares
from fidwitness.results.base import top
from fidwitness.results.comparison import Comparison

# The chance that a whole run of unchanged checkpoints shows a change, by family.
_PARTS = {"modes": 0.7, "attributes": 0.1, "strays": 0.1, "faults": 0.1}
LEVELS = {family: part * LEVEL for family, part in _PARTS.items()}


@dataclass(frozen=True)
class Level:
    """How much of a fault there is, in its least effects."""

    size: float
    error: float
    present: bool  # also as the consequence of a larger fault of the pixels


@dataclass(frozen=True)
class Checkpoint:
    result: Comparison
    levels: dict[str, Level]  # of the kinds of fault that could be measured
    modes: ModeShares | None  # among the images that are no strays
    strays: float | None  # their share
    attributes: Shares | None = None  # of the values in the reals' table
    # The rows that best show each mode, and each of those values.
    of_modes: list[list[int]] = field(default_factory=list)
    of_values: list[list[int]] = field(default_factory=list)

    @classmethod
    def of(
        cls, result: Comparison, images: CodeSet, overall: Overall | None, modes: Modes | None
    ) -> Checkpoint:
        listed, levels = {fault.kind for fault in result.overall}, {}
        for kind, fault in overall.measured.items() if overall else ():
            present = (
                kind in listed if kind in spread.KINDS else bool(overall and overall.has(kind))
            )
            levels[kind] = Level(fault.size, fault.error, present)
        if not modes:
            return cls(result, levels, None, None)
        stray = modes.strays.distances(images) > modes.strays.limit
        # A classifier would put every blot into some class, and so thin all the others.
        own = modes.measure(images, among=None if stray.all() else ~stray)
        typical = modes.typical(images, ~stray | stray.all(), TYPICAL)
        return cls(result, levels, own, float(np.mean(stray)), of_modes=typical)

    def with_attributes(self, reading: Reading) -> Checkpoint:
        typical = [top(scores, TYPICAL) for scores in reading.images.T]
        return replace(self, attributes=reading.shares, of_values=typical)

    @property
    def count(self) -> int:
        return self.result.fake.count or 0

    def has(self, *kinds: str) -> bool:
        return any(self.levels[kind].present for kind in kinds if kind in self.levels)
