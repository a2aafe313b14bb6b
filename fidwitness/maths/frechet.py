"""The Fréchet distance between two Gaussians, and where it comes from.

With Σ_real = L₁L₁ᵀ and Σ_fake = L₂L₂ᵀ, the distance is
|Δμ|² + tr Σ_real + tr Σ_fake - 2 (sum of the singular values of L₂ᵀL₁).
No matrix root is taken, so singular covariances are ordinary input.
"""

from dataclasses import dataclass

import numpy as np

from fidwitness.maths.moments import Moments, factor, moments_of, shown_blocks


@dataclass(frozen=True)
class Gaussian:
    mean: np.ndarray
    factor: np.ndarray  # (d, rank), with covariance = factor @ factor.T

    @classmethod
    def of(cls, codes: np.ndarray) -> Gaussian:
        """Return the mean (d,) of codes (n, d), and L with L Lᵀ = their covariance."""
        if len(codes) > codes.shape[1]:
            moments = moments_of(codes)
            return cls(moments.mean, factor(moments.covariance))
        # Few codes are their own factor. Centring makes one row redundant, and folding it into
        # the others keeps a zero singular value, with its large rounding error, out of the sum.
        mean = codes.mean(axis=0, dtype=np.float64)
        rows = codes[1:] - (mean + (codes[0] - mean) / (np.sqrt(len(codes)) + 1))
        return cls(mean, rows.T / np.sqrt(len(rows)))


def distance(real: Gaussian, fake: Gaussian) -> float:
    """Return |Δμ|² + |L₁|² + |L₂|² - 2 |L₂ᵀL₁|_*, for factors (d, rank)."""
    cross = fake.factor.T @ real.factor
    return _of_cross(real, fake, cross, np.linalg.eigvalsh(_gram(cross)))


def of_full_rank(real: Moments, fake: Moments) -> float | None:
    """Return the distance from the eigenvalues of L₁ᵀΣ₂L₁ (d, d), or None if nearly singular."""
    from scipy.linalg import eigvalsh, lapack

    lower, failed = lapack.dpotrf(real.covariance.T, lower=True, clean=False)
    if failed:
        return None
    product = lapack.dsygst(fake.covariance.T, lower, itype=2, lower=True)[0]  # L₁ᵀ Σ_fake L₁
    values = _roots(eigvalsh(product, overwrite_a=True, check_finite=False, driver="ev"))
    spread = np.trace(real.covariance) + np.trace(fake.covariance)
    return None if values is None else _total(real.mean - fake.mean, spread, values)


class Coupling:
    """The best matching of two Gaussians, which splits their distance by direction and by image."""

    def __init__(self, real: Gaussian, fake: Gaussian) -> None:
        self.real, self.fake = real, fake
        cross = fake.factor.T @ real.factor
        tall = len(cross) > cross.shape[1]
        squares, vectors = np.linalg.eigh(_gram(cross))
        self.distance = _of_cross(real, fake, cross, squares)
        kept = squares > 1e-14 * squares.max(initial=0)
        values, vectors = np.sqrt(squares[kept]), vectors[:, kept]
        partners = (cross if tall else cross.T) @ vectors / values
        left, right = (partners, vectors) if tall else (vectors, partners)
        # Column k of each is one matched pair of axes.
        self.real_axes, self.fake_axes = real.factor @ right, fake.factor @ left
        self.values = values

    def along(self, direction: np.ndarray) -> float:
        """Return E[(wᵀ(x - y))²] over matched x and y, for unit w (d,). Orthogonal parts add up."""
        spreads = sum(np.sum((direction @ side.factor) ** 2) for side in (self.real, self.fake))
        matched = (direction @ self.real_axes) @ (direction @ self.fake_axes)
        return max(
            0.0, float((direction @ (self.real.mean - self.fake.mean)) ** 2 + spreads - 2 * matched)
        )

    def influence(self, codes: np.ndarray, side: str) -> np.ndarray:
        """Return φ (n,) for a side's codes (n, d): without an image the distance falls by φ / n.

        φ = 2 cᵀΔμ + cᵀ(I - T) c less its mean, for the centred code c and the transport map T.
        """
        own, other = (self.real, self.fake) if side == "real" else (self.fake, self.real)
        axes = self.fake_axes if side == "real" else self.real_axes
        # The transport map towards the other side is the product of this with its transpose.
        root = (axes / np.sqrt(self.values)).astype(codes.dtype)
        scores = np.empty(len(codes))
        for rows in shown_blocks("Weighing each image", len(codes)):
            centred = codes[rows] - own.mean
            moved = centred.astype(codes.dtype) @ root
            scores[rows] = (
                2 * centred @ (own.mean - other.mean) + _squares(centred) - _squares(moved)
            )
        return scores - scores.mean()


def _gram(cross: np.ndarray) -> np.ndarray:
    return cross.T @ cross if len(cross) > cross.shape[1] else cross @ cross.T


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows, dtype=np.float64)


def _roots(squares: np.ndarray) -> np.ndarray | None:
    """Return singular values from their squares, unless squaring lost digits that matter."""
    rounding = 1e-15 * squares.max(initial=0)
    values = np.sqrt(squares.clip(min=0))
    doubt = np.sum(np.sqrt(values**2 + rounding) - values)
    return values if doubt <= 1e-7 * values.sum() else None


def _of_cross(real: Gaussian, fake: Gaussian, cross: np.ndarray, squares: np.ndarray) -> float:
    if (values := _roots(squares)) is None:
        values = np.linalg.svd(cross, compute_uv=False)
    spread = _squares(real.factor).sum() + _squares(fake.factor).sum()
    return _total(real.mean - fake.mean, spread, values)


def _total(shift: np.ndarray, spread: float, values: np.ndarray) -> float:
    total = shift @ shift + spread - 2 * values.sum()
    return float(total) if total > 1e-11 * spread else 0.0
