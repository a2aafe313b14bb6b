"""The duplicates, neighbours and classes of a set, which several analyses need."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np

from fidwitness.maths import duplicates, neighbours
from fidwitness.maths.candidates import MIN_CLASS
from fidwitness.maths.pairs import HOST, Backend
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.store.cache import Cache


@dataclass(frozen=True)
class Survey:
    within: neighbours.Within
    duplicates: duplicates.Duplicates


def survey(images: CodeSet, cache: Cache, backend: Backend = HOST) -> Survey:
    within = neighbours.within(images.need_codes("a neighbour search"), backend)
    return Survey(within, repeats(images, cache, backend, within))


def repeats(
    images: CodeSet, cache: Cache, backend: Backend = HOST, known: neighbours.Within | None = None
) -> duplicates.Duplicates:
    find = partial(duplicates.within, for_duplicates(images), backend, known)
    return cache.recall("duplicates", images.key, duplicates.Duplicates, find)


def copies(
    real: CodeSet,
    fake: CodeSet,
    cache: Cache,
    backend: Backend = HOST,
    known: tuple[np.ndarray, np.ndarray] | None = None,
) -> np.ndarray:
    """Return the real that each fake copies, or -1."""

    def find() -> np.ndarray:
        return duplicates.copies(
            for_duplicates(real),
            for_duplicates(fake),
            repeats(real, cache, backend),
            backend,
            known,
        )

    return cache.recall("copies", (real.key, fake.key), np.ndarray, find)


def for_duplicates(images: CodeSet) -> duplicates.Images:
    assert images.codes is not None and images.digests is not None
    if images.facts is None:
        return duplicates.Images(images.codes, images.digests)
    return duplicates.Images(
        images.codes, images.digests, images.facts["signature"], images.facts["mean"]
    )


def pooled_groups(real: CodeSet, fake: CodeSet, cache: Cache) -> np.ndarray:
    """Number the pictures of both sides, reals first, so that a copy has its original's number."""
    real_groups, fake_groups = (repeats(images, cache).groups for images in (real, fake))
    return pooled(real_groups, fake_groups, copies(real, fake, cache))


def pooled(real_groups: np.ndarray, fake_groups: np.ndarray, copy_of: np.ndarray) -> np.ndarray:
    original = copy_of[fake_groups]
    return np.concatenate(
        [
            real_groups,
            np.where(original >= 0, real_groups[original], len(real_groups) + fake_groups),
        ]
    )


def class_numbers(images: CodeSet) -> tuple[list[str], np.ndarray]:
    """Return the labels that name a class of five or more, and each image's number or -1."""
    counts = Counter(label for label in images.labels if label is not None)
    names = sorted(label for label, count in counts.most_common(1000) if count >= MIN_CLASS)
    numbers = {name: number for number, name in enumerate(names if len(names) > 1 else [])}
    return list(numbers), np.array(
        [numbers.get(label or "", -1) for label in images.labels], dtype=int
    )


def exact_groups(images: CodeSet) -> np.ndarray:
    """Return, for each image, the first row with the same content."""
    assert images.digests is not None
    return duplicates.first_equal(images.digests)
