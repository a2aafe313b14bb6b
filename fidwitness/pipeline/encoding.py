"""Decoding and encoding, overlapped: each thread takes a chunk of images all the way."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, groupby
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from fidwitness.pipeline.workers import chunks, cores, ordered_map
from fidwitness.sources.decode import Decoded, decode
from fidwitness.sources.facts import FACTS, describe
from fidwitness.sources.source import Item, Source, Unreadable, content, digest, in_range

if TYPE_CHECKING:
    from fidwitness.encoders.encoder import Encoder

A = TypeVar("A")
B = TypeVar("B")

_HELD_PIXELS = 2**22  # decoded pixels that one thread gathers before it stages them


@dataclass(frozen=True)
class Encoded:
    rows: list[int]
    codes: np.ndarray
    facts: np.ndarray
    failures: dict[int, str]


@dataclass(frozen=True)
class Job:
    """Some rows of a source, with the digests that their content had when it was hashed."""

    source: Source
    rows: Sequence[int]
    digests: np.ndarray  # of every row of the source
    crop: int | None
    pixel_range: str  # of its 16-bit files

    def decode(self, row: int, item: Item) -> Decoded:
        data = content(item)
        # Otherwise the new image's code would be cached for good under the old one's digest.
        now, then = digest(data), self.digests[row].tobytes()
        if now != then and in_range(now, self.pixel_range) != then:
            raise Unreadable("it changed while it was being read")
        return decode(data, self.crop, self.pixel_range)

    def decodable(
        self, chunk: list[tuple[int, Item]], failures: dict[int, str]
    ) -> Iterator[tuple[int, Decoded]]:
        for row, item in chunk:
            try:
                yield row, self.decode(row, item)
            except Unreadable as error:
                failures[row] = str(error)


def encode(
    job: Job, encoder: Callable[[], "Encoder"], threads: int | None
) -> Generator[Encoded, None, None]:
    """Yield the job's codes a chunk at a time. The network loads only if an image decodes."""
    items, failures = job.source.items(job.rows), dict[int, str]()
    first = next((pair for pair in items if any(job.decodable([pair], failures))), None)
    if failures:
        yield Encoded([], np.empty((0, 0)), np.empty(0, FACTS), failures)
    if first is None:
        return
    network = encoder()

    def work(chunk: list[tuple[int, Item]]) -> Encoded:
        rows, staged, facts, failures = [], [], [], dict[int, str]()
        for group in _groups(job.decodable(chunk, failures)):
            rows += [row for row, _ in group]
            facts.append(describe([image for _, image in group]))
            staged.append(network.stage([image.pixels for _, image in group]))
        if not rows:
            return Encoded([], np.empty((0, 0)), np.empty(0, FACTS), failures)
        return Encoded(rows, network.codes(staged), np.concatenate(facts), failures)

    tasks = chunks(chain([first], items), network.batch_size)
    threads = threads or network.threads(cores(), job.decode(*first).size)
    yield from in_streams(network, work, tasks, threads)


def in_streams(
    encoder: "Encoder", work: Callable[[A], B], tasks: Iterable[A], threads: int
) -> Generator[B, None, None]:
    """Map work that uses the encoder over threads of our own, leaving the caller's as it is."""
    results = ordered_map(work, tasks, threads, encoder.start_stream)
    with encoder.running(), closing(results):
        yield from results


def find_unreadable(job: Job) -> dict[int, str]:
    """Decode without encoding, so that one error can list every bad file."""
    failures: dict[int, str] = {}
    tasks = chunks(job.source.items(job.rows), 16)
    for _ in ordered_map(
        lambda chunk: sum(1 for _ in job.decodable(chunk, failures)), tasks, cores()
    ):
        pass
    return failures


def _groups(images: Iterator[tuple[int, Decoded]]) -> Iterator[list[tuple[int, Decoded]]]:
    """Yield runs of images of one size, each small enough to hold as pixels."""
    for (height, width, _), run in groupby(images, key=lambda pair: pair[1].pixels.shape):
        group = []
        for pair in run:
            group.append(pair)
            if len(group) * height * width >= _HELD_PIXELS:
                yield group
                group = []
        if group:
            yield group
