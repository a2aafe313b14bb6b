"""Bures witness directions that people can read."""

import numpy as np

from fidwitness.maths.bures import one_sided
from fidwitness.maths.moments import second_moment

_TOLERANCE = 1e-3  # the picture no longer changes
# A whitener's ridge, of the mean variance: its least, and what each dimension per point adds. With
# a discriminant's, which is less, two lost classes are parted less often.
_RIDGE, _RIDGE_IF_FEW = 0.1, 4


def directions(heavy: np.ndarray, light: np.ndarray, count: int) -> np.ndarray:
    """Return orthonormal rows (<= count, k) along which `heavy` (m, k) outweighs `light` (n, k).

    They are `deflated`'s, rotated within their span so that each picks out few images: otherwise
    two lost classes share one.
    """
    rows = deflated(second_moment(heavy), second_moment(light), count)
    rows = _varimax(heavy @ rows.T).T @ rows
    return np.array([_facing(row, heavy) for row in rows])


def deflated(heavy: np.ndarray, light: np.ndarray, count: int) -> np.ndarray:
    """Return rows (<= count, k): solve `one_sided` on (k, k) moments, project it out, repeat."""
    free, found = np.eye(len(heavy)), list[np.ndarray]()
    for _ in range(min(count, len(heavy))):
        best = one_sided(free.T @ heavy @ free, free.T @ light @ free, _TOLERANCE)
        if found and best.gap <= 0:
            break
        found.append(free @ best.direction)
        free = free @ np.linalg.svd(best.direction[None])[2][1:].T
    return np.array(found)


def _varimax(scores: np.ndarray) -> np.ndarray:
    """Return the rotation of the columns of `scores` that maximises their fourth moment."""
    rotation = np.eye(scores.shape[1])
    for _ in range(100):
        rotated = scores @ rotation
        left, _, right = np.linalg.svd(scores.T @ (rotated * rotated * rotated))
        rotation, before = left @ right, rotation
        if np.abs(rotation - before).max() < 1e-4:
            break
    return rotation


def _facing(direction: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the direction or its negative, whichever gives the outlying points high scores."""
    scores = points @ direction
    return direction if scores**2 @ scores >= 0 else -direction


def whitener(points: np.ndarray) -> np.ndarray:
    """Return (XᵀX / n + ridge)^(-1/2), (k, k), for `points` X (n, k). Fewer get more ridge."""
    ridge = _RIDGE + _RIDGE_IF_FEW * points.shape[1] / len(points)
    values, vectors = np.linalg.eigh(second_moment(points))
    return vectors / np.sqrt(values.clip(min=0) + ridge * values.mean() + 1e-30) @ vectors.T


def sharpened(group: np.ndarray, light: np.ndarray, white: np.ndarray) -> np.ndarray:
    """Return the unit Bures witness (k,) of a `group` (m, k) against the `light` side (n, k).

    It is solved after `white` (k, k), where what all images share cannot outweigh what sets the
    group apart.
    """
    a, b = (white @ second_moment(points) @ white for points in (group, light))
    direction = white @ one_sided(a, b, _TOLERANCE).direction
    return _facing(direction / np.linalg.norm(direction), group)


def gap(heavy_scores: np.ndarray, light_scores: np.ndarray) -> float:
    """Return rms(heavy) - rms(light), the one-sided Bures gap of scores (m,) and (n,)."""
    return float(np.sqrt(np.mean(heavy_scores**2)) - np.sqrt(np.mean(light_scores**2)))
