"""Checksummed .npz files, written so that no reader ever sees half of one."""

import os
import tempfile
import uuid
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

PARTIAL = ".partial"


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        with open(partial, "wb") as file:
            yield file
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def probe(folder: Path) -> None:
    """Raise OSError unless `folder` could be made and written to. Nothing is left behind."""
    folder = folder.absolute()
    tempfile.TemporaryFile(dir=next(filter(Path.exists, (folder, *folder.parents)))).close()


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with replacing(path) as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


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
