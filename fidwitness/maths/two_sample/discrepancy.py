"""The maximum mean discrepancy, for many kernels and many assignments of sides in one pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fidwitness.maths.pairs import Rows, squared_distances

Kernel = Callable[[np.ndarray], np.ndarray]  # of squared distances


@dataclass(frozen=True)
class Estimates:
    squares: np.ndarray  # (kernels, assignments): the unbiased MMD²
    witness: np.ndarray  # (kernels, n): mean likeness to the other reals, less that to the fakes
    norms: np.ndarray  # (kernels,): the root of the sum of k² over distinct pairs


def estimate(points: np.ndarray, sides: np.ndarray, kernels: Sequence[Kernel]) -> Estimates:
    """Return MMD² = mean k(x, x') + mean k(y, y') - 2 mean k(x, y), over pairs of unequal rows.

    `points` is (n, d), and `sides` (assignments, n) has 1 for a fake. The witness is its first's.
    """
    is_fake = sides[0].astype(np.float64)
    fakes, reals = is_fake.sum(), len(points) - is_fake.sum()
    share = fakes / len(points)
    # Centred, the float32 sums stay small. Each row's sums over all and over fakes come along.
    centred = np.ascontiguousarray(sides.T) - np.float32(share)
    ones = np.ones_like(sides[0])
    forms, norms = np.zeros((len(kernels), len(sides))), np.zeros(len(kernels))
    sums = np.zeros((len(kernels), 2, len(points)))
    own = Rows(points, points.mean(axis=0, dtype=np.float64))
    for rows, columns, squares in squared_distances(own, own):
        for number, kernel in enumerate(kernels):
            block = kernel(squares)
            if rows == columns:
                np.fill_diagonal(block, 0)
            for summed, counted in zip(sums[number], (ones, sides[0]), strict=True):
                summed[rows] += block @ counted[columns]
                if rows != columns:
                    summed[columns] += counted[rows] @ block
            copies = 1 if rows == columns else 2
            forms[number] += copies * np.einsum(
                "ip,ip->p", block @ centred[columns], centred[rows], dtype=np.float64
            )
            norms[number] += copies * float(np.vdot(block, block))

    to_all, to_fakes = sums[:, 0], sums[:, 1]
    total, from_fakes = to_all.sum(axis=1)[:, None], to_all @ sides.T
    among_fakes = forms + 2 * share * from_fakes - share**2 * total
    among_reals = total - 2 * from_fakes + among_fakes
    return Estimates(
        among_reals / (reals * (reals - 1))
        + among_fakes / (fakes * (fakes - 1))
        - 2 * (from_fakes - among_fakes) / (reals * fakes),
        (to_all - to_fakes) / (reals - 1 + is_fake) - to_fakes / (fakes - is_fake),
        np.sqrt(norms),
    )


def power(gram: Any) -> Any:
    """Return MMD² over its standard deviation, which a kernel maximises to give a test power.

    `gram` (2n, 2n) is the kernel among n reals and then n fakes, as an array or a tensor.
    """
    n = len(gram) // 2
    terms = gram[:n, :n] + gram[n:, n:] - gram[:n, n:] - gram[n:, :n]
    means = (terms.sum(1) - terms.diagonal()) / (n - 1)
    return means.mean() / (4 * ((means - means.mean()) ** 2).mean() + 1e-8) ** 0.5


def balanced(
    rows: np.ndarray, is_fake: np.ndarray, most: int, rng: np.random.Generator
) -> np.ndarray:
    """Return (2k,) row numbers from the mask `rows`: k <= `most` reals, and then k fakes."""
    sides = [np.flatnonzero(rows & side) for side in (~is_fake, is_fake)]
    count = min(most, *map(len, sides))
    return np.concatenate([rng.choice(side, count, replace=False) for side in sides])
