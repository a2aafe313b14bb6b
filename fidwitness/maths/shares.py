"""A group's share of a set, and whether two shares differ. Every command uses these."""

from dataclasses import dataclass

import numpy as np

Counts = np.ndarray | float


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
    def of(cls, truth: np.ndarray, predicted: np.ndarray, classes: int) -> "Confusion":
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
    labelled: bool = False,
) -> Shares:
    """Return the share of each cell of some `partitions`, each as probabilities (n, cells).

    `kept` (n,) marks the independent images. With a `confusion` C, the first partition's cells are
    classes. If these are its `labelled` images it has their counts. Otherwise the shares p solve
    C p = q for the predicted shares q, so that a class does not look present merely because others
    are mistaken for it; Wilson's interval for q takes on C's error, over the informedness.
    """
    sizes = [np.bincount(part.argmax(axis=1), minlength=part.shape[1]) for part in partitions]
    value, count = np.concatenate(sizes) / len(kept), int(kept.sum())
    if confusion and labelled:
        value[: len(confusion.counts)] = confusion.counts / confusion.counts.sum()
    reach = np.abs(interval(value, count) - value)
    if confusion and not labelled:
        from scipy.optimize import nnls

        rates, c = confusion.rates, len(confusion.counts)
        solved = nnls(rates, value[:c], maxiter=50 * c)[0]
        value[:c] = solved / max(solved.sum(), 1e-12)
        variance = (rates * (1 - rates)) @ (value[:c] ** 2 / confusion.counts)
        reach[:, :c] = np.sqrt(reach[:, :c] ** 2 + 1.96**2 * variance) / confusion.informedness
    soft = np.hstack([part[kept] for part in partitions])
    mean, square = (part.mean(axis=0, dtype=np.float64) for part in (soft, soft**2))
    return Shares(value, (value + np.array([[-1], [1]]) * reach).clip(0, 1), mean, square, count)


def interval(share: Counts, count: float) -> np.ndarray:
    """Return Wilson's 95% interval, (2, ...): each p with (share - p)² <= 1.96² p (1 - p) / n."""
    pad = 1.96**2 / count
    half = np.sqrt(pad * share * (1 - share) + pad**2 / 4)
    low, high = ((share + pad / 2 + sign * half) / (1 + pad) for sign in (-1, 1))
    return np.array([np.clip(low, 0, share), np.clip(high, share, 1)])


def z_score(first: Counts, second: Counts, first_total: float, second_total: float) -> np.ndarray:
    """Return ±sqrt(2 log likelihood ratio) for unequal shares, positive if the first is larger.

    `first` of `first_total` and `second` of `second_total` images are in a group; the two
    broadcast. Unlike Wald's z-score it is well scaled for small groups and unequal totals.
    """

    def likelihood(inside: Counts, total: float) -> np.ndarray:
        parts = np.array([inside, total - np.asarray(inside, np.float64)])
        return np.sum(parts * np.log(np.maximum(parts, 1e-9) / max(total, 1)), axis=0)

    gain = likelihood(first, first_total) + likelihood(second, second_total)
    gain -= likelihood(first + second, first_total + second_total)
    sign = np.sign(first * float(second_total) - second * float(first_total))
    return sign * np.sqrt(2 * gain.clip(min=0))


def z_scores(members: np.ndarray, is_second: np.ndarray) -> np.ndarray:
    """Return the `z_score` (g,) of each column of `members` (n, g), split by `is_second` (n,)."""
    first, second = (
        members.sum(axis=0, where=side[:, None], dtype=np.float64)
        for side in (~is_second, is_second)
    )
    return z_score(first, second, int(np.sum(~is_second)), int(np.sum(is_second)))


def difference(first: Shares, second: Shares) -> np.ndarray:
    """Return each group's `z_score`, (g,), on probabilities, which have more power than counts.

    They vary less than 0 and 1 do, so it is divided by sqrt(variance / (mean (1 - mean))).
    """
    m, n = first.count, second.count
    mean = (m * first.mean + n * second.mean) / (m + n)
    variance = (m * first.square + n * second.square) / (m + n) - mean**2
    dispersion = (variance / (mean * (1 - mean)).clip(min=1e-12)).clip(min=0.0025)
    return z_score(m * first.mean, n * second.mean, m, n) / np.sqrt(dispersion)
