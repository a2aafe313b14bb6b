"""Arrays whose rows can be read one at a time: in a file, in memory, or spooled from batches."""

import math
import tempfile
import weakref
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np

from fidwitness.errors import InputError, reading

REMEDY = "Save it again with numpy.save or numpy.savez."


@dataclass(frozen=True)
class Stack:
    shape: tuple[int, ...]
    dtype: np.dtype
    rows: Callable[[Sequence[int]], Iterator[np.ndarray]]  # takes ascending row numbers

    def whole(self) -> np.ndarray:
        array = np.empty(self.shape, self.dtype)
        for row, values in enumerate(self.rows(range(len(array)))):
            array[row] = values
        return array


def members(path: Path) -> list[str]:
    """Return the names of the arrays in an .npz file."""
    with reading(path, "the .npz file", REMEDY), zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            archive.open(name).close()  # checks the name against its second copy
        return [name.removesuffix(".npy") for name in archive.namelist()]


def in_file(path: Path, member: str | None = None) -> Stack:
    """Return the array of an .npy file, or one member of an .npz file, without loading it."""

    @contextmanager
    def opened() -> Iterator[IO[bytes]]:
        with reading(path, "the array", REMEDY):
            if member is None:
                with open(path, "rb") as file:
                    yield file
            else:
                with zipfile.ZipFile(path) as archive, archive.open(f"{member}.npy") as inner:
                    yield inner

    with opened() as file:
        old = np.lib.format.read_magic(file) == (1, 0)
        header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        shape, column_major, dtype = header(file)
        if dtype.hasobject:
            raise InputError(
                f"{path}: this array holds pickled Python objects, which are never loaded. "
                "Save numbers of one shape, or save the images as files."
            )
        if not column_major:
            return _streamed(opened, file.tell(), shape, dtype)

    @cache
    def loaded() -> Stack:
        """Its rows are scattered over the whole file, so it is read whole, once one is wanted."""
        with opened() as file:
            return in_memory(np.lib.format.read_array(file, allow_pickle=False))

    return Stack(shape, dtype, lambda rows: loaded().rows(rows))


def in_memory(value: Any) -> Stack:
    array = as_array(value)
    return Stack(array.shape, array.dtype, lambda rows: (array[row] for row in rows))


def spooled(name: str, batches: Iterable[Any]) -> tuple[Stack, list[Any] | None]:
    """Write batches, or (batch, labels) pairs, to a temporary file; return it and the labels.

    An iterable can be walked only once, but the sheets need a few of its images afterwards.
    """
    file = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as the stack
    first, single, count, labels = None, False, 0, list[Any]()
    for batch in batches:
        array, own = _images_and_labels(name, batch)
        labels += own
        if first is None:
            # Three grey images have the shape of one in colour; only their labels can tell.
            picture = array.ndim == 3 and (array.shape[0] == 3 or array.shape[2] in (1, 3, 4))
            single = picture and len(own) <= 1
        array = array[None] if single else array
        if array.dtype.kind not in "buif" or array.ndim < 2:
            raise InputError(
                f"{name}: got a {type(batch).__name__} where a batch was expected. "
                "Yield arrays or tensors of images, or (images, labels) pairs."
            )
        first = array[:0] if first is None else first
        if (array.shape[1:], array.dtype) != (first.shape[1:], first.dtype):
            raise InputError(
                f"{name}: one batch holds {first.dtype} {first.shape[1:]} and another "
                f"{array.dtype} {array.shape[1:]}. Make them alike, or save the images as files."
            )
        file.write(array.tobytes())
        count += len(array)
    if first is None:
        raise InputError(f"{name}: the iterable is empty. A generator can be used only once.")
    stack = _streamed(lambda: nullcontext(file), 0, (count, *first.shape[1:]), first.dtype)
    weakref.finalize(stack, file.close)
    return stack, labels if len(labels) == count else None


def _images_and_labels(name: str, batch: Any) -> tuple[np.ndarray, list[Any]]:
    """Take apart a batch, an (images, labels) pair, or a list of single images."""
    if not isinstance(batch, tuple | list) or not batch:
        return as_array(batch), []
    first = as_array(batch[0])
    if len(batch) == 1:
        return first[None] if hasattr(batch[0], "getbands") else first, []
    second = as_array(batch[1])
    if second.ndim < 3 and second.shape != first.shape:
        return first, np.atleast_1d(second).tolist()
    images = [as_array(image) for image in batch]
    if first.ndim > 3 or any(image.shape != first.shape for image in images):
        raise InputError(
            f"{name}: a batch holds arrays of shapes {first.shape} and {second.shape}, which are "
            "neither images of one size nor images and labels. Yield the images alone."
        )
    return np.stack(images), []


def as_array(value: Any) -> np.ndarray:
    if hasattr(value, "detach"):  # a torch tensor, told without importing torch
        value = value.detach().cpu()
        value = (value.float() if str(value.dtype) == "torch.bfloat16" else value).numpy()
    elif hasattr(value, "getbands"):  # a Pillow image, whose palette NumPy would drop
        value = value.convert("RGBA" if value.has_transparency_data else "RGB")
    return np.asarray(value)


def _streamed(
    opened: Callable[[], AbstractContextManager[IO[bytes]]],
    start: int,
    shape: tuple[int, ...],
    dtype: np.dtype,
) -> Stack:
    size = math.prod(shape[1:]) * dtype.itemsize

    def rows(wanted: Sequence[int]) -> Iterator[np.ndarray]:
        with opened() as file:
            for row in wanted:
                if file.tell() != start + row * size:
                    file.seek(start + row * size)
                if len(data := file.read(size)) < size:
                    raise EOFError("it is cut short")
                yield np.frombuffer(data, dtype).reshape(shape[1:])

    return Stack(shape, dtype, rows)
