"""Groups of images that might be too rare or too common, made so that they can be tested.

Four families propose them. Classes come from the reals' labels, with each image classified by
folds that do not hold it. Clusters, principal axes and traits of the pixels never see the sides.
Bures directions do, so they are fitted on some folds and tested only on the others.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fidwitness.maths import partitions, witnesses

SIDES = ("under", "over")
FOLDS = 6
MAX_SHARE = 0.45  # beyond this a group is the complement of a smaller one
CLUSTER_WIDTH = 64
_CLUSTER_COUNTS = (3, 5, 7, 9, 11, 14, 18, 24, 32, 48)
MIN_CLASS = 5
_REPEATS_PER_COUNT = 10


@dataclass(frozen=True)
class Pool:
    """Both sides' embedded images, reals first."""

    points: np.ndarray
    is_fake: np.ndarray
    classes: np.ndarray  # of the reals; -1 where there is none, and for every fake
    folds: np.ndarray  # duplicates share a fold
    repeats: np.ndarray  # how many earlier images of its side are the same picture

    @classmethod
    def of(
        cls,
        real: np.ndarray,
        fake: np.ndarray,
        classes: np.ndarray,
        groups: np.ndarray,
        rng: np.random.Generator,
    ) -> "Pool":
        """Pool points (m, k) and (n, k). `classes` is (m,); duplicates share `groups` (m + n,)."""
        is_fake = np.arange(len(real) + len(fake)) >= len(real)
        _, groups = np.unique(groups, return_inverse=True)
        folds = rng.permutation(groups.max() + 1)[groups] % FOLDS
        classes = np.concatenate([classes, np.full(len(fake), -1)])
        return cls(np.vstack([real, fake]), is_fake, classes, folds, repeats(2 * groups + is_fake))

    @cached_property
    def independent(self) -> np.ndarray:
        """The rows that count as separate images in a test, as a mask (n,)."""
        return independent(self.repeats)

    def heavy(self, side: str) -> np.ndarray:
        """Return a mask (n,) of the side with the excess: the reals for under, else the fakes."""
        return self.is_fake if side == "over" else ~self.is_fake

    def halves(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return two masks (n,) of independent rows: those to fit on, and those to test on."""
        # A picture that counts many times does so in both halves.
        first = (self.folds < FOLDS // 2) ^ (self.repeats // _REPEATS_PER_COUNT % 2 == 1)
        for side in (self.is_fake, ~self.is_fake):
            rows = np.flatnonzero(side & self.independent)
            if not 0.25 <= first[rows].mean() <= 0.75:  # as when a side is a handful of pictures
                first[rows] = rng.permutation(len(rows)) % 2 == 0
        return self.independent & first, self.independent & ~first


@dataclass(frozen=True)
class Family:
    members: np.ndarray  # (n, groups) bool
    testable: np.ndarray  # the rows that played no part in drawing the groups
    weights: dict[str, float]  # its part of the significance level, by side
    probabilities: np.ndarray | None = None  # of classes, tested in place of `members`

    @property
    def tested(self) -> np.ndarray:
        """The (n, groups) memberships that the z-scores are taken on."""
        return self.members if self.probabilities is None else self.probabilities


def repeats(groups: np.ndarray) -> np.ndarray:
    """Return how many earlier rows have each row's number in `groups`; both are (n,)."""
    order, found = np.argsort(groups, kind="stable"), np.empty_like(groups)
    found[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return found


def independent(repeats: np.ndarray) -> np.ndarray:
    """Return a mask (n,) of one image in each group of duplicates, and one more for every ten.

    A file saved twice counts once. A generator that returns one image a hundred times really does
    make it too often.
    """
    return repeats % _REPEATS_PER_COUNT == 0


def held_out_classes(pool: Pool) -> np.ndarray | None:
    """Return class probabilities (n, classes), each from the other folds, if there are classes."""
    labelled = pool.independent & (pool.classes >= 0)
    if np.sum(np.bincount(pool.classes[labelled]) >= MIN_CLASS) < 2:
        return None
    probabilities = np.empty((len(pool.points), pool.classes.max() + 1), np.float32)
    for fold in range(FOLDS):
        held = pool.folds == fold
        rows = labelled & ~held
        model = partitions.discriminant(
            pool.points[rows], pool.classes[rows], pool.classes.max() + 1
        )
        probabilities[held] = model.probabilities(pool.points[held])
    return probabilities


def families(
    pool: Pool,
    probabilities: np.ndarray | None,
    traits: np.ndarray | None,
    rng: np.random.Generator,
) -> list[Family]:
    """Return the groups to test, from class `probabilities` (n, c) and pixel `traits` (n, t)."""
    share = 0.5 if probabilities is None else 0.2  # of the level, for each side
    clusters = dict.fromkeys(SIDES, (0.8 if traits is None else 0.7) * share)
    found = [Family(_clusters(pool, rng), pool.independent, clusters)]
    found.append(Family(*_bures(pool), dict.fromkeys(SIDES, 0.2 * share)))
    if traits is not None:
        extremes = tails(
            np.hstack([traits, -traits]), halving_shares(len(traits), 2 * traits.shape[1])
        )
        found.append(Family(extremes, pool.independent, dict.fromkeys(SIDES, 0.1 * share)))
    if probabilities is not None:
        # A thinned class is the commonest fault and the hardest to see, so it gets the most.
        classes = probabilities.argmax(axis=1)[:, None] == np.arange(probabilities.shape[1])
        found.append(Family(classes, pool.independent, {"under": 0.5, "over": 0.1}, probabilities))
    return found


def tails(
    scores: np.ndarray, shares: np.ndarray, among: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Return membership (n, cuts · k) of the top `shares` (cuts, k) of `scores` (n, k)."""
    ranked = np.sort(scores[among], axis=0)
    places = np.clip(np.rint(len(ranked) * (1 - shares)).astype(int) - 1, 0, len(ranked) - 1)
    cuts = np.take_along_axis(ranked, places, axis=0)
    return np.hstack([scores > cut for cut in cuts])


def halving_shares(count: int, columns: int) -> np.ndarray:
    """Return shares (steps, columns) of 0.45 / 2^step, down to about 12 of `count` images."""
    steps = int(np.clip(np.log2(MAX_SHARE * max(count, 1) / 12) + 1, 1, 7))
    return np.tile(MAX_SHARE * 0.5 ** np.arange(steps)[:, None], columns)


def _clusters(pool: Pool, rng: np.random.Generator) -> np.ndarray:
    points = pool.points[:, :CLUSTER_WIDTH]
    own, leading = points[pool.independent], points[:, :6]
    found = [tails(np.hstack([leading, -leading]), halving_shares(len(own), 2 * leading.shape[1]))]
    for count in _CLUSTER_COUNTS:
        if 12 * count <= len(own):
            margins = partitions.clusters(own, count, rng).margins(points)
            sizes = np.outer([0.6, 1.0, 1.5], np.mean(margins > 0, axis=0))
            found.append(tails(margins, sizes.clip(max=MAX_SHARE)))
    return np.hstack(found)


def _bures(pool: Pool) -> tuple[np.ndarray, np.ndarray]:
    points, fitted = pool.points[:, :CLUSTER_WIDTH], pool.folds < FOLDS // 2
    real, fake = (
        points[fitted & pool.independent & side] for side in (~pool.is_fake, pool.is_fake)
    )
    rows = np.vstack([witnesses.directions(real, fake, 4), witnesses.directions(fake, real, 4)])
    members = tails(points @ rows.T, halving_shares(int(np.sum(~fitted)), len(rows)))
    return members, pool.independent & ~fitted
