"""An image file or array row becomes upright, opaque, 8-bit RGB pixels."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from fidwitness.errors import cause
from fidwitness.sources.source import MAX_PIXELS, Unreadable

# Named so that no file, whatever its extension, reaches a plug-in that starts another program.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "PPM", "TIFF", "AVIF", "JPEG2000", "QOI", "TGA")
_STANDARD_LUMINANCE_SUM = 3688  # of the JPEG standard's table, which is quality 50
_TOO_LARGE = f"it is over the limit of {MAX_PIXELS:,} pixels"

# Pillow warns from 89 megapixels, which real cameras pass; MAX_PIXELS is the guard here.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


@dataclass(frozen=True)
class Decoded:
    pixels: np.ndarray  # (height, width, 3) uint8, after any crop
    size: tuple[int, int]  # width and height before the crop
    format: str = ""
    lossy: bool = False
    quality: int = 0  # of a JPEG, on libjpeg's scale
    transparent: bool = False
    rotated: bool = False
    animated: bool = False


@contextmanager
def strictly() -> Iterator[None]:
    """Refuse truncated files, even if a training script has told Pillow to fill them with grey."""
    lenient, ImageFile.LOAD_TRUNCATED_IMAGES = ImageFile.LOAD_TRUNCATED_IMAGES, False
    try:
        yield
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = lenient


def decode(data: bytes | np.ndarray, crop: int | None = None) -> Decoded:
    if isinstance(data, np.ndarray):
        if data.shape[2] == 3 and crop is None:
            return Decoded(data, (data.shape[1], data.shape[0]))
        image, transparent = _opaque_rgb(
            Image.fromarray(data if data.shape[2] > 1 else data[..., 0])
        )
        return Decoded(_pixels(image, crop), image.size, transparent=transparent)
    if not data:
        raise Unreadable("the file is empty")
    try:
        return _decode_file(data, crop)
    except UnidentifiedImageError as error:
        raise Unreadable(
            "it is not a picture in a known format, or its start is damaged"
        ) from error
    except Image.DecompressionBombError as error:
        raise Unreadable(_TOO_LARGE) from error
    except (Unreadable, MemoryError):
        raise
    except Exception as error:  # Pillow's decoders raise many types on damaged bytes
        raise Unreadable(f"it is damaged or half-written ({cause(error)})") from error


def _decode_file(data: bytes, crop: int | None) -> Decoded:
    image: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
    if image.width * image.height > MAX_PIXELS:
        raise Unreadable(_TOO_LARGE)
    # Phones store a depth map as a second JPEG frame, which Pillow calls MPO.
    kind = "JPEG" if image.format == "MPO" else image.format or ""
    animated = kind != "JPEG" and getattr(image, "is_animated", False)
    quality = _jpeg_quality(image) if kind == "JPEG" else 0
    lossy = kind in ("JPEG", "AVIF") or (kind == "WEBP" and b"VP8L" not in data[:8192])
    rotated = image.getexif().get(ExifTags.Base.Orientation) in range(2, 9)
    if rotated:
        ImageOps.exif_transpose(image, in_place=True)
    image, transparent = _opaque_rgb(image)
    pixels = _pixels(image, crop)
    return Decoded(pixels, image.size, kind, lossy, quality, transparent, rotated, animated)


def _opaque_rgb(image: Image.Image) -> tuple[Image.Image, bool]:
    """Return the image laid on white, and whether any of it was see-through."""
    if image.mode == "F":
        raise Unreadable("its pixels are floats of unknown range; save it with 8 or 16 bits")
    if image.mode.startswith("I"):
        image = _from_sixteen_bits(image)
    if image.has_transparency_data:
        image = image.convert("RGBA")
        if image.getchannel("A").getextrema() != (255, 255):
            white = Image.new("RGBA", image.size, "white")
            return Image.alpha_composite(white, image).convert("RGB"), True
    return image if image.mode == "RGB" else image.convert("RGB"), False


def _from_sixteen_bits(image: Image.Image) -> Image.Image:
    """Keep the high byte, as Pillow does for 16-bit colour. It would clip 16-bit grey."""
    values = np.asarray(image)
    if values.min() < 0 or values.max() > 65535:
        raise Unreadable("its pixels are signed or 32-bit; save it with 8 or 16 bits")
    grey = Image.fromarray((values >> 8).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey


def _pixels(image: Image.Image, crop: int | None) -> np.ndarray:
    if crop is not None:
        side = min(image.size)
        left, top = (image.width - side) // 2, (image.height - side) // 2
        image = image.crop((left, top, left + side, top + side))
        image = image.resize((crop, crop), Image.Resampling.LANCZOS)
    return np.asarray(image)


def _jpeg_quality(image: Image.Image) -> int:
    tables = getattr(image, "quantization", None)
    if not tables:
        return 0
    scale = 100 * sum(tables[min(tables)]) / _STANDARD_LUMINANCE_SUM
    return max(1, round(100 - scale / 2 if scale <= 100 else 5000 / scale))
