"""MMD with a deep kernel, trained for power on one half and tested on the other (Liu et al. 2020).

k(x, y) = ((1 - ε) κ(φ(x), φ(y)) + ε) q(x, y), where φ is a network, and κ and q are Gaussian.
"""

import numpy as np

from fidwitness.learned import training
from fidwitness.maths import kernels, permutation
from fidwitness.maths.candidates import Pool
from fidwitness.maths.two_sample import discrepancy
from fidwitness.maths.two_sample.base import Outcome, TestMethod


@training()
def run(pool: Pool, rng: np.random.Generator) -> Outcome:
    import torch

    from fidwitness.learned import network

    pool, (fitted, held) = network.prepared(pool, rng), pool.halves(rng)
    # From a random start the power criterion is nearly flat, so φ starts as a classifier.
    features = network.classifier(pool, fitted, 16, rng)
    moved = features(torch.from_numpy(pool.points[fitted])).detach().numpy()
    starts = [2 * kernels.typical_distance([points], rng) for points in (moved, pool.points)]
    log_widths, mixing = network.parameter(np.log(starts)), network.parameter(-4.0)

    def terms(x: torch.Tensor) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Return k as a weighted sum of two kernels exp(-|a - b|²), each on its own features."""
        deep, plain = features(x) / log_widths[0].exp(), x / log_widths[1].exp()
        epsilon = mixing.sigmoid()
        return [(1 - epsilon, torch.cat([deep, plain], dim=1)), (epsilon, plain)]

    def loss(batch: torch.Tensor) -> torch.Tensor:
        return -discrepancy.power(sum(weight * network.gram(part) for weight, part in terms(batch)))

    steps = min(100, network.steps_for(pool, fitted) // 3)
    network.train([*features.parameters, log_widths, mixing], loss, pool, fitted, steps, 1e-3, rng)
    sides = permutation.assignments(pool.is_fake[held], rng)
    found = [
        (weight.item(), discrepancy.estimate(part.detach().numpy(), sides, [kernels.decay]))
        for weight, part in terms(torch.from_numpy(pool.points[held]))
    ]
    squares = np.sum([weight * part.squares[0] for weight, part in found], axis=0)
    witness = np.sum([weight * part.witness[0] for weight, part in found], axis=0)
    return Outcome(squares[0], permutation.first_p_value(squares), held, witness)


MMD_D = TestMethod("mmd-d", run)
