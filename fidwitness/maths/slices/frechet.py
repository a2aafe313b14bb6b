"""The max-sliced Fréchet distance: the root of (difference in mean)² + (difference in spread)².

The paper's lower form, equation 22, takes both along one direction, which ascent finds. Its upper
form, equation 23, gives each its own best direction, and is exact.
"""

from dataclasses import replace

import numpy as np

from fidwitness.maths.bures import both_sides
from fidwitness.maths.slices import ascent
from fidwitness.maths.slices.base import Sample, Slices, WitnessMethod


def fit(real: Sample, fake: Sample) -> Slices:
    """Maximise the root of the `objective` over unit w (d,), and bound it from above."""
    shift = real.mean - fake.mean
    spreads = both_sides(real.covariance, fake.covariance)
    widest, along = max(spreads, key=lambda spread: spread.gap), objective(real, fake)
    found = ascent.from_bures(along, real, fake)
    # The best direction for either part alone can lead higher than the Bures slices do.
    others = [ascent.climb(along, start)[0] for start in (widest.direction, shift) if start.any()]
    lower = max(found.distance, *others)
    upper = float(np.hypot(np.linalg.norm(shift), max(spread.bound for spread in spreads)))
    return replace(found, distance=lower, upper_bound=max(lower, upper))


def objective(real: Sample, fake: Sample) -> ascent.Objective:
    """Return w (d,) -> (wᵀΔμ)² + (sqrt(wᵀΣ₁w) - sqrt(wᵀΣ₂w))², with its gradient."""
    shift = real.mean - fake.mean

    def along(w: np.ndarray) -> tuple[float, np.ndarray]:
        a, b = real.covariance @ w, fake.covariance @ w
        first, second = (np.sqrt(max(w @ moved, 1e-200)) for moved in (a, b))
        slope = (shift @ w) * shift + (first - second) * (a / first - b / second)
        return float((shift @ w) ** 2 + (first - second) ** 2), 2 * slope

    return along


FRECHET = WitnessMethod("frechet", "Max-sliced Fréchet distance", fit)
