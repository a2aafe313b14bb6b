"""Images that resemble no real: each one's distance to the nearest of some fixed reals."""

from dataclasses import dataclass

import numpy as np

from fidwitness.codeset import CodeSet
from fidwitness.maths import neighbours
from fidwitness.maths.embedding import unit

STRAY_REALS = 0.01  # a stray is further off than all but this part of the reals are from each other
_ANCHORS = 1000  # more would bring every image a little closer, and change no order


@dataclass(frozen=True)
class Strays:
    anchors: np.ndarray  # unit-length codes of different scenes
    of_reals: np.ndarray  # each scene's distance, itself left out. NaN for its other images

    @classmethod
    def of(cls, real: CodeSet, scenes: np.ndarray) -> Strays:
        anchors = unit(real.codes[scenes[:_ANCHORS]])
        own = np.full(len(real.names), np.nan)
        own[scenes] = neighbours.nearest(unit(real.codes[scenes]), anchors)[1]
        own[scenes[:_ANCHORS]] = np.sqrt(neighbours.within(anchors, kernel=False).squares[:, 0])
        return cls(anchors, own)

    @property
    def limit(self) -> float:
        return float(np.nanquantile(self.of_reals, 1 - STRAY_REALS))

    def distances(self, images: CodeSet) -> np.ndarray:
        return neighbours.nearest(unit(images.codes), self.anchors)[1]
