"""Cached arrays with a row per image, by the image's content, in files of up to 2,048 images."""

import time
import uuid
from itertools import product
from pathlib import Path

import numpy as np

from fidwitness.maths.moments import blocks
from fidwitness.store.cache import Cache

_SHARD_ROWS = 2048
_SAVE_EVERY = 2.0  # seconds of work that a kill can lose


class Shards:
    def __init__(self, cache: Cache, kind: str) -> None:
        self.cache, self.folder = cache, cache.folder(kind)
        self._start_shard()

    def shards(self) -> list[Path]:
        return sorted(self.folder.glob("*.npz"))

    def fetch(self, digests: np.ndarray, **arrays: np.ndarray) -> np.ndarray:
        """Fill the rows of `arrays` whose digest is cached; return which they are."""
        order = np.argsort(ours := _whole(digests))
        ours, found = ours[order], np.zeros(len(digests), dtype=bool)

        def matches(theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Return our rows that are still wanted, and each one's place among `theirs`."""
            start, end = (np.searchsorted(ours, _whole(theirs), side) for side in ("left", "right"))
            places = np.repeat(np.arange(len(theirs)), end - start)
            rows = order[start[places] + np.arange(len(places)) - np.searchsorted(places, places)]
            return rows[~found[rows]], places[~found[rows]]

        for path in self.shards():
            if found.all():
                break
            index = self.cache.read(path, ["digests"])
            if index is None or not len(matches(index["digests"])[0]):
                continue
            # The digests are read again with the rest, as a running job may have extended them.
            if (shard := self.cache.read(path, ["digests", *arrays])) is None:
                continue
            rows, places = matches(shard["digests"])
            for (name, array), some in product(arrays.items(), blocks(len(rows))):
                array[rows[some]] = shard[name][places[some]]
            found[rows] = True
            self.cache.touch(path)
        return found

    def add(self, digests: np.ndarray, **arrays: np.ndarray) -> None:
        # Copies, since a small array left among a thread's large ones keeps their memory in use.
        self._parts.append({"digests": digests} | {name: a.copy() for name, a in arrays.items()})
        self._unsaved = True
        if sum(len(part["digests"]) for part in self._parts) >= _SHARD_ROWS:
            self.close()
        elif time.monotonic() - self._saved_at > _SAVE_EVERY:
            self._save()

    def close(self) -> None:
        """Save, and begin a new file, so that each source's codes can be evicted on their own."""
        self._save()
        self._start_shard()

    def _save(self) -> None:
        """Write the open shard again under the same name, so that a run leaves few files."""
        if self._unsaved:
            arrays = {
                name: np.concatenate([part[name] for part in self._parts])
                for name in self._parts[0]
            }
            self.cache.write(self._path, arrays)
        self._unsaved, self._saved_at = False, time.monotonic()

    def _start_shard(self) -> None:
        self._path = self.folder / f"{uuid.uuid4().hex}.npz"
        self._parts: list[dict[str, np.ndarray]] = []
        self._unsaved, self._saved_at = False, time.monotonic()


def _whole(digests: np.ndarray) -> np.ndarray:
    """Return each row of a uint8 (n, 16) array as one value."""
    return np.ascontiguousarray(digests).view("V16").ravel()
