"""A loaded set's way back to its pixels: in their source, or in a reference file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from fidwitness.codeset import CodeSet, MomentSet
from fidwitness.errors import InputError
from fidwitness.protocol import Crop
from fidwitness.sources import reading, reference
from fidwitness.sources.decode import Decoded, decode
from fidwitness.sources.limits import MAX_IMAGES
from fidwitness.sources.source import Images, Item, Unreadable
from fidwitness.workers import ordered_map, picture_threads

THUMBNAIL_ARRAYS = ["thumbnails", "thumbnail_ends"]


@dataclass(frozen=True)
class Selection:
    """Some rows of a source, with the digests that their content had when it was hashed."""

    source: Images
    rows: Sequence[int]
    digests: np.ndarray  # of every row of the source
    crop: Crop | None
    pixel_range: str  # of its 16-bit files

    def decode(self, row: int, item: Item) -> Decoded:
        return reading.unchanged(item, self.digests[row].tobytes(), self.crop, self.pixel_range)

    def decodable(
        self, chunk: list[tuple[int, Item]], failures: dict[int, str]
    ) -> Iterator[tuple[int, Decoded]]:
        for row, item in chunk:
            try:
                yield row, self.decode(row, item)
            except Unreadable as error:
                failures[row] = str(error)

    def pixels(self, places: Iterable[int]) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each of some `places` among its rows once, with its image."""
        wanted = {self.rows[place]: place for place in places}

        def work(pair: tuple[int, Item]) -> tuple[int, np.ndarray]:
            try:
                return wanted[pair[0]], self.decode(*pair).pixels
            except Unreadable as error:
                raise InputError(
                    f"{self.source.locate(pair[0])}: {error}. Run again once it is written."
                ) from error

        return ordered_map(work, self.source.items(sorted(wanted)), picture_threads())


@dataclass(frozen=True, eq=False, kw_only=True)
class ImageSet(CodeSet):
    """A set whose images are at hand, as the encoder saw them."""

    selection: Selection  # its `rows` map a code's row to its source's row

    def pixels(self, rows: Iterable[int]) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each of the `rows` once, with its image."""
        return self.selection.pixels(rows)

    def take(self, rows: Sequence[int]) -> Self:
        own = replace(self.selection, rows=[self.selection.rows[row] for row in rows])
        return replace(super().take(rows), selection=own)


@dataclass(frozen=True, eq=False, kw_only=True)
class ReferenceSet(CodeSet):
    """A set from a reference file, whose moments can be read from it when they are needed."""

    path: Path


@dataclass(frozen=True, eq=False, kw_only=True)
class ThumbnailSet(ReferenceSet):
    """One whose file holds small copies of its images."""

    places: Sequence[int] = range(MAX_IMAGES)  # of its rows, in the file

    def take(self, rows: Sequence[int]) -> Self:
        return replace(super().take(rows), places=[self.places[row] for row in rows])

    @cached_property
    def _arrays(self) -> dict[str, np.ndarray]:
        return reference.read_arrays(self.path, THUMBNAIL_ARRAYS)

    def pixels(self, rows: Iterable[int]) -> Iterator[tuple[int, np.ndarray]]:
        data, ends = (self._arrays[name] for name in THUMBNAIL_ARRAYS)
        for row in set(rows):
            try:
                at = self.places[row]
                yield row, decode(data[ends[at - 1] if at else 0 : ends[at]].tobytes()).pixels
            except Unreadable as error:
                raise InputError(
                    f"{self.path}: thumbnail {row}: {error}. Make the file again."
                ) from error


def report_key(images: MomentSet) -> str:
    """Identify everything that a report can show of a set."""
    return f"{images.key} {type(images).__name__}"
