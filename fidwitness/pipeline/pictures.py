"""The few images that a report shows: from their source, or from a reference file."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from fidwitness.errors import InputError
from fidwitness.pipeline.encoding import Job
from fidwitness.pipeline.workers import cores, ordered_map
from fidwitness.sources.decode import decode
from fidwitness.sources.source import Item, Unreadable
from fidwitness.store import reference

THUMBNAIL_ARRAYS = ["thumbnails", "thumbnail_ends"]
_STORED_SIDE = 128


class Pictures(ABC):
    @abstractmethod
    def thumbnails(self, rows: Iterable[int], side: int) -> Iterator[tuple[int, Image.Image]]:
        """Yield each distinct row with its image, shrunk to fit in `side` pixels."""


class Originals(Pictures):
    """The images as the encoder saw them. `job.rows` maps a code's row to its source's row."""

    def __init__(self, job: Job) -> None:
        self.job = job

    def pixels(self, rows: Iterable[int]) -> Iterator[tuple[int, np.ndarray]]:
        wanted = {self.job.rows[row]: row for row in rows}
        job = replace(self.job, rows=sorted(wanted))

        def work(pair: tuple[int, Item]) -> tuple[int, np.ndarray]:
            try:
                return wanted[pair[0]], job.decode(*pair).pixels
            except Unreadable as error:
                raise InputError(
                    f"{job.source.locate(pair[0])}: {error}. Run again once it is written."
                ) from error

        return ordered_map(work, job.source.items(job.rows), min(cores(), 4))

    def thumbnails(self, rows: Iterable[int], side: int) -> Iterator[tuple[int, Image.Image]]:
        return ((row, _shrunk(pixels, side)) for row, pixels in self.pixels(rows))


class Stored(Pictures):
    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def _arrays(self) -> dict[str, np.ndarray]:
        return reference.read_arrays(self.path, THUMBNAIL_ARRAYS)

    def thumbnails(self, rows: Iterable[int], side: int) -> Iterator[tuple[int, Image.Image]]:
        data, ends = (self._arrays[name] for name in THUMBNAIL_ARRAYS)
        for row in set(rows):
            try:
                pixels = decode(data[ends[row - 1] if row else 0 : ends[row]].tobytes()).pixels
            except Unreadable as error:
                raise InputError(
                    f"{self.path}: thumbnail {row}: {error}. Make the file again."
                ) from error
            yield row, _shrunk(pixels, side)


def pack(pictures: Pictures, count: int) -> dict[str, np.ndarray]:
    """Return every image's thumbnail, as the arrays that `Stored` reads."""
    files = [b""] * count
    for row, image in pictures.thumbnails(range(count), _STORED_SIDE):
        files[row] = compressed(image)[1]
    data, ends = np.frombuffer(b"".join(files), np.uint8), np.cumsum([len(file) for file in files])
    return dict(zip(THUMBNAIL_ARRAYS, (data, ends), strict=True))


def compressed(image: Image.Image) -> tuple[str, bytes]:
    """Return a format and the image in it. Small ones stay lossless, to be shown enlarged."""
    kind = "png" if max(image.size) <= 64 else "jpeg"
    image.save(buffer := io.BytesIO(), kind, quality=88)
    return kind, buffer.getvalue()


def _shrunk(pixels: np.ndarray, side: int) -> Image.Image:
    image = Image.fromarray(pixels)
    image.thumbnail((side, side), Image.Resampling.LANCZOS)
    return image
