"""The paper's witness: the largest difference in root mean square, on the codes as they are."""

from fidwitness.maths.bures import both_sides
from fidwitness.maths.slices import Sample, Slices


def fit(real: Sample, fake: Sample) -> Slices:
    under, over = both_sides(real.second, fake.second)
    return Slices(
        max(under.gap, over.gap),
        {"under": under.direction, "over": over.direction},
        {"under": under.gap, "over": over.gap},
        squared=True,
    )
