"""Ways to cut embedded images into groups without looking at their side."""

from dataclasses import dataclass

import numpy as np

_SAMPLE = 8000
_TEMPERATURE = 3  # a linear discriminant is far too sure of itself


@dataclass(frozen=True)
class Partition:
    """Linear scores, one column per cell. A point belongs to the cell that scores highest."""

    weights: np.ndarray  # (k, cells)
    offsets: np.ndarray

    def scores(self, points: np.ndarray) -> np.ndarray:
        return points @ self.weights + self.offsets

    def cells(self, points: np.ndarray) -> np.ndarray:
        return self.scores(points).argmax(axis=1)

    def chances(self, points: np.ndarray) -> np.ndarray:
        """Return soft memberships, which give a test more power than the cells alone."""
        scores = self.scores(points) / _TEMPERATURE
        chances = np.exp(scores - scores.max(axis=1, keepdims=True))
        return (chances / chances.sum(axis=1, keepdims=True)).astype(np.float32)

    def margins(self, points: np.ndarray) -> np.ndarray:
        """Return each cell's lead over the best other cell, positive only inside it."""
        scores = self.scores(points)
        second, best = np.partition(scores, -2, axis=1)[:, -2:].T
        return scores - np.where(scores == best[:, None], second[:, None], best[:, None])


def cell_means(points: np.ndarray, cells: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's mean and size."""
    from scipy.sparse import csc_array

    members = csc_array(
        (np.ones(len(cells), points.dtype), cells, np.arange(len(cells) + 1)),
        shape=(count, len(cells)),
    )
    sizes = np.bincount(cells, minlength=count)
    return members @ points / np.maximum(sizes, 1).astype(points.dtype)[:, None], sizes


def discriminant(points: np.ndarray, cells: np.ndarray, count: int) -> Partition:
    """Return the linear discriminant of the given cells, with equal priors."""
    means, sizes = cell_means(points, cells, count)
    residuals = points - means[cells]
    spread = residuals.T @ residuals / len(points)
    # More shrinkage where there are few points for each dimension.
    ridge = np.trace(spread) / len(spread) * (0.01 + len(spread) / len(points)) + 1e-12
    weights = np.linalg.solve(spread + ridge * np.eye(len(spread)), means.T)
    return Partition(weights, np.where(sizes > 0, -0.5 * np.sum(means.T * weights, axis=0), -1e30))


def clusters(points: np.ndarray, count: int, rng: np.random.Generator) -> Partition:
    """Return `count` k-means cells, with borders redrawn by a linear discriminant."""
    points = points[rng.permutation(len(points))[:_SAMPLE]]
    light = (points - points.mean(axis=0)).astype(np.float32)
    light /= np.linalg.norm(light, axis=1, keepdims=True) + 1e-20
    means = light[:count]
    for _ in range(12):
        cells = (light @ means.T).argmax(axis=1)
        means = cell_means(light, cells, count)[0]
        means /= np.linalg.norm(means, axis=1, keepdims=True) + 1e-20
    for _ in range(3):
        partition = discriminant(points, cells, count)
        cells = partition.cells(points)
    return partition


def confusion(truth: np.ndarray, predicted: np.ndarray, count: int) -> np.ndarray:
    """Return the chance of each predicted class (row) given the true one (column)."""
    counts = np.bincount(predicted * count + truth, minlength=count**2).reshape(count, count)
    return counts / counts.sum(axis=0).clip(min=1)


def class_shares(confused: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Estimate class shares from predicted classes, given the held-out `confusion`.

    It is inverted, so a class does not look present merely because others are mistaken for it.
    """
    from scipy.optimize import nnls

    observed = np.bincount(predicted, minlength=len(confused)) / len(predicted)
    shares = nnls(confused, observed, maxiter=50 * len(confused))[0]
    return shares / max(shares.sum(), 1e-12)
