"""A code set becomes a reference file."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from fidwitness.errors import InputError, writing
from fidwitness.pipeline import pictures
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.sources import arrays, stacks
from fidwitness.store import files, reference


def claim(
    path: Path, suffix: str, source: Path | None, replaceable: Callable[[Path], bool] | None = None
) -> None:
    """Refuse, before the slow work, an output path that is unusable or holds other data."""
    if path.suffix.lower() != suffix or path.is_dir():
        raise InputError(f"{path}: this must name a file that ends in {suffix}.")
    if path.exists():
        if source and path.samefile(source):
            raise InputError(f"{path}: this is the source itself. Choose another name.")
        if not (replaceable or _replaceable)(path):
            raise InputError(
                f"{path}: this file holds other data, which would be lost. "
                "Choose another name, or delete it first."
            )
    with writing(path):
        files.probe(path.parent)


def _replaceable(path: Path) -> bool:
    """Whether the file is an earlier output of this kind, or too damaged to hold anything."""
    try:
        if path.suffix.lower() == ".npy":
            return arrays.holds_codes(stacks.in_file(path))
        members = set(stacks.members(path))
    except InputError as error:
        return "pickled" not in str(error)
    return reference.HEADER in members or members == {"mu", "sigma"}


def save_reference(images: CodeSet, path: Path, thumbnails: bool, moments_only: bool) -> None:
    if images.count is None:
        raise InputError(f"{images.source}: this is already a statistics file. Use it as it is.")
    members = {"mu": images.moments.mean, "sigma": images.moments.covariance}
    per_image = not moments_only and images.codes is not None
    if per_image:
        stored = {"codes": images.codes, "digests": images.digests, "facts": images.facts}
        members |= {name: array for name, array in stored.items() if array is not None}
    if thumbnails:
        if images.pictures is None:
            raise InputError(f"{images.source}: it has no pixels for --thumbnails. Leave that out.")
        members |= pictures.pack(images.pictures, images.count)
    header = reference.Header(
        images.protocol,
        images.count,
        images.fingerprint,
        list(members),
        *((images.names, images.labels, images.skipped) if per_image else ([], [], [])),
        images.foreign_moments,
        images.inception_score,
    )
    reference.write(path, header, members)


def save_codes(images: CodeSet, path: Path) -> None:
    codes = images.need_codes("--codes")
    with writing(path), files.replacing(path) as file:
        np.save(file, codes)
