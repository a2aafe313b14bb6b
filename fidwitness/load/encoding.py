"""Decoding and encoding, overlapped: each thread takes a chunk of images all the way."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby
from typing import TYPE_CHECKING

import numpy as np

from fidwitness.sources.decode import Decoded
from fidwitness.sources.facts import FACTS, describe
from fidwitness.sources.pictures import Selection
from fidwitness.sources.source import Item, chunks
from fidwitness.sources.summaries import SUMMARIES, summarise
from fidwitness.workers import cores, ordered_map

if TYPE_CHECKING:
    from fidwitness.encoders.encoder import Encoder

_HELD_PIXELS = 2**22  # decoded pixels that one thread gathers before it stages them


@dataclass(frozen=True)
class Encoded:
    failures: dict[int, str]
    rows: list[int] = field(default_factory=list)
    codes: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    facts: np.ndarray = field(default_factory=lambda: np.empty(0, FACTS))
    summaries: np.ndarray = field(default_factory=lambda: np.empty(0, SUMMARIES))


def encode(
    job: Selection, encoder: Callable[[], "Encoder"], threads: int | None
) -> Generator[Encoded, None, None]:
    """Yield the job's codes a chunk at a time. The network loads only if an image decodes."""
    items, failures = job.source.items(job.rows), dict[int, str]()
    first = next((pair for pair in items if any(job.decodable([pair], failures))), None)
    if failures:
        yield Encoded(failures)
    if first is None:
        return
    network = encoder()

    def work(chunk: list[tuple[int, Item]]) -> Encoded:
        rows, staged, facts, summaries, failures = [], [], [], [], dict[int, str]()
        for group in _groups(job.decodable(chunk, failures)):
            rows += [row for row, _ in group]
            facts.append(describe([image for _, image in group]))
            summaries.append(summarise(pixels := [image.pixels for _, image in group]))
            staged.append(network.stage(pixels))
        if not rows:
            return Encoded(failures)
        return Encoded(
            failures, rows, network.codes(staged), *map(np.concatenate, (facts, summaries))
        )

    tasks = chunks(chain([first], items), network.batch_size)
    threads = threads or network.threads(cores(), job.decode(*first).size)
    yield from network.in_streams(work, tasks, threads)


def summarise_only(job: Selection) -> Generator[Encoded, None, None]:
    """Yield the summaries of images that have their codes already."""

    def work(chunk: list[tuple[int, Item]]) -> Encoded:
        rows, summaries, failures = [], [np.empty(0, SUMMARIES)], dict[int, str]()
        for group in _groups(job.decodable(chunk, failures)):
            rows += [row for row, _ in group]
            summaries.append(summarise([image.pixels for _, image in group]))
        return Encoded(failures, rows, summaries=np.concatenate(summaries))

    return ordered_map(work, chunks(job.source.items(job.rows), 16), cores())


def find_unreadable(job: Selection) -> dict[int, str]:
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
