"""Means, covariances and their factors, in float64."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fidwitness.maths import progress

BLOCK = 2048


@dataclass(frozen=True)
class Moments:
    mean: np.ndarray
    covariance: np.ndarray  # divided by count - 1, as every FID tool but StyleGAN's does
    count: int | None  # None for a peer's statistics file, which does not record it

    def second(self) -> np.ndarray:
        """Return the uncentred second moment E[x xᵀ], (d, d)."""
        shrink = 1 - 1 / self.count if self.count else 1
        return shrink * self.covariance + np.outer(self.mean, self.mean)


def blocks(count: int, size: int = BLOCK) -> Iterator[slice]:
    """Cut range(count) into slices of `size` rows."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def shown_blocks(title: str, count: int) -> Iterator[slice]:
    """Yield the `blocks` of a pass over `count` images, which shows its progress if it is slow."""
    with progress.step(title, count) as advance:
        for rows in blocks(count):
            yield rows
            advance(rows.stop - rows.start)


def sample(sets: Sequence[np.ndarray], count: int, rng: np.random.Generator) -> np.ndarray:
    """Return up to `count` random rows of the pooled (n, d) `sets`, as (count, d)."""
    starts = np.cumsum([0, *map(len, sets)])
    rows = np.sort(rng.permutation(starts[-1])[:count])
    parts = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    return np.vstack(
        [points[part - start] for points, part, start in zip(sets, parts, starts, strict=False)]
    )


def second_moment(points: np.ndarray) -> np.ndarray:
    """Return XᵀX / n, (d, d), for `points` X of shape (n, d)."""
    return points.T @ points / max(1, len(points))


def moments_of(codes: np.ndarray) -> Moments:
    """Return μ (d,) and Σ (x - μ)(x - μ)ᵀ / (n - 1), (d, d), of codes (n, d)."""
    from scipy.linalg import blas

    parts = shown_blocks("Taking the mean", len(codes))
    mean = sum(codes[rows].sum(axis=0, dtype=np.float64) for rows in parts) / len(codes)
    width = codes.shape[1]
    lower = np.zeros((width, width))
    for rows in shown_blocks("Taking the covariance", len(codes)):
        blas.dsyrk(1 / (len(codes) - 1), (codes[rows] - mean).T, 1.0, lower.T, overwrite_c=True)
    for part in blocks(width, 64):  # mirrored in strips, which stay in the cache
        lower[: part.start, part] = lower[part, : part.start].T
        lower[part, part] += np.tril(lower[part, part], -1).T
    return Moments(mean, lower, len(codes))


def factor(covariance: np.ndarray) -> np.ndarray:
    """Return L of shape (d, rank) with L Lᵀ = covariance.

    Pivoted Cholesky stops at the rank, so singular covariances need no added diagonal.
    """
    from scipy.linalg import lapack

    lower, pivots, rank, _ = lapack.dpstrf(covariance.T, lower=True)
    # Through the transpose, so that each step runs along the rows that LAPACK left in memory.
    return np.triu(lower.T[:rank]).take(np.argsort(pivots), axis=1).T
