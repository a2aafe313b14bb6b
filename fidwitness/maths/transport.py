"""The Sinkhorn divergence, from POT."""

import numpy as np

from fidwitness.maths import kernels, pairs
from fidwitness.maths.moments import sample

MOST = 2000  # images a side; the cost is a full matrix
BLUR = 0.05  # ε, as a part of the median squared distance


def sinkhorn_divergence(real: np.ndarray, fake: np.ndarray, seed: int) -> tuple[float, float]:
    """Return W(real, fake) - ½ W(real, real) - ½ W(fake, fake) of (m, d) and (n, d), and its ε.

    W is the least squared Euclidean cost plus ε times the plan's divergence from independence.
    """
    import ot
    from scipy.special import xlogy

    # One seed for both, so that equal sets give equal samples.
    real, fake = (sample([side], MOST, np.random.default_rng(seed)) for side in (real, fake))
    epsilon = BLUR * kernels.typical_distance([real, fake], np.random.default_rng(seed)) ** 2

    def cost(first: np.ndarray, second: np.ndarray) -> float:
        squares = pairs.matrix(first, second).astype(np.float64)
        # Taking out each row's and column's least cost leaves the plan, and avoids underflow.
        level = squares - squares.min(axis=1, keepdims=True)
        level -= level.min(axis=0)
        masses = ot.unif(len(first)), ot.unif(len(second))
        plan = ot.sinkhorn(*masses, level, epsilon, numItermax=2000, stopThr=1e-6, warn=False)
        return float(np.sum(plan * squares + epsilon * xlogy(plan, plan * plan.size)))

    return max(0.0, cost(real, fake) - (cost(real, real) + cost(fake, fake)) / 2), epsilon
