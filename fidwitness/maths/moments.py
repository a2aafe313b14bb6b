"""Means, covariances and their factors, in float64."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

BLOCK = 2048


@dataclass(frozen=True)
class Moments:
    mean: np.ndarray
    covariance: np.ndarray  # divided by count - 1, as every FID tool but StyleGAN's does
    count: int | None  # None for a peer's statistics file, which does not record it

    def second(self) -> np.ndarray:
        """Return the uncentred second moment E[x xᵀ]."""
        shrink = 1 - 1 / self.count if self.count else 1
        return shrink * self.covariance + np.outer(self.mean, self.mean)


def blocks(count: int, size: int = BLOCK) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def moments_of(codes: np.ndarray) -> Moments:
    """Return the moments of (n, d) codes, centring first so that a large mean costs no digits."""
    mean = codes.mean(axis=0, dtype=np.float64)
    scatter = np.zeros((codes.shape[1],) * 2)
    for rows in blocks(len(codes), 2 * BLOCK):
        centred = codes[rows] - mean
        scatter += centred.T @ centred
    scatter /= len(codes) - 1
    return Moments(mean, scatter, len(codes))


def factor(covariance: np.ndarray) -> np.ndarray:
    """Return L of shape (d, rank) with L Lᵀ = covariance.

    Pivoted Cholesky stops at the rank, so singular covariances need no added diagonal.
    """
    from scipy.linalg import lapack

    lower, pivots, rank, _ = lapack.dpstrf(covariance.T, lower=True)
    result = np.empty((len(covariance), rank))
    result[pivots - 1] = np.tril(lower[:, :rank])
    return result
