"""The direction between the two means. On kernel features it is the MMD witness."""

import numpy as np

from fidwitness.maths.slices import Sample, Slices


def fit(real: Sample, fake: Sample) -> Slices:
    shift = real.mean - fake.mean
    return Slices.opposite(shift, float(np.linalg.norm(shift)))
