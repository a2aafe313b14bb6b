"""Permutation tests: of any statistic, and of groups of images, allowing for a search."""

from collections.abc import Iterator

import numpy as np

from fidwitness.maths.moments import blocks
from fidwitness.maths.shares import z_score

PERMUTATIONS = 999


def _shuffles(sides: np.ndarray, rng: np.random.Generator, count: int) -> Iterator[np.ndarray]:
    """Yield `count` permutations of 0/1 `sides` as float32 rows, a few at a time."""
    for part in blocks(count, max(1, 2**23 // len(sides))):
        rows = np.tile(sides.astype(np.float32), (part.stop - part.start, 1))
        yield rng.permuted(rows, axis=1, out=rows)


def p_value(observed: np.ndarray | float, null: np.ndarray) -> np.ndarray:
    """Return (1 + #(null >= observed)) / (1 + P), for `null` (P,) and `observed` of any shape."""
    reached = len(null) - np.searchsorted(np.sort(null), np.asarray(observed) - 1e-6)
    return (1 + reached) / (1 + len(null))


def assignments(sides: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return 0/1 `sides` (n,) and then P shuffles of them, (1 + P, n); fewer if n is large."""
    count = PERMUTATIONS if len(sides) <= 5000 else 199
    return np.vstack([sides.astype(np.float32), *_shuffles(sides, rng, count)])


def first_p_value(statistics: np.ndarray) -> float:
    """Return the `p_value` of the first of `statistics` (1 + P,), one per row of `assignments`."""
    scale = 100 * float(statistics[1:].std()) or 1.0  # float32 rounding must not break a tie
    return float(p_value(statistics[0] / scale, statistics[1:] / scale))


def null_z_scores(
    members: np.ndarray, is_second: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the z-scores of `members` (n, groups) under P random sides: (P, groups)."""
    sizes, total = members.sum(axis=0, dtype=np.float64), int(is_second.sum())
    parts = list(blocks(len(members), 8192))
    second = np.vstack(
        [
            sum(rows[:, part] @ members[part].astype(np.float32) for part in parts)
            for rows in _shuffles(is_second, rng, PERMUTATIONS)
        ]
    )
    return z_score(sizes - second, second, len(members) - total, total)
