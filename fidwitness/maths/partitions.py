"""Ways to cut embedded images into groups without looking at their side."""

from dataclasses import dataclass

import numpy as np

from fidwitness.maths.embedding import SAMPLE
from fidwitness.maths.moments import blocks

_TEMPERATURE = 3  # a linear discriminant is far too sure of itself, which costs a test power
_NEGLIGIBLE = 1e-15  # or its square would be subnormal in float32, and twenty times slower to use
_RIDGE = 0.01  # of the mean variance, with unlimited points; fewer get more
_ROUNDS, _REDRAWS = 12, 3  # of k-means, and of the discriminant. Cells need not settle to serve


@dataclass(frozen=True)
class Partition:
    """Linear scores, one column per cell. A point belongs to the cell that scores highest."""

    weights: np.ndarray  # (k, cells)
    offsets: np.ndarray

    def scores(self, points: np.ndarray) -> np.ndarray:
        """Return X W + b, (n, cells), for `points` X of shape (n, k)."""
        return points @ self.weights + self.offsets

    def cells(self, points: np.ndarray) -> np.ndarray:
        """Return the argmax of each point's scores, (n,)."""
        return self.scores(points).argmax(axis=1)

    def probabilities(self, points: np.ndarray, temperature: float = _TEMPERATURE) -> np.ndarray:
        """Return softmax(scores / temperature), (n, cells)."""
        found = np.empty((len(points), len(self.offsets)), np.float32)
        for rows in blocks(len(points)):
            scores = self.scores(points[rows]) / temperature
            shares = np.exp(scores - scores.max(axis=1, keepdims=True))
            shares /= shares.sum(axis=1, keepdims=True)
            found[rows] = shares * (shares >= _NEGLIGIBLE)
        return found

    def margins(self, points: np.ndarray) -> np.ndarray:
        """Return each cell's score less the best other's, (n, cells): positive only inside it."""
        found = self.scores(points)
        for rows in blocks(len(points)):
            second, best = np.partition(found[rows], -2, axis=1)[:, -2:].T[..., None]
            found[rows] -= np.where(found[rows] == best, second, best)
        return found


@dataclass(frozen=True)
class Folded:
    """For each fold a partition that was fitted on the others, so that no point meets its own."""

    partitions: list[Partition]

    def probabilities(
        self, points: np.ndarray, folds: np.ndarray, temperature: float = _TEMPERATURE
    ) -> np.ndarray:
        """Return (n, cells) for `points` (n, k), each by the partition of its `folds` (n,)."""
        found = np.empty((len(points), len(self.partitions[0].offsets)), np.float32)
        for fold, partition in enumerate(self.partitions):
            found[folds == fold] = partition.probabilities(points[folds == fold], temperature)
        return found


def cell_means(points: np.ndarray, cells: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the means (count, k) and sizes (count,) of `points` (n, k) by `cells` (n,)."""
    from scipy.sparse import csc_array

    members = csc_array(
        (np.ones(len(cells), points.dtype), cells, np.arange(len(cells) + 1)),
        shape=(count, len(cells)),
    )
    sizes = np.bincount(cells, minlength=count)
    return members @ points / np.maximum(sizes, 1).astype(points.dtype)[:, None], sizes


def discriminant(points: np.ndarray, cells: np.ndarray, count: int) -> Partition:
    """Return W = (Σ + ridge)⁻¹ μ and b = -μᵀW / 2, for `points` (n, k) in `cells` (n,)."""
    means, sizes = cell_means(points, cells, count)
    residuals = points - means[cells]
    spread = residuals.T @ residuals / len(points)
    ridge = np.trace(spread) / len(spread) * (_RIDGE + len(spread) / len(points)) + 1e-12
    weights = np.linalg.solve(spread + ridge * np.eye(len(spread)), means.T)
    return Partition(weights, np.where(sizes > 0, -0.5 * np.sum(means.T * weights, axis=0), -1e30))


def clusters(points: np.ndarray, count: int, rng: np.random.Generator) -> Partition:
    """Return `count` k-means cells of `points` (n, k), redrawn by a linear discriminant."""
    points = points[rng.permutation(len(points))[:SAMPLE]]
    light = (points - points.mean(axis=0)).astype(np.float32)
    light /= np.linalg.norm(light, axis=1, keepdims=True) + 1e-20
    means = light[:count]
    for _ in range(_ROUNDS):
        cells = (light @ means.T).argmax(axis=1)
        means = cell_means(light, cells, count)[0]
        means /= np.linalg.norm(means, axis=1, keepdims=True) + 1e-20
    for _ in range(_REDRAWS):
        partition = discriminant(points, cells, count)
        cells = partition.cells(points)
    return partition
