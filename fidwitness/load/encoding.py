"""Decoding and encoding, overlapped."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, islice
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from fidwitness import blas
from fidwitness.sources import reading
from fidwitness.sources.pictures import Selection
from fidwitness.sources.readers import Readers, in_this_process
from fidwitness.sources.reading import Group
from fidwitness.sources.source import Item, chunks
from fidwitness.workers import ordered_map

if TYPE_CHECKING:
    from fidwitness.encoders.encoder import Encoder

Chunk = list[tuple[int, Item]]
_CHUNK = 32  # images that a thread decodes at a time, unless it also encodes them
_QUEUED = 3  # batches on their way through a GPU
_WORTH_A_TRIAL = 500  # images for each core, of which a trial of kernels takes under 2%


@dataclass(frozen=True)
class Encoded:
    failures: dict[int, str]
    rows: list[int] = field(default_factory=list)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)  # codes, facts and any extras


def encode(
    job: Selection, encoder: Callable[[], Encoder], readers: Readers, extras: Sequence[str]
) -> Generator[Encoded]:
    """Yield the job's codes a chunk at a time. The network loads only if an image decodes."""
    failures, items, pixels = _from_first_image(job)
    if failures:
        yield Encoded(failures)
    if not pixels:
        return
    network = encoder()
    notes = ["facts", "summaries"] if "summaries" in extras else ["facts"]
    apart = readers.repay(len(job.rows), pixels) and not network.on_cpu

    def prepare(chunk: Chunk) -> list[tuple[Group, Any]]:
        return [
            (group._replace(pixels=None), network.stage(group.pixels) if group.rows else None)
            for group in _groups(job, chunk, ["pixels", *notes], readers if apart else None)
        ]

    def finish(prepared: list[tuple[Group, Any]]) -> Encoded:
        found = _joined([group for group, _ in prepared], notes)
        if found.rows:
            staged, width = [part for group, part in prepared if group.rows], network.protocol.width
            both = network.codes(staged, "spatial" in extras)
            found.arrays["codes"] = both[:, :width]
            if "spatial" in extras:
                found.arrays["spatial"] = both[:, width:]
        return found

    if network.on_cpu:  # each core takes a few images all the way
        if len(job.rows) >= _WORTH_A_TRIAL * readers.workers:
            network.try_kernels()
        tasks = chunks(items, network.batch_size)
        yield from network.in_streams(lambda c: finish(prepare(c)), tasks, readers.workers)
        return
    size = min(_CHUNK, network.batch_size)
    stream = network.in_streams(prepare, chunks(items, size), readers.processes)
    with network.running(), closing(stream):
        batches = iter(lambda: sum(islice(stream, max(1, network.batch_size // size)), []), [])
        yield from network.in_streams(finish, batches, _QUEUED)


def summarise_only(job: Selection, readers: Readers) -> Generator[Encoded]:
    """Yield the summaries of images that have their codes already."""
    return _decode_only(job, readers, ["summaries"])


def find_unreadable(job: Selection, readers: Readers) -> dict[int, str]:
    """Decode without encoding, so that one error can list every bad file."""
    parts = _decode_only(job, readers, [])
    return {row: why for part in parts for row, why in part.failures.items()}


def _decode_only(job: Selection, readers: Readers, notes: Sequence[str]) -> Generator[Encoded]:
    failures, items, pixels = _from_first_image(job)
    if failures:
        yield Encoded(failures)
    apart = readers if readers.repay(len(job.rows), pixels) else None
    with blas.unshared():
        yield from ordered_map(
            lambda chunk: _joined(list(_groups(job, chunk, notes, apart)), notes),
            chunks(items, _CHUNK),
            readers.processes,
        )


def _from_first_image(job: Selection) -> tuple[dict[int, str], Iterator[tuple[int, Item]], int]:
    """Return the failures before the first good image, the items from it on, and its area."""
    items, failures = job.source.items(job.rows), dict[int, str]()
    for pair in items:
        for _, image in job.decodable([pair], failures):
            return failures, chain([pair], items), prod(image.size)
    return failures, items, 0


def _groups(
    job: Selection, chunk: Chunk, wanted: Sequence[str], readers: Readers | None
) -> Iterator[Group]:
    hashed = [(row, item, job.digests[row].tobytes()) for row, item in chunk]
    run = readers.run if readers else in_this_process
    return map(Group._make, run(reading.groups, hashed, job.crop, job.pixel_range, wanted))


def _joined(groups: list[Group], notes: Sequence[str]) -> Encoded:
    failures = {row: why for group in groups for row, why in group.failures.items()}
    if not (groups := [group for group in groups if group.rows]):
        return Encoded(failures)
    arrays = {name: np.concatenate([getattr(group, name) for group in groups]) for name in notes}
    return Encoded(failures, [row for group in groups for row in group.rows], arrays)
