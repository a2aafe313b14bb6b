"""The paper's witnesses. Each is a module with `fit(real: Sample, fake: Sample) -> Slices`."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fidwitness import methods
from fidwitness.maths import bures
from fidwitness.maths.moments import moments_of


class Sample:
    """One side's points, (n, d). Moments are divided by n, as the paper's theorems need."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = points

    @cached_property
    def mean(self) -> np.ndarray:
        return self.points.mean(axis=0, dtype=np.float64)

    @cached_property
    def covariance(self) -> np.ndarray:
        return moments_of(self.points).covariance * (1 - 1 / len(self.points))

    @property
    def second(self) -> np.ndarray:
        return self.covariance + np.outer(self.mean, self.mean)

    def along(self, direction: np.ndarray) -> np.ndarray:
        return (self.points @ direction.astype(self.points.dtype)).astype(np.float64)

    def total(self, weights: np.ndarray) -> np.ndarray:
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
    def opposite(cls, towards_real: np.ndarray, value: float) -> "Slices":
        """Return the two ends of one axis."""
        length = np.linalg.norm(towards_real)
        unit = towards_real / length if length else np.eye(1, len(towards_real))[0]
        return cls(value, {"under": unit, "over": -unit}, {"under": value, "over": value})

    def scores(self, side: str, points: np.ndarray) -> np.ndarray:
        scores = Sample(points).along(self.directions[side])
        return scores**2 if self.squared else scores


def fit(name: str, real: np.ndarray, fake: np.ndarray) -> Slices:
    """Return the witness called `name`. Few points are solved within the span of their rows."""
    solve = methods.module("maths.slices", name).fit
    if not bures.are_few(real, fake):
        return solve(Sample(real), Sample(fake))
    basis, inside = np.linalg.qr(np.vstack([real, fake]).astype(np.float64).T)
    found = solve(*map(Sample, np.split(inside.T, [len(real)])))
    return replace(found, directions={side: basis @ w for side, w in found.directions.items()})
