"""A number for each image's tone, colour and texture, from its summary (`sources.summaries`).

Most are logarithms, so that a fault of one strength moves every image about equally far. The small
offsets keep flat and black images from swinging them.
"""

import numpy as np

from fidwitness.maths import spectra

FINE = slice(5, 7)  # the bands with periods of 2 to 3 pixels; the last is mostly compression's
_MIDDLE = slice(3, 6)  # 3 to 6 pixels
# Offsets: what passes for black, the clipping of most photographs, and the grain of whole levels.
_BLACK, _FEW_CLIPPED, _ROUNDING = 16, 0.04, 0.3
_QUARTILE_ERROR = 1.36  # times that of a mean
_WHITE = 3  # noise adds at most this many times as much power at 3 pixels as to the grain


def brightness(summaries: np.ndarray) -> np.ndarray:
    """Return log(mean brightness + 16), (n,)."""
    return np.log(summaries["mean"][:, 0] + _BLACK)


def contrast(summaries: np.ndarray) -> np.ndarray:
    """Return log(standard deviation of coarse brightness + 1), (n,)."""
    return np.log1p(summaries["contrast"])


def saturation(summaries: np.ndarray) -> np.ndarray:
    """Return log(standard deviation of coarse colour + 1), (n,)."""
    return np.log1p(summaries["saturation"])


def tint(summaries: np.ndarray) -> np.ndarray:
    """Return the mean on both axes of colour, (n, 2), in levels."""
    return summaries["mean"][:, 1:]


def clipping(summaries: np.ndarray) -> np.ndarray:
    """Return log(share of values at the image's extremes + 0.04), (n,)."""
    return np.log(summaries["clipped"] + _FEW_CLIPPED)


def bands(summaries: np.ndarray) -> np.ndarray:
    """Return log(power) in each band, (n, bands)."""
    return spectra.in_bands(spectra.log_power(summaries["spectrum"]))


def detail(summaries: np.ndarray) -> np.ndarray:
    """Return log(power / contrast²) in each band, (n, bands), which low contrast leaves alone."""
    return bands(summaries) - 2 * contrast(summaries)[:, None]


def fine_detail(summaries: np.ndarray) -> np.ndarray:
    """Return `detail` in the `FINE` bands, (n,)."""
    return detail(summaries)[:, FINE].mean(axis=1)


def middle_detail(summaries: np.ndarray) -> np.ndarray:
    """Return `detail` at periods of 4 to 6 pixels, (n,), where noise cannot fill in for it."""
    return detail(summaries)[:, _MIDDLE.start : FINE.start].mean(axis=1)


def finest_detail(summaries: np.ndarray) -> np.ndarray:
    """Return `detail` in the last band, (n,), where a picture has the least of its own."""
    return detail(summaries)[:, -1]


def edges(summaries: np.ndarray) -> np.ndarray:
    """Return `detail` in the middle bands, (n, 3). Sharpening raises them; noise hardly."""
    return detail(summaries)[:, _MIDDLE]


def grain(summaries: np.ndarray) -> np.ndarray:
    """Return log(the grain of brightness + 0.3), (n,)."""
    return np.log(summaries["grain"][:, 0] + _ROUNDING)


def excess_is_white(real: np.ndarray, fake: np.ndarray) -> bool:
    """Whether the fakes' extra grain is noise, which adds as much power to coarser detail.

    Sharpness and contrast multiply the power, and so add many times as much there.
    """

    def powers(summaries: np.ndarray) -> np.ndarray:
        coarser = bands(summaries)[:, FINE.start]
        return np.median([summaries["grain"][:, 0] ** 2, np.exp(coarser)], axis=1)

    finest, coarser = powers(fake) - powers(real)
    return bool(_WHITE * finest > coarser)


def peaks(real: np.ndarray, fake: np.ndarray) -> np.ndarray:
    """Return the log height (32, 17) of the peaks in the fakes' spectrum that the reals' lacks."""
    ours, theirs = (spectra.log_power(side["spectrum"].mean(axis=0)) for side in (real, fake))
    return np.minimum(spectra.prominence(theirs), spectra.prominence(theirs - ours))


def quartiles(values: np.ndarray) -> np.ndarray:
    """Return the three quartiles, (3, ...), of each column of `values` (n, ...)."""
    return np.quantile(values, (0.25, 0.5, 0.75), axis=0)


def shift_error(fake: np.ndarray) -> float:
    """Return the standard error of a quartile of normal values (n,), which bounds `shift`'s."""
    return float(_QUARTILE_ERROR * fake.std() / np.sqrt(len(fake)))


def shift(real: np.ndarray, fake: np.ndarray) -> float:
    """Return how far all three quartiles of all columns of `fake` (n, ...) are from `real`'s.

    It is the least of those steps, and 0 if they disagree, so a minority cannot move it far.
    """
    low, high = quartiles(real), quartiles(fake)
    return float(np.clip(0, np.min(high - low), np.max(high - low)))
