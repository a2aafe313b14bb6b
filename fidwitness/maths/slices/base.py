"""What a witness takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fidwitness.maths import bures
from fidwitness.maths.moments import moments_of


class Sample:
    """One side's points, (n, d). Moments are divided by n, as the paper's theorems need."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = points

    @cached_property
    def mean(self) -> np.ndarray:
        """μ, (d,)."""
        return self.points.mean(axis=0, dtype=np.float64)

    @cached_property
    def covariance(self) -> np.ndarray:
        """Σ = E[(x - μ)(x - μ)ᵀ], (d, d)."""
        return moments_of(self.points).covariance * (1 - 1 / len(self.points))

    @property
    def second(self) -> np.ndarray:
        """E[x xᵀ] = Σ + μμᵀ, (d, d)."""
        return self.covariance + np.outer(self.mean, self.mean)

    def along(self, direction: np.ndarray) -> np.ndarray:
        """Return X w, (n,), for a direction w (d,)."""
        return (self.points @ direction.astype(self.points.dtype)).astype(np.float64)

    def total(self, weights: np.ndarray) -> np.ndarray:
        """Return Σ aᵢxᵢ, (d,), for weights a (n,)."""
        return (weights.astype(self.points.dtype) @ self.points).astype(np.float64)


@dataclass(frozen=True)
class Slices:
    """A unit direction for each side, and the value that each attains."""

    distance: float
    directions: dict[str, np.ndarray]
    values: dict[str, float]
    squared: bool = False  # images rank by their squared score, so both tails count
    upper_bound: float | None = None  # where the optimum may have been missed, and one is known

    @classmethod
    def opposite(cls, towards_real: np.ndarray, value: float) -> Slices:
        """Return the two ends, ±w / |w|, of one axis w (d,)."""
        length = np.linalg.norm(towards_real)
        unit = towards_real / length if length else np.eye(1, len(towards_real))[0]
        return cls(value, {"under": unit, "over": -unit}, {"under": value, "over": value})

    def scores(self, side: str, points: np.ndarray) -> np.ndarray:
        """Return X w, or its square, (n,), for `points` X (n, d)."""
        scores = Sample(points).along(self.directions[side])
        return scores**2 if self.squared else scores


@dataclass(frozen=True)
class WitnessMethod:
    name: str  # as `--witness` takes it
    title: str  # of its distance
    solve: Callable[[Sample, Sample], Slices] = field(repr=False)
    searches: bool = False  # its findings come from `discovery`, and not from its own slices

    def fit(self, real: np.ndarray, fake: np.ndarray) -> Slices:
        """Solve for points (m, d) and (n, d); if they are few, within the span of their rows."""
        if not bures.are_few(real, fake):
            return self.solve(Sample(real), Sample(fake))
        basis, inside = np.linalg.qr(np.vstack([real, fake]).astype(np.float64).T)
        found = self.solve(*map(Sample, np.split(inside.T, [len(real)])))
        return replace(found, directions={side: basis @ w for side, w in found.directions.items()})
