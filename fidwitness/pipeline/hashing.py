"""Each image's content hash. As in git, a file is read again only when its stamp has moved."""

import os
import time
from dataclasses import dataclass

import numpy as np

from fidwitness.pipeline.observer import Observer
from fidwitness.pipeline.workers import chunks, ordered_map
from fidwitness.sources.source import Item, Source, Unreadable, content, digest
from fidwitness.store.cache import Cache

# A file can change again within one tick of a coarse clock and keep its stamp.
_SETTLED_NS = 2 * 10**9
_LARGE_FILE = 2**15  # bytes from which hashing outweighs the threads' fight for the interpreter


@dataclass(frozen=True)
class _Remembered:
    names: list[str]
    stamps: np.ndarray
    digests: np.ndarray


def hash_images(
    source: Source, cache: Cache, observer: Observer
) -> tuple[np.ndarray, dict[int, str]]:
    """Return uint8 digests of shape (n, 16), and the cause for each row that cannot be read."""
    count, now = len(source.names), time.time_ns()
    # Windows reports no change time, so a stamp would miss a file rewritten with its old date.
    stamps = None if os.name == "nt" else source.stamps()
    digests, known = np.zeros((count, 16), np.uint8), np.zeros(count, dtype=bool)
    before = None if stamps is None else cache.load("hashes", source.identity, _Remembered)
    if stamps is not None and before is not None and before.names:
        place = {name: row for row, name in enumerate(before.names)}
        old = np.array([place.get(name, -1) for name in source.names])
        known = (old >= 0) & (before.stamps[old] == stamps).all(axis=1)
        digests[known] = before.digests[old[known]]
    if known.all():
        return digests, {}

    failures = {}
    rows = np.flatnonzero(~known).tolist()
    threads = 4 if stamps is None or np.median(stamps[:, 0]) > _LARGE_FILE else 1
    with observer.task(f"Reading {source.name}", len(rows)) as advance:
        for results in ordered_map(_hash_chunk, chunks(source.items(rows), 64), threads):
            for row, result in results:
                if isinstance(result, str):
                    failures[row] = result
                else:
                    digests[row] = np.frombuffer(result, np.uint8)
            advance(len(results))
    if stamps is not None:
        trusted = stamps[:, 3] < now - _SETTLED_NS
        trusted[list(failures)] = False
        names = [source.names[row] for row in np.flatnonzero(trusted)]
        cache.save("hashes", source.identity, _Remembered(names, stamps[trusted], digests[trusted]))
    return digests, failures


def _hash_chunk(chunk: list[tuple[int, Item]]) -> list[tuple[int, bytes | str]]:
    results: list[tuple[int, bytes | str]] = []
    for row, item in chunk:
        try:
            results.append((row, digest(content(item))))
        except Unreadable as error:
            results.append((row, str(error)))
    return results
