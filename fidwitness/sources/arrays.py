"""A stack of images, or a table of codes, in an array."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from fidwitness.errors import InputError, reading
from fidwitness.sources import pixel_range as ranges
from fidwitness.sources import stacks
from fidwitness.sources.limits import MAX_CODE_WIDTH, MAX_PIXELS, check_count
from fidwitness.sources.source import Codes, Given, Images, Item, Kind, stamps_of

_CHANNELS = (1, 3, 4)


def open_stack(
    given: Given, stack: stacks.Stack, labels: Sequence[Any] | None = None
) -> Images | Codes:
    if not holds_codes(stack):
        return ImageStack(given, stack, labels)
    name, (count, width) = given.name, stack.shape
    check_count(name, count)
    if not 0 < width <= MAX_CODE_WIDTH:
        raise InputError(
            f"{name}: codes are {width:,} wide, and the limit is {MAX_CODE_WIDTH:,}. "
            "Give one row per image, and pool or project wider features first."
        )
    return Codes(given, _row_labels(name, labels, count), width, partial(_read_codes, name, stack))


class ImageStack(Images):
    """Images as (n, h, w, channels), (n, channels, h, w) or grey (n, h, w), named by row."""

    def __init__(self, given: Given, stack: stacks.Stack, labels: Sequence[Any] | None) -> None:
        name, pixel_range, shape = given.name, given.pixel_range, stack.shape
        if not holds_images(stack):
            raise InputError(
                f"{name}: an array of {stack.dtype} with shape {shape} is not a stack of images. "
                "Use (n, height, width, channels), (n, channels, height, width) or "
                "(n, height, width); for codes, use floats of shape (n, width)."
            )
        self.channels_first = len(shape) == 4 and shape[3] not in _CHANNELS
        height, width = shape[2:] if self.channels_first else shape[1:3]
        if height * width > MAX_PIXELS:
            raise InputError(
                f"{name}: its images are over the limit of {MAX_PIXELS:,} pixels. Shrink them."
            )
        check_count(name, shape[0])
        super().__init__(
            given, list(map(str, range(shape[0]))), _row_labels(name, labels, shape[0])
        )
        self.stack, self.stamp = stack, stamps_of([given.path]) if given.is_path else None
        if stack.dtype == np.uint8 or not shape[0]:
            self.pixel_range = "0..255"
        elif ranges.is_sixteen_bits(stack.dtype):
            peaks = map(ranges.peak, self._images(range(shape[0])))
            self.pixel_range = ranges.of_sixteen_bits(name, peaks, pixel_range)
        else:
            first = self._images(range(min(shape[0], max(2, 2**22 // (height * width)))))
            self.pixel_range = ranges.of_others(name, np.stack(list(first)), pixel_range)

    @property
    def identity(self) -> str:
        return f"{super().identity} {self.pixel_range}"

    def locate(self, row: int) -> str:
        return f"{self.name}[{row}]"

    def items(self, rows: Sequence[int]) -> Iterator[tuple[int, Item]]:
        for row, image in zip(rows, self._images(rows), strict=True):
            yield row, ranges.to_uint8(self.locate(row), image, self.pixel_range)

    def _images(self, rows: Sequence[int]) -> Iterator[np.ndarray]:
        for image in self.stack.rows(rows):
            yield np.moveaxis(image, 0, 2) if self.channels_first else np.atleast_3d(image)


def holds_images(stack: stacks.Stack) -> bool:
    shape = stack.shape
    grey = len(shape) == 3 and shape[2] not in _CHANNELS
    coloured = len(shape) == 4 and (shape[3] in _CHANNELS or shape[1] in _CHANNELS)
    return (grey or coloured) and 0 not in shape[1:] and stack.dtype.kind in "buif"


def holds_codes(stack: stacks.Stack) -> bool:
    return len(stack.shape) == 2 and stack.dtype.kind == "f"


def _read_codes(name: str, stack: stacks.Stack) -> np.ndarray:
    codes = np.empty(stack.shape, np.float64 if stack.dtype.itemsize > 4 else np.float32)
    for row, code in enumerate(stack.rows(range(len(codes)))):
        if not np.isfinite(code).all():
            raise InputError(f"{name}: row {row} holds NaN or infinity. Remove or recompute it.")
        codes[row] = code
    return codes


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
    return [str(value) for value in values.ravel().tolist()]


NPY = Kind(
    "an .npy array",
    lambda given: given.is_file(".npy"),
    lambda given: open_stack(given, stacks.in_file(given.path)),
)
