"""A group's share of a set, and whether two shares differ. Every command uses these."""

from dataclasses import dataclass

import numpy as np

from fidwitness.maths.partitions import cell_means
from fidwitness.maths.witnesses import whitener

type Counts = np.ndarray | float

Z_95 = 1.96  # standard errors to either side, in a 95% interval


@dataclass(frozen=True)
class Shares:
    """The shares of g groups in one set."""

    value: np.ndarray  # (g,)
    interval: np.ndarray  # (2, g), at 95%
    # What the test reads: the mean and the mean square of the images' probabilities, each (g,).
    mean: np.ndarray
    square: np.ndarray
    count: int  # of independent images


@dataclass(frozen=True)
class Confusion:
    """How a classifier errs on labelled images that it was not fitted to."""

    rates: np.ndarray  # (c, c): the probability of each predicted class (row) given the true one
    counts: np.ndarray  # (c,) images of each true class

    @classmethod
    def of(cls, truth: np.ndarray, predicted: np.ndarray, classes: int) -> Confusion:
        """Count the true and the predicted class numbers, each (n,)."""
        table = np.bincount(predicted * classes + truth, minlength=classes**2).reshape(classes, -1)
        return cls(table / table.sum(axis=0).clip(min=1), table.sum(axis=0))

    @property
    def informedness(self) -> np.ndarray:
        """Each class's true positive rate less its false positive rate, (c,)."""
        hits = np.diag(self.rates)
        false = (self.rates @ self.counts - hits * self.counts) / (self.counts.sum() - self.counts)
        return (hits - false).clip(min=0.05)


def estimate(
    partitions: list[np.ndarray],
    kept: np.ndarray,
    confusion: Confusion | None,
    labelled: np.ndarray | None = None,
    z: float = Z_95,
    drift: float = 0.0,
) -> Shares:
    """Return the share of each cell of some `partitions`, each as probabilities (n, cells).

    `kept` (n,) marks the independent images. With a `confusion` C, the first partition's cells are
    classes. `labelled` (c,) holds their counts, if those are known. Otherwise the shares p solve
    C p = q for the predicted shares q, so that a class does not look present merely because others
    are mistaken for it; Wilson's interval for q takes on C's error, over the informedness.
    `drift` is how far all the images may have moved along any axis, in standard deviations.
    """
    sizes = [np.bincount(part.argmax(axis=1), minlength=part.shape[1]) for part in partitions]
    value, count = np.concatenate(sizes) / len(kept), int(kept.sum())
    if labelled is not None:
        value[: len(labelled)] = labelled / labelled.sum()
    reach = np.abs(interval(value, 1 / (1 / count + drift**2), z) - value)
    if confusion and labelled is None:
        from scipy.optimize import nnls

        rates, c = confusion.rates, len(confusion.counts)
        solved = nnls(rates, value[:c], maxiter=50 * c)[0]
        value[:c] = solved / max(solved.sum(), 1e-12)
        variance = (rates * (1 - rates)) @ (value[:c] ** 2 / confusion.counts.clip(min=1))
        reach[:, :c] = np.sqrt(reach[:, :c] ** 2 + z**2 * variance) / confusion.informedness
    soft = np.hstack([part[kept] for part in partitions])
    mean, square = (part.mean(axis=0, dtype=np.float64) for part in (soft, soft**2))
    return Shares(value, (value + np.array([[-1], [1]]) * reach).clip(0, 1), mean, square, count)


def interval(share: Counts, count: float, z: float = Z_95) -> np.ndarray:
    """Return Wilson's interval, (2, ...): each p with (share - p)² <= z² p (1 - p) / n."""
    pad = z**2 / count
    half = np.sqrt(pad * share * (1 - share) + pad**2 / 4)
    low, high = ((share + pad / 2 + sign * half) / (1 + pad) for sign in (-1, 1))
    return np.array([np.clip(low, 0, share), np.clip(high, share, 1)])


@dataclass(frozen=True)
class Plane:
    """Where a set's mean can lie, if it differs from some labelled points only in its mix."""

    others: np.ndarray  # (j, k): directions that leave it, in standard deviations within a label
    centre: np.ndarray  # (j,)
    variance: float  # of the labelled points along those

    @classmethod
    def of(cls, labelled: np.ndarray, effects: np.ndarray, rank: int) -> Plane:
        """`effects` (m, k) is what each point's labels add to the mean; it has this `rank`."""
        white = whitener(labelled - labelled.mean(axis=0) - effects)
        # Many labels span every axis, so only their leading directions count as a change of mix.
        axes = np.linalg.eigh(white @ effects.T @ effects @ white)[1]
        others = axes[:, : len(white) - min(rank, len(white) // 2)].T @ white
        along = labelled @ others.T
        return cls(others, along.mean(axis=0), float(along.var(axis=0).sum()))

    def distance(self, points: np.ndarray, weight: float) -> tuple[float, float]:
        """Return how far off it the mean of `points` (n, k) is, and the same per axis.

        What sampling adds is taken off. `weight` is the labelled points' part in that: 1/m or more.
        """
        along = points @ self.others.T - self.centre
        noise = along.var(axis=0).sum() / len(along) + self.variance * weight
        excess = max(float(np.sum(along.mean(axis=0) ** 2) - noise), 0)
        return excess**0.5, (excess / max(len(self.others), 1)) ** 0.5


def misfit(labelled: np.ndarray, classes: np.ndarray, points: np.ndarray) -> tuple[float, float]:
    """Return the `Plane.distance` of `points` (n, k), for `labelled` (m, k) by `classes` (m,)."""
    means, sizes = cell_means(labelled, classes, classes.max() + 1)
    plane = Plane.of(labelled, means[classes] - labelled.mean(axis=0), int(np.sum(sizes > 0)) - 1)
    return plane.distance(points, 1 / len(labelled))


def z_score(first: Counts, second: Counts, first_total: Counts, second_total: Counts) -> np.ndarray:
    """Return ±sqrt(2 log likelihood ratio) for unequal shares, positive if the first is larger.

    `first` of `first_total` and `second` of `second_total` images are in a group; all four
    broadcast. Unlike Wald's z-score it is well scaled for small groups and unequal totals.
    """

    share = (first + second) / np.maximum(first_total + second_total, 1)

    def gain(seen: Counts, expected: Counts) -> np.ndarray:
        return seen * np.log(np.maximum(seen, 1e-9) / np.maximum(expected, 1e-9))

    total = sum(
        gain(inside, share * count) + gain(count - inside, (1 - share) * count)
        for inside, count in ((first, first_total), (second, second_total))
    )
    sign = np.sign(first * second_total - second * first_total)
    return sign * np.sqrt(2 * np.maximum(total, 0))


def exact_p(first: Counts, second: Counts, first_total: int, second_total: int) -> np.ndarray:
    """Return Fisher's one-sided p-value for a larger first share, of counts as in `z_score`."""
    from scipy.stats import hypergeom

    return hypergeom.sf(first - 1, first_total + second_total, first + second, first_total)


def z_scores(members: np.ndarray, is_second: np.ndarray) -> np.ndarray:
    """Return the `z_score` (g,) of each column of `members` (n, g), split by `is_second` (n,)."""
    first, second = (
        members.sum(axis=0, where=side[:, None], dtype=np.float64)
        for side in (~is_second, is_second)
    )
    return z_score(first, second, int(np.sum(~is_second)), int(np.sum(is_second)))


def difference(first: Shares, second: Shares) -> np.ndarray:
    """Return each group's `z_score`, (g,), on probabilities, which have more power than counts."""
    m, n = first.count, second.count
    mean = (m * first.mean + n * second.mean) / (m + n)
    square = (m * first.square + n * second.square) / (m + n)
    return z_score(m * first.mean, n * second.mean, m, n) / spread(mean, square)


def spread(mean: np.ndarray, square: np.ndarray) -> np.ndarray:
    """Return sqrt(variance / (mean (1 - mean))), (g,), from the moments of scores from 0 to 1.

    They vary less than 0 and 1 do, so their `z_score` is divided by this.
    """
    return np.sqrt(((square - mean**2) / (mean * (1 - mean)).clip(min=1e-12)).clip(min=0.0025))
