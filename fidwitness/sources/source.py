"""What a kind of source is, and what it yields."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fidwitness.errors import only_moments
from fidwitness.maths.moments import Moments
from fidwitness.sources.limits import MAX_FILE_BYTES, MAX_TABLE_BYTES
from fidwitness.table import Table

_CHUNK_BYTES = 2**25

# A file to be read by a worker thread, a file's bytes, or uint8 pixels of shape (h, w, channels).
type Item = Path | bytes | np.ndarray


class Unreadable(Exception):
    """One image cannot be used. The message is the cause; the loader adds name and remedy."""


@dataclass(frozen=True)
class Given:
    """What the user passed as a source."""

    value: Any  # a path, or from Python any object
    role: str  # such as "real"
    pixel_range: str | None = None  # if it was named
    others: Sequence[Given] = ()  # the command's sources, which are no part of a folder

    @property
    def is_path(self) -> bool:
        return isinstance(self.value, str | os.PathLike)

    @property
    def path(self) -> Path:
        return Path(os.path.expanduser(self.value))

    @property
    def name(self) -> str:
        """Its name in messages and results: the path as typed, so with no home folder for a `~`."""
        return text(str(Path(self.value))) if self.is_path else self.role

    def is_file(self, *endings: str) -> bool:
        """Whether it is a file with one of these lower-case endings."""
        return self.is_path and self.path.name.lower().endswith(endings) and self.path.is_file()


@dataclass(frozen=True)
class Kind:
    """A kind of source. `open` lists and checks it, and leaves the pixels where they are."""

    description: str  # for help and errors, as in "a folder"; empty to leave it out there
    recognises: Callable[[Given], bool]
    open: Callable[[Given], Source]  # gives `Images`, `Codes`, `PeerMoments` or a reference file


class Source:
    """An opened source. It has no `names` if it has nothing per image.

    Seeded choices follow their order, so sort files by name: any packing then gives one result.
    """

    def __init__(
        self, given: Given, names: Sequence[str] = (), labels: Sequence[str | None] | None = None
    ) -> None:
        self.given, self.name, self.names = given, given.name, list(names)
        self.labels = list(labels or [None] * len(names))
        self.table: Table | None = None  # with a row for each name
        self.parent: Source | None = (
            None  # if it was made from another, with a row of that for each
        )
        self.origins: list[int] = []

    @property
    def root(self) -> str:
        return text(os.path.abspath(self.given.path)) if self.given.is_path else self.name

    @property
    def images(self) -> Images | None:
        """What it has to encode."""
        return self if isinstance(self, Images) else None

    def require_per_image(self, purpose: str) -> int:
        """Return how many images there are, or refuse a file that has nothing per image."""
        if not self.names and not self.images:
            raise only_moments(self.name, purpose)
        return len(self.names)


class Images(Source, ABC):
    """Pixels to encode. A kind passes their names and labels to `__init__`, and writes `items`."""

    # Pictures in a format that cannot be read, by name, with the cause.
    refused: dict[str, str] = {}
    stamp: np.ndarray | None = None  # `stamps_of` the one file that holds them all, if there is one
    table_files: Sequence[str] = ()  # the tables of labels within it, for `read_table`
    stated_labels: Sequence[str | None] = ()  # its labels, if they are more than folders' names
    passed_over: Sequence[str] = ()  # files in it that may hold images too

    def read_table(self, path: str) -> bytes:
        return table_content(self.given.path / path)

    @abstractmethod
    def items(self, rows: Sequence[int]) -> Iterator[tuple[int, Item]]:
        """Yield each of the ascending `rows` with its item, in the order that reads fastest."""

    def stamps(self) -> np.ndarray | None:
        """Return `stamps_of` the files that hold the images, to save hashing them anew."""
        return None if self.stamp is None else np.tile(self.stamp, (len(self.names), 1))

    @property
    def identity(self) -> str:
        """What tells this source's remembered hashes from those of others."""
        return os.path.abspath(self.given.path)

    def locate(self, row: int) -> str:
        """Return where an error should say that an image is."""
        return f"{self.name.rstrip('/')}/{self.names[row]}"


class Codes(Source):
    """Codes from an encoder that we do not know. `read` takes ascending rows, and yields each."""

    def __init__(
        self,
        given: Given,
        labels: list[str | None],
        width: int,
        dtype: Any,
        read: Callable[[Sequence[int]], Iterator[np.ndarray]],
    ) -> None:
        super().__init__(given, list(map(str, range(len(labels)))), labels)
        self.width, self.dtype, self.read = width, dtype, read


class PeerMoments(Source):
    """Another tool's mean and covariance. ADM's may come with a `sample` of their images."""

    def __init__(
        self,
        given: Given,
        width: int,
        read: Callable[[], Moments],
        adm: bool = False,
        sample: Images | None = None,
    ) -> None:
        super().__init__(given, *((sample.names, sample.labels) if sample else ()))
        self.width, self.read, self.adm, self.sample = width, read, adm, sample

    @property
    def images(self) -> Images | None:
        return self.sample


def stamps_of(paths: Sequence[str | Path]) -> np.ndarray:
    """Return size, inode and both times, (n, 4). The change time moves if the other is reset."""
    stamps = np.full((len(paths), 4), -1, dtype=np.int64)
    for row, path in enumerate(paths):
        with suppress(OSError):  # reading it will report the cause
            file = os.stat(path)
            stamps[row] = file.st_size, file.st_ino % 2**63, file.st_mtime_ns, file.st_ctime_ns
    return stamps


def chunks(items: Iterable[tuple[int, Item]], size: int) -> Iterator[list[tuple[int, Item]]]:
    """Group items by `size`, or by fewer where they are large."""
    chunk: list[tuple[int, Item]] = []
    held = 0
    for row, item in items:
        chunk.append((row, item))
        held += (
            0 if isinstance(item, Path) else len(item) if isinstance(item, bytes) else item.nbytes
        )
        if len(chunk) == size or held > _CHUNK_BYTES:
            yield chunk
            chunk, held = [], 0
    if chunk:
        yield chunk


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


def table_content(path: Path) -> bytes:
    with open(path, "rb") as file:
        return file.read(MAX_TABLE_BYTES + 1)


def digest(data: bytes | np.ndarray) -> bytes:
    """Return the 16 bytes by which the cache knows an image."""
    if isinstance(data, np.ndarray):
        data = repr(data.shape).encode() + data.tobytes()
    return hashlib.sha256(data).digest()[:16]


def in_range(plain: bytes, pixel_range: str) -> bytes:
    """Return the digest of a 16-bit file that is read in a narrower range than its own."""
    return digest(plain + pixel_range.encode())


def text(name: str) -> str:
    """Return a file name as valid Unicode, with undecodable bytes spelled out."""
    return name if name.isascii() else os.fsencode(name).decode("utf-8", "backslashreplace")
