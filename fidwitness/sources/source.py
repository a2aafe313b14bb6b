"""What every source of images offers, and the limits that they share."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from fidwitness.errors import InputError

MAX_IMAGES = 5_000_000
MAX_PIXELS = 150_000_000
MAX_FILE_BYTES = 2**30
MAX_CODE_WIDTH = 16_384

# A file to be read by a worker thread, a file's bytes, or uint8 pixels of shape (h, w, channels).
Item = Path | bytes | np.ndarray


class Unreadable(Exception):
    """One image cannot be used. The message is the cause; the pipeline adds name and remedy."""


class Source(ABC):
    """Images in name order. Pixels stay where they are until `items` is iterated."""

    name: str
    names: list[str]
    labels: list[str | None]
    # Pictures in a format that cannot be read, by name, with the cause.
    refused: dict[str, str]
    stamp: tuple[int, int, int, int] | None = None  # of the one file that holds them all

    @abstractmethod
    def items(self, rows: Sequence[int]) -> Iterator[tuple[int, Item]]:
        """Yield each of the ascending `rows` with its item, in the order that reads fastest."""

    def stamps(self) -> np.ndarray | None:
        """Return each image's file `stamp`, shape (n, 4), or None when there is no file."""
        if self.stamp is None:
            return None
        return np.tile(np.array(self.stamp, dtype=np.int64), (len(self.names), 1))

    @property
    def identity(self) -> str:
        """What tells this source's remembered hashes from those of others."""
        return os.path.abspath(self.name)

    def locate(self, row: int) -> str:
        return f"{self.name.rstrip('/')}/{self.names[row]}"


def stamp(status: os.stat_result) -> tuple[int, int, int, int]:
    """Return size, inode, and both times. The change time moves even if the other is reset."""
    return status.st_size, status.st_ino % 2**63, status.st_mtime_ns, status.st_ctime_ns


def content(item: Item) -> bytes | np.ndarray:
    if not isinstance(item, Path):
        return item
    try:
        with open(item, "rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                raise Unreadable(f"the file is over the limit of {MAX_FILE_BYTES >> 30} GiB")
            return file.read()
    except OSError as error:
        raise Unreadable(f"the file cannot be opened ({error.strerror})") from error


def digest(data: bytes | np.ndarray) -> bytes:
    """Return the 16 bytes by which the cache knows an image."""
    if isinstance(data, np.ndarray):
        data = repr(data.shape).encode() + data.tobytes()
    return hashlib.sha256(data).digest()[:16]


def in_range(plain: bytes, pixel_range: str) -> bytes:
    """Return the digest of a 16-bit file that is read in a narrower range than its own."""
    return digest(plain + pixel_range.encode())


def check_count(name: str, count: int) -> None:
    if count > MAX_IMAGES:
        raise InputError(f"{name}: more than {MAX_IMAGES:,} images, the limit. Use a subset.")


def text(name: str) -> str:
    """Return a file name as valid Unicode, with undecodable bytes spelled out."""
    return name if name.isascii() else os.fsencode(name).decode("utf-8", "backslashreplace")
