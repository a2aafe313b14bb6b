"""The max-sliced Fréchet distance: the root of (difference in mean)² + (difference in spread)².

The paper's lower form, equation 22, takes both along one direction, which ascent finds. Its upper
form, equation 23, gives each its own best direction, and is exact.
"""

from dataclasses import replace

import numpy as np

from fidwitness.maths.bures import both_sides
from fidwitness.maths.slices import Sample, Slices, ascent, bures_raw


def fit(real: Sample, fake: Sample) -> Slices:
    shift = real.mean - fake.mean
    spreads = both_sides(real.covariance, fake.covariance)
    starts = [
        *bures_raw.fit(real, fake).directions.values(),
        max(spreads, key=lambda spread: spread.gap).direction,
        *([shift] if shift.any() else []),
    ]
    found = ascent.from_each(objective(real, fake), starts, real, fake)
    upper = np.hypot(np.linalg.norm(shift), max(spread.bound for spread in spreads))
    return replace(found, upper_bound=max(float(upper), found.distance))


def objective(real: Sample, fake: Sample) -> ascent.Objective:
    shift = real.mean - fake.mean

    def along(w: np.ndarray) -> tuple[float, np.ndarray]:
        a, b = real.covariance @ w, fake.covariance @ w
        first, second = (np.sqrt(max(w @ moved, 1e-200)) for moved in (a, b))
        slope = (shift @ w) * shift + (first - second) * (a / first - b / second)
        return float((shift @ w) ** 2 + (first - second) ** 2), 2 * slope

    return along
