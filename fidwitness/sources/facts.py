"""What the checks need to know about each image, kept beside its code."""

from functools import lru_cache

import numpy as np

from fidwitness.sources.decode import Decoded

_GRID = 16  # cosine frequencies per axis in a signature

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)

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
    planes = np.stack([image.pixels[::down, ::across].transpose(2, 0, 1) for image in images])
    planes = np.ascontiguousarray(planes)
    facts["low"], facts["high"] = planes.min(axis=(2, 3)), planes.max(axis=(2, 3))
    facts["mean"] = planes.mean(axis=(2, 3))
    facts["grey"] = (planes == planes[:, :1]).all(axis=(1, 2, 3))
    brightness = np.einsum("nchw,c->nhw", planes, _LUMA)
    terms = _cosines(planes.shape[2]) @ brightness @ _cosines(planes.shape[3]).T
    # The margin keeps rounding from setting the bits of a flat or symmetric image.
    facts["signature"] = np.packbits(terms.reshape(len(images), -1) > 1e-3, axis=1)
    return facts


@lru_cache(maxsize=256)
def _cosines(length: int) -> np.ndarray:
    angles = np.pi * np.outer(np.arange(_GRID), np.arange(length) + 0.5) / length
    return (np.cos(angles) / length).astype(np.float32)
