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
    return int(values.max(where=values < 65535, initial=0)) or int(values.max())


def of_sixteen_bits(name: str, peaks: Iterable[int], named: str | None) -> str:
    """Return the range of data that are stored in 16 bits, from the `peak` of every image.

    Dim 16-bit images look just like bright 12-bit ones. So the values settle it only where no
    narrower range can hold them, or where they stop exactly at the top of one.
    """
    if named and named in _WHOLE:
        return named
    high = 0
    for value in peaks:
        if (high := max(high, value)) > _BOUNDS[_WHOLE[-2]][1]:
            return SIXTEEN_BITS
    if not high:  # black in any range
        return SIXTEEN_BITS
    narrowest, *wider = (choice for choice in _WHOLE if _BOUNDS[choice][1] >= high)
    if _BOUNDS[narrowest][1] == high:
        return narrowest
    raise InputError(
        f"{name}: its 16-bit values reach only {high}, which does not settle their range. "
        f"Pass {option('pixel_range', narrowest)} if that is the data's, or else "
        f"{' or '.join(wider)}."
    )


def of_others(name: str, sample: np.ndarray, named: str | None) -> str:
    """Return the range of floats, or of integers of another type, from the first images."""
    _check_finite(name, sample)
    low, high = float(sample.min()), float(sample.max())
    own = None
    if low >= 0 and 8 < high <= 255:
        own = "0..255"
    elif -1.5 <= low <= -0.5 and high <= 1.5:
        own = "-1..1"
    # Read as -1..1, such images would reach mid-grey exactly and never pass it.
    elif 0 <= low <= 0.02 and 0.5 <= high <= 1:
        own = "0..1"
    if own in _UNIT and named in _WHOLE[1:]:  # it is meant for the other side, or this is black
        named = None
    if settled := named or own:
        return settled
    choices = (option("pixel_range", choice) for choice in (_UNIT if high <= 1.5 else _WHOLE))
    raise InputError(
        f"{name}: values run from {low:.5g} to {high:.5g}, which does not settle their range. "
        f"Pass {' or '.join(choices)}."
    )


def to_uint8(name: str, image: np.ndarray, pixel_range: str) -> np.ndarray:
    """Round floats, and keep the top eight bits of whole numbers."""
    if image.dtype == np.uint8:
        return image
    _check_finite(name, image)
    low, high = _BOUNDS[pixel_range]
    if is_sixteen_bits(image.dtype) and image.shape[2] == 4 and image[..., 3].max() > high:
        alpha = to_uint8(name, image[..., 3:], SIXTEEN_BITS)  # opaque is 65535, as PNG has it
        return np.dstack([to_uint8(name, image[..., :3], pixel_range), alpha])
    # Generators overshoot a little, and that is clipped. More means that the range is wrong.
    least, most, slack = float(image.min()), float(image.max()), (high - low) / 2
    if least < low - slack or most > high + slack:
        raise InputError(
            f"{name}: values run from {least:.5g} to {most:.5g}, far outside {pixel_range}. "
            f"Clip the images, or name the right range with {option('pixel_range')}."
        )
    if image.dtype.kind in "ui" and pixel_range in _WHOLE:
        scaled = image >> (high.bit_length() - 8)
    else:
        scaled = np.rint((image.astype(np.float64) - low) * (255 / (high - low)))
    return scaled.astype(np.float32).clip(0, 255).astype(np.uint8)


def _check_finite(name: str, values: np.ndarray) -> None:
    if not np.isfinite(values).all():
        raise InputError(f"{name}: the pixels hold NaN or infinity. Generate these images again.")
