"""How often each two-sample test rejects at the 5% level: under the null, and under defects.

Blob and the Gaussian mixture are the problems of Liu et al. 2020. Every method gets the same
images, so those that train have half as many to test on. The defects in CIFAR-10 were sized, on
the tuning half, so that `mmd` has a power near 0.3.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks import draws
from fidwitness import methods
from fidwitness.analyse.two_sample import outcome_of


def rejections(draw, real, fake):
    found, groups = {}, draws.groups(real, fake)
    for method in methods.TESTS.values():
        outcome = outcome_of(real, fake, method, draw.seed, groups)
        found[method.name] = outcome.p_value <= 0.05
        if "accuracy" in outcome.details:
            found["c2st by accuracy"] = outcome.details["accuracy_p_value"] <= 0.05
    if real.facts is not None:  # bures alone also reads the labels and traits of the pixels
        bare = [replace(side, labels=[None] * side.count, facts=None) for side in (real, fake)]
        found["bures on codes alone"] = (
            outcome_of(*bare, methods.TESTS["bures"], draw.seed, draws.groups(*bare)).p_value
            <= 0.05
        )
    return found


def images(draw, labelled, count, kept=1.0, variant="", share=0.0):
    """The fakes keep a class at the rate `kept`, and a `share` of them has a defect."""
    bad = draw.take(round(share * count), variant)
    real = draw.take(count)
    fake = bad + draw.take(count - len(bad), keep={draw.classes[0]: kept})
    return rejections(draw, draw.codeset(real, labelled), draw.codeset(fake))


def blob(draw, labelled, count=720):
    """Nine round modes on a grid. In the fakes, eight of them lean."""
    lean = np.array([-20, -22, -24, -26, 0, 20, 22, 24, 26]) / 30

    def side(correlations):
        modes = draw.rng.integers(9, size=count)
        noise = _correlated(draw.rng.normal(size=(count, 2)), correlations[modes])
        return draws.bare(np.stack(np.divmod(modes, 3), axis=1) + 0.03**0.5 * noise)

    return rejections(draw, side(0 * lean), side(lean))


def mixture(draw, labelled, count=4000):
    """Two modes in ten dimensions. In the fakes, two coordinates correlate by ±0.5."""

    def side(correlation):
        modes = draw.rng.integers(2, size=count)
        noise = _correlated(draw.rng.normal(size=(count, 10)), correlation * (1 - 2 * modes))
        return draws.bare(0.5 * modes[:, None] + noise)

    return rejections(draw, side(0), side(0.5))


def _correlated(noise, correlation):
    noise[:, 1] = correlation * noise[:, 0] + np.sqrt(1 - correlation**2) * noise[:, 1]
    return noise


CASES = {
    "null": partial(images, count=100),
    "blob": blob,
    "blob-360": partial(blob, count=360),
    "mixture": mixture,
    "thinned": partial(images, count=1000, kept=0.45),
    "blurred": partial(images, count=1000, variant="blurred", share=0.065),
    "noisy": partial(images, count=1000, variant="noisy", share=0.04),
    "soft": partial(images, count=1000, variant="soft", share=0.25),
}

if __name__ == "__main__":
    draws.run(CASES, __doc__)
