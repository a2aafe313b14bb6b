"""A stack of images, or a table of codes, in an array."""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from fidwitness.errors import InputError, reading
from fidwitness.sources import listing, stacks
from fidwitness.sources import pixel_range as ranges
from fidwitness.sources.limits import MAX_CODE_WIDTH, MAX_PIXELS, check_count
from fidwitness.sources.source import Codes, Given, Images, Item, Kind, stamps_of
from fidwitness.sources.spans import Spans

_CHANNELS = (1, 3, 4)


def open_stack(
    given: Given, stack: stacks.Stack, labels: Sequence[Any] | None = None
) -> Images | Codes:
    if not holds_codes(stack):
        return Arrays(given, [Part(given, stack, labels)])
    name, (count, width) = given.name, stack.shape
    check_count(name, count)
    if not 0 < width <= MAX_CODE_WIDTH:
        raise InputError(
            f"{name}: codes are {width:,} wide, and the limit is {MAX_CODE_WIDTH:,}. "
            "Give one row per image, and pool or project wider features first."
        )
    kind, read = (
        np.float64 if stack.dtype.itemsize > 4 else np.float32,
        partial(_read_codes, name, stack),
    )
    return Codes(given, _row_labels(name, labels, count), width, kind, read)


@dataclass(frozen=True, slots=True)
class Part:
    """Images as (n, h, w, channels), (n, channels, h, w) or grey (n, h, w)."""

    given: Given
    stack: stacks.Stack
    labels: Sequence[Any] | None
    file: str = ""  # its name, if it is one of many
    single: bool = False  # that file holds one image, and no stack

    def __post_init__(self) -> None:
        name, stack = self.given.name, self.stack
        if not holds_images(stack):
            narrower = " Or leave it out with a quoted pattern, as in 'samples_*.npz'." * bool(
                self.file
            )
            raise InputError(
                f"{name}: an array of {stack.dtype} with shape {stack.shape} is not a stack of "
                "images. Use (n, height, width, channels), (n, channels, height, width) or "
                f"(n, height, width); for codes, use floats of shape (n, width).{narrower}"
            )
        if math.prod(stack.shape[2:] if self.channels_first else stack.shape[1:3]) > MAX_PIXELS:
            raise InputError(
                f"{name}: its images are over the limit of {MAX_PIXELS:,} pixels. Shrink them."
            )

    @property
    def channels_first(self) -> bool:
        return len(self.stack.shape) == 4 and self.stack.shape[3] not in _CHANNELS

    def names(self) -> list[str]:
        rows = range(self.stack.shape[0])
        return [self.file] if self.single else [f"{self.file}/{row}".lstrip("/") for row in rows]

    def images(self, rows: Sequence[int]) -> Iterator[np.ndarray]:
        for image in self.stack.rows(rows):
            yield np.moveaxis(image, 0, 2) if self.channels_first else np.atleast_3d(image)


class Arrays(Images):
    """The images of one array or of several, with one range of pixels for them all."""

    def __init__(self, given: Given, parts: list[Part]) -> None:
        self.parts, self.counts = parts, [part.stack.shape[0] for part in parts]
        self.spans = Spans(self.counts)
        check_count(given.name, self.spans.total)
        labels = [
            label
            for part, count in zip(parts, self.counts, strict=True)
            for label in _row_labels(part.given.name, part.labels, count)
        ]
        names = [name for part in parts for name in part.names()]
        if not any(labels):
            files = [
                part.file for part, n in zip(parts, self.counts, strict=True) for _ in range(n)
            ]
            labels = listing.folder_labels(files)
        super().__init__(given, names, labels)
        self.stamp = stamps_of([given.path]) if given.is_path else None
        self.pixel_range = self._settled_range()

    def _settled_range(self) -> str:
        kinds = {part.stack.dtype.kind == "f" or part.stack.dtype: part for part in self.parts}
        if len(kinds) > 1:
            a, b, *_ = (f"{part.file} holds {part.stack.dtype}" for part in kinds.values())
            raise InputError(f"{self.name}: {a}, and {b}. Save them all alike.")
        if not self.names or (kind := self.parts[0].stack.dtype) == np.uint8:
            return "0..255"
        images = self._images(range(len(self.names)))
        if ranges.is_sixteen_bits(kind):
            return ranges.of_sixteen_bits(
                self.name, map(ranges.peak, images), self.given.pixel_range
            )
        if not self.given.pixel_range:
            samples = (
                (p.file, _first(p.images(range(n))))
                for p, n in zip(self.parts, self.counts, strict=True)
                if n > 1
            )
            own = {ranges.evident(sample.min(), sample.max()): file for file, sample in samples}
            if len(known := [f"{file} is in {r}" for r, file in own.items() if r]) > 1:
                raise InputError(f"{self.name}: {' and '.join(known)}. Save them all alike.")
        return ranges.of_others(self.name, _first(images), self.given.pixel_range)

    @property
    def identity(self) -> str:
        return f"{super().identity} {self.pixel_range}"

    def locate(self, row: int) -> str:
        number, own = self.spans.place(row)
        return self.parts[number].given.name + ("" if self.parts[number].single else f"[{own}]")

    def items(self, rows: Sequence[int]) -> Iterator[tuple[int, Item]]:
        for row, image in zip(rows, self._images(rows), strict=True):
            yield row, ranges.to_uint8(self.locate(row), image, self.pixel_range)

    def _images(self, rows: Sequence[int]) -> Iterator[np.ndarray]:
        for number, own in self.spans.by_part(rows):
            yield from self.parts[number].images(own)


def _first(images: Iterator[np.ndarray]) -> np.ndarray:
    """Return the values of enough images to show their range."""
    first = next(images)
    more = islice(images, max(1, 2**22 // math.prod(first.shape[:2]) - 1))
    return np.concatenate([image.ravel() for image in (first, *more)])


def holds_one_image(stack: stacks.Stack) -> bool:
    """Of a file among many. A table of floats that is far from square is taken for codes."""
    if len(shape := stack.shape) == 2:
        return not holds_codes(stack) or max(shape) <= 2 * min(shape)
    return len(shape) == 3 and (shape[0] in _CHANNELS or shape[2] in _CHANNELS)


def holds_images(stack: stacks.Stack) -> bool:
    shape = stack.shape
    grey = len(shape) == 3 and shape[2] not in _CHANNELS
    coloured = len(shape) == 4 and (shape[3] in _CHANNELS or shape[1] in _CHANNELS)
    return (grey or coloured) and 0 not in shape[1:] and stack.dtype.kind in "buif"


def holds_codes(stack: stacks.Stack) -> bool:
    return len(stack.shape) == 2 and stack.dtype.kind == "f"


def _read_codes(name: str, stack: stacks.Stack, rows: Sequence[int]) -> Iterator[np.ndarray]:
    for row, code in zip(rows, stack.rows(rows), strict=True):
        if not np.isfinite(code).all():
            raise InputError(f"{name}: row {row} holds NaN or infinity. Remove or recompute it.")
        yield code


def _row_labels(name: str, labels: Sequence[Any] | None, count: int) -> list[str | None]:
    """Return one label per row from numbers, strings or one-hot vectors."""
    if labels is None:
        return [None] * count
    with reading(name, "the labels", "Give one number or string per image."):
        values = np.asarray(labels)
    if values.shape[:1] != (count,):
        raise InputError(
            f"{name}: {count} images come with labels of shape {values.shape}. "
            "Give one label per image."
        )
    if values.ndim > 1 and values.size != count:
        one_hot = values.ndim == 2 and ((values == 1).sum(1) == 1).all() and values.sum() == count
        if not one_hot:
            return [None] * count  # attributes or embeddings, which name no class
        values = values.argmax(axis=1)
    if values.dtype.kind == "f":
        if not np.isfinite(values).all() or (values != values.round()).any():
            return [None] * count
        values = values.astype(int)
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8", "backslashreplace")
    return [sys.intern(str(value)) for value in values.ravel().tolist()]


NPY = Kind(
    "an .npy array",
    lambda given: given.is_file(".npy"),
    lambda given: open_stack(given, stacks.in_file(given.path)),
)
