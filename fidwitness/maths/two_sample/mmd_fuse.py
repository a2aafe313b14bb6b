"""MMD-FUSE (Biggs, Schrab and Gretton 2023): a soft maximum over twenty kernels, with no split.

Its Laplace kernels use the Euclidean distance here, which one matrix product gives.
"""

from functools import partial

import numpy as np

from fidwitness.maths import kernels, permutation
from fidwitness.maths.candidates import Pool
from fidwitness.maths.two_sample import discrepancy
from fidwitness.maths.two_sample.base import Outcome, TestMethod


def run(pool: Pool, rng: np.random.Generator) -> Outcome:
    """Permute log mean exp(MMD² / |k|) over the kernels k, on the pool's points (n, d)."""
    from scipy.special import logsumexp

    points, is_fake = pool.points[pool.independent], pool.is_fake[pool.independent]
    near, far = (kernels.typical_distance([points], rng, quantile) for quantile in (0.05, 0.95))
    bandwidths = np.linspace(near / 2, 2 * far, 10).tolist()
    tried = [partial(k, bandwidth=b) for k in (kernels.gaussian, _laplace) for b in bandwidths]
    found = discrepancy.estimate(points, permutation.assignments(is_fake, rng), tried)
    fewer = min(np.sum(is_fake), np.sum(~is_fake))
    scaled = found.squares * (fewer * (fewer - 1.0)) / found.norms[:, None]
    fused, best = logsumexp(scaled, axis=0, b=1 / len(scaled)), scaled[:, 0].argmax()
    p, details = permutation.first_p_value(fused), {"bandwidth": bandwidths[best % len(bandwidths)]}
    return Outcome(fused[0], p, pool.independent, found.witness[best], details)


def _laplace(squares: np.ndarray, bandwidth: float) -> np.ndarray:
    lengths = squares.clip(min=0)
    return kernels.decay(np.sqrt(lengths, out=lengths), 2**0.5 / bandwidth)


MMD_FUSE = TestMethod("mmd-fuse", run)
