"""Max-sliced Wasserstein-2, by ascent from the two Bures slices, so it is never below them."""

import numpy as np

from fidwitness.maths.slices import ascent
from fidwitness.maths.slices.base import Sample, Slices, WitnessMethod


def fit(real: Sample, fake: Sample) -> Slices:
    """Maximise the root of the `objective` over unit w (d,)."""
    return ascent.from_bures(objective(real, fake), real, fake)


def objective(real: Sample, fake: Sample) -> ascent.Objective:
    """Return w (d,) -> ∫ (F⁻¹(u) - G⁻¹(u))² du, for the quantiles along w, with its gradient."""
    m, n = len(real.points), len(fake.points)
    edges = np.union1d(np.arange(m + 1, dtype=np.int64) * n, np.arange(n + 1, dtype=np.int64) * m)
    mass = np.diff(edges) / (m * n)

    def along(w: np.ndarray) -> tuple[float, np.ndarray]:
        x, y = real.along(w), fake.along(w)
        i, j = np.argsort(x)[edges[:-1] // n], np.argsort(y)[edges[:-1] // m]
        pull = mass * (moves := x[i] - y[j])
        slope = real.total(np.bincount(i, pull, m)) - fake.total(np.bincount(j, pull, n))
        return float(pull @ moves), 2 * slope

    return along


W2 = WitnessMethod("w2", "Max-sliced Wasserstein-2 distance", fit)
