"""Reals that only one of two sets reaches, as when many small classes are lost together.

No one of those classes could pass a test, and their images have no direction in common. So the
reals that only the first set reaches are counted, less those that only the second does.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fidwitness.maths import pairs, permutation, shares
from fidwitness.maths.moments import blocks

NEIGHBOURS = 5  # a class needs this many images in a set to show; by chance one real in 32 does
_LOPSIDED = 2.5  # the z-score of a class that goes from five images to none, or from twelve to two
_PERMUTATIONS = 1999


@dataclass(frozen=True)
class Reach:
    excess: float  # as a share of the reals; negative if the second set reaches more
    p_value: float  # two-sided
    rows: np.ndarray  # of the reals that only the wider set reaches


def by_neighbours(real: np.ndarray, both: np.ndarray, rng: np.random.Generator) -> Reach:
    """Ask which half of `both` (2n, d) holds all k neighbours of each of the `real` rows (m, d).

    If a set has the part p of all the neighbours, chance alone gives it pᵏ of the reals. That is
    taken off, so a set that is a little closer everywhere has no excess.
    """
    neighbours = np.vstack(
        [
            np.argpartition(pairs.matrix(real[part], both), NEIGHBOURS)[:, :NEIGHBOURS].copy()
            for part in blocks(len(real), 2**24 // len(both) + 1)
        ]
    )

    def only(sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = sides.astype(np.int8)[:, neighbours].sum(axis=2, dtype=np.int8)
        p = own.mean(axis=1) / NEIGHBOURS
        return 1 * (own == NEIGHBOURS) - (own == 0), p**NEIGHBOURS - (1 - p) ** NEIGHBOURS

    return _tested(only, len(both), rng)


def by_classes(real: np.ndarray, both: np.ndarray, least: float, rng: np.random.Generator) -> Reach:
    """Ask which half of `both` (2n,) has each class of `real` (m,); all are class numbers.

    The other half must lack the part `least` of it.
    """
    sizes = np.bincount(both, minlength=real.max() + 1)

    def only(sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first = np.array([np.bincount(both, row, len(sizes)) for row in sides])
        z_scores = shares.z_score(first, sizes - first, len(both) / 2, len(both) / 2)
        large = np.minimum(first, sizes - first) <= (1 - least) * np.maximum(first, sizes - first)
        return (np.sign(z_scores) * (large & (np.abs(z_scores) > _LOPSIDED)))[:, real], np.zeros(1)

    return _tested(only, len(both), rng)


def _tested(
    only: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    count: int,
    rng: np.random.Generator,
) -> Reach:
    """From sides (P, 2n), `only` gives each real 1, 0 or -1 (P, m), and their mean by chance."""
    is_first = np.arange(count) < count // 2
    signs, by_chance = only(is_first[None])
    seen = float(signs.mean() - by_chance[0])
    shuffled = map(only, permutation.shuffles(is_first, rng, _PERMUTATIONS))
    null = np.concatenate([each.mean(axis=1) - chance for each, chance in shuffled])
    p = float(permutation.p_value(abs(seen), np.abs(null)))
    return Reach(seen, p, np.flatnonzero(signs[0] == np.sign(seen)))
