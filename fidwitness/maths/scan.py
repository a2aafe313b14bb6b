"""Many tests at one error level, by Westfall and Young's method on shared permutations.

Under each permutation of the sides, the strongest test of every family is set against that family's
own bar. A test's p-value is the share of permutations in which any test clears its bar as far.
"""

from dataclasses import dataclass

import numpy as np

from fidwitness.maths import permutation, progress, shares
from fidwitness.maths.moments import blocks

LEVEL = 0.05
# The parts of that level. Faults and repeats have large least effects, and so need little of it.
# The last three are kept whether or not they are used, so that asking more erases no finding.
PARTS = {"findings": 0.78, "overall": 0.05, "repeats": 0.01}
PARTS |= {"attributes": 0.07, "words": 0.05, "questions": 0.04}
SIGNS = {"under": 1, "over": -1}
_PERMUTATIONS, _FEWER, _MANY_IMAGES = 9999, 1999, 10_000
_ROUNDING = 1e-3  # of a z-score in float32, which must not break a tie


@dataclass(frozen=True)
class Family:
    """Tests of whether the reals score higher than the fakes (under), or lower (over)."""

    scores: np.ndarray  # (n, tests), from 0 to 1: memberships, probabilities or ranks
    weights: dict[str, float]  # by side: its part of the level, relative to the other families'
    testable: np.ndarray  # (n,): not the rows whose side was used to make the scores


class Scan:
    def __init__(
        self, is_fake: np.ndarray, families: list[Family], part: float, rng: np.random.Generator
    ) -> None:
        """Permute the independent rows of `is_fake` (n,). The tests get this `part` of `LEVEL`."""
        self.is_fake, self.families, self.part = is_fake, families, part
        self._spreads = list(map(_spread, families))
        count = _PERMUTATIONS if len(is_fake) <= _MANY_IMAGES else _FEWER
        keys = [(number, side) for number, each in enumerate(families) for side in each.weights]
        parts = [self._highest(is_fake[None].astype(np.float32))]
        with progress.step("Testing against chance", count, "shuffles") as advance:
            for sides in permutation.shuffles(is_fake, rng, count):
                parts.append(self._highest(sides))
                advance(len(sides))
        highest = np.hstack(parts)
        weights = np.array([families[number].weights[side] for number, side in keys])
        levels = LEVEL * part * weights / weights.sum()
        bars = np.array([np.quantile(row, 1 - p) for row, p in zip(highest, levels, strict=True)])
        self._bars = dict(zip(keys, bars, strict=True))
        self._null = np.max(highest[:, 1:] - bars[:, None], axis=0)

    def test(
        self, number: int, side: str, among: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a family's z-scores and p-values, each (tests,), on all rows or a mask `among`."""
        sides = self.is_fake[None].astype(np.float32)
        z_scores = SIGNS[side] * self._z_scores(number, sides, among)[0]
        p = permutation.p_value(z_scores - self._bars[number, side] - _ROUNDING, self._null)
        return z_scores, np.where(z_scores > 0, np.minimum(p / self.part, 1), 1.0)

    def _highest(self, sides: np.ndarray) -> np.ndarray:
        found = []
        for number, family in enumerate(self.families):
            z_scores = self._z_scores(number, sides)
            found += [np.max(SIGNS[side] * z_scores, axis=1) for side in family.weights]
        return np.array(found)

    def _z_scores(
        self, number: int, sides: np.ndarray, among: np.ndarray | None = None
    ) -> np.ndarray:
        """Return (P, tests) for rows of 0/1 `sides` (P, n)."""
        family = self.families[number]
        tested = (family.testable if among is None else family.testable & among).astype(np.float32)
        inside = np.zeros((len(sides), family.scores.shape[1]), np.float32)
        sizes = np.zeros(family.scores.shape[1], np.float32)
        for rows in blocks(len(tested), 8192):
            scores = np.multiply(family.scores[rows], tested[rows, None], dtype=np.float32)
            inside += sides[:, rows] @ scores
            sizes += scores.sum(axis=0)
        fakes = sides @ tested[:, None]
        for rows in blocks(len(sides), 2**15 // len(sizes) + 1):  # which stay in the cache
            own, count = inside[rows], fakes[rows]
            inside[rows] = shares.z_score(sizes - own, own, tested.sum() - count, count)
        return inside / self._spreads[number]


def both_ways(
    is_fake: np.ndarray, scores: np.ndarray, part: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Test each column of `scores` (n, t). Return z, positive if the reals have more, and p."""
    family = Family(scores, dict.fromkeys(SIGNS, 1), np.ones_like(is_fake))
    scan = Scan(is_fake, [family], part, rng)
    (z_scores, under), (_, over) = (scan.test(0, side) for side in SIGNS)
    return z_scores, np.minimum(under, over)


def _spread(family: Family) -> np.ndarray | float:
    if family.scores.dtype == bool or not family.testable.any():
        return 1.0
    scores, weights = family.scores, family.testable / family.testable.sum()
    mean, square = (
        np.einsum("i,ij", weights, scores),
        np.einsum("i,ij,ij->j", weights, scores, scores),
    )
    return shares.spread(mean, square).astype(np.float32)


def ranks(values: np.ndarray) -> np.ndarray:
    """Return each column of `values` (n, t) as ranks from 0 to 1. Equal values share one."""
    ordered = np.sort(values, axis=0)
    places = [
        np.searchsorted(all_of, own, "left") + np.searchsorted(all_of, own, "right")
        for all_of, own in zip(ordered.T, values.T, strict=True)
    ]
    return (np.transpose(places) / (2 * len(values))).astype(np.float32)
