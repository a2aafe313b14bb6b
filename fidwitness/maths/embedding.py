"""Unit-length codes on their top principal axes, where witnesses are sought."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fidwitness.maths.moments import blocks

SAMPLE = 8000  # rows that settle the axes; more would change only the last of them


@dataclass(frozen=True)
class Embedding:
    axes: np.ndarray  # (d, k), orthonormal, largest second moment first

    @classmethod
    def fit(cls, sets: Sequence[np.ndarray], width: int, rng: np.random.Generator) -> Embedding:
        """Fit to the unit rows of the pooled (n, d) `sets`, blind to which set a row is from."""
        share = min(1.0, SAMPLE / sum(map(len, sets)))
        rows = np.vstack(
            [unit(codes[rng.random(len(codes)) < share] if share < 1 else codes) for codes in sets]
        )
        return cls.of_rows(rows, width, rng)

    @classmethod
    def of_rows(cls, rows: np.ndarray, width: int, rng: np.random.Generator) -> Embedding:
        """Fit the top `width` eigenvectors of XᵀX, for `rows` X of shape (n, d)."""
        width = min(width, *rows.shape)
        basis = rng.standard_normal((rows.shape[1], min(width + 16, *rows.shape)), np.float32)
        for _ in range(2):  # subspace iteration
            basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
        inside = (rows @ basis).astype(np.float64)
        return cls(basis @ np.linalg.eigh(inside.T @ inside)[1][:, ::-1][:, :width])

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        """Map codes (n, d) to points (n, k): x / |x| @ axes."""
        axes = self.axes.astype(np.float32)
        return np.vstack([unit(codes[rows]) @ axes for rows in blocks(len(codes))]).astype(
            np.float64
        )


def unit(codes: np.ndarray) -> np.ndarray:
    """Return the rows of `codes` (n, d) at unit length, in float32. A row of zeros stays."""
    lengths = np.sqrt(np.einsum("ij,ij->i", codes, codes))[:, None]
    return (codes / np.where(lengths > 0, lengths, 1)).astype(np.float32, copy=False)
