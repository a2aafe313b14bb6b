"""The search over candidate groups, with p-values that allow for the whole of it.

Each group's evidence is set against the strongest group of its family under every permutation
of the sides, and the significance level is divided among the families and their two sides.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fidwitness.maths import permutation
from fidwitness.maths.candidates import Family, Pool

LEVEL = 0.05
_CLASSES_TRIED = 4


@dataclass(frozen=True)
class Pick:
    side: str
    members: np.ndarray
    p_value: float
    strength: float
    seed_class: int | None


@dataclass(frozen=True)
class _Calibrated:
    family: Family
    spread: np.ndarray | float
    null: dict[str, np.ndarray]  # by side, the strongest evidence under each permutation


class Scan:
    def __init__(
        self, pool: Pool, families: list[Family], largest: float, rng: np.random.Generator
    ) -> None:
        """Groups other than classes may hold at most `largest` of either side."""
        self.pool, self.largest = pool, largest
        self.calibrated = []
        for family in families:
            if (rows := family.testable).any():
                null = permutation.null_evidence(family.tested[rows], pool.is_fake[rows], rng)
                spread = 1.0 if family.chances is None else permutation.spread(null)
                tails = {side: _towards(side, null / spread).max(axis=1) for side in family.weights}
                self.calibrated.append(_Calibrated(family, spread, tails))

    def best(self, remaining: np.ndarray, sides: list[str]) -> Pick | None:
        """Return the strongest group among the `remaining` images."""
        picks = [
            pick for tested in self.calibrated for pick in self._picks(tested, remaining, sides)
        ]
        if not picks:
            return None
        # Among significant groups the evidence decides, whatever its family's part of the level.
        best = max(picks, key=lambda pick: (-max(pick.p_value, LEVEL), pick.strength))
        alike = [pick for pick in picks if pick.side == best.side and _overlap(pick, best)]
        # A class is the more useful account of the same images, and it parts two lost classes
        # that look alike.
        classes = [
            pick
            for pick in alike
            if pick.seed_class is not None
            and pick.p_value <= max(LEVEL, best.p_value)
            and self._excess(pick) >= 0.7 * self._excess(best)
        ]
        chosen = max(classes, key=lambda pick: pick.strength, default=best)
        return replace(chosen, p_value=min(pick.p_value for pick in alike))

    def _picks(
        self, tested: _Calibrated, remaining: np.ndarray, sides: list[str]
    ) -> Iterator[Pick]:
        family, is_fake = tested.family, self.pool.is_fake
        rows, are_classes = family.testable & remaining, family.chances is not None
        evidence = permutation.group_evidence(family.tested[rows], is_fake[rows]) / tested.spread
        counts = [
            np.count_nonzero(family.members[rows & side], axis=0) for side in (~is_fake, is_fake)
        ]
        evidence[sum(counts) == 0] = 0
        if not are_classes:
            evidence[sum(counts) > 0.55 * rows.sum()] = 0  # the complement of a smaller group
            for count, own in zip(counts, (~is_fake, is_fake), strict=True):
                evidence[count > self.largest * np.sum(family.testable & own)] = 0
        for side in sides:
            strength = _towards(side, evidence)
            for column in np.argsort(-strength)[: _CLASSES_TRIED if are_classes else 1].tolist():
                if strength[column] > 0:
                    p = (
                        _p_value(strength[column], tested.null[side], len(strength))
                        / family.weights[side]
                    )
                    members = family.members[:, column] & remaining
                    yield Pick(
                        side,
                        members,
                        min(p, 1.0),
                        strength[column],
                        column if are_classes else None,
                    )

    def _excess(self, pick: Pick) -> float:
        """Return the part of the group's heavy-side images that the light side does not match."""
        heavy = self.pool.heavy(pick.side)
        return 1 - pick.members[~heavy].mean() / max(pick.members[heavy].mean(), 1e-12)


def _p_value(strength: float, null: np.ndarray, groups: int) -> float:
    """Beyond every permutation, a union bound on the normal tail says how far beyond."""
    p = float(permutation.p_value(strength, null))
    if strength > null.max() + 1e-6:
        p = min(p, max(groups * math.erfc(strength / math.sqrt(2)) / 2, 1e-12))
    return p


def _towards(side: str, evidence: np.ndarray) -> np.ndarray:
    return evidence if side == "under" else -evidence


def _overlap(first: Pick, second: Pick) -> bool:
    smaller = min(first.members.sum(), second.members.sum())
    return np.sum(first.members & second.members) >= 0.5 * smaller
