"""Max-sliced total variation: half the largest difference in mean square.

The half is in the paper's definition, equation 8; its equation 11 drops it.
"""

import numpy as np

from fidwitness.maths.slices import Sample, Slices


def fit(real: Sample, fake: Sample) -> Slices:
    values, vectors = np.linalg.eigh(real.second - fake.second)
    under, over = (max(0.0, float(value) / 2) for value in (values[-1], -values[0]))
    directions = {"under": vectors[:, -1], "over": vectors[:, 0]}
    return Slices(max(under, over), directions, {"under": under, "over": over}, squared=True)
