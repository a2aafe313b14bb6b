"""What the analysis needs to know of each image's tone, colour and fine structure.

None of it holds pixels or phases, so no picture can be drawn from it.
"""

from functools import lru_cache

import numpy as np

from fidwitness.maths import colours, spectra
from fidwitness.maths.spectra import TILE

_SAMPLES = 128  # a side; they say as much of tone and colour as all the pixels would
_TILES = 3  # a side, at most
_COARSE = 8  # cells a side, which blur and noise leave nearly as they are
_SPECKLE = 12  # frequencies a side
_FAINT = 10  # power below which the speckle would be that of noise
_SMALLER_HALF = 0.649  # the mean of the smaller half of |a - b - c + d|, for standard normals

# The cache and reference files hold these records. Measure anything new under a new name.
SUMMARIES = np.dtype(
    [
        ("mean", "<f4", 3),  # of brightness, and of the two axes of colour
        ("contrast", "<f4"),  # the standard deviation of coarse brightness
        ("saturation", "<f4"),  # the same of colour, so that a cast leaves it alone
        ("clipped", "<f4"),  # the share of values that equal the image's least or greatest
        ("colours", "u1", colours.BINS),  # 255 sqrt(share)
        # Of the brightness, in tiles at the image's own resolution: resizing removes patterns.
        ("spectrum", "u1", spectra.RADIUS.shape),
        # The finest detail in the flatter half of those tiles, for brightness and for colour. It is
        # the standard deviation if all of it is white noise.
        ("grain", "<f4", 2),
        # The ripples in the whole image's spectrum. They are as personal as its layout, and stay
        # where they are when it is shifted or mirrored.
        ("speckle", "i1", _SPECKLE * _SPECKLE),
    ]
)


def summarise(images: list[np.ndarray]) -> np.ndarray:
    """Return one `SUMMARIES` record for each of several uint8 (h, w, 3) images of one size."""
    found = np.zeros(len(images), SUMMARIES)
    down, across = (_spread(length, _SAMPLES) for length in images[0].shape[:2])
    sampled = np.stack([image.take(down, 0).take(across, 1) for image in images])
    planes = colours.to_planes(sampled)
    found["mean"] = planes.mean(axis=(2, 3))
    variance = _shrunk(planes, _COARSE).var(axis=(2, 3))
    found["contrast"], found["saturation"] = np.sqrt([variance[:, 0], variance[:, 1:].sum(axis=1)])
    values = sampled.reshape(len(images), -1)
    ends = (values == values.min(axis=1)[:, None]) | (values == values.max(axis=1)[:, None])
    found["clipped"] = ends.mean(axis=1)
    found["colours"] = np.rint(255 * np.sqrt(colours.histograms(sampled)))
    tiles = colours.to_planes(np.stack(list(map(_tiles, images))))
    found["spectrum"] = spectra.packed(spectra.power(tiles[:, :, 0]).mean(axis=1))
    found["grain"] = np.transpose([_grain(tiles[:, :, 0]), _grain(tiles[:, :, 1:])])
    found["speckle"] = _speckle(_shrunk(planes[:, 0], TILE))
    return found


def _spread(length: int, count: int) -> np.ndarray:
    return np.linspace(0, length - 1, min(length, count)).round().astype(int)


def _tiles(image: np.ndarray) -> np.ndarray:
    """Return (tiles, h, w, 3): the middles of the cells of a grid."""

    def starts(length: int) -> list[int]:
        count = min(max(length // TILE, 1), _TILES)
        return [max((2 * i + 1) * length // (2 * count) - TILE // 2, 0) for i in range(count)]

    rows, columns = map(starts, image.shape[:2])
    return np.stack([image[y : y + TILE, x : x + TILE] for y in rows for x in columns])


def _shrunk(planes: np.ndarray, side: int) -> np.ndarray:
    return _averages(planes.shape[-2], side) @ planes @ _averages(planes.shape[-1], side).T


@lru_cache(maxsize=512)
def _averages(length: int, cells: int) -> np.ndarray:
    """Return (cells, length): the part that each pixel has in each cell's mean."""
    edges = np.linspace(0, length, cells + 1)[:, None]
    return (np.diff((edges - np.arange(length)).clip(0, 1), axis=0) * cells / length).astype("f4")


def _grain(tiles: np.ndarray) -> np.ndarray:
    steps = np.abs(np.diff(np.diff(tiles, axis=-1), axis=-2)).reshape(len(tiles), -1)
    if not (half := steps.shape[1] // 2):
        return np.zeros(len(tiles))
    return np.partition(steps, half, axis=1)[:, :half].mean(axis=1) / _SMALLER_HALF


def _speckle(brightness: np.ndarray) -> np.ndarray:
    power, terms = spectra.power(brightness, taper=0.5), np.arange(_SPECKLE)
    logs = np.log(power[:, terms, :_SPECKLE] + power[:, -terms, :_SPECKLE] + _FAINT)
    near = np.exp(-0.5 * ((terms[:, None] - terms) / 2) ** 2)
    near /= near.sum(axis=1, keepdims=True)
    ripples = logs - near @ logs @ near.T
    return np.rint(25 * ripples).clip(-127, 127).reshape(len(logs), -1)
