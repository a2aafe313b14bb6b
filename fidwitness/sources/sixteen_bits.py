"""Every bit of a 16-bit image file. Pillow alone keeps only the high byte of one in colour."""

import io
import sys
from typing import Any

import numpy as np
from PIL import Image

from fidwitness.sources.source import Unreadable

HEAD = 25
_OTHER_END = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
_STARTS = (b"II", b"MM", b"P2", b"P3", b"P5", b"P6", b"\xff\x4f", b"\0\0\0\x0cjP")
_JPEG2000_SIZES = b"\xff\x4f\xff\x51"


def may_be(data: bytes) -> bool:
    """Rule out most files by their first `HEAD` bytes, without opening them."""
    return data[24:25] == b"\x10" if data.startswith(b"\x89PNG") else data.startswith(_STARTS)


def is_used(image: Any, data: bytes) -> bool:
    """Whether a file, just opened as `image`, has 16 bits and does not say how many are in use."""
    if not may_be(data):
        return False
    if image.format == "PPM" and isinstance(arguments := image.tile[0].args, tuple):
        return arguments[1] == 65535  # the header's own top value, by which Pillow scales
    if image.format == "JPEG2000":
        return data[data.index(_JPEG2000_SIZES) + 42] == 15  # one less than the bits
    return image.mode.startswith("I") or any(";16" in _raw_mode(tile) for tile in image.tile[:1])


def values(image: Any, data: bytes) -> tuple[np.ndarray, bool]:
    """Return uint16 values (height, width, bands), and whether their low bytes are known."""
    if image.mode.startswith("I"):
        grey = np.asarray(image)
        if grey.min() < 0 or grey.max() > 65535:
            raise Unreadable("its pixels are signed or 32-bit; save it with 8 or 16 bits")
        return grey.astype(np.uint16)[..., None], True
    if image.format == "PPM" and image.tile[0].codec_name == "ppm":
        width, height = image.size
        flat = np.frombuffer(data, ">u2", 3 * width * height, image.tile[0].offset)
        return flat.astype(np.uint16).reshape(height, width, 3), True
    low = _low_bytes(data)
    high = np.asarray(image).astype(np.uint16) << 8
    return (high | 128, False) if low is None else (high | low, True)


def _low_bytes(data: bytes) -> np.ndarray | None:
    """Have Pillow read each value from its other end, so that the byte it keeps is the low one."""
    image: Any = Image.open(io.BytesIO(data))
    mode = _raw_mode(image.tile[0])
    if mode == "LA;16B":  # this has no twin, but is as long as a pixel of four bytes
        image.tile = [_with_raw_mode(tile, "RGBA") for tile in image.tile]
        return np.asarray(image)[..., [1, 1, 1, 3]]
    planar = image.format == "TIFF" and image.tag_v2.get(284) == 2  # libtiff ignores the mode then
    if planar or mode[:-1] not in ("RGB;16", "RGBA;16", "RGBX;16"):
        return None
    image.tile = [_with_raw_mode(tile, mode[:-1] + _OTHER_END[mode[-1]]) for tile in image.tile]
    return np.asarray(image)


def _raw_mode(tile: Any) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) else tile.args)


def _with_raw_mode(tile: Any, mode: str) -> Any:
    return tile._replace(args=(mode, *tile.args[1:]) if isinstance(tile.args, tuple) else mode)
