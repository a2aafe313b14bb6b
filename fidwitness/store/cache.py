"""The cache folder: entries that can always be made again, and are dropped when damaged.

Every entry is one file, replaced atomically and checked when read. So runs share a cache
without locks, on network disks too, and a killed run leaves nothing half-written in use.
"""

import hashlib
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, cast

import msgspec
import numpy as np
import platformdirs

from fidwitness.errors import cause, option
from fidwitness.store import files

DEFAULT_LIMIT = 20 * 10**9
# Pruning deletes only names of these shapes, whatever folder --cache-dir points at.
_OURS = re.compile(rf"[0-9a-f]{{32}}\.npz|\.[0-9a-f]{{32}}{re.escape(files.PARTIAL)}")


@dataclass(frozen=True)
class Entry:
    path: Path
    kind: str
    size: int
    used: float


class Cache:
    def __init__(
        self, root: Path | None, notice: Callable[[str], None] = lambda text: None
    ) -> None:
        self.root = (root or platformdirs.user_cache_path("fidwitness")).expanduser()
        self.notice = notice
        self.grown = False
        self._used: list[Path] = []
        self._pinned: set[Path] = set()

    def folder(self, kind: str) -> Path:
        return self.root / "format-1" / kind

    def read(self, path: Path, names: Iterable[str] | None = None) -> dict[str, np.ndarray] | None:
        try:
            return files.read_arrays(path, names)
        except FileNotFoundError, PermissionError, MemoryError:
            return None
        except Exception:  # damaged in whatever way, so it will be made again
            with suppress(OSError):
                path.unlink()
            return None

    def write(self, path: Path, arrays: Mapping[str, np.ndarray]) -> None:
        try:
            files.replace_together({path: files.npz(arrays)})
            self.grown = True
            self._used.append(path)
        except OSError as error:
            self.notice(
                f"{self.root}: cannot write to the cache ({cause(error)}), so this work will not "
                f"be kept. Choose another folder with {option('cache_dir')}."
            )

    def touch(self, path: Path) -> None:
        """Mark an entry as used. Access times are too often switched off to serve."""
        self._used.append(path)
        with suppress(OSError):
            os.utime(path)

    @contextmanager
    def pinning(self, *kinds: str) -> Iterator[None]:
        """Count the entries used inside, or those of `kinds`, as in use until this run ends."""
        start = len(self._used)
        yield
        self._pinned.update(
            path for path in self._used[start:] if not kinds or path.parent.name in kinds
        )

    def load[T](self, kind: str, key: object, type_: type[T]) -> T | None:
        """Return the value saved under `key`, whose `repr` identifies it."""
        arrays = self.read(path := self._path(kind, key))
        if arrays is None:
            return None
        self.touch(path)
        try:
            document = arrays["document"].tobytes()
            return msgspec.msgpack.decode(
                document, type=type_, dec_hook=lambda _, name: arrays[name]
            )
        except KeyError, msgspec.DecodeError:
            return None

    def save(self, kind: str, key: object, value: object) -> None:
        """Keep a value made of dataclasses, plain data and arrays."""
        arrays: dict[str, np.ndarray] = {}

        def set_aside(item: Any) -> Any:
            if isinstance(item, np.generic):
                return item.item()
            arrays[name := f"array{len(arrays)}"] = item
            return name

        document = msgspec.msgpack.encode(value, enc_hook=set_aside)
        self.write(self._path(kind, key), {"document": np.frombuffer(document, np.uint8), **arrays})

    def get_or_compute[T](
        self, kind: str, key: object, type_: type[T], compute: Callable[[], Any]
    ) -> T:
        """Return what `compute` gives, from the cache if this same program has computed it.

        A result of None is not kept.
        """
        key = (_program(), key)
        value = self.load(kind, key, type_)
        if value is None and (value := compute()) is not None:
            self.save(kind, key, value)
        return cast(T, value)

    def entries(self) -> list[Entry]:
        """Return every entry, least recently used first."""
        found = []
        for path in self.folder("").glob("*/*"):
            with suppress(OSError):  # another run may be pruning
                if _OURS.fullmatch(path.name):
                    status = path.stat()
                    kind = path.parent.name.partition("-")[0]
                    found.append(Entry(path, kind, status.st_size, status.st_mtime))
        return sorted(found, key=lambda entry: entry.used)

    def prune(self, max_bytes: int | None = None, max_age: float | None = None) -> list[Entry]:
        """Drop entries unused for `max_age` seconds, then the oldest down to `max_bytes`."""
        for path in self._pinned:
            self.touch(path)
        entries, dropped = self.entries(), []
        total = sum(entry.size for entry in entries)
        for entry in entries:
            age = time.time() - entry.used
            abandoned = entry.path.suffix == files.PARTIAL and age > 3600
            too_old = max_age is not None and age > max_age
            if abandoned or too_old or (max_bytes is not None and total > max_bytes):
                with suppress(OSError):
                    entry.path.unlink()
                    total -= entry.size
                    dropped.append(entry)
        return dropped

    def _path(self, kind: str, key: object) -> Path:
        return self.folder(kind) / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.npz"


@cache
def _program() -> str:
    """Hash our own source: an install from git can change results without a new version."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
