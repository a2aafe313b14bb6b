"""The search over candidate groups, with p-values that allow for the whole of it.

Each group's z-score is set against the strongest group of its family under every permutation
of the sides, and the significance level is divided among the families and their two sides.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fidwitness.maths import permutation, shares
from fidwitness.maths.candidates import Family, Pool

LEVEL = 0.05
_CLASSES_TRIED = 4


@dataclass(frozen=True)
class Group:
    side: str
    members: np.ndarray
    p_value: float
    z_score: float
    seed_class: int | None


@dataclass(frozen=True)
class _Calibrated:
    family: Family
    spread: np.ndarray | float
    null: dict[str, np.ndarray]  # by side, the highest z-score under each permutation


class Scan:
    def __init__(
        self, pool: Pool, families: list[Family], largest: float, rng: np.random.Generator
    ) -> None:
        """Groups other than classes may hold at most `largest` of either side."""
        self.pool, self.largest = pool, largest
        self.calibrated = []
        for family in families:
            if (rows := family.testable).any():
                null = permutation.null_z_scores(family.tested[rows], pool.is_fake[rows], rng)
                spread = 1.0
                if family.probabilities is not None:  # they vary less than 0 and 1 do
                    spread = np.sqrt(np.mean(null**2, axis=0)).clip(min=0.05)
                tails = {side: _towards(side, null / spread).max(axis=1) for side in family.weights}
                self.calibrated.append(_Calibrated(family, spread, tails))

    def best(self, remaining: np.ndarray, sides: list[str]) -> Group | None:
        """Return the group with the highest z-score among the `remaining` images, a mask (n,)."""
        groups = [
            group for tested in self.calibrated for group in self._groups(tested, remaining, sides)
        ]
        if not groups:
            return None
        # Among significant groups the z-score decides, whatever its family's part of the level.
        best = max(groups, key=lambda group: (-max(group.p_value, LEVEL), group.z_score))
        alike = [group for group in groups if group.side == best.side and _overlap(group, best)]
        # A class is the more useful account of the same images, and it parts two lost classes
        # that look alike.
        classes = [
            group
            for group in alike
            if group.seed_class is not None
            and group.p_value <= max(LEVEL, best.p_value)
            and self._excess(group) >= 0.7 * self._excess(best)
        ]
        chosen = max(classes, key=lambda group: group.z_score, default=best)
        return replace(chosen, p_value=min(group.p_value for group in alike))

    def _groups(
        self, tested: _Calibrated, remaining: np.ndarray, sides: list[str]
    ) -> Iterator[Group]:
        family, is_fake = tested.family, self.pool.is_fake
        rows, are_classes = family.testable & remaining, family.probabilities is not None
        z_scores = shares.z_scores(family.tested[rows], is_fake[rows]) / tested.spread
        counts = [
            np.count_nonzero(family.members[rows & side], axis=0) for side in (~is_fake, is_fake)
        ]
        z_scores[sum(counts) == 0] = 0
        if not are_classes:
            z_scores[sum(counts) > 0.55 * rows.sum()] = 0  # the complement of a smaller group
            for count, own in zip(counts, (~is_fake, is_fake), strict=True):
                z_scores[count > self.largest * np.sum(family.testable & own)] = 0
        for side in sides:
            z_score = _towards(side, z_scores)
            for column in np.argsort(-z_score)[: _CLASSES_TRIED if are_classes else 1].tolist():
                if z_score[column] > 0:
                    p = _p_value(z_score[column], tested.null[side], len(z_score))
                    p, members = min(p / family.weights[side], 1.0), family.members[:, column]
                    seed_class = column if are_classes else None
                    yield Group(side, members & remaining, p, z_score[column], seed_class)

    def _excess(self, group: Group) -> float:
        """Return the part of the group's heavy-side images that the light side does not match."""
        heavy = self.pool.heavy(group.side)
        return 1 - group.members[~heavy].mean() / max(group.members[heavy].mean(), 1e-12)


def _p_value(z_score: float, null: np.ndarray, groups: int) -> float:
    """Beyond every permutation, a union bound on the normal tail says how far beyond."""
    p = float(permutation.p_value(z_score, null))
    if z_score > null.max() + 1e-6:
        p = min(p, max(groups * math.erfc(z_score / math.sqrt(2)) / 2, 1e-12))
    return p


def _towards(side: str, z_scores: np.ndarray) -> np.ndarray:
    return z_scores if side == "under" else -z_scores


def _overlap(first: Group, second: Group) -> bool:
    smaller = min(first.members.sum(), second.members.sum())
    return np.sum(first.members & second.members) >= 0.5 * smaller
