"""The thumbnails and heat maps of the images that a comparison shows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from fidwitness.analysis.results import Comparison, PerImage, Shown, Witness, top
from fidwitness.pipeline import explaining
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.pipeline.loader import Loader

SIDE = 160  # pixels


@dataclass(frozen=True)
class Gallery:
    """An image is absent when its side came without pixels."""

    thumbnails: dict[Shown, Image.Image]
    heat: dict[tuple[int, Shown], np.ndarray] = field(default_factory=dict)  # by witness number


@dataclass(frozen=True)
class Tile:
    name: str
    note: str
    image: Image.Image | None
    heat: np.ndarray | None = None  # 0 to 1


def witness_rows(witness: Witness) -> dict[str, list[Shown]]:
    return {side: shown(side, witness.scores(side)) for side in ("real", "fake")}


def shown(side: str, scores: np.ndarray | None) -> list[Shown]:
    return [Shown(side, row) for row in top(scores)]


def extremes(result: Comparison) -> dict[str, list[Shown]]:
    """Return the rows of images that a report shows besides the witnesses."""
    real, fake = result.real_images, result.fake_images
    return {
        "influence": shown("fake", fake.influence),
        "remote": shown("real", real.remoteness),
        "least": shown("fake", None if fake.realism is None else -fake.realism),
        "most": shown("fake", fake.realism),
    }


def collect(
    result: Comparison, real: CodeSet, fake: CodeSet, loader: Loader | None = None
) -> Gallery:
    """Gather what the report of `result` shows. Heat maps need the network, so a `loader`."""
    sides = {"real": real, "fake": fake}
    on_sheets = [
        (i, image)
        for i, w in enumerate(result.witnesses)
        for row in witness_rows(w).values()
        for image in row
    ]
    wanted = [image for _, image in on_sheets]
    wanted += [image for row in extremes(result).values() for image in row]
    wanted += [image for check in result.checks for pair in check.shown for image in pair]
    heat: dict[tuple[int, Shown], np.ndarray] = {}
    for side, images in sides.items():
        pairs = [(i, image) for i, image in on_sheets if image.side == side]
        if loader and pairs and result.kernel == "linear":
            directions = np.array(
                [_towards(result.witnesses[i], images, image.row) for i, image in pairs]
            )
            maps = explaining.heat_maps(
                loader, images, [image.row for _, image in pairs], directions
            )
            heat |= {} if maps is None else dict(zip(pairs, maps, strict=True))
    return Gallery(thumbnails(wanted, sides), heat)


def _towards(witness: Witness, images: CodeSet, row: int) -> np.ndarray:
    """Return the direction along which an image scores: a square can come from either end."""
    behind = witness.squared and images.need_codes("a heat map")[row] @ witness.direction < 0
    return -witness.direction if behind else witness.direction


def thumbnails(wanted: Iterable[Shown], sides: Mapping[str, CodeSet]) -> dict[Shown, Image.Image]:
    found, wanted = dict[Shown, Image.Image](), set(wanted)
    for side, images in sides.items():
        if images.pictures and (rows := [image.row for image in wanted if image.side == side]):
            found |= {
                Shown(side, row): image for row, image in images.pictures.thumbnails(rows, SIDE)
            }
    return found


def tiles(
    images: list[Shown], result: Comparison, gallery: Gallery, witness: int | None = None
) -> list[Tile]:
    """Return a row of images with their captions, and with the heat maps of one witness."""
    # One scale for both rows of a witness, so that a weak match looks weak.
    peaks = [heat.max() for (number, _), heat in gallery.heat.items() if number == witness]
    scale = max(float(np.quantile(peaks, 0.75)), 1e-12) if peaks else 1.0
    row = []
    for image in images:
        heat = None if witness is None else gallery.heat.get((witness, image))
        scores = result.images(image.side)
        row.append(
            Tile(
                scores.names[image.row],
                _realism(scores, image.row),
                gallery.thumbnails.get(image),
                None if heat is None else (heat / scale).clip(0, 1),
            )
        )
    return row


def plain_tiles(images: CodeSet, notes: Mapping[int, str]) -> list[Tile]:
    """Return the rows of `images` that have a note, in that order."""
    found = dict(images.pictures.thumbnails(notes, SIDE)) if images.pictures else {}
    return [Tile(images.names[row], note, found.get(row)) for row, note in notes.items()]


def _realism(images: PerImage, row: int) -> str:
    if images.realism is None:
        return ""
    return "realism > 10" if images.realism[row] > 10 else f"realism {images.realism[row]:.2f}"
