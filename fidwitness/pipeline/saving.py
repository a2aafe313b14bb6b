"""A code set becomes a reference file."""

import numpy as np

from fidwitness.errors import InputError, option
from fidwitness.pipeline import pictures
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.store import reference
from fidwitness.store.files import Content


def as_reference(
    images: CodeSet, thumbnails: bool, moments_only: bool
) -> tuple[Content, list[str]]:
    """Return the file, and the names of what it holds besides the moments and the protocol."""
    if images.count is None:
        raise InputError(f"{images.source}: this is already a statistics file. Use it as it is.")
    members = {"mu": images.moments.mean, "sigma": images.moments.covariance}
    per_image = not moments_only and images.codes is not None
    held = []
    if per_image:
        stored = {"codes": images.codes, "digests": images.digests, "facts": images.facts}
        present = {name: array for name, array in stored.items() if array is not None}
        members |= present
        held = ["names", *(["labels"] if any(images.labels) else []), *present]
    if thumbnails:
        if images.pictures is None:
            raise InputError(
                f"{images.source}: it has no pixels for {option('thumbnails')}. Leave that out."
            )
        members |= pictures.pack(images.pictures, images.count)
        held.append("thumbnails")
    header = reference.Header(
        images.protocol,
        images.count,
        images.fingerprint,
        list(members),
        *((images.names, images.labels, images.skipped) if per_image else ([], [], [])),
        images.foreign_moments,
        images.inception_score,
    )
    return reference.content(header, members), held


def as_table(images: CodeSet) -> Content:
    codes = images.need_codes(option("codes"))
    return lambda file: np.save(file, codes)
