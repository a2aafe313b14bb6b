"""MMD with a Gaussian kernel whose bandwidth is the median distance (Gretton et al. 2007)."""

from functools import partial

import numpy as np

from fidwitness.maths import kernels, permutation
from fidwitness.maths.candidates import Pool
from fidwitness.maths.two_sample import Outcome, discrepancy


def run(pool: Pool, rng: np.random.Generator) -> Outcome:
    return at(kernels.typical_distance([pool.points], rng), pool, pool.distinct, rng)


def at(bandwidth: float, pool: Pool, rows: np.ndarray, rng: np.random.Generator) -> Outcome:
    found = discrepancy.estimate(
        pool.points[rows],
        permutation.assignments(pool.is_fake[rows], rng),
        [partial(kernels.gaussian, bandwidth=bandwidth)],
    )
    (squares,), (witness,) = found.squares, found.witness
    return Outcome(
        squares[0], permutation.of_first(squares), rows, witness, {"bandwidth": bandwidth}
    )
