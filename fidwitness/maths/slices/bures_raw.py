"""The paper's witness: the largest difference in root mean square, on the codes as they are."""

from fidwitness.maths.bures import both_sides
from fidwitness.maths.slices.base import Sample, Slices, WitnessMethod


def fit(real: Sample, fake: Sample) -> Slices:
    """Maximise ±(sqrt(wᵀAw) - sqrt(wᵀBw)) over unit w (d,), for second moments A and B."""
    under, over = both_sides(real.second, fake.second)
    directions = {"under": under.direction, "over": over.direction}
    gaps = {"under": under.gap, "over": over.gap}
    return Slices(max(gaps.values()), directions, gaps, squared=True)


BURES = WitnessMethod("bures", "Max-sliced Bures distance", fit, searches=True)
BURES_RAW = WitnessMethod("bures-raw", BURES.title, fit)
