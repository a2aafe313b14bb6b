"""The modes of the real images: fixed groups that any checkpoint can be counted into.

They are drawn from the reals alone, so every checkpoint meets them on equal terms.
"""

from dataclasses import dataclass

import numpy as np

from fidwitness.analysis import findings, sets
from fidwitness.analysis.results import top
from fidwitness.maths import candidates, partitions
from fidwitness.maths.candidates import Pool
from fidwitness.maths.embedding import Embedding
from fidwitness.maths.partitions import Partition
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.store.cache import Cache

_CLUSTER_COUNTS = (12, 3, 5, 7, 9, 16, 24)  # the first is the one that a batch report shows
MIN_SHARE = 0.005


@dataclass(frozen=True)
class Mode:
    label: str | None
    is_class: bool
    real_share: float
    rows: list[int]  # of its most typical reals
    partition: int
    cell: int


@dataclass(frozen=True)
class Modes:
    embedding: Embedding
    partitions: list[Partition]  # the classes first, if there are any
    modes: list[Mode]

    def members(self, codes: np.ndarray) -> np.ndarray:
        """Return which modes each image is in: (n, modes), one mode at most per partition."""
        points = self.embedding(codes)
        cells = [partition.cells(points) for partition in self.partitions]
        columns = [cells[mode.partition] == mode.cell for mode in self.modes]
        return np.array(columns, dtype=bool).reshape(-1, len(codes)).T

    def typical(self, mode: Mode, codes: np.ndarray) -> list[int]:
        """Return the rows of `codes` that come closest to a mode."""
        return top(self.partitions[mode.partition].margins(self.embedding(codes))[:, mode.cell])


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

    cuts = []  # each partition, with the cell of each real
    if (predicted := candidates.held_out_classes(pool)) is not None:
        labelled = classes >= 0
        cuts.append(
            (partitions.discriminant(points[labelled], classes[labelled], len(names)), predicted)
        )
    for count in _CLUSTER_COUNTS:
        if 12 * count <= pool.distinct.sum():
            partition = partitions.clusters(points[pool.distinct], count, rng)
            cuts.append((partition, partition.cells(points)))

    modes = []
    for number, (partition, cells) in enumerate(cuts):
        is_class, margins = predicted is not None and number == 0, partition.margins(points)
        for cell, share in enumerate(np.bincount(cells) / len(cells)):
            if share >= MIN_SHARE:
                inside = [real.labels[row] for row in np.flatnonzero(cells == cell)]
                label = names[cell] if is_class else findings.enriched(inside, real.labels)
                modes.append(
                    Mode(label, is_class, float(share), top(margins[:, cell]), number, cell)
                )
    return Modes(embedding, [partition for partition, _ in cuts], modes)
