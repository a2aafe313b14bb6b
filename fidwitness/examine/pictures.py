"""Small copies of images, for reports and for reference files."""

import io
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from fidwitness.codeset import MomentSet
from fidwitness.errors import InputError, option
from fidwitness.results.base import Shown
from fidwitness.results.gallery import Picture
from fidwitness.sources.decode import decode
from fidwitness.sources.pictures import THUMBNAIL_ARRAYS, ImageSet, Selection, ThumbnailSet
from fidwitness.workers import ordered_map, picture_threads

Pixels = ImageSet | ThumbnailSet | Selection
_LOSSLESS = 64  # pixels a side, up to which an image is shown enlarged
_BYTES_PER_PIXEL = 0.27  # of a photograph as JPEG


@dataclass(frozen=True)
class Size:
    """How large one picture may be."""

    side: int
    bytes: float = math.inf
    qualities: tuple[int, ...] = (92, 80, 60, 30, 10)  # the first that fits is taken

    @classmethod
    def sharing(cls, total: float, count: int, largest: int) -> Size:
        each = min(total / max(1, count), largest**2 * _BYTES_PER_PIXEL)
        return cls(int(math.sqrt(each / _BYTES_PER_PIXEL)), each)


def in_rows(count: int) -> Size:
    """With `further`, this keeps a page under 15 MB."""
    return Size.sharing(3e6, count, 384)


def further(count: int) -> Size:
    return Size.sharing(4.8e6, count, 128)


_STORED = Size(128, qualities=(88,))


def by_side(images: Iterable[Shown]) -> dict[str, dict[int, Shown]]:
    found = dict[str, dict[int, Shown]]()
    for image in images:
        found.setdefault(image.side, {})[image.row] = image
    return found


def fetch(
    images: MomentSet | Selection | None, rows: Iterable[int], size: Size
) -> dict[int, Picture]:
    """Return the pictures of some rows; none, if the set has no pixels."""
    if not isinstance(images, Pixels):
        return {}
    pairs, threads = images.pixels(rows), picture_threads()
    return dict(ordered_map(lambda pair: (pair[0], _picture(pair[1], size)), pairs, threads))


def stored_thumbnails(images: MomentSet) -> dict[str, np.ndarray]:
    """Return every image's thumbnail, as the arrays of a reference file."""
    images = images.whole or images
    if not (found := fetch(images, range(len(images.names)), _STORED)):
        raise InputError(
            f"{images.source}: it has no pixels for {option('thumbnails')}. Leave that out."
        )
    files = [found[row].data for row in range(len(found))]
    data, ends = np.frombuffer(b"".join(files), np.uint8), np.cumsum([len(file) for file in files])
    return dict(zip(THUMBNAIL_ARRAYS, (data, ends), strict=True))


def as_if_stored(pixels: np.ndarray) -> np.ndarray:
    """Return an image as a reference file's thumbnail of it would decode."""
    return decode(_picture(pixels, _STORED).data).pixels


def _picture(pixels: np.ndarray, size: Size) -> Picture:
    (image := Image.fromarray(pixels)).thumbnail((size.side,) * 2, Image.Resampling.LANCZOS)
    tiny = max(image.size) <= _LOSSLESS
    ways: list[dict[str, Any]] = (
        [{"format": "png"}] if tiny and 3 * math.prod(image.size) < 1.3 * size.bytes else []
    )
    ways += [
        {"format": "jpeg", "quality": quality, "optimize": True, "subsampling": 0 if tiny else 2}
        for quality in size.qualities
    ]
    for way in ways:
        image.save(buffer := io.BytesIO(), **way)
        if buffer.tell() <= size.bytes:
            break
    return Picture(way["format"], buffer.getvalue(), *image.size)
