"""Telling what kind of thing a source is, and checking it, before any slow work."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fidwitness.errors import InputError, reading
from fidwitness.pipeline.codeset import only_moments
from fidwitness.sources import arrays, batches, npz, stacks
from fidwitness.sources.archive import Tar, Zip
from fidwitness.sources.folder import Folder
from fidwitness.sources.source import Source, text
from fidwitness.store import reference

_TAR = re.compile(r"\.(tar(\.(gz|bz2|xz))?|tgz|tbz2|txz)$", re.I)
_KINDS = "a folder, a .zip or .tar of images, a .npy or .npz array, or a reference file"


@dataclass(frozen=True)
class Opened:
    """An ADM reference may have `images` and `moments_width`; other kinds have one field set."""

    name: str
    path: Path | None = None
    images: Source | None = None
    codes: stacks.Stack | None = None
    labels: list[Any] | None = None  # of the codes
    header: reference.Header | None = None
    moments_width: int | None = None  # of a peer's mu and sigma
    adm: bool = False  # they are ADM's, whose file may hold images too

    def count_for(self, purpose: str) -> int:
        """Return how many images there are, or refuse a file that has nothing per image."""
        if self.codes:
            return self.codes.shape[0]
        if listed := self.images or (self.header and "codes" in self.header.arrays and self.header):
            return len(listed.names)
        raise only_moments(self.name, purpose)


def as_path(given: Any) -> Path | None:
    return Path(os.path.expanduser(given)) if isinstance(given, str | os.PathLike) else None


def name_of(given: Any, role: str) -> str:
    """Return a source's name in results: its path as typed, so with no home folder for a `~`."""
    return text(str(Path(given))) if isinstance(given, str | os.PathLike) else role


def open_source(
    given: Any, role: str, pixel_range: str | None, others: Sequence[Path] = ()
) -> Opened:
    """Open a path, an array, a tensor or an iterable of batches. `role` names the pathless."""
    if isinstance(given, str) and not given:
        raise InputError(f"The {role} path is empty. Give {_KINDS}.")
    if (path := as_path(given)) is not None:
        with reading(name := name_of(given, role), "this path", "Check its permissions."):
            opened = replace(_open_path(path, pixel_range, others), name=name)
    elif hasattr(given, "shape"):
        opened = _open_stack(
            role, stacks.in_memory(batches.as_array(role, given)), None, pixel_range
        )
    elif isinstance(given, Iterable):
        opened = _open_stack(role, *batches.spooled(role, given), pixel_range)
    else:
        raise InputError(
            f"{role}: got a {type(given).__name__}. Pass a path, an array, a tensor or an "
            "iterable of batches."
        )
    if opened.images is not None and not opened.images.refused:
        require_two(opened.name, len(opened.images.names))
    elif opened.codes is not None:
        require_two(opened.name, opened.codes.shape[0])
    return opened


def require_two(name: str, count: int) -> None:
    if count < 2:
        found = "only one image" if count else "no images"
        raise InputError(
            f"{name}: found {found}, and a covariance needs at least two. Check the path, or "
            "add PNG, JPEG, WebP, AVIF, BMP, TIFF, GIF or PPM files."
        )


def _open_path(path: Path, pixel_range: str | None, others: Sequence[Path]) -> Opened:
    name, suffix = text(str(path)), path.suffix.lower()
    if path.is_dir():
        return Opened(name, path, Folder(path, others))
    if not path.exists():
        raise InputError(f"{name}: no such file or folder. Check the path.")
    if suffix == ".zip":
        return Opened(name, path, Zip(path))
    if _TAR.search(path.name):
        return Opened(name, path, Tar(path))
    if suffix == ".npy":
        return _open_stack(name, stacks.in_file(path), None, pixel_range, path)
    if suffix in (".pkl", ".pickle", ".pt", ".pth"):
        raise InputError(
            f"{name}: pickles are never loaded, because they can run code. "
            "Save its images, or its mu and sigma, with numpy.savez."
        )
    if suffix != ".npz":
        raise InputError(f"{name}: this is not a set of images. Give {_KINDS}.")
    members = stacks.members(path)
    if reference.HEADER in members:
        return Opened(name, path, header=reference.read_header(path))
    if not {"mu", "sigma"} <= set(members):
        return _open_stack(name, *npz.read(path, members), pixel_range, path)
    images, adm = None, "mu_s" in members
    if adm and "arr_0" in members:
        images = arrays.ImageStack(name, *npz.read(path, members), pixel_range, path)
    return Opened(name, path, images, moments_width=reference.moments_width(path), adm=adm)


def _open_stack(
    name: str,
    stack: stacks.Stack,
    labels: list[Any] | None,
    pixel_range: str | None,
    path: Path | None = None,
) -> Opened:
    if arrays.holds_codes(stack):
        return Opened(name, path, codes=stack, labels=labels)
    return Opened(name, path, arrays.ImageStack(name, stack, labels, pixel_range, path))
