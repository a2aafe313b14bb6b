"""The Gaussian kernel, and a feature map under which a linear method becomes its kernel form."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fidwitness.maths import pairs
from fidwitness.maths.moments import blocks, sample

LANDMARKS = 500  # as in the paper
_SAMPLE = 1000  # rows that settle a quantile of the distances


def decay(values: np.ndarray, rate: float = 1.0) -> np.ndarray:
    """Return exp(-rate x), in any shape, stopping short of subnormals, which slow products."""
    exponents = values * -rate
    return np.exp(exponents.clip(-40, 0, out=exponents), out=exponents)


def gaussian(squares: np.ndarray, bandwidth: float) -> np.ndarray:
    """Return exp(-|x - y|² / (2 bandwidth²)) from squared distances of any shape."""
    return decay(squares, 0.5 / bandwidth**2)


def typical_distance(
    sets: Sequence[np.ndarray], rng: np.random.Generator, quantile: float = 0.5
) -> float:
    """Return a quantile of |x - y| over unequal rows of the pooled (n, d) `sets`."""
    rows = sample(sets, _SAMPLE, rng)
    squares = pairs.matrix(rows, rows)
    squares = squares[squares > 1e-6 * squares.max()]
    return float(np.sqrt(np.quantile(squares, quantile))) if len(squares) else 1.0


@dataclass(frozen=True)
class Features:
    """φ(x) = k(x, Z) K(Z, Z)^(-1/2), for landmarks Z.

    A unit direction here is a function Σ αᵢ k(·, zᵢ) with αᵀKα = 1, as in the paper's Algorithm 1.
    """

    landmarks: np.ndarray
    bandwidth: float
    whitener: np.ndarray

    @classmethod
    def fit(cls, sets: Sequence[np.ndarray], rng: np.random.Generator) -> Features:
        """Fit to the pooled (n, d) `sets`, with their median distance as the bandwidth."""
        bandwidth = typical_distance(sets, rng)
        landmarks = sample(sets, LANDMARKS, rng)
        gram = gaussian(pairs.matrix(landmarks, landmarks).astype(np.float64), bandwidth)
        values, vectors = np.linalg.eigh(gram)
        kept = values > 1e-7 * values[-1]  # the distances are float32
        return cls(landmarks, bandwidth, vectors[:, kept] / np.sqrt(values[kept]))

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        """Map codes (n, d) to φ (n, landmarks)."""
        parts = (pairs.matrix(codes[rows], self.landmarks) for rows in blocks(len(codes)))
        return np.vstack(
            [gaussian(part.astype(np.float64), self.bandwidth) @ self.whitener for part in parts]
        )
