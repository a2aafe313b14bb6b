"""The modes of the real images: fixed groups that any checkpoint can be counted into.

They are drawn from the reals alone, so every checkpoint meets them on equal terms.
"""

from dataclasses import dataclass

import numpy as np

from fidwitness.analysis import findings, sets
from fidwitness.analysis.results import SHOWN, top
from fidwitness.maths import candidates, partitions
from fidwitness.maths.candidates import Pool
from fidwitness.maths.embedding import Embedding
from fidwitness.maths.partitions import Partition
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.store.cache import Cache

_CLUSTER_COUNTS = (3, 5, 7, 9, 12, 16, 24)
_FOLLOWED = 12  # clusters that a batch report shows when there are no classes
MIN_SHARE = 0.005


@dataclass(frozen=True)
class Mode:
    label: str | None
    is_class: bool
    real_share: float
    rows: list[int]  # of its most typical reals
    partition: int
    cell: int
    # How much of an image's worth it keeps as evidence, given the classifier's mistakes.
    reliability: float = 1.0


@dataclass(frozen=True)
class Census:
    """A checkpoint counted into the modes."""

    points: np.ndarray
    members: np.ndarray  # (n, modes) bool; an image is in one mode per partition at most
    chances: np.ndarray  # the same, soft
    shares: np.ndarray  # per mode, corrected for confusion between classes


@dataclass(frozen=True)
class Modes:
    embedding: Embedding
    partitions: list[Partition]  # the classes first, if there are any
    modes: list[Mode]

    confusion: np.ndarray | None  # of the classes, on held-out reals

    @property
    def followed(self) -> list[int]:
        """The modes of one partition: the classes, unless each of them is too small to count."""
        return [i for i, mode in enumerate(self.modes) if mode.partition == self.modes[0].partition]

    def census(self, codes: np.ndarray) -> Census:
        points = self.embedding(codes)
        chances = [partition.chances(points) for partition in self.partitions]
        cells = [soft.argmax(axis=1) for soft in chances]
        shares = [
            np.bincount(hard, minlength=soft.shape[1]) / len(codes)
            for hard, soft in zip(cells, chances, strict=True)
        ]
        if self.confusion is not None:
            shares[0] = partitions.class_shares(self.confusion, cells[0])
        return Census(
            points,
            np.array([cells[mode.partition] == mode.cell for mode in self.modes]).T,
            np.array([chances[mode.partition][:, mode.cell] for mode in self.modes]).T,
            np.array([shares[mode.partition][mode.cell] for mode in self.modes]),
        )

    def typical(self, mode: Mode, census: Census) -> list[int]:
        """Return the checkpoint's rows that come closest to a mode."""
        return top(self.partitions[mode.partition].margins(census.points)[:, mode.cell])


def recall(real: CodeSet, seed: int, cache: Cache) -> Modes:
    return cache.recall("modes", (real.key, seed), Modes, lambda: _find(real, seed))


def _find(real: CodeSet, seed: int) -> Modes:
    rng = np.random.default_rng(seed)
    codes = real.need_codes("following its modes")
    assert real.digests is not None
    embedding = Embedding.fit([codes], findings.WIDTH, rng)
    points = embedding(codes)
    names, classes = sets.class_numbers(real)
    pool = Pool.of(points, points[:0], classes, sets.exact_groups(real), rng)

    cuts, modes, confusion = list[Partition](), [], None
    if (chances := candidates.held_out_classes(pool)) is not None:
        labelled = classes >= 0
        cuts.append(partitions.discriminant(points[labelled], classes[labelled], len(names)))
        confusion = partitions.confusion(
            classes[labelled], chances[labelled].argmax(axis=1), len(names)
        )
        shares, margins = np.bincount(classes[labelled]) / labelled.sum(), cuts[0].margins(points)
        mistaken = (confusion @ shares - np.diag(confusion) * shares) / (1 - shares)
        for cell in np.flatnonzero(shares >= MIN_SHARE).tolist():
            rows = top(
                np.where(classes == cell, margins[:, cell], -np.inf),
                min(SHOWN, int(np.sum(classes == cell))),
            )
            reliability = max(confusion[cell, cell] - mistaken[cell], 0.05) ** 2
            modes.append(
                Mode(names[cell], True, float(shares[cell]), rows, 0, cell, float(reliability))
            )
    possible = [count for count in _CLUSTER_COUNTS if 12 * count <= pool.distinct.sum()]
    for count in sorted(possible, key=lambda count: abs(count - _FOLLOWED)):
        partition = partitions.clusters(points[pool.distinct], count, rng)
        cells, margins = partition.cells(points), partition.margins(points)
        shares = np.bincount(cells) / len(cells)
        for cell in np.flatnonzero(shares >= MIN_SHARE).tolist():
            label = findings.enriched(
                [real.labels[row] for row in np.flatnonzero(cells == cell)], real.labels
            )
            modes.append(
                Mode(label, False, float(shares[cell]), top(margins[:, cell]), len(cuts), cell)
            )
        cuts.append(partition)
    return Modes(embedding, cuts, modes, confusion)
