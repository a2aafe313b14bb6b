"""The paper's Figure 5 and Table 4: weights are fitted on some reals and scored on others.

Mini-batch W2 weights are tempered, and the choice by realism is cut, to the effective size of ours.
"""

from functools import partial

import numpy as np
import ot
from scipy.optimize import brentq
from scipy.special import softmax

from benchmarks import draws
from fidwitness.maths import frechet, kernels, pairs, reweighting
from fidwitness.maths.frechet import Gaussian
from fidwitness.maths.moments import moments_of


def minibatch_w2(real, fake, rng, steps=1000):
    """The paper's baseline: Frank-Wolfe on the dual potentials of ten batches of 100 a step."""
    costs, weights = pairs.matrix(real, fake).astype(np.float64), np.full(len(fake), 1 / len(fake))
    for step in range(1, steps + 1):
        gradient = np.zeros(len(fake))
        for columns in rng.permutation(len(fake))[:1000].reshape(10, 100):
            block = costs[np.ix_(rng.integers(len(real), size=100), columns)]
            mass = weights[columns] / weights[columns].sum()
            potential = ot.emd(np.full(100, 0.01), mass, block, log=True)[1]["v"]
            gradient[columns] = potential - potential @ mass
        weights *= 1 - 2 / (step + 2)
        weights[gradient.argmin()] += 2 / (step + 2)
    return weights


def tempered(weights, size):
    def at(power):
        return softmax(power * np.log(weights))

    return at(brentq(lambda power: 1 / np.sum(at(power) ** 2) - size, 0, 100))


def candidates(real, fake, rng, sized_by):
    features = kernels.Features.fit([real, fake], rng)
    ours = {
        "linear": reweighting.fit(moments_of(real).second(), fake, rng),
        "gaussian": reweighting.fit(moments_of(features(real)).second(), features(fake), rng),
    }
    size = ours[sized_by].effective_size
    chosen = np.argsort(np.argsort(-draws.realism(real, fake))) < round(size)
    baseline = minibatch_w2(real, fake, rng)
    weights = {name: found.values for name, found in ours.items()} | {
        "uniform": np.full(len(fake), 1 / len(fake)),
        "mini-batch W2": tempered(baseline, size),
        "mini-batch W2, untempered": baseline,
        "realism": chosen / chosen.sum(),
    }
    return weights, size


def table_4(draw, labelled):
    """One CIFAR-10 class from DDIM samples, by the Fréchet distance. It needs `--half both`."""
    label = np.unique(draw.labels)[draw.seed % 10]
    fitted, held = (draw.codeset(draw.only(900, label)).codes for _ in "fh")
    fake = np.vstack([draws.stored(draw.folder, f"ddim-{n}")["codes"] for n in (10, 20)])
    fake, target = fake.astype(np.float32), Gaussian.of(held)
    found, size = candidates(fitted, fake, draw.rng, "linear")

    def distance(weights):
        mean = weights @ fake
        return frechet.distance(target, Gaussian(mean, (fake - mean).T * np.sqrt(weights)))

    return {name: distance(weights) for name, weights in found.items()} | {
        "other reals": frechet.distance(target, Gaussian.of(fitted)),
        "effective size": size,
    }


def figure_5(draw, labelled, shape):
    """A uniform square to a shape in the plane, by the exact Wasserstein-2 distance."""
    turn = draw.rng.random(2000)
    turn, radius = {
        "ring": (turn, 0.7),
        "eight-modes": (np.floor(8 * turn) / 8, 0.7),
        "spiral": (1.5 * turn, 0.2 + 0.7 * turn),
    }[shape]
    points = (radius * np.array([np.cos(2 * np.pi * turn), np.sin(2 * np.pi * turn)])).T
    fitted, held = np.split(points + draw.rng.normal(scale=0.04, size=points.shape), 2)
    fake = draw.rng.uniform(-1, 1, (1000, 2))
    found, size = candidates(fitted, fake, draw.rng, "gaussian")
    costs = ot.dist(held, fake)
    return {
        name: ot.emd2(ot.unif(len(held)), weights, costs, numItermax=10**6) ** 0.5
        for name, weights in found.items()
    } | {"effective size": size}


CASES = {
    "table-4": table_4,
    **{shape: partial(figure_5, shape=shape) for shape in ("ring", "eight-modes", "spiral")},
}

if __name__ == "__main__":
    draws.run(CASES, __doc__)
