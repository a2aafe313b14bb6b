"""Arrays that are too large for memory, in nameless temporary files.

A memory map would do, but every page that it touches counts against the process.
"""

import copy
import math
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from fidwitness.errors import option, writing
from fidwitness.maths.moments import blocks


class OnDisk:
    """Its rows are read and written by a slice, or by a list of their numbers."""

    def __init__(self, folder: Path, shape: tuple[int, ...], dtype: Any) -> None:
        self.folder, self.dtype, self._row_shape = folder, np.dtype(dtype), shape[1:]
        self._places, self._size = np.arange(shape[0]), math.prod(shape[1:]) * self.dtype.itemsize
        with self._writing():
            folder.mkdir(parents=True, exist_ok=True)
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 - lives as long as we do
            self._file.truncate(shape[0] * self._size)
        self._lock = threading.Lock()
        weakref.finalize(self._lock, self._file.close)  # which every view holds

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self._row_shape

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (row for rows in blocks(len(self)) for row in self[rows])

    def __getitem__(self, rows: Any) -> np.ndarray:
        array = np.empty((len(places := self._places[rows]), *self._row_shape), self.dtype)
        with self._lock:
            for run in self._runs(places, array):
                self._file.readinto(run)
        return array

    def __setitem__(self, rows: Any, values: np.ndarray) -> None:
        with self._lock, self._writing():
            for run in self._runs(self._places[rows], np.ascontiguousarray(values, self.dtype)):
                self._file.write(run)
            self._file.flush()

    def view(self, rows: list[int]) -> OnDisk:
        (some := copy.copy(self))._places = self._places[rows]
        return some

    def _writing(self) -> AbstractContextManager[None]:
        remedy = f"A set this large needs room there. Choose another with {option('cache_dir')}."
        return writing(self.folder, remedy)

    def _runs(self, places: np.ndarray, array: np.ndarray) -> Iterator[memoryview]:
        """Yield the bytes of each run of rows that lie together, with the file at its start."""
        starts = np.flatnonzero(np.diff(places, prepend=-2) != 1).tolist()
        for start, end in zip(starts, [*starts[1:], len(places)], strict=False):
            self._file.seek(int(places[start]) * self._size)
            yield array[start:end].reshape(-1).view(np.uint8).data
