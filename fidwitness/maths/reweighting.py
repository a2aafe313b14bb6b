"""Weights on the fakes that lower their max-sliced Bures distance to the reals, by Frank-Wolfe.

The distance is convex in the weights. The paper moves weight to one image a step, along one slice.
Here a step weighs several near-best slices together and moves to the best block of images, which
takes far fewer steps, and ends with the weight spread over more images.
"""

from dataclasses import dataclass

import numpy as np

from fidwitness.maths import bures
from fidwitness.maths.duplicates import first_equal
from fidwitness.maths.embedding import Embedding
from fidwitness.maths.moments import blocks

WIDTH = 256  # leading axes in which the steps are taken
STEPS = 300
_SOFTNESS = 0.3  # a slice this much below the best has 1/e of its weight
_SHRINK = 0.97  # of the block, each step
_SLICES = 64  # per side


@dataclass(frozen=True)
class Weights:
    values: np.ndarray  # they sum to 1
    order: np.ndarray  # rows from the heaviest to the lightest; ties go by the summed gradient
    before: float
    after: float

    @property
    def effective_size(self) -> float:
        """1 / Σ wᵢ², for weights (n,)."""
        return float(1 / np.sum(self.values**2))


def distance(target: np.ndarray, points: np.ndarray, weights: np.ndarray) -> float:
    """Return max-sliced Bures between `target` (d, d) and Σ wᵢ xᵢxᵢᵀ, for `points` (n, d)."""
    return _between(target, _second(points, weights))


def fit(target: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> Weights:
    """Return weights (n,) that lower `distance`. Equal weights stay unless they are beaten."""
    equal = np.full(len(points), 1 / len(points))
    unweighted = _second(points, equal)
    weights, summed_gradient = _frank_wolfe(*_on_leading_axes(target, unweighted, points, rng))
    twin = first_equal(points)  # sharing weight among equal rows changes no moment
    weights = np.bincount(twin, weights)[twin] / np.bincount(twin)[twin]
    before, after = _between(target, unweighted), distance(target, points, weights)
    if after >= before:
        weights, after = equal, before
    return Weights(weights, np.lexsort((summed_gradient, -weights)), before, after)


def select(
    target: np.ndarray,
    points: np.ndarray,
    weights: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return `count` of the rows of `points` (n, d) that stand in for the `weights` (n,).

    The heaviest alone would lean to the extremes. Each next row is instead the one that brings the
    second moment of those chosen closest to the weighted one, which is herding.
    """
    unweighted = _second(points, np.full(len(points), 1 / len(points)))
    target, points = _on_leading_axes(target, unweighted, points, rng)
    # On this scale a plain distance between moments is close to the Bures distance.
    spread = np.diag(target) + np.mean(points**2, axis=0)
    points = points / (spread + 1e-9 * spread.max() + 1e-300) ** 0.25
    wanted = np.sum(points @ _second(points, weights) * points, axis=1)
    had, light, rows = np.sum(points**2, axis=1) ** 2 / 2, points.astype(np.float32), []
    for size in range(1, count + 1):
        rows.append(row := int(np.argmin(had - size * wanted)))
        had += (light @ light[row]).astype(np.float64) ** 2
        had[row] = np.inf
    return np.array(rows)


def _between(first: np.ndarray, second: np.ndarray) -> float:
    return max(side.gap for side in bures.both_sides(first, second, 1e-4))


def _on_leading_axes(
    target: np.ndarray, unweighted: np.ndarray, points: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    axes = Embedding.of_rows(target + unweighted, WIDTH, rng).axes
    return axes.T @ target @ axes, np.vstack([points[rows] @ axes for rows in blocks(len(points))])


def _frank_wolfe(target: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.special import softmax

    count = len(points)
    weights, summed_gradient = np.full(count, 1 / count), np.zeros(count)
    second, ratios = _second(points, weights), [1.0, 1.0]
    best, light = (np.inf, weights), points.astype(np.float32)
    for step in range(STEPS):
        directions, gaps, slopes = _slices(target, second, ratios)
        if gaps.max() <= 1e-7 * np.sqrt(np.trace(target)):
            return weights, summed_gradient
        if gaps.max() < best[0] and step > STEPS // 2:  # before that, the ratios may lag
            best = gaps.max(), weights
        emphasis = softmax(gaps / gaps.max() / _SOFTNESS)
        gradient = (light @ directions.astype(np.float32)) ** 2 @ (emphasis * slopes)
        # Large blocks go first, and change the weights gently. Later ones shrink as the weight
        # gathers, so that a rare class can get all of it.
        least = max(1, min(count / 50, 1 / np.sum(weights**2) / 8))
        size = int(max(least, count / 2 * _SHRINK**step))
        rows = np.argpartition(gradient, size - 1)[:size]
        # Never further than would close the gap: overshooting piles weight on the extremes.
        fall = max(weights @ gradient - gradient[rows].mean(), 1e-300)
        rate = min(2 / (step + 10), emphasis @ gaps.clip(min=0) / fall)
        summed_gradient += rate * gradient
        weights = (1 - rate) * weights
        weights[rows] += rate / size
        second = (1 - rate) * second + rate / size * (points[rows].T @ points[rows])
    return best[1], summed_gradient


def _slices(
    target: np.ndarray, second: np.ndarray, ratios: list[float]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each side's leading slices, their gaps, and the gaps' slopes in the fakes' moment.

    The best slice is the top eigenvector of γA - B where γ is the ratio of its two root mean
    squares. The weights move slowly, so one update of `ratios` a step keeps up with them.
    """
    found = []
    for side, (heavy, light) in enumerate(((target, second), (second, target))):
        w = np.linalg.eigh(ratios[side] * heavy - light)[1][:, ::-1][:, :_SLICES]
        more, less = (np.sqrt(np.sum(w * (m @ w), axis=0).clip(min=1e-30)) for m in (heavy, light))
        ratios[side] = float(np.clip(less[0] / more[0], 0.05, 1))
        found.append((w, more - less, 0.5 / more if side else -0.5 / np.maximum(less, more / 20)))
    directions, gaps, slopes = (
        np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True)
    )
    return directions, gaps, slopes


def _second(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    scaled = (points[rows] * np.sqrt(weights[rows, None]) for rows in blocks(len(points)))
    return sum(part.T @ part for part in scaled)  # type: ignore[return-value]
