"""The direction between the two means. On kernel features it is the MMD witness."""

import numpy as np

from fidwitness.maths.slices.base import Sample, Slices, WitnessMethod


def fit(real: Sample, fake: Sample) -> Slices:
    """Return w = Δμ / |Δμ|, (d,), and the distance |Δμ|."""
    shift = real.mean - fake.mean
    return Slices.opposite(shift, float(np.linalg.norm(shift)))


MEAN = WitnessMethod("mean", "Distance between the means", fit)
