"""What examining hands to writing: the pictures of a result's `shown` images."""

import io
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from fidwitness.results.base import Shown

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass(frozen=True)
class Gallery:
    thumbnails: dict[Shown, Image]  # an image is absent when its side came without pixels
    # By side: (witnesses, places on the sheet, rows, columns), of those that lie among the codes.
    heat: dict[str, np.ndarray] = field(default_factory=dict)


def compressed(image: Image) -> tuple[str, bytes]:
    """Return a format and the image in it. Small ones stay lossless, to be shown enlarged."""
    kind = "png" if max(image.size) <= 64 else "jpeg"
    image.save(buffer := io.BytesIO(), kind, quality=88)
    return kind, buffer.getvalue()
