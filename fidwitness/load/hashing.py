"""Each image's content hash. As in git, a file is read again only when its stamp has moved."""

import os
import time
from dataclasses import dataclass
from functools import partial

import numpy as np

from fidwitness.runtime.run import Run
from fidwitness.sources import pixel_range as ranges
from fidwitness.sources import reading
from fidwitness.sources.folder import Files
from fidwitness.sources.readers import in_this_process
from fidwitness.sources.source import Images, chunks, in_range
from fidwitness.workers import ordered_map

# A file can change again within one tick of a coarse clock and keep its stamp.
_SETTLED_NS = 2 * 10**9
_LARGE_FILE = 2**15  # bytes from which hashing outweighs the threads' fight for the interpreter


@dataclass(frozen=True)
class Hashes:
    digests: np.ndarray  # uint8, (n, 16)
    failures: dict[int, str]  # the cause for each row that cannot be read
    pixel_range: str  # of the source's 16-bit files


@dataclass(frozen=True)
class _Remembered:
    names: list[str]
    stamps: np.ndarray
    digests: np.ndarray
    peaks: np.ndarray


def hash_images(source: Images, named: str | None, run: Run) -> Hashes:
    """Hash a source, and settle the range of its 16-bit files unless it is `named`."""
    digests, peaks, failures = _read(source, run)
    deep = np.flatnonzero(peaks >= 0)
    pixel_range = ranges.of_sixteen_bits(source.name, peaks[deep].tolist(), named)
    if pixel_range != ranges.SIXTEEN_BITS:  # the same file then gives other pixels
        for row in deep:
            digests[row] = np.frombuffer(in_range(digests[row].tobytes(), pixel_range), np.uint8)
    return Hashes(digests, failures, pixel_range)


def _read(source: Images, run: Run) -> tuple[np.ndarray, np.ndarray, dict[int, str]]:
    """Return each image's digest, its 16-bit peak or -1, and the failures."""
    count, now = len(source.names), time.time_ns()
    # Windows reports no change time, so a stamp would miss a file rewritten with its old date.
    stamps = None if os.name == "nt" else source.stamps()
    digests, known = np.zeros((count, 16), np.uint8), np.zeros(count, dtype=bool)
    peaks = np.full(count, -1, np.int32)
    before = None if stamps is None else run.cache.load("hashes", source.identity, _Remembered)
    if stamps is not None and before is not None and before.names:
        place = {name: row for row, name in enumerate(before.names)}
        old = np.array([place.get(name, -1) for name in source.names])
        known = (old >= 0) & (before.stamps[old] == stamps).all(axis=1)
        digests[known], peaks[known] = before.digests[old[known]], before.peaks[old[known]]
    if known.all():
        return digests, peaks, {}

    failures = {}
    rows = np.flatnonzero(~known).tolist()
    threads = 4 if stamps is None or np.median(stamps[:, 0]) > _LARGE_FILE else 1
    # What is in memory already is hashed as quickly as it could be sent.
    apart = isinstance(source, Files) and run.readers.repay(len(rows))
    work = partial(run.readers.run if apart else in_this_process, reading.hashes)
    threads = run.readers.processes if apart else threads
    with run.observer.task(f"Reading {source.name}", len(rows)) as advance:
        tasks = chunks(source.items(rows), 64 if isinstance(source, Files) else 16)
        for (results,) in ordered_map(lambda chunk: list(work(chunk)), tasks, threads):
            for row, result in results.items():
                if isinstance(result, str):
                    failures[row] = result
                else:
                    digests[row], peaks[row] = np.frombuffer(result[0], np.uint8), result[1]
            advance(len(results))
    if stamps is not None:
        trusted = stamps[:, 3] < now - _SETTLED_NS
        trusted[list(failures)] = False
        names = [source.names[row] for row in np.flatnonzero(trusted)]
        remembered = _Remembered(names, stamps[trusted], digests[trusted], peaks[trusted])
        run.cache.save("hashes", source.identity, remembered)
    return digests, peaks, failures
