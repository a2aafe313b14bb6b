"""Telling what kind of thing a source is, and checking it, before any slow work."""

from collections.abc import Iterable
from typing import Any

from fidwitness.errors import InputError, reading
from fidwitness.runtime.run import Run
from fidwitness.sources.kinds import DESCRIPTION, KINDS
from fidwitness.sources.source import Codes, Given, Source


def open_sources(run: Run, **by_role: Any) -> list[Source]:
    return list(map(open_source, as_given(run, by_role.items())))


def as_given(run: Run, by_role: Iterable[tuple[str, Any]]) -> list[Given]:
    others = [Given(value, role) for role, value in by_role]
    return [Given(one.value, one.role, run.settings.pixel_range, others) for one in others]


def open_source(given: Given) -> Source:
    if isinstance(given.value, str) and not given.value:
        raise InputError(f"The {given.role} path is empty. Give {DESCRIPTION}.")
    if given.is_path:
        with reading(given.name, "this path", "Check its permissions."):
            source = _open(given)
    else:  # an exception from the caller's own iterable reaches them as it is
        source = _open(given)
    if isinstance(source, Codes) or (source.images and not source.images.refused):
        require_two(source.name, len(source.names))
    return source


def _open(given: Given) -> Source:
    for kind in KINDS:
        if kind.recognises(given):
            return kind.open(given)
    if not given.is_path:
        raise InputError(
            f"{given.name}: got a {type(given.value).__name__}. Pass a path, an array, a tensor or "
            "an iterable of batches."
        )
    if not given.path.exists():
        raise InputError(f"{given.name}: no such file or folder. Check the path.")
    raise InputError(f"{given.name}: this is not a set of images. Give {DESCRIPTION}.")


def require_two(name: str, count: int) -> None:
    if count < 2:
        found = "only one image" if count else "no images"
        raise InputError(
            f"{name}: found {found}, and a covariance needs at least two. Check the path, or "
            "add PNG, JPEG, WebP, AVIF, BMP, TIFF, GIF or PPM files."
        )
