"""What the checks need to know about each image, kept beside its code."""

from functools import lru_cache

import numpy as np

from fidwitness.maths.colours import PLANES
from fidwitness.sources.decode import Decoded

_GRID = 16  # cosine frequencies per axis in a signature

FACTS = np.dtype(
    [
        ("format", "S4"),
        ("lossy", "?"),
        ("quality", "u1"),
        ("width", "<u4"),
        ("height", "<u4"),
        ("transparent", "?"),
        ("rotated", "?"),
        ("animated", "?"),
        ("grey", "?"),
        ("low", "u1", 3),
        ("high", "u1", 3),
        ("mean", "<f4", 3),
        ("contrast", "<f4"),
        ("saturation", "<f4"),
        ("detail", "<f4"),
        # A perceptual hash: the signs of the lowest cosine terms of the brightness. It survives
        # re-compression and resizing, which move a code as far as a different image would.
        ("signature", "u1", _GRID * _GRID // 8),
    ]
)


def describe(images: list[Decoded]) -> np.ndarray:
    """Return one `FACTS` record for each of several images of one size."""
    facts = np.zeros(len(images), FACTS)
    for field in ("format", "lossy", "quality", "transparent", "rotated", "animated"):
        facts[field] = [getattr(image, field) for image in images]
    facts["width"], facts["height"] = zip(*(image.size for image in images), strict=True)
    # Up to 256 samples a side say as much as all the pixels would.
    down, across = (-(-length // 256) for length in images[0].pixels.shape[:2])
    planes = np.array([image.pixels[::down, ::across].transpose(2, 0, 1) for image in images])
    facts["low"], facts["high"] = planes.min(axis=(2, 3)), planes.max(axis=(2, 3))
    facts["mean"] = _mean(planes)
    facts["saturation"] = _mean(planes.max(axis=1) - planes.min(axis=1))
    facts["grey"] = facts["saturation"] == 0
    brightness = np.einsum("nchw,c->nhw", planes, PLANES[0])
    facts["contrast"] = brightness.std(axis=(1, 2))
    # Curvature over slope falls with blur and rises with noise, whatever the contrast.
    slope, bend = np.zeros((2, len(images)), np.float32)
    for axis in (1, 2):
        slopes = np.diff(brightness, axis=axis)
        bends = np.diff(slopes, axis=axis)
        slope += np.abs(slopes, out=slopes).sum(axis=(1, 2))
        bend += np.abs(bends, out=bends).sum(axis=(1, 2))
    facts["detail"] = bend / (slope + 1e-3)
    terms = _cosines(planes.shape[2]) @ brightness @ _cosines(planes.shape[3]).T
    # The margin keeps rounding from setting the bits of a flat or symmetric image.
    facts["signature"] = np.packbits(terms.reshape(len(images), -1) > 1e-3, axis=1)
    return facts


def _mean(planes: np.ndarray) -> np.ndarray:
    """A column of 256 bytes sums within 16 bits, which is quicker than floats."""
    return planes.sum(axis=-2, dtype=np.uint16).mean(axis=-1) / planes.shape[-2]


@lru_cache(maxsize=256)
def _cosines(length: int) -> np.ndarray:
    angles = np.pi * np.outer(np.arange(_GRID), np.arange(length) + 0.5) / length
    return (np.cos(angles) / length).astype(np.float32)
