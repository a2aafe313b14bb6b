"""What examining hands to writing: the pictures of the images that a report shows."""

import base64
from dataclasses import dataclass, field

import numpy as np

from fidwitness.results.atlas import Atlas
from fidwitness.results.base import Shown


@dataclass(frozen=True)
class Picture:
    kind: str  # "png" or "jpeg"
    data: bytes
    width: int
    height: int

    @property
    def address(self) -> str:
        return f"data:image/{self.kind};base64,{base64.b64encode(self.data).decode()}"

    @property
    def is_tiny(self) -> bool:
        """Whether to enlarge it with hard pixels, so that blur shows as blur."""
        return max(self.width, self.height) <= 64


@dataclass(frozen=True)
class Gallery:
    pictures: dict[Shown, Picture]  # an image is absent when its side came without pixels
    atlas: Atlas = Atlas()
    # By the name of a witness, then by image: maps whose mean is that image's score.
    heat: dict[str, dict[Shown, np.ndarray]] = field(default_factory=dict)
