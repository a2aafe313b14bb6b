"""The modes of the real images, and each one's share of a set.

Modes are drawn from the reals alone, so every checkpoint meets them on equal terms. `compare`,
`gate` and `batch` all take their shares from `Modes.measure`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fidwitness.analyse.labels import class_numbers, label_of
from fidwitness.analyse.pair import WIDTH, fixed, folds_of
from fidwitness.analyse.strays import Strays
from fidwitness.codeset import CodeSet
from fidwitness.maths import candidates, partitions, progress, shares, shift
from fidwitness.maths.candidates import Pool
from fidwitness.maths.duplicates import first_equal, one_of_each
from fidwitness.maths.embedding import SAMPLE, Embedding
from fidwitness.maths.moments import sample
from fidwitness.maths.partitions import Folded, Partition
from fidwitness.maths.shares import Z_95, Confusion, Shares
from fidwitness.results.base import top

_CLUSTER_COUNTS = (12, 9, 16, 7, 5, 3, 24)  # `batch` follows the first that there are reals for
_SAMPLE = 2000  # points that tell whether two sets differ as a whole, or two modes overlap
_SHARED = 0.3  # of a mode's reals may be in earlier ones, before it is the same cut another way
MIN_SHARE = 0.005  # of the reals, for a mode to be judged
# The least `gap` between a mode's shares that counts. A change of every image, such as blur, can
# alone take half of a mode, so then it must be gross.
MIN_LOSS, GROSS = 1 / 3, 0.6
# A share that changed is wrong only if it, or else the reals', is below this part of the other, by
# this z-score. So ceasing to make something too often is no loss.
SHORT, SHORT_Z = 0.8, 2.0


@dataclass(frozen=True)
class Mode:
    label: str | None
    is_class: bool
    rows: list[int]  # of its most typical reals; none if it is too small to be judged
    partition: int
    cell: int


@dataclass(frozen=True)
class ModeShares:
    shares: Shares
    points: np.ndarray  # a sample of the set's embedded images

    @classmethod
    def of(cls, found: Shares, points: np.ndarray) -> ModeShares:
        return cls(found, sample([points], _SAMPLE, np.random.default_rng(0)).astype(np.float16))


@dataclass(frozen=True)
class Modes:
    embedding: Embedding
    partitions: list[Partition]  # the classes first, if there are any
    # Every set meets this. A classifier of all the reals would know the small classes better than
    # the folds do, and so find fewer images of the large ones.
    classifier: Folded | None
    confusion: Confusion | None  # of the classes, on held-out reals
    modes: list[Mode]  # every cell of each partition in turn
    real: ModeShares
    strays: Strays

    @cached_property
    def judged(self) -> np.ndarray:
        return np.array([bool(mode.rows) for mode in self.modes], dtype=bool)

    @property
    def followed(self) -> list[int]:
        """The modes of one partition: the classes, unless each of them is too small to judge."""
        judged = np.flatnonzero(self.judged).tolist()
        return [i for i in judged if self.modes[i].partition == self.modes[judged[0]].partition]

    def margins(self, mode: int, points: np.ndarray) -> np.ndarray:
        """Return how far each embedded image lies inside a mode."""
        return self.partitions[self.modes[mode].partition].margins(points)[:, self.modes[mode].cell]

    def typical(self, images: CodeSet, among: np.ndarray, count: int) -> list[list[int]]:
        """Return each mode's `count` innermost rows, `among` a mask."""
        points, rows = self.embedding(images.codes)[among], np.flatnonzero(among)
        margins = [partition.margins(points) for partition in self.partitions]
        return [
            rows[top(margins[mode.partition][:, mode.cell], count)].tolist() if mode.rows else []
            for mode in self.modes
        ]

    def separate(self, modes: Iterable[int]) -> Iterator[int]:
        """Pass over each mode that is the same reals as earlier ones, cut another way."""
        taken = np.zeros(len(self.real.points), dtype=bool)
        for mode in modes:
            members = self.margins(mode, self.real.points) > 0
            if np.sum(taken & members) <= _SHARED * np.sum(members):
                taken |= members
                yield mode

    def classified(self, images: CodeSet) -> np.ndarray:
        """Return each image's probabilities of the classes, which the reals must have."""
        assert self.classifier
        return self.classifier.probabilities(self.embedding(images.codes), folds_of(images))

    def predicted(self, images: CodeSet) -> list[str | None]:
        cells = self.classified(images).argmax(axis=1) if self.confusion else []
        return [self.modes[cell].label for cell in cells]

    def measure(
        self, images: CodeSet, z: float = Z_95, drift: float = 0.0, among: np.ndarray | None = None
    ) -> ModeShares:
        """Return a set's shares, or those `among` a mask. Intervals allow for a `drift`."""
        rows = images.order if among is None else images.order[among[images.order]]
        points = self.embedding(images.codes)[rows]
        kept = candidates.independent(candidates.repeats(first_equal(images.digests[rows])))
        folds = folds_of(images)[rows]
        probabilities = [self.classifier.probabilities(points, folds)] if self.classifier else []
        clusters = self.partitions[len(probabilities) :]
        probabilities += [partition.probabilities(points) for partition in clusters]
        return ModeShares.of(
            shares.estimate(probabilities, kept, self.confusion, z=z, drift=drift), points[kept]
        )


def gap(first: float, second: float) -> float:
    """Return the part of the larger of two shares that the smaller lacks."""
    return 1 - min(first, second) / max(first, second, 1e-12)


def differ_as_a_whole(before: ModeShares, now: ModeShares, seed: int) -> bool:
    old, new = (side.points.astype(np.float64) for side in (before, now))
    groups, rng = np.arange(len(old) + len(new)), np.random.default_rng(seed)
    return shift.differ_as_a_whole(Pool.of(old, new, np.full(len(old), -1), groups, rng))


def find_modes(real: CodeSet, units: np.ndarray) -> Modes | None:
    """Return the reals' classes and clusters, unless there are too few scenes for either."""
    rng, own = fixed(), one_of_each(units, real.order)
    embedding = Embedding.fit([real.codes[own[:SAMPLE]]], WIDTH, rng)
    names, every_class = class_numbers(real.labels)
    points, classes = embedding(real.codes)[own], every_class[own]
    labels = np.array(real.labels, dtype=object)[own]
    pool = Pool.of(points, points[:0], classes, np.arange(len(own)), rng)
    pool = replace(pool, folds=folds_of(real)[own])  # so a real among the fakes is held out too
    cuts, modes, probabilities, confusion = list[Partition](), [], [], None
    if classifier := candidates.classifier(pool, len(names)):
        held_out = classifier.probabilities(points, pool.folds)
        truth = classes[classes >= 0]
        confusion = Confusion.of(truth, held_out[classes >= 0].argmax(axis=1), len(names))
        cuts.append(partitions.discriminant(points[classes >= 0], truth, len(names)))
        probabilities.append(held_out)
        margins = cuts[0].margins(points)
        for cell, name in enumerate(names):
            large = np.mean(truth == cell) >= MIN_SHARE
            rows = top(np.where(classes == cell, margins[:, cell], np.nan)) if large else []
            modes.append(Mode(name, True, own[rows].tolist(), 0, cell))
    possible = [count for count in _CLUSTER_COUNTS if candidates.MIN_GROUP * count <= len(own)]
    for count in progress.through("Grouping the reals", possible, "clusterings"):
        partition = partitions.clusters(points, count, rng)
        cells, margins = partition.cells(points), partition.margins(points)
        for cell in range(count):
            label = label_of(labels[cells == cell].tolist(), labels[cells != cell].tolist())
            rows = top(margins[:, cell]) if np.mean(cells == cell) >= MIN_SHARE else []
            modes.append(Mode(label, False, own[rows].tolist(), len(cuts), cell))
        cuts.append(partition)
        probabilities.append(partition.probabilities(points))
    if not cuts:
        return None
    counts = np.bincount(every_class[every_class >= 0]) if confusion else None
    own_shares = shares.estimate(probabilities, pool.independent, confusion, counts)
    measured = ModeShares.of(own_shares, points)
    return Modes(embedding, cuts, classifier, confusion, modes, measured, Strays.of(real, own))
