"""Where a series changes, by binary segmentation at one error level.

A stretch is tested for a trend, and for any window that differs from the rest of it. If either
shows, it is cut at the window that differs most, and each part is tested again.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from fidwitness.maths import shares


@dataclass(frozen=True)
class Series:
    """A mean for each of t samples."""

    values: np.ndarray  # (t,)
    weights: np.ndarray  # (t,): counts of images, or 1 / error²
    squares: np.ndarray | None = None  # (t,) mean squares, if the means are of scores from 0 to 1

    def mean(self, part: slice) -> float:
        """Return the weighted mean of a `part` of the samples."""
        return float(np.average(self.values[part], weights=self.weights[part]))

    def variance(self, part: slice) -> float:
        """Return that of a value of weight 1, if nothing changes within `part`."""
        if self.squares is None:
            return 1.0
        square = np.average(self.squares[part], weights=self.weights[part])
        return max(float(square) - self.mean(part) ** 2, 1e-12)

    def windows(self, part: slice, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Return the z-scores (w,) of windows within `part` against the rest of it."""
        weights = self.weights[part]
        sums = np.pad(np.cumsum([weights * self.values[part], weights], axis=1), ((0, 0), (1, 0)))
        inside, count = sums[:, ends] - sums[:, starts]
        outside, rest = sums[0, -1] - inside, sums[1, -1] - count
        if self.squares is None:
            return (inside / count - outside / rest) / np.sqrt(1 / count + 1 / rest)
        mean = np.array(self.mean(part))  # small shares are far from normal
        spread = shares.spread(mean, self.variance(part) + mean**2)
        return shares.z_score(inside, outside, count, rest) / spread

    def between(self, first: slice, second: slice) -> float:
        """Return the z-score of one part of the samples against another."""
        own, others = (np.arange(len(self.values))[part] for part in (first, second))
        rows = np.r_[own, others]
        squares = None if self.squares is None else self.squares[rows]
        both = Series(self.values[rows], self.weights[rows], squares)
        return float(both.windows(slice(None), np.array([0]), np.array([len(own)]))[0])

    def trend(self, part: slice) -> float:
        """Return the z-score of the slope of a straight line."""
        weights, times = self.weights[part], np.arange(part.stop - part.start, dtype=float)
        times -= np.average(times, weights=weights)
        error = np.sqrt(self.variance(part) * weights @ times**2)
        return float(weights * times @ self.values[part] / error)


def steady(series: Series, level: float, part: slice | None = None) -> list[slice]:
    """Return the stretches without change. A steady series is cut with a chance under `level`."""
    part = part or slice(0, len(series.values))
    if (count := part.stop - part.start) < 2:
        return [part]
    starts, ends = np.triu_indices(count, 1)  # a window that reaches the end mirrors one of these
    z_scores = np.abs(series.windows(part, starts, ends))
    # Windows of nearly one length say nearly the same, so only doubling lengths share the level.
    tested = (starts == 0) | ((ends - starts) & (ends - starts - 1) == 0)
    if z_scores[tested].max() < _bar(level / 2 / tested.sum()):
        if abs(series.trend(part)) < _bar(level / 2):
            return [part]
        z_scores[starts > 0] = 0
    best = z_scores.argmax()
    cuts = (part.start + np.unique([0, starts[best], ends[best], count])).tolist()
    return [
        each
        for a, b in zip(cuts, cuts[1:], strict=False)
        for each in steady(series, level, slice(a, b))
    ]


def _bar(level: float) -> float:
    return NormalDist().inv_cdf(1 - level / 2)
