"""The work on a chunk of images that needs no network. Each is a task for `readers`."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fidwitness.maths.moments import blocks
from fidwitness.protocol import Crop
from fidwitness.sources.decode import Decoded, decode, sixteen_bit_peak
from fidwitness.sources.facts import describe
from fidwitness.sources.source import Item, Unreadable, content, digest, in_range
from fidwitness.sources.summaries import summarise

_HELD_PIXELS = 2**21  # of a group. Each hand-over takes the interpreter from the GPU's thread
_MEASURED_PIXELS = 2**17  # at a time, whose planes then stay in a core's cache


class Group(NamedTuple):
    """Images of one size. What was not asked for is None."""

    rows: list[int]
    failures: dict[int, str]
    pixels: np.ndarray | None = None
    facts: np.ndarray | None = None
    summaries: np.ndarray | None = None


def hashes(chunk: list[tuple[int, Item]]) -> Iterator[dict[int, tuple[bytes, int] | str]]:
    """Yield each row's digest and 16-bit peak, or why it cannot be read."""
    results: dict[int, tuple[bytes, int] | str] = {}
    for row, item in chunk:
        try:
            data = content(item)
            results[row] = digest(data), sixteen_bit_peak(data)
        except Unreadable as error:
            results[row] = str(error)
    yield results


def unchanged(item: Item, hashed: bytes, crop: Crop | None, pixel_range: str) -> Decoded:
    """Decode an image, unless it differs from the one that was `hashed`."""
    data = content(item)
    # Otherwise the new image's code would be cached for good under the old one's digest.
    if (now := digest(data)) != hashed and in_range(now, pixel_range) != hashed:
        raise Unreadable("it changed while it was being read")
    return decode(data, crop, pixel_range)


def groups(
    chunk: list[tuple[int, Item, bytes]], crop: Crop | None, pixel_range: str, wanted: Sequence[str]
) -> Iterator[Group]:
    """Decode rows, given with their digests. Yield the `wanted` fields, and last the failures."""
    failures = {}

    def decoded() -> Iterator[tuple[int, Decoded]]:
        for row, item, hashed in chunk:
            try:
                yield row, unchanged(item, hashed, crop, pixel_range)
            except Unreadable as error:
                failures[row] = str(error)

    for group in _runs(decoded()):
        rows, images = map(list, zip(*group, strict=True))
        pixels = [image.pixels for image in images]
        few = list(blocks(len(rows), -(-_MEASURED_PIXELS // pixels[0][..., 0].size)))
        yield Group(
            rows,
            {},
            np.stack(pixels) if "pixels" in wanted else None,
            np.concatenate([describe(images[p]) for p in few]) if "facts" in wanted else None,
            np.concatenate([summarise(pixels[p]) for p in few]) if "summaries" in wanted else None,
        )
    if failures:
        yield Group([], failures)


def _runs(images: Iterator[tuple[int, Decoded]]) -> Iterator[list[tuple[int, Decoded]]]:
    for (height, width, _), run in groupby(images, key=lambda pair: pair[1].pixels.shape):
        group = []
        for pair in run:
            group.append(pair)
            if len(group) * height * width >= _HELD_PIXELS:
                yield group
                group = []
        if group:
            yield group
