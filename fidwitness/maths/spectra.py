"""Power spectra of small tiles of an image, on one grid of frequencies whatever its size."""

from functools import cache

import numpy as np

TILE = 32  # pixels. It resolves periods of 2 to about 10, and longer ones by their harmonics
DOWN, ACROSS = np.meshgrid(np.fft.fftfreq(TILE), np.fft.rfftfreq(TILE), indexing="ij")
RADIUS = np.hypot(DOWN, ACROSS)  # cycles a pixel, (32, 17)
# Half-octave rings. Nearer to zero the window's own width blurs every frequency into the next.
_EDGES = 2.0 ** (np.arange(-8.5, 0) / 2)
_RINGS = np.digitize(RADIUS, _EDGES).ravel()[:, None] == np.arange(1, len(_EDGES))
BANDS = np.sqrt(_EDGES[1:] * _EDGES[:-1])  # the middle of each ring
ROUNDING = 1 / 12  # the power that rounding to whole pixel values adds at every frequency
_STEPS = 12  # in a byte, for each factor of e


def power(tiles: np.ndarray, taper: float = 1) -> np.ndarray:
    """Return |FFT|² (..., 32, 17) of `tiles` (..., h, w), h, w <= 32, under a Hann window.

    The window is raised to `taper`. White noise of variance v has power v at every frequency.
    """
    window = _window(*tiles.shape[-2:], taper)
    level = np.sum(tiles * window, axis=(-2, -1), keepdims=True) / window.sum()
    terms = np.fft.rfft2((tiles - level) * window, (TILE, TILE))
    return terms.real**2 + terms.imag**2


@cache
def _window(height: int, width: int, taper: float) -> np.ndarray:
    window = np.outer(np.hanning(height + 2)[1:-1], np.hanning(width + 2)[1:-1]) ** taper
    return (window / np.linalg.norm(window)).astype(np.float32)


def packed(values: np.ndarray) -> np.ndarray:
    """Return powers of any shape as bytes, on a logarithmic scale that starts at `ROUNDING`."""
    return np.rint(_STEPS * np.log1p(values / ROUNDING)).clip(max=255).astype(np.uint8)


def log_power(stored: np.ndarray) -> np.ndarray:
    """Return log(power + `ROUNDING`) from `packed` bytes of any shape."""
    return stored / np.float32(_STEPS) + np.float32(np.log(ROUNDING))


def in_bands(logs: np.ndarray) -> np.ndarray:
    """Return the mean of `logs` (..., 32, 17) in each ring: (..., bands)."""
    return logs.reshape(*logs.shape[:-2], -1) @ (_RINGS / _RINGS.sum(axis=0)).astype(np.float32)


def whole(half: np.ndarray) -> np.ndarray:
    """Return (..., 32, 32) from (..., 32, 17): an image has equal power at f and -f."""
    other = np.roll(half[..., ::-1, -2:0:-1], 1, axis=-2)
    return np.concatenate([half, other], axis=-1)


def surroundings(logs: np.ndarray) -> np.ndarray:
    """Return (4, ..., 32, 17): the mean of `logs` either side of a frequency, on four lines."""
    full, axes = whole(logs), (-2, -1)
    steps = np.array([(0, 2), (2, 0), (2, 2), (2, -2)])  # the window spreads a peak over one step
    sums = [np.roll(full, step, axes) + np.roll(full, -step, axes) for step in steps]
    return np.array([each[..., : logs.shape[-1]] for each in sums]) / 2


def prominence(logs: np.ndarray) -> np.ndarray:
    """Return how far `logs` (32, 17) stand above their surroundings, along every line through them.

    So the ridges that straight edges make are not peaks. It is 0 where the window hides a peak.
    """
    return np.where(RADIUS * TILE >= 3, logs - surroundings(logs).max(axis=0), 0)


def period(real: np.ndarray, fake: np.ndarray, is_peak: np.ndarray) -> float:
    """Return the pixels, down or across, after which a pattern of the fakes repeats.

    All are (32, 17): the sides' log power, and a mask of its peaks. The longest period is its own,
    and the rest are harmonics. A peak between two frequencies is placed by a parabola.
    """
    excess = np.log((np.exp(fake) - np.exp(real)).clip(min=ROUNDING))
    full, steps, found = whole(excess), np.arange(-1, 2), []
    for down, across in np.argwhere(is_peak):
        lines = full[(down + steps) % TILE, across], full[down, (across + steps) % TILE]
        if all(line[1] >= line.max() for line in lines):
            for place, (before, at, after) in zip(
                (DOWN[down, 0], ACROSS[0, across]), lines, strict=True
            ):
                offset = (after - before) / max(2 * (2 * at - before - after), 1e-9)
                found.append(abs(place * TILE + offset))
    # Stripes have no period along their length.
    pixels = TILE / min((f for f in found if f >= 2), default=RADIUS[is_peak].min() * TILE)
    return float(round(pixels) if abs(pixels / round(pixels) - 1) < 0.04 else round(pixels, 1))
