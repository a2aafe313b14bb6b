"""Gradient ascent over unit directions, for the distances that have no exact solver."""

from collections.abc import Callable

import numpy as np

from fidwitness.maths.slices import bures_raw
from fidwitness.maths.slices.base import Sample, Slices

# A squared distance along a unit direction and its gradient. It must scale with |w|².
Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]

_EVALUATIONS = 80
_LEVELS = np.linspace(0.005, 0.995, 200)


def climb(objective: Objective, start: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the highest sqrt(objective(w)) that L-BFGS meets from `start`, and its unit w (d,)."""
    from scipy.optimize import minimize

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


def from_bures(objective: Objective, real: Sample, fake: Sample) -> Slices:
    """Climb from each side's Bures slice (d,), and face the end at which that side's tail leads."""
    directions, values = {}, {}
    for side, start in bures_raw.fit(real, fake).directions.items():
        values[side], w = climb(objective, start)
        lead = np.subtract(*(np.quantile(own.along(w), _LEVELS) for own in (real, fake)))
        lead *= 1 if side == "under" else -1
        above, below = lead[_LEVELS > 0.5].clip(min=0), lead[_LEVELS < 0.5].clip(max=0)
        directions[side] = w if above @ above >= below @ below else -w
    return Slices(max(values.values()), directions, values)
