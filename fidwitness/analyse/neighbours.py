"""The searches over pairs of images: nearest neighbours, duplicates and copies."""

from dataclasses import dataclass

import numpy as np

from fidwitness.codeset import CodeSet
from fidwitness.maths import duplicates, neighbours
from fidwitness.maths.duplicates import Duplicates
from fidwitness.maths.pairs import HOST, Backend


@dataclass(frozen=True)
class AmongReals:
    """The search within the reals, which serves every set of fakes."""

    within: neighbours.Within
    duplicates: Duplicates
    realism: np.ndarray | None  # of each real, without itself


@dataclass(frozen=True)
class Neighbours:
    reals: AmongReals
    across: neighbours.Across
    fakes: Duplicates
    copy_of: np.ndarray  # for each fake, the real that it copies, or -1

    @property
    def units(self) -> np.ndarray:
        return pooled_units(self.reals.duplicates, self.fakes, self.copy_of)


def among_reals(real: CodeSet, backend: Backend = HOST) -> AmongReals:
    within = neighbours.within(real.codes, backend)
    repeated = duplicates.within(images_of(real), backend, within)
    realism = neighbours.held_out_realism(real.codes, within, repeated.units, backend)
    return AmongReals(within, repeated, realism)


def search(real: CodeSet, fake: CodeSet, reals: AmongReals, backend: Backend = HOST) -> Neighbours:
    within = neighbours.within(fake.codes, backend)
    across = neighbours.across(real.codes, fake.codes, reals.within, within, backend)
    known = None if real.facts is not None else (across.nearest_real, across.nearest_real_distance)
    copy_of = duplicates.copies(images_of(real), images_of(fake), reals.duplicates, backend, known)
    return Neighbours(reals, across, duplicates.within(images_of(fake), backend, within), copy_of)


def duplicates_in(images: CodeSet, backend: Backend = HOST) -> Duplicates:
    return duplicates.within(images_of(images), backend)


def copies(real: CodeSet, fake: CodeSet, among: Duplicates, backend: Backend = HOST) -> np.ndarray:
    """Return the real that each fake copies, or -1, given the duplicates `among` the reals."""
    return duplicates.copies(images_of(real), images_of(fake), among, backend)


def pooled_units(reals: Duplicates, fakes: Duplicates, copy_of: np.ndarray) -> np.ndarray:
    """Number the scenes of both sides, reals first, so that a copy has its original's number."""
    original = np.full(len(copy_of), -1)
    np.maximum.at(original, fakes.views, copy_of)
    original = original[fakes.views]
    numbers = np.where(original >= 0, reals.units[original], len(reals.units) + fakes.views)
    return np.concatenate([reals.units, numbers])


def images_of(images: CodeSet) -> duplicates.Images:
    noted = [
        records[name]
        for records, names in (
            (images.facts, ("signature", "mean")),
            (images.summaries, ("speckle", "colours")),
        )
        if records is not None
        for name in names
    ]
    return duplicates.Images(images.codes, images.digests, images.order, *noted)
