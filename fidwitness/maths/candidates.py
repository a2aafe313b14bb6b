"""Groups of images that might be too rare or too common, made so that they can be tested.

Classes come from the reals' labels, with each image classified by folds that do not hold it.
Clusters and traits of the pixels never see the sides. Bures directions do, so they
are fitted on some folds and tested only on the others.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fidwitness.maths import partitions, progress, witnesses
from fidwitness.maths.scan import SIGNS, Family

SIDES = tuple(SIGNS)
FOLDS = 6  # an even number, so that half can fit and half can test
MIN_CLASS, MIN_GROUP = 5, 12  # images; a smaller group could not pass the test
LARGEST = 0.5  # of the images; beyond this a group is the complement of a smaller one
CLUSTER_WIDTH = 64  # leading axes; in 128, a thinned class without labels is found less often
# Densest where a cluster is as large as a typical class: an even spread finds a thinned one less
# often. Colours need fewer.
_CLUSTER_COUNTS = (3, 5, 7, 8, 9, 10, 11, 12, 14, 16, 20, 28, 48)
_COLOUR_COUNTS = _CLUSTER_COUNTS[::3]
_BURES_DIRECTIONS = 4  # as many as a side has sheets
_REPEATS_PER_COUNT = 10  # for the tests that have no count of repeats to show a collapse
# Each family's part of the level is 1 on each side, but for these. A thinned class is common and
# the hardest to see.
_UNDER_CLASSES, _UNDER_CLUSTERS = 40, 14
_UNEVEN = 0.25  # halves further from even, as of a handful of pictures, are drawn image by image
_RIDGE = 1e-3  # of the widest axis, so that whitening cannot magnify mere rounding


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
    ) -> Pool:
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
            if abs(first[rows].mean() - 1 / 2) > _UNEVEN:
                first[rows] = rng.permutation(len(rows)) % 2 == 0
        return self.independent & first, self.independent & ~first


@dataclass(frozen=True)
class Candidates:
    view: str  # "encoder", "colour", "labels" or "words"
    members: np.ndarray  # (n, groups) bool
    family: Family  # a test for each group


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


def held_out_classes(pool: Pool, count: int) -> np.ndarray | None:
    """Return class probabilities (n, count), each from the other folds, if there are classes."""
    found = classifier(pool, count)
    return found.probabilities(pool.points, pool.folds) if found else None


def classifier(pool: Pool, count: int) -> partitions.Folded | None:
    """Return the discriminant of the reals' classes, if there are any."""
    labelled = pool.independent & (pool.classes >= 0)
    if np.sum(np.bincount(pool.classes[labelled]) >= MIN_CLASS) < 2:
        return None
    return partitions.Folded(discriminants(pool.points, pool.classes, count, labelled, pool.folds))


def discriminants(
    points: np.ndarray, cells: np.ndarray, count: int, known: np.ndarray, folds: np.ndarray
) -> list[partitions.Partition]:
    """Return for each fold a discriminant of the other folds' `points` (n, k) that are `known`."""
    others = (known & (folds != fold) for fold in range(FOLDS))
    return [partitions.discriminant(points[rows], cells[rows], count) for rows in others]


def of_classes(probabilities: np.ndarray) -> Candidates:
    """Return a group for each class, tested on its `probabilities` (n, c)."""
    family = _family(probabilities, under=_UNDER_CLASSES)
    return Candidates("labels", _cells(probabilities), family)


def of_view(
    view: str, pool: Pool, traits: np.ndarray, rng: np.random.Generator
) -> list[Candidates]:
    """Return the clusters and Bures directions of a pool, and the tails of `traits` (n, t)."""
    points, fitted = pool.points[:, :CLUSTER_WIDTH], pool.folds < FOLDS // 2
    sides = [points[fitted & side] for side in (~pool.is_fake, pool.is_fake)]
    rows = np.vstack(
        [witnesses.directions(a, b, _BURES_DIRECTIONS) for a, b in (sides, sides[::-1])]
    )
    aimed = tails(points @ rows.T, halving_shares(int(np.sum(~fitted)), len(rows)))
    found = [Candidates(view, aimed, _family(aimed, ~fitted))]
    if traits.size:
        ends = tails(traits, halving_shares(*traits.shape))
        found.append(Candidates(view, ends, _family(ends)))
    counts, under = (_COLOUR_COUNTS, 1) if view == "colour" else (_CLUSTER_COUNTS, _UNDER_CLUSTERS)
    evened = _evened(points)
    possible = [count for count in counts if MIN_GROUP * count <= len(points)]
    sizes = progress.through("Grouping the images", possible, "clusterings")
    if cells := [partitions.clusters(evened, n, rng).probabilities(evened) for n in sizes]:
        members = np.hstack(list(map(_cells, cells)))
        found.append(Candidates(view, members, _family(np.hstack(cells), under=under)))
    return found


def _family(scores: np.ndarray, testable: np.ndarray | None = None, under: float = 1) -> Family:
    rows = np.ones(len(scores), dtype=bool) if testable is None else testable
    return Family(scores, {"under": under, "over": 1}, rows)


def _cells(probabilities: np.ndarray) -> np.ndarray:
    return probabilities.argmax(axis=1)[:, None] == np.arange(probabilities.shape[1])


def _evened(points: np.ndarray) -> np.ndarray:
    """Whiten half way, or the few widest axes would draw every cluster."""
    centred = points - points.mean(axis=0)
    values, vectors = np.linalg.eigh(centred.T @ centred)
    return centred @ vectors / (values.clip(min=0) + _RIDGE * values[-1] + 1e-30) ** 0.25


def tails(
    scores: np.ndarray, shares: np.ndarray, among: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Return membership (n, cuts · k) of the top `shares` (cuts, k) of `scores` (n, k)."""
    ranked = np.sort(scores[among], axis=0)
    places = np.clip(np.rint(len(ranked) * (1 - shares)).astype(int) - 1, 0, len(ranked) - 1)
    cuts = np.take_along_axis(ranked, places, axis=0)
    return np.hstack([scores > cut for cut in cuts])


def halving_shares(count: int, columns: int) -> np.ndarray:
    """Return shares (steps, columns) of a half, a quarter and so on, to `MIN_GROUP` of `count`."""
    steps = int(np.log2(max(count / MIN_GROUP, 2)))
    return np.tile(LARGEST ** np.arange(1, steps + 1)[:, None], columns)
