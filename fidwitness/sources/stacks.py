"""Arrays whose rows can be read one at a time: in a file or in memory."""

import math
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO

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
            return streamed(opened, file.tell(), shape, dtype)

    @cache
    def loaded() -> Stack:
        """Its rows are scattered over the whole file, so it is read whole, once one is wanted."""
        with opened() as file:
            return in_memory(np.lib.format.read_array(file, allow_pickle=False))

    return Stack(shape, dtype, lambda rows: loaded().rows(rows))


def in_memory(array: np.ndarray) -> Stack:
    return Stack(array.shape, array.dtype, lambda rows: (array[row] for row in rows))


def as_one_row(stack: Stack) -> Stack:
    return Stack((1, *stack.shape), stack.dtype, lambda rows: (stack.whole() for _ in rows))


def streamed(
    opened: Callable[[], AbstractContextManager[IO[bytes]]],
    start: int,
    shape: tuple[int, ...],
    dtype: np.dtype,
) -> Stack:
    size = math.prod(shape[1:]) * dtype.itemsize

    def rows(wanted: Sequence[int]) -> Iterator[np.ndarray]:
        with opened() as file:
            file.read(start)  # after a seek, zipfile would not test the checksum at the end
            for row in wanted:
                if file.tell() != start + row * size:
                    file.seek(start + row * size)
                if len(data := file.read(size)) < size:
                    raise EOFError("it is cut short")
                yield np.frombuffer(data, dtype).reshape(shape[1:])

    return Stack(shape, dtype, rows)
