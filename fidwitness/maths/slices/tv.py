"""Max-sliced total variation: half the largest difference in mean square.

The half is in the paper's definition, equation 8; its equation 11 drops it.
"""

import numpy as np

from fidwitness.maths.slices.base import Sample, Slices, WitnessMethod


def fit(real: Sample, fake: Sample) -> Slices:
    """Maximise ±wᵀ(A - B)w / 2 over unit w (d,), for second moments A and B."""
    values, vectors = np.linalg.eigh(real.second - fake.second)
    under, over = (max(0.0, float(value) / 2) for value in (values[-1], -values[0]))
    directions = {"under": vectors[:, -1], "over": vectors[:, 0]}
    return Slices(max(under, over), directions, {"under": under, "over": over}, squared=True)


TV = WitnessMethod("tv", "Max-sliced total variation", fit)
