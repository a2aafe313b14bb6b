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
    typical: float  # the fakes' over the reals', by the median image, which no minority moves
    error: float  # of the logarithm of the fakes', over fresh fakes
    # Each image's mean likeness to all of both sides, which is blind to the sides. Its means
    # differ by half the difference of the sides' own mean likenesses, so it can test that.
    pooled: np.ndarray
    distances: tuple[np.ndarray, np.ndarray]  # between neighbouring rows of each side


def crowding(real: np.ndarray, fake: np.ndarray) -> Crowding:
    """Return 1 / the geometric mean of each image's mean k(x, y) on its side, for points (n, d).

    That is Leinster and Cobbold's diversity of order 1, with a Gaussian kernel whose width the
    reals set. The sides have equal counts.
    """
    both, count = np.vstack([real, fake]), len(real)
    squares = pairs.matrix(both, both)
    usual = float(squares[:count, :count].mean()) or float(squares.mean()) or 1.0
    likeness = kernels.decay(squares, _SHARPNESS / usual)
    logs = [-np.log(likeness[s, s].mean(axis=1)) for s in (slice(count), slice(count, None))]
    ours, theirs = (float(np.exp(side.mean())) for side in logs)
    typical = float(np.exp(np.median(logs[1]) - np.median(logs[0])))
    steps = np.sqrt(np.diag(squares, 1) / usual)
    error = float(2 * logs[1].std() / np.sqrt(count))  # an image also crowds the others
    distances = steps[: count - 1], steps[count:]
    return Crowding(ours, theirs, typical, error, likeness.mean(axis=1), distances)
