"""Permutations of the two sides, and p-values from them."""

from collections.abc import Iterator

import numpy as np

from fidwitness.maths.moments import blocks

PERMUTATIONS = 999


def shuffles(sides: np.ndarray, rng: np.random.Generator, count: int) -> Iterator[np.ndarray]:
    """Yield `count` permutations of 0/1 `sides` as float32 rows, a few at a time."""
    last = int(sides.sum()) - 1
    for part in blocks(count, max(1, 2**21 // len(sides))):
        keys = rng.random((part.stop - part.start, len(sides)))  # quicker than to shuffle
        yield (keys <= np.partition(keys, last, axis=1)[:, last, None]).astype(np.float32)


def p_value(observed: np.ndarray | float, null: np.ndarray) -> np.ndarray:
    """Return (1 + #(null >= observed)) / (1 + P), for `null` (P,) and `observed` of any shape."""
    reached = len(null) - np.searchsorted(np.sort(null), np.asarray(observed) - 1e-6)
    return (1 + reached) / (1 + len(null))


def assignments(sides: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return 0/1 `sides` (n,) and then P shuffles of them, (1 + P, n); fewer if n is large."""
    count = PERMUTATIONS if len(sides) <= 5000 else 199
    return np.vstack([sides.astype(np.float32), *shuffles(sides, rng, count)])


def first_p_value(statistics: np.ndarray) -> float:
    """Return the `p_value` of the first of `statistics` (1 + P,), one per row of `assignments`."""
    scale = 100 * float(statistics[1:].std()) or 1.0  # float32 rounding must not break a tie
    return float(p_value(statistics[0] / scale, statistics[1:] / scale))
