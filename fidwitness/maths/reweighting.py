"""Weights on the fakes that lower their max-sliced Bures distance to the reals, by Frank-Wolfe.

The distance is convex in the weights. The paper moves weight to one image a step, along one slice.
Here a step weighs several near-best slices together and moves to the best block of images, which
takes far fewer steps, and ends with the weight spread over more images.
"""

from dataclasses import dataclass

import numpy as np

from fidwitness.maths import bures
from fidwitness.maths.embedding import Embedding
from fidwitness.maths.moments import blocks

WIDTH = 256  # leading axes in which the steps are taken
STEPS = 300
_SOFTNESS = 0.3  # a slice this much below the best has 1/e of its say
_SLICES = 64  # per side


@dataclass(frozen=True)
class Weights:
    values: np.ndarray  # they sum to 1
    order: np.ndarray  # rows from the heaviest to the lightest; ties go by the summed gradient
    before: float
    after: float

    @property
    def effective_size(self) -> float:
        return float(1 / np.sum(self.values**2))


def distance(target: np.ndarray, points: np.ndarray, weights: np.ndarray) -> float:
    """Return the max-sliced Bures distance between a second moment and weighted points."""
    return max(side.gap for side in bures.both_sides(target, _second(points, weights), 1e-4))


def fit(target: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> Weights:
    """Match `points`, (n, d), to the second moment `target`. Equal weights stay unless beaten."""
    equal = np.full(len(points), 1 / len(points))
    pooled = target + _second(points, equal)
    axes = Embedding.of_rows(pooled, WIDTH, rng).axes
    inside = np.vstack([points[rows] @ axes for rows in blocks(len(points))])
    weights, unwanted = _frank_wolfe(axes.T @ target @ axes, inside)
    before, after = (distance(target, points, some) for some in (equal, weights))
    if after >= before:
        weights, after = equal, before
    return Weights(weights, np.lexsort((unwanted, -weights)), before, after)


def select(weights: Weights, count: int) -> np.ndarray:
    """Return `count` distinct rows that stand in for the weights, heaviest first.

    The heaviest alone would lean to the extremes, so they are taken at even steps of the
    cumulative weight. An image that would be due more than once is taken once.
    """
    values = weights.values[weights.order] + 1e-300
    due = values * (count - np.arange(len(values))) / np.cumsum(values[::-1])[::-1]
    sure = min(count, int(np.argmax(np.append(due, 0) < 1)))
    marks = (np.arange(count - sure) + 0.5) / max(1, count - sure) * values[sure:].sum()
    places = sure + np.searchsorted(np.cumsum(values[sure:]), marks)
    return weights.order[np.r_[:sure, places]]


def _frank_wolfe(target: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = len(points)
    weights, unwanted = np.full(count, 1 / count), np.zeros(count)
    second, ratios = _second(points, weights), [1.0, 1.0]
    best, light = (np.inf, weights), points.astype(np.float32)
    for step in range(STEPS):
        directions, gaps, slopes = _slices(target, second, ratios)
        if gaps.max() < best[0] and step > STEPS // 2:  # before that, the ratios may lag
            best = gaps.max(), weights
        if gaps.max() <= 1e-7 * np.sqrt(np.trace(target)):
            break
        say = np.exp((gaps / gaps.max() - 1) / _SOFTNESS)
        gradient = (light @ directions.astype(np.float32)) ** 2 @ (say * slopes / say.sum())
        # The block shrinks as the weight gathers, so that a rare class can get all of it.
        size = int(max(1, min(count / 50, 1 / np.sum(weights**2) / 8)))
        rows = np.argpartition(gradient, size - 1)[:size]
        rate = 2 / (step + 10)
        unwanted += rate * gradient
        weights = (1 - rate) * weights
        weights[rows] += rate / size
        second = (1 - rate) * second + rate / size * (points[rows].T @ points[rows])
    return best[1], unwanted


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
        found.append((w, more - less, 1 / more if side else -1 / np.maximum(less, more / 20)))
    directions, gaps, slopes = (
        np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True)
    )
    return directions, gaps, slopes


def _second(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    scaled = (points[rows] * np.sqrt(weights[rows, None]) for rows in blocks(len(points)))
    return sum(part.T @ part for part in scaled)  # type: ignore[return-value]
