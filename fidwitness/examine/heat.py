"""Heat maps: which parts of an image make it score on a witness."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from fidwitness.codeset import MomentSet
from fidwitness.results.base import Shown
from fidwitness.results.comparison import Comparison
from fidwitness.results.witness import Witness
from fidwitness.runtime.network import Network
from fidwitness.sources.pictures import ImageSet
from fidwitness.workers import cores

if TYPE_CHECKING:
    from torch import Tensor

    from fidwitness.encoders.encoder import Encoder

_BATCH = 4
_LEAST, _PART = 40, 0.025  # each map costs an encoding: so many, or this part of the run's


def wanted(result: Comparison, sets: Mapping[str, MomentSet]) -> list[tuple[str, Witness, Shown]]:
    """Return the images that get a map, with their witness and its name, most telling first."""
    # A second pass scored spoiled reals, and the sheets show them unspoiled.
    sides = ("fake",) if result.witnesses_beyond else ("real", "fake")
    found = [
        ((not witness.significant, side != witness.heavy, place), (name, witness, image))
        for name, witness in result.named_witnesses()
        for side in sides
        if len(witness.direction) and isinstance(sets[side], ImageSet)
        for place, image in enumerate(result.sheet_rows(witness)[side])
    ]
    count = max(_LEAST, int(_PART * sum(len(sets[side].names) for side in ("real", "fake"))))
    return [each for _, each in sorted(found, key=lambda pair: pair[0])[:count]]


def heat_maps(network: Network, images: ImageSet, pairs: list[tuple[Witness, int]]) -> np.ndarray:
    """Return a map for each witness and row, whose mean is that image's score."""
    rows, directions = [row for _, row in pairs], np.array([w.direction for w, _ in pairs])
    for place, (witness, row) in enumerate(pairs):
        if witness.squared and images.codes[row] @ witness.direction < 0:
            directions[place] *= -1  # a square can come from either end
    encoder = network.encoder()
    staged = staged_batches(encoder, images, rows)

    def work(batch: int) -> np.ndarray:
        return encoder.maps(staged[batch], directions[batch * _BATCH :][:_BATCH])

    with network.run.observer.task("Drawing heat maps"):
        maps = np.concatenate(list(encoder.in_streams(work, range(len(staged)), cores())))
    return maps / np.linalg.norm(images.codes[rows], axis=1).clip(min=1e-12)[:, None, None]


def staged_batches(encoder: Encoder, images: ImageSet, rows: Sequence[int]) -> list[list[Tensor]]:
    staged = dict(
        encoder.in_streams(lambda pair: (pair[0], encoder.stage([pair[1]])), images.pixels(rows), 1)
    )
    return [[staged[row] for row in rows[i : i + _BATCH]] for i in range(0, len(rows), _BATCH)]
