"""The one-sided max-sliced Bures distance, at its certified global optimum.

For second moments A and B it is the largest sqrt(wᵀAw) - sqrt(wᵀBw) over |w| <= 1. Its square
is the largest (1 - γ) / γ · λ(γ) over γ in (0, 1], where λ(γ) is the top eigenvalue of γA - B.
That curve can have several peaks, but λ is convex, so chords between known points bound it from
above. The search adds points until no chord leaves room above the best direction found.

For wide matrices λ is estimated in a small subspace. Such estimates are only lower bounds, so
each one that the chords rest on is then proved from above by a Cholesky factorisation.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from fidwitness.maths.moments import blocks, second_moment

_DENSE_WIDTH = 256  # up to here a full eigendecomposition costs less than any iteration
_MAX_SUBSPACE = 320
_MAX_POINTS = 400


@dataclass(frozen=True)
class Slice:
    gap: float  # what `direction` attains, or 0 if no direction does better than w = 0
    direction: np.ndarray
    bound: float  # no direction attains more


def one_sided(heavy: np.ndarray, light: np.ndarray, tolerance: float = 3e-7) -> Slice:
    """Return the unit w that maximises sqrt(wᵀAw) - sqrt(wᵀBw), for `heavy` A and `light` B.

    Both are (d, d) second moments, which may be singular. `tolerance` is relative to the gap.
    """
    return _Search(_Pencil(heavy, light), tolerance).run()


def both_sides(real: np.ndarray, fake: np.ndarray, tolerance: float = 3e-7) -> tuple[Slice, Slice]:
    """Return `one_sided` both ways, under and then over, for two (d, d) second moments."""
    return one_sided(real, fake, tolerance), one_sided(fake, real, tolerance)


def are_few(real: np.ndarray, fake: np.ndarray) -> bool:
    """Whether to solve within the span of the rows (m, d) and (n, d): m + n < 0.7 d."""
    return len(real) + len(fake) < 0.7 * real.shape[1]


def between(real: np.ndarray, fake: np.ndarray, tolerance: float = 3e-7) -> tuple[float, float]:
    """Return the gaps of `both_sides` for the second moments of codes (m, d) and (n, d)."""
    rows = np.vstack([real, fake]).astype(np.float64)
    if are_few(real, fake):  # the gaps need only coordinates in the span, and not its basis
        rows = np.asarray(np.linalg.qr(rows.T, mode="r")).T
    a, b = map(second_moment, np.split(rows, [len(real)]))
    under, over = both_sides(a, b, tolerance)
    return under.gap, over.gap


class _Pencil:
    """Top eigenpairs of γA - B, from one growing subspace that serves every γ."""

    def __init__(self, a: np.ndarray, b: np.ndarray) -> None:
        self.a, self.b, self.width = a, b, len(a)
        # Rows of the orthonormal basis and of its images, and both matrices within it.
        self.basis = self.a_basis = self.b_basis = np.empty((0, self.width))
        self.a_small = self.b_small = np.empty((0, 0))
        self.scratch = np.empty(a.shape)
        if self.width > _DENSE_WIDTH:
            self.extend(np.random.default_rng(0).normal(size=(4, self.width)) @ a)

    def extend(self, rows: np.ndarray) -> bool:
        """Add the part of `rows` that is new, and return whether there was any."""
        rows = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-300)
        for _ in range(2):
            rows = rows - rows @ self.basis.T @ self.basis
            _, lengths, rows = np.linalg.svd(rows, full_matrices=False)
            if not len(rows := rows[lengths > 1e-8]):
                return False
        self.basis = np.vstack([self.basis, rows])
        # One row at a time, since BLAS would first copy the whole matrix for a thin product.
        self.a_basis = np.vstack([self.a_basis, *(self.a @ row for row in rows)])
        self.b_basis = np.vstack([self.b_basis, *(self.b @ row for row in rows)])
        self.a_small = _bordered(self.a_small, self.a_basis[-len(rows) :] @ self.basis.T)
        self.b_small = _bordered(self.b_small, self.b_basis[-len(rows) :] @ self.basis.T)
        return True

    def estimate(self, gamma: float) -> tuple[float, np.ndarray, np.ndarray]:
        """Return a lower bound on λ(γ), its vector, and that vector's residual."""
        values, vectors = np.linalg.eigh(gamma * self.a_small - self.b_small)
        top = vectors[:, -1]
        vector = top @ self.basis
        residual = gamma * top @ self.a_basis - top @ self.b_basis - values[-1] * vector
        return values[-1], vector, residual

    def exact(self, gamma: float) -> tuple[float, np.ndarray]:
        from scipy.linalg import eigh

        last = [self.width - 1] * 2
        values, vectors = eigh(gamma * self.a - self.b, subset_by_index=last, check_finite=False)
        if not len(values):  # LAPACK can find no eigenvalue inside a tight cluster
            values, vectors = np.linalg.eigh(gamma * self.a - self.b)
        return values[-1], vectors[:, -1]

    def second_estimate(self, gamma: float, without: np.ndarray) -> float:
        """Return a lower bound on the top eigenvalue of γA - B - `without` `without`ᵀ."""
        inside = self.basis @ without
        small = gamma * self.a_small - self.b_small - np.outer(inside, inside)
        return np.linalg.eigvalsh(small)[-1]

    def is_at_most(self, gamma: float, value: float, without: np.ndarray | None = None) -> bool:
        """Prove λ(γ) <= value: that holds just when value·I - γA + B has a Cholesky factor."""
        from scipy.linalg import blas, lapack

        matrix = self.scratch
        for rows in blocks(self.width, 32):  # strips stay in the cache, and one triangle will do
            part = rows, slice(rows.start, None)
            np.subtract(self.b[part], gamma * self.a[part], out=matrix[part])
        if without is not None:
            blas.dsyr(1.0, without, lower=True, a=matrix.T, overwrite_a=True)
        matrix.flat[:: self.width + 1] += value
        return lapack.dpotrf(matrix.T, lower=True, overwrite_a=True, clean=False)[1] == 0


class _Search:
    def __init__(self, pencil: _Pencil, tolerance: float) -> None:
        self.pencil, self.tolerance = pencil, tolerance
        self.gap, self.direction = -np.inf, np.eye(1, pencil.width)[0]
        self.ceilings = {0.0: 0.0}  # γ: an upper bound on λ(γ), or a guess at one
        self.unproved: dict[float, tuple[float, float]] = {}  # γ: estimate, squared residual
        # Rounding in wᵀBw passes through a square root.
        self.rounding = 1.5e-8 * np.sqrt(max(np.trace(pencil.a), np.trace(pencil.b), 0))

    @property
    def target(self) -> float:
        return (max(self.gap, 0) * (1 + self.tolerance) + self.rounding) ** 2

    def run(self) -> Slice:
        if np.array_equal(self.pencil.a, self.pencil.b):
            return Slice(0.0, self.direction, 0.0)
        self._visit(1.0)
        for _ in range(_MAX_POINTS):
            bound, gamma = max(self._chord(*pair) for pair in pairwise(sorted(self.ceilings)))
            if bound > self.target:
                self._visit(gamma)
            elif self._prove():
                break
        else:
            for gamma in list(self.unproved):
                self._visit_exactly(gamma)
        bound = max(self._chord(*pair)[0] for pair in pairwise(sorted(self.ceilings)))
        gap = max(float(self.gap), 0.0)
        return Slice(gap, self.direction, max(gap, float(np.sqrt(max(bound, 0)))))

    def _chord(self, left: float, right: float) -> tuple[float, float]:
        """Return the most that the squared gap can be between two points, and where to look."""
        slope = (self.ceilings[right] - self.ceilings[left]) / (right - left)
        offset = self.ceilings[left] - slope * left
        peak = np.sqrt(-offset / slope) if offset < 0 < slope else left
        if left == 0:  # the chord passes through the origin, so the bound peaks as γ -> 0
            bound, peak = slope, right * 0.7 if right > 0.3 else right / 8
        else:
            ends = (left, min(max(peak, left), right), right)
            bound = max((1 - gamma) / gamma * (offset + slope * gamma) for gamma in ends)
        margin = (right - left) / 20
        return bound, min(max(peak, left + margin), right - margin)

    def _visit(self, gamma: float) -> None:
        pencil = self.pencil
        while 0 < len(pencil.basis) < _MAX_SUBSPACE:
            value, vector, residual = pencil.estimate(gamma)
            inside = pencil.basis @ vector
            self._offer(vector, inside @ pencil.a_small @ inside, inside @ pencil.b_small @ inside)
            # Far from the peak a rough ceiling will do, and it converges sooner.
            allowed = self.target * gamma / (1 - gamma) if gamma < 1 else 2 * abs(value)
            slack = max(0.02 * min(allowed - value, abs(value)), 0.2 * self.tolerance * abs(value))
            if residual @ residual <= 0.004 * slack * abs(value) or not pencil.extend(
                residual[None]
            ):
                self.ceilings[gamma] = value + slack
                self.unproved[gamma] = value, residual @ residual
                return
        self._visit_exactly(gamma)

    def _visit_exactly(self, gamma: float) -> np.ndarray:
        self.ceilings[gamma], vector = self.pencil.exact(gamma)
        self.unproved.pop(gamma, None)
        self._offer(vector, vector @ self.pencil.a @ vector, vector @ self.pencil.b @ vector)
        return vector

    def _offer(self, direction: np.ndarray, heavy_square: float, light_square: float) -> None:
        gap = np.sqrt(max(heavy_square, 0)) - np.sqrt(max(light_square, 0))
        if gap > self.gap:
            self.gap, self.direction = gap, direction

    def _prove(self) -> bool:
        """Turn the guessed ceilings that the bound needs into proved ones, and drop the others."""
        for gamma in sorted(self.unproved.keys() - {1.0}):
            points = sorted(self.ceilings)
            place = points.index(gamma)
            if self._chord(points[place - 1], points[place + 1])[0] <= self.target:
                del self.ceilings[gamma]
                del self.unproved[gamma]
        self._prove_runs()
        for gamma in sorted(self.unproved):
            if not self.pencil.is_at_most(gamma, self.ceilings[gamma]):
                self.pencil.extend(self._visit_exactly(gamma)[None])  # the subspace missed it
                return False
            del self.unproved[gamma]
        return True

    def _prove_runs(self) -> None:
        """Prove a run of neighbouring points with two factorisations in all.

        By Temple's inequality λ <= estimate + residual² / (estimate - β) for any β above the
        second eigenvalue. Taking the best direction out of γA - B leaves a top eigenvalue that is
        such a β and is convex in γ, so one chord serves the whole run.
        """
        without = self.direction * np.sqrt(100 * max(map(abs, self.ceilings.values())))
        points, ends, needed = sorted(self.unproved), [], []
        for gamma in points:
            value, residual = self.unproved[gamma]
            ends.append(0.6 * self.pencil.second_estimate(gamma, without) + 0.4 * value)
            needed.append(value - residual / max(self.ceilings[gamma] - value, 1e-300))

        @cache
        def holds(place: int) -> bool:
            return self.pencil.is_at_most(points[place], ends[place], without)

        def covers(first: int, last: int) -> bool:
            span = points[first], points[last]
            chord = np.interp(points[first : last + 1], span, (ends[first], ends[last]))
            return bool((chord < needed[first : last + 1]).all())

        first = 0
        while first < len(points):
            last = max((i for i in range(first + 2, len(points)) if covers(first, i)), default=None)
            if last is not None and holds(first) and holds(last):
                for gamma in points[first : last + 1]:
                    self.unproved.pop(gamma, None)
                first = last
            else:
                first += 1


def _bordered(small: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the symmetric matrix `small` grown by its new last `rows`."""
    return np.block([[small, rows[:, : len(small)].T], [rows]])
