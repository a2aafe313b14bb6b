"""Bures witness directions that people can read."""

import numpy as np

from fidwitness.maths.bures import one_sided
from fidwitness.maths.moments import second_moment

_TOLERANCE = 1e-3  # the picture no longer changes


def directions(heavy: np.ndarray, light: np.ndarray, count: int) -> np.ndarray:
    """Return up to `count` orthonormal rows along which `heavy` has more mass than `light`.

    They are rotated within their span so that each picks out few images: otherwise two lost
    classes share one.
    """
    rows = deflated(second_moment(heavy), second_moment(light), count)
    rows = varimax(heavy @ rows.T).T @ rows
    return np.array([facing(row, heavy) for row in rows])


def deflated(heavy: np.ndarray, light: np.ndarray, count: int) -> np.ndarray:
    """Solve the one-sided problem on second moments, project that direction out, and repeat."""
    free, found = np.eye(len(heavy)), list[np.ndarray]()
    for _ in range(min(count, len(heavy))):
        best = one_sided(free.T @ heavy @ free, free.T @ light @ free, _TOLERANCE)
        if found and best.gap <= 0:
            break
        found.append(free @ best.direction)
        free = free @ np.linalg.svd(best.direction[None])[2][1:].T
    return np.array(found)


def varimax(scores: np.ndarray) -> np.ndarray:
    """Return the rotation of the columns of `scores` that maximises their fourth moment."""
    rotation = np.eye(scores.shape[1])
    for _ in range(100):
        rotated = scores @ rotation
        left, _, right = np.linalg.svd(scores.T @ (rotated * rotated * rotated))
        rotation, before = left @ right, rotation
        if np.abs(rotation - before).max() < 1e-4:
            break
    return rotation


def facing(direction: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the direction or its negative, whichever gives the outlying points high scores."""
    scores = points @ direction
    return direction if scores**2 @ scores >= 0 else -direction


def whitener(points: np.ndarray) -> np.ndarray:
    """Return the symmetric matrix that evens out the second moment, as far as the count allows."""
    ridge = 0.1 + 4 * points.shape[1] / len(points)
    values, vectors = np.linalg.eigh(second_moment(points))
    return vectors / np.sqrt(values.clip(min=0) + ridge * values.mean() + 1e-30) @ vectors.T


def sharpened(group: np.ndarray, light: np.ndarray, white: np.ndarray) -> np.ndarray:
    """Return the unit Bures witness of a group of heavy-side points against the light side.

    It is solved in whitened coordinates, where what all images share cannot outweigh what sets
    the group apart.
    """
    a, b = (white @ second_moment(points) @ white for points in (group, light))
    direction = white @ one_sided(a, b, _TOLERANCE).direction
    return facing(direction / np.linalg.norm(direction), group)


def gap(heavy_scores: np.ndarray, light_scores: np.ndarray) -> float:
    """Return the one-sided Bures gap between two sets of scores."""
    return float(np.sqrt(np.mean(heavy_scores**2)) - np.sqrt(np.mean(light_scores**2)))
