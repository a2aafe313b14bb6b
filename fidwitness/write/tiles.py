"""Images with their captions, for sheets and pages."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from fidwitness.results.base import Shown
from fidwitness.results.comparison import Comparison
from fidwitness.results.gallery import Gallery


@dataclass(frozen=True)
class Tile:
    name: str
    note: str
    image: Image.Image | None
    heat: np.ndarray | None = None  # 0 to 1


def plain(images: Iterable[Shown], gallery: Gallery) -> list[Tile]:
    return [Tile(image.name, "", gallery.thumbnails.get(image)) for image in images]


def scored(
    images: Iterable[Shown], result: Comparison, gallery: Gallery, witness: int | None = None
) -> list[Tile]:
    """Caption a row with realism. If it is a row of a `witness`'s sheet, add the heat maps."""
    maps = {} if witness is None else {side: heat[witness] for side, heat in gallery.heat.items()}
    # One scale for both rows of a witness, so that a weak match looks weak.
    peaks = [heat.max() for row in maps.values() for heat in row]
    scale, row = max(float(np.quantile(peaks, 0.75)), 1e-12) if peaks else 1.0, []
    for place, image in enumerate(images):
        value = np.nan if image.side == "train" else result.images(image.side).realism[image.row]
        note = "" if np.isnan(value) else "realism > 10" if value > 10 else f"realism {value:.2f}"
        heat = (maps[image.side][place] / scale).clip(0, 1) if image.side in maps else None
        row.append(Tile(image.name, note, gallery.thumbnails.get(image), heat))
    return row
