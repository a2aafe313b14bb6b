"""Telling what kind of thing a source is, and checking it, before any slow work."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from fidwitness.errors import InputError, option, reading
from fidwitness.runtime.run import Run
from fidwitness.runtime.settings import Settings
from fidwitness.sources import derived, grids
from fidwitness.sources.kinds import DESCRIPTION, KINDS
from fidwitness.sources.source import Codes, Given, Images, Source, text


def open_sources(run: Run, **by_role: Any) -> list[Source]:
    return [open_source(given, run) for given in as_given(run, by_role.items())]


def by_name(sources: Any, noun: str) -> dict[str, Any]:
    """Return one source, several, or a mapping of them, each under its name."""
    if isinstance(sources, Mapping):
        named = {str(name): source for name, source in sources.items()}
    else:
        single = isinstance(sources, str | os.PathLike) or hasattr(sources, "shape")
        if not single and not isinstance(sources, Iterable):
            raise InputError(f"fakes: got a {type(sources).__name__}. Pass a list of sources.")
        every = enumerate([sources] if single else sources)
        named = {Given(source, f"{noun} {i}").name: source for i, source in every}
    if not named:
        raise InputError(f"No {noun} was given. Name at least one, as in runs/step-*/.")
    return named


def as_given(run: Run, by_role: Iterable[tuple[str, Any]]) -> list[Given]:
    others = [Given(value, role) for role, value in by_role]
    return [Given(one.value, one.role, run.settings.pixel_range, others) for one in others]


def open_source(given: Given, run: Run) -> Source:
    return opened(given, run.settings, run.observer.notice)


def opened(given: Given, settings: Settings, notice: Callable[[str], None]) -> Source:
    if isinstance(given.value, str) and not given.value:
        raise InputError(f"The {given.role} path is empty. Give {DESCRIPTION}.")
    if given.is_path:
        with reading(given.name, "this path", "Check its permissions."):
            source = _open(given)
    else:  # an exception from the caller's own iterable reaches them as it is
        source = _open(given)
    if isinstance(source, Images) and (others := list(map(text, source.passed_over))):
        notice(
            f"{source.name}: {len(others):,} of its files, such as {others[0]}, were passed over, "
            "being of another kind than the rest. To read those, give a quoted pattern for them."
        )
    if settings.grid and isinstance(source, Images):
        source = _cut(source, settings.grid, notice)
    if settings.count and given.role != "train":  # a copy of any training image is a copy
        source = _counted(source, settings.count, settings.seed, notice)
    if len(source.names) == 1 and given.is_file(""):
        raise InputError(
            f"{given.name}: this is only one image. Give its folder, put a pattern in quotes, or "
            f"cut a sheet up with {option('grid')}."
        )
    if isinstance(source, Codes) or (source.images and not source.images.refused):
        _require_two(source.name, len(source.names))
    return source


def _cut(source: Images, cell: int, notice: Callable[[str], None]) -> Images:
    cut = grids.Cut(source, cell, source.given.role not in ("real", "train"))
    if cut.repeated:
        notice(
            f"{source.name}: {cut.repeated:,} cells of its sheets are there as single images too, "
            "and count once."
        )
    if cut.layouts:
        notice(
            f"{source.name}: cutting {len(cut.layouts):,} sheets gives {len(cut.names):,} images."
        )
    return cut if cut.layouts else source


def _counted(source: Source, count: int, seed: int, notice: Callable[[str], None]) -> Source:
    if not isinstance(source, Images | Codes):
        notice(f"{source.name} holds stored statistics, so {option('count')} leaves it whole.")
    elif len(source.names) > count:
        return derived.subset(source, count, seed)
    elif len(source.names) < count:
        notice(f"{source.name} has only {len(source.names):,} images, so all of them are used.")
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
        braces = " For many files, write * in place of {...}." * ("{" in given.name)
        raise InputError(f"{given.name}: no such file or folder. Check the path.{braces}")
    raise InputError(f"{given.name}: this is not a set of images. Give {DESCRIPTION}.")


def _require_two(name: str, count: int) -> None:
    if count < 2:
        found = "only one image" if count else "no images"
        raise InputError(
            f"{name}: found {found}, and a covariance needs at least two. Check the path, or "
            "add PNG, JPEG, WebP, AVIF, BMP, TIFF, GIF or PPM files."
        )
