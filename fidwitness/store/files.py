"""Files written so that no reader ever sees half of one, and checksummed .npz files."""

import os
import shutil
import uuid
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import IO

import numpy as np

from fidwitness.maths import progress

PARTIAL = ".partial"

Content = str | bytes | Callable[[IO[bytes]], object]  # or a function that writes it


def replace_together(contents: Mapping[Path, Content]) -> None:
    """Write the files under hidden names, and only when all are complete rename them, in order."""
    partials: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(partial := _hidden_in(path.parent), "wb") as file:
                partials[path] = partial
                with suppress(OSError):  # a file that was private stays so
                    shutil.copymode(path, partial)
                if callable(content):
                    content(file)
                else:
                    file.write(content.encode() if isinstance(content, str) else content)
        for path, partial in partials.items():
            os.replace(partial, path)
    finally:
        for partial in partials.values():
            partial.unlink(missing_ok=True)


def probe(folder: Path) -> None:
    """Raise OSError unless `folder` could be made and written to. Nothing is left behind."""
    folder = folder.absolute()
    # Not `tempfile`: on Windows it takes a denial for a clash of names, and tries billions more.
    path = _hidden_in(next(filter(Path.exists, (folder, *folder.parents))))
    open(path, "xb").close()
    path.unlink()


def _hidden_in(folder: Path) -> Path:
    return folder / f".{uuid.uuid4().hex}{PARTIAL}"


@dataclass(frozen=True)
class Streamed:
    """An array that is too large to hold, by its rows."""

    shape: tuple[int, ...]
    dtype: np.dtype
    rows: Iterable[np.ndarray]

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(self.rows)


def npz(arrays: Mapping[str, np.ndarray | Streamed]) -> Content:
    def write(file: IO[bytes]) -> None:
        with zipfile.ZipFile(file, "w") as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    write_array(member, array)

    return write


def write_array(file: IO[bytes], array: np.ndarray | Streamed) -> None:
    """Write an .npy file of an array, or of anything with its shape and type that yields rows."""
    if isinstance(array, np.ndarray):
        return np.lib.format.write_array(file, array, allow_pickle=False)
    header = {"descr": np.lib.format.dtype_to_descr(array.dtype), "shape": array.shape}
    np.lib.format.write_array_header_1_0(file, header | {"fortran_order": False})
    with progress.step("Writing", array.shape[0]) as advance:
        for rows in batched(array, 64, strict=False):
            file.writelines(row.tobytes() for row in rows)
            advance(len(rows))


def read_arrays(path: Path, names: Iterable[str] | None = None) -> dict[str, np.ndarray]:
    """Return the named arrays, or all. Raises if any of their bytes has changed."""
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        for name in names or [member.removesuffix(".npy") for member in archive.namelist()]:
            with archive.open(f"{name}.npy") as member:
                arrays[name] = np.lib.format.read_array(member, allow_pickle=False)
                # zipfile tests the checksum at a member's end, which a damaged header can hide.
                if member.read(1):
                    raise ValueError(f"{name} is longer than its header says")
    return arrays
