"""Thumbnails and heat maps."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from fidwitness.codeset import MomentSet
from fidwitness.errors import InputError, option
from fidwitness.results.base import Record, Shown
from fidwitness.results.comparison import Comparison
from fidwitness.results.gallery import Gallery, compressed
from fidwitness.runtime.network import Network
from fidwitness.sources.decode import decode
from fidwitness.sources.pictures import THUMBNAIL_ARRAYS, ImageSet, ThumbnailSet
from fidwitness.workers import cores

if TYPE_CHECKING:
    from torch import Tensor

    from fidwitness.encoders.encoder import Encoder

_SIDE, _STORED_SIDE = 160, 128  # pixels, in a report and in a reference file
_BATCH = 4


def gallery(
    result: Record, sets: Mapping[str, MomentSet], heat: dict[str, np.ndarray] | None = None
) -> Gallery:
    """Fetch the thumbnails of the images that a result shows."""
    found, shown = dict[Shown, Image.Image](), result.shown
    for side, images in sets.items():
        wanted = {image.row: image for image in shown if image.side == side}
        if wanted and isinstance(images, ImageSet | ThumbnailSet):
            found |= {wanted[row]: image for row, image in _shrunk(images, wanted, _SIDE)}
    return Gallery(found, heat or {})


def stored_thumbnails(images: MomentSet) -> dict[str, np.ndarray]:
    """Return every image's thumbnail, as the arrays of a reference file."""
    if not isinstance(images, ImageSet | ThumbnailSet):
        raise InputError(
            f"{images.source}: it has no pixels for {option('thumbnails')}. Leave that out."
        )
    files = [b""] * len(images.names)
    for row, image in _shrunk(images, range(len(files)), _STORED_SIDE):
        files[row] = compressed(image)[1]
    data, ends = np.frombuffer(b"".join(files), np.uint8), np.cumsum([len(file) for file in files])
    return dict(zip(THUMBNAIL_ARRAYS, (data, ends), strict=True))


def _shrunk(
    images: ImageSet | ThumbnailSet, rows: Iterable[int], side: int
) -> Iterator[tuple[int, Image.Image]]:
    for row, pixels in images.pixels(rows):
        yield row, _thumbnail(pixels, side)


def as_if_stored(pixels: np.ndarray) -> np.ndarray:
    """Return an image as a reference file's thumbnail of it would decode."""
    return decode(compressed(_thumbnail(pixels, _STORED_SIDE))[1]).pixels


def _thumbnail(pixels: np.ndarray, side: int) -> Image.Image:
    (image := Image.fromarray(pixels)).thumbnail((side, side), Image.Resampling.LANCZOS)
    return image


def heat_maps(network: Network, result: Comparison, side: str, images: ImageSet) -> np.ndarray:
    """Return one side's `Gallery.heat`: maps whose mean is the image's witness score."""
    among_codes = [witness for witness in result.witnesses if len(witness.direction)]
    pairs = [(witness, row) for witness in among_codes for row in witness.rows[side]]
    rows, directions = [row for _, row in pairs], np.array([w.direction for w, _ in pairs])
    for place, (witness, row) in enumerate(pairs):
        if witness.squared and images.codes[row] @ witness.direction < 0:
            directions[place] *= -1  # a square can come from either end
    encoder = network.encoder()
    staged = staged_batches(encoder, images, rows)

    def work(batch: int) -> np.ndarray:
        return encoder.maps(staged[batch], directions[batch * _BATCH :][:_BATCH])

    with network.run.observer.task("Drawing heat maps"):
        maps = np.concatenate(list(encoder.in_streams(work, range(len(staged)), cores())))
    maps /= np.linalg.norm(images.codes[rows], axis=1).clip(min=1e-12)[:, None, None]
    return maps.reshape(len(among_codes), -1, *maps.shape[1:])


def staged_batches(encoder: Encoder, images: ImageSet, rows: Sequence[int]) -> list[list[Tensor]]:
    staged = dict(
        encoder.in_streams(lambda pair: (pair[0], encoder.stage([pair[1]])), images.pixels(rows), 1)
    )
    return [[staged[row] for row in rows[i : i + _BATCH]] for i in range(0, len(rows), _BATCH)]
