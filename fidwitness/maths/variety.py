"""The effective number of different images in a set."""

from dataclasses import dataclass

import numpy as np

from fidwitness.maths import kernels, pairs

# Two reals at their usual distance count as exp(-6) alike: small enough that ten pictures score
# about ten, and large enough that different pictures of one subject are not wholly different.
_SHARPNESS = 6


@dataclass(frozen=True)
class Crowding:
    real: float
    fake: float
    # Each image's mean likeness to all of both sides. The sides' means differ by half the
    # difference of 1 / `real` and 1 / `fake`, so a test of these is a test of those.
    pooled: np.ndarray
    distances: tuple[np.ndarray, np.ndarray]  # between neighbouring rows of each side


def crowding(real: np.ndarray, fake: np.ndarray) -> Crowding:
    """Return 1 / mean k(x, y) over each side's pairs, for points (n, d) of equal count.

    That is the Vendi score of order 2, with a Gaussian kernel whose width the reals set.
    """
    both, count = np.vstack([real, fake]), len(real)
    squares = pairs.matrix(both, both)
    usual = float(squares[:count, :count].mean()) or float(squares.mean()) or 1.0
    likeness = kernels.decay(squares, _SHARPNESS / usual)
    ours, theirs = (float(1 / likeness[s, s].mean()) for s in (slice(count), slice(count, None)))
    steps = np.sqrt(np.diag(squares, 1) / usual)
    return Crowding(ours, theirs, likeness.mean(axis=1), (steps[: count - 1], steps[count:]))
