"""MMD with the bandwidth that has most power on one half, tested on the other."""

import numpy as np

from fidwitness.maths import kernels, pairs
from fidwitness.maths.candidates import Pool
from fidwitness.maths.two_sample import discrepancy, mmd
from fidwitness.maths.two_sample.base import Outcome, TestMethod

_RATIOS = 2 ** np.arange(-6, 2.1, 0.5)  # to the median distance
_MOST = 2000  # images a side that take part in the choice


def run(pool: Pool, rng: np.random.Generator) -> Outcome:
    """Maximise MMD² / its standard deviation on half of the points (n, d); test the rest."""
    fitted, held = pool.halves(rng)
    points = pool.points[discrepancy.balanced(fitted, pool.is_fake, _MOST, rng)]
    return mmd.at(_best_bandwidth(points, rng), pool, held, rng)


def _best_bandwidth(points: np.ndarray, rng: np.random.Generator) -> float:
    """`points` are n reals and then n fakes."""
    squares = pairs.matrix(points, points)
    median = kernels.typical_distance([points], rng)
    # Far below the distance between neighbours a kernel is 0 throughout, and tests only rounding.
    least = min(median, np.sqrt(np.median(np.partition(squares, 1, axis=1)[:, 1])) / 3)
    tried = [bandwidth for bandwidth in (median * _RATIOS).tolist() if bandwidth >= least]
    return max(tried, key=lambda bandwidth: discrepancy.power(kernels.gaussian(squares, bandwidth)))


MMD_O = TestMethod("mmd-o", run)
