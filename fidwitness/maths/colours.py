"""Brightness and colour as separate planes, and histograms of colour."""

import colorsys

import numpy as np

from fidwitness.maths.neighbours import nearest

LEVELS = 5  # of each channel in a histogram
BINS = LEVELS**3
# Brightness, then two axes of colour that are 0 for grey: red less blue, and green less both.
PLANES = np.array([[0.299, 0.587, 0.114], [0.5, 0, -0.5], [-0.25, 0.5, -0.25]], np.float32)
# Each name takes the hues up to this many degrees.
_HUES = {"red": 15, "orange": 45, "yellow": 70, "green": 165, "turquoise": 195}
_HUES |= {"blue": 255, "purple": 315, "pink": 345}
# Five levels cannot tell these apart, as they differ more in lightness than in hue.
_TOGETHER = dict.fromkeys(("red", "pink"), "red or pink")
_TOGETHER |= dict.fromkeys(("orange", "yellow"), "yellow or brown")
# Fakes that a swap brings nearer to a real, for each that it takes further off. Swapped samples of
# three generators had 2.1 to 4.8, and sets that lacked a class under 0.9.
_NEARER, _COMPARED = 1.5, 2000


def to_planes(pixels: np.ndarray) -> np.ndarray:
    """Return brightness and two planes of colour, (..., 3, h, w), from RGB (..., h, w, 3)."""
    return np.ascontiguousarray(np.moveaxis(pixels.astype(np.float32) @ PLANES.T, -1, -3))


def to_rgb(values: np.ndarray) -> np.ndarray:
    """Return RGB (..., 3) from brightness and the two axes of colour, (..., 3)."""
    return values @ np.linalg.inv(PLANES).T


def look_swapped(real: np.ndarray, fake: np.ndarray) -> bool:
    """Whether red and blue have changed places, by each image's mean, low and high RGB (n, 3, 3).

    Red less blue then changes sign and keeps its size. It can also when a warm subject is lost, but
    then swapping the fakes' channels brings them no nearer to the reals.
    """
    tints = [levels[:, 0, 0] - levels[:, 0, 2] for levels in (real, fake)]
    clear = all(abs(tint.mean()) > max(1, 3 * tint.std() / np.sqrt(len(tint))) for tint in tints)
    if not (clear and -3 < tints[0].mean() / tints[1].mean() < -1 / 3):
        return False
    reals, *fakes = (
        (levels[:: 1 + len(levels) // _COMPARED] @ PLANES.T).reshape(-1, 9)
        for levels in (real, fake, fake[..., ::-1])
    )
    scale = reals.std(axis=0) + 1
    as_is, swapped = (nearest(points / scale, reals / scale)[1] for points in fakes)
    return bool(np.sum(swapped < as_is) > _NEARER * np.sum(swapped > as_is))


def histograms(pixels: np.ndarray) -> np.ndarray:
    """Return the share of each colour, (n, 125), in uint8 images (n, h, w, 3)."""
    levels = pixels.reshape(len(pixels), -1, 3).astype(np.uint16) * LEVELS >> 8
    bins = (levels[..., 0] * LEVELS + levels[..., 1]) * LEVELS + levels[..., 2]
    return np.array([np.bincount(row, minlength=BINS) for row in bins]) / bins.shape[1]


def named_shares(shares: np.ndarray) -> dict[str, np.ndarray]:
    """Return the share (n,) of each hue, from `histograms` (n, 125)."""
    bins = np.indices((LEVELS,) * 3).reshape(3, -1).T
    names = np.array([_TOGETHER.get(name, name) for name in map(hue_name, bins)])
    # One step between channels counts half: it can be a grey that straddles the edge of a bin.
    weights = np.minimum(np.ptp(bins, axis=1), 2) / 2
    return {name: shares @ (weights * (names == name)) for name in dict.fromkeys(names.tolist())}


def hue_name(rgb: np.ndarray) -> str:
    """Return the name of the hue of a colour (3,), or of a difference of colours."""
    degrees = 360 * colorsys.rgb_to_hsv(*(rgb - rgb.min()))[0]
    return next((name for name, end in _HUES.items() if degrees <= end), "red")
