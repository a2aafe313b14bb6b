"""MMD with a Gaussian kernel whose bandwidth is the median distance (Gretton et al. 2007)."""

from functools import partial

import numpy as np

from fidwitness.maths import kernels, permutation
from fidwitness.maths.candidates import Pool
from fidwitness.maths.two_sample import discrepancy
from fidwitness.maths.two_sample.base import Outcome, TestMethod


def run(pool: Pool, rng: np.random.Generator) -> Outcome:
    """Test the pool's points (n, d) by `at`, with bandwidth = median |x - y|."""
    return at(kernels.typical_distance([pool.points], rng), pool, pool.independent, rng)


def at(bandwidth: float, pool: Pool, rows: np.ndarray, rng: np.random.Generator) -> Outcome:
    """Permute the Gaussian kernel's MMD² among the pool's images in the mask `rows` (n,)."""
    found = discrepancy.estimate(
        pool.points[rows],
        permutation.assignments(pool.is_fake[rows], rng),
        [partial(kernels.gaussian, bandwidth=bandwidth)],
    )
    (squares,), (witness,) = found.squares, found.witness
    return Outcome(
        squares[0], permutation.first_p_value(squares), rows, witness, {"bandwidth": bandwidth}
    )


MMD = TestMethod("mmd", run)
