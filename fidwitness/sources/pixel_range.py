"""Values of any number type become the 8-bit pixels that a PNG of them would hold.

A range is settled once for a whole source. Were each image judged alone, a dark one would be
brightened.
"""

from collections.abc import Iterable
from typing import get_args

import numpy as np

from fidwitness.errors import InputError, option
from fidwitness.protocol import PixelRange

SIXTEEN_BITS = "0..65535"
_BOUNDS = {name: tuple(map(int, name.split(".."))) for name in get_args(PixelRange)}
_UNIT = ("0..1", "-1..1")
_WHOLE = [name for name in _BOUNDS if name not in _UNIT]  # narrowest first


def is_sixteen_bits(number_type: np.dtype) -> bool:
    return number_type.kind == "u" and number_type.itemsize == 2


def peak(values: np.ndarray) -> int:
    """Return the brightest colour value of a 16-bit image (height, width, bands).

    65535 often marks missing data among smaller values, so it counts only in their absence.
    """
    values = values[..., : 3 if values.shape[2] > 2 else 1]
    high = int(values.max())
    return (int(values[values < high].max(initial=0)) or high) if high == 65535 else high


def of_sixteen_bits(name: str, peaks: Iterable[int], named: str | None) -> str:
    """Return the range of data that are stored in 16 bits, from the `peak` of every image.

    Dim 16-bit images look just like bright 12-bit ones. So the values settle a range only if they
    stop exactly at its top, or it is the widest, and a typical image needs it too.
    """
    lit = sorted(filter(None, peaks))
    if not lit:  # black in any range
        return SIXTEEN_BITS
    typical, high = lit[len(lit) // 2], lit[-1]
    if named and named in _WHOLE:
        _require_near(name, 0, typical, named)
        return named
    needed, widest = (
        [choice for choice in _WHOLE if _BOUNDS[choice][1] >= value] for value in (typical, high)
    )
    if needed == widest and (len(needed) == 1 or _BOUNDS[needed[0]][1] == high):
        return needed[0]
    raise InputError(
        f"{name}: its 16-bit values reach {typical} in a typical image and {high} at most, which "
        f"does not settle their range. Pass {option('pixel_range', needed[0])} if that is the "
        f"data's, or else {' or '.join(needed[1:])}."
    )


def evident(low: float, high: float) -> str | None:
    """Return the range that floats from `low` to `high` are plainly in, if there is one."""
    if low >= 0 and 8 < high <= 255:
        return "0..255"
    if -1.5 <= low <= -0.5 and high <= 1.5:
        return "-1..1"
    # Read as -1..1, such images would reach mid-grey exactly and never pass it.
    return "0..1" if 0 <= low <= 0.02 and 0.5 <= high <= 1 else None


def of_others(name: str, sample: np.ndarray, named: str | None) -> str:
    """Return the range of floats, or of integers of another type, from the first images."""
    _check_finite(name, sample)
    low, high = float(sample.min()), float(sample.max())
    own = evident(low, high)
    # Such a range is then meant for the other side, and would leave this one black.
    if named in _WHOLE[1:] and (own in _UNIT or (own and high == 255)):
        named = None
    if settled := named or own:
        return settled
    if low < -2 and high < 16 and sample.dtype.kind == "f":
        raise InputError(
            f"{name}: values run from {low:.5g} to {high:.5g}, as those of latents or of "
            "normalised images do. Decode them, or undo the normalisation."
        )
    choices = (option("pixel_range", choice) for choice in (_UNIT if high <= 1.5 else _WHOLE))
    raise InputError(
        f"{name}: values run from {low:.5g} to {high:.5g}, which does not settle their range. "
        f"Pass {' or '.join(choices)}."
    )


def to_uint8(name: str, image: np.ndarray, pixel_range: str) -> np.ndarray:
    """Round floats, and keep the top eight bits of whole numbers."""
    if image.dtype == np.uint8:
        return image
    if is_sixteen_bits(image.dtype):
        return top_bits(image, pixel_range)
    low, high = checked_bounds(name, image, pixel_range)
    if image.dtype.kind in "ui" and pixel_range in _WHOLE:
        return top_bits(image.astype(np.int64).clip(0, high).astype(np.uint16), pixel_range)
    scaled = (image.astype(np.float64) - low) * (255 / (high - low))
    return np.rint(scaled).clip(0, 255).astype(np.uint8)


def checked_bounds(name: str, values: np.ndarray, pixel_range: str) -> tuple[int, ...]:
    _check_finite(name, values)
    _require_near(name, float(values.min()), float(values.max()), pixel_range)
    return _BOUNDS[pixel_range]


def top_bits(image: np.ndarray, pixel_range: str) -> np.ndarray:
    """Return a uint16 image's top eight bits. What lies above the range becomes white."""
    high = _BOUNDS[pixel_range][1]
    pixels = (np.minimum(image, high) >> (high.bit_length() - 8)).astype(np.uint8)
    if image.shape[2] == 4 and image[..., 3].max() > high:  # opaque is 65535, as PNG has it
        pixels[..., 3] = image[..., 3] >> 8
    return pixels


def _require_near(name: str, least: float, most: float, pixel_range: str) -> None:
    """Generators overshoot a little, and that is clipped. More means that the range is wrong."""
    low, high = _BOUNDS[pixel_range]
    if least < low - (high - low) / 2 or most > high + (high - low) / 2:
        raise InputError(
            f"{name}: values run from {least:.5g} to {most:.5g}, far outside {pixel_range}. "
            f"Clip the images, or name the right range with {option('pixel_range')}."
        )


def _check_finite(name: str, values: np.ndarray) -> None:
    if not np.isfinite(values).all():
        raise InputError(f"{name}: the pixels hold NaN or infinity. Generate these images again.")
