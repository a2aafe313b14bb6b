"""Arrays of any number type become the 8-bit pixels that a PNG of them would hold."""

import numpy as np

from fidwitness.errors import InputError

_BOUNDS = {"0..1": (0, 1), "-1..1": (-1, 1), "0..255": (0, 255), "0..65535": (0, 65535)}


def settle(name: str, sample: np.ndarray) -> str:
    """Return the range that the values of `sample` leave no doubt about."""
    if sample.dtype == np.uint8:
        return "0..255"
    _check_finite(name, sample)
    low, high = float(sample.min()), float(sample.max())
    if sample.dtype.kind == "u" and sample.dtype.itemsize == 2 and high > 255:
        return "0..65535"
    if low >= 0 and 8 < high <= 255:
        return "0..255"
    if -1.5 <= low <= -0.5 and high <= 1.5:
        return "-1..1"
    # Read as -1..1, such images would reach mid-grey exactly and never pass it.
    if 0 <= low <= 0.02 and 0.5 <= high <= 1:
        return "0..1"
    raise InputError(
        f"{name}: values run from {low:.3g} to {high:.3g}, which does not settle their range. "
        "Pass --pixel-range 0..1, --pixel-range=-1..1 or --pixel-range 0..255."
    )


def to_uint8(name: str, image: np.ndarray, pixel_range: str) -> np.ndarray:
    if image.dtype == np.uint8:
        return image
    _check_finite(name, image)
    low, high = _BOUNDS[pixel_range]
    scaled = (image.astype(np.float64) - low) * (255 / (high - low))
    # Generators overshoot a little, and that is clipped. More means the range is wrong.
    if scaled.min() < -128 or scaled.max() > 383:
        raise InputError(
            f"{name}: values run from {image.min():.3g} to {image.max():.3g}, far outside "
            f"{pixel_range}. Clip the images, or name the right range with --pixel-range."
        )
    return np.rint(scaled).clip(0, 255).astype(np.uint8)


def _check_finite(name: str, values: np.ndarray) -> None:
    if not np.isfinite(values).all():
        raise InputError(f"{name}: the pixels hold NaN or infinity. Generate these images again.")
