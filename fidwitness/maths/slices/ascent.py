"""Gradient ascent over unit directions, for the distances that have no exact solver."""

from collections.abc import Callable, Iterable
from operator import itemgetter

import numpy as np
from scipy.optimize import minimize

from fidwitness.maths.slices import Sample, Slices

# A squared distance along a unit direction and its gradient. It must scale with |w|².
Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]

_EVALUATIONS = 80
_UPPER_HALF = np.linspace(0.5, 0.995, 100)


def climb(objective: Objective, start: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the best distance that L-BFGS meets from `start`, and its direction."""
    start = start / np.linalg.norm(start)
    best = objective(start)[0], start
    scale = best[0] or 1.0

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal best
        unit = w / (length := np.linalg.norm(w))
        value, slope = objective(unit)
        if value > best[0]:
            best = value, unit
        return -value / scale, (2 * value * unit - slope) / (length * scale)

    minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxfun": _EVALUATIONS})
    return float(np.sqrt(best[0])), best[1]


def from_each(
    objective: Objective, starts: Iterable[np.ndarray], real: Sample, fake: Sample
) -> Slices:
    """Climb from each start. Such a distance has no side, so the tails decide which is which.

    Each side takes the end, of any slice found, at which its own upper half leads furthest.
    """
    climbed, ends = [climb(objective, start) for start in starts], []
    for value, direction in climbed:
        for w in (direction, -direction):
            lead = np.subtract(*(np.quantile(side.along(w), _UPPER_HALF) for side in (real, fake)))
            ends.append((np.sum(lead.clip(min=0) ** 2), np.sum(lead.clip(max=0) ** 2), value, w))
    under, over = (max(ends, key=itemgetter(place)) for place in (0, 1))
    distance = max(value for value, _ in climbed)
    return Slices(
        distance, {"under": under[3], "over": over[3]}, {"under": under[2], "over": over[2]}
    )
