"""The classifier two-sample test: train on one half, and test on the other.

The p-value is that of the difference in mean logit, which has more power than the accuracy.
"""

import numpy as np

from fidwitness.learned import training
from fidwitness.maths import permutation
from fidwitness.maths.candidates import Pool
from fidwitness.maths.two_sample.base import Outcome, TestMethod


@training()
def run(pool: Pool, rng: np.random.Generator) -> Outcome:
    import torch

    from fidwitness.learned import network

    pool, (fitted, held) = network.prepared(pool, rng), pool.halves(rng)
    classifier = network.classifier(pool, fitted, 1, rng)
    logits = classifier(torch.from_numpy(pool.points[held])).detach().numpy()[:, 0]
    sides = permutation.assignments(pool.is_fake[held], rng)
    contrast = (1 - sides) / np.sum(1 - sides[0]) - sides / np.sum(sides[0])
    gaps, accuracies = contrast @ logits, 0.5 + contrast @ (logits > 0).astype(np.float32) / 2
    details = {
        "accuracy": float(accuracies[0]),
        "accuracy_p_value": permutation.first_p_value(accuracies),
    }
    return Outcome(gaps[0], permutation.first_p_value(gaps), held, logits, details)


C2ST = TestMethod("c2st", run)
