"""An image file or array row becomes upright, opaque, 8-bit RGB pixels."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from fidwitness.borrowing import shared_by_threads
from fidwitness.errors import cause
from fidwitness.protocol import Crop
from fidwitness.sources import pixel_range as ranges
from fidwitness.sources import sixteen_bits
from fidwitness.sources.limits import MAX_PIXELS
from fidwitness.sources.source import Unreadable

# Named so that no file, whatever its extension, reaches a plug-in that starts another program.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "PPM", "TIFF", "AVIF", "JPEG2000", "QOI", "TGA")
_STANDARD_LUMINANCE_SUM = 3688  # of the JPEG standard's table, which is quality 50
_TOO_LARGE = f"it is over the limit of {MAX_PIXELS:,} pixels"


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


class _LenientElsewhere(threading.local):
    """Stands in for Pillow's LOAD_TRUNCATED_IMAGES: true, but for threads that decode for us."""

    strict = False

    def __bool__(self) -> bool:
        return not self.strict


_lenient = _LenientElsewhere()


@shared_by_threads
def _leniency_by_thread() -> Iterator[None]:
    users, ImageFile.LOAD_TRUNCATED_IMAGES = ImageFile.LOAD_TRUNCATED_IMAGES, _lenient  # type: ignore[assignment]
    yield
    if ImageFile.LOAD_TRUNCATED_IMAGES is _lenient:
        ImageFile.LOAD_TRUNCATED_IMAGES = users


@contextmanager
def _strictly() -> Iterator[None]:
    """Refuse truncated files, even if a training script has told Pillow to fill them with grey."""
    if not ImageFile.LOAD_TRUNCATED_IMAGES:
        yield
        return
    with _leniency_by_thread():
        _lenient.strict = True
        try:
            yield
        finally:
            _lenient.strict = False


@contextmanager
def _decoding() -> Iterator[None]:
    """Turn each way in which Pillow fails into `Unreadable`."""
    try:
        with _strictly():
            yield
    except UnidentifiedImageError as error:
        raise Unreadable(
            "it is not a picture in a known format, or its start is damaged"
        ) from error
    except Image.DecompressionBombError as error:
        raise Unreadable(_TOO_LARGE) from error
    except Unreadable, MemoryError:
        raise
    except Warning as error:
        raise Unreadable(f"this process makes an error of a warning ({cause(error)})") from error
    except Exception as error:  # Pillow's decoders raise many types on damaged bytes
        raise Unreadable(f"it is damaged or half-written ({cause(error)})") from error


def decode(
    data: bytes | np.ndarray, crop: Crop | None = None, pixel_range: str = ranges.SIXTEEN_BITS
) -> Decoded:
    """`pixel_range` is that of the source's 16-bit files, and means nothing to any other."""
    if isinstance(data, np.ndarray):
        if data.shape[2] == 3 and crop is None:
            return Decoded(data, (data.shape[1], data.shape[0]))
        image, transparent = _opaque_rgb(_from_array(data))
        return Decoded(_pixels(image, crop), image.size, transparent=transparent)
    if not data:
        raise Unreadable("the file is empty")
    with _decoding():
        return _decode_file(data, crop, pixel_range)


def size_of(data: bytes | np.ndarray) -> tuple[int, int]:
    """Return an image's width and height as it is stored, without decoding it."""
    if isinstance(data, np.ndarray):
        return data.shape[1], data.shape[0]
    with _decoding():
        return _open(data).size


def sixteen_bit_peak(data: bytes | np.ndarray) -> int:
    """Return the `peak` of a 16-bit file's colours, or -1 for anything else."""
    if isinstance(data, np.ndarray) or not sixteen_bits.may_be(data):
        return -1
    with _decoding():
        if not sixteen_bits.is_used(image := _open(data), data):
            return -1
        return ranges.peak(sixteen_bits.values(image, data)[0])


def of_pillow(image: Image.Image) -> np.ndarray:
    """Return a caller's image as (height, width, bands), with all the bits that it has."""
    with _decoding():
        if getattr(image, "tile", None):  # not yet loaded
            if not (file := getattr(image, "fp", None)):
                raise Unreadable("its file was closed before it was loaded")
            if image.mode in ("RGB", "RGBA") and not image.tell():
                file.seek(0)
                if sixteen_bits.may_be(data := file.read(sixteen_bits.HEAD)):
                    data += file.read()
                if sixteen_bits.is_used(image, data):
                    return sixteen_bits.values(_open(data), data)[0]
        image.load()
        if image.format and _is_turned(image):  # it is as its file has it
            _turn_upright(image := image.copy())
        if image.mode == "F":
            return np.asarray(image)[..., None]
        if image.mode.startswith("I"):
            return sixteen_bits.values(image, b"")[0]
        return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))


def _open(data: bytes) -> Image.Image:
    image: Image.Image
    try:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError, ValueError, RuntimeError:
        # Pillow parses a JPEG's or AVIF's EXIF as it opens it, so a damaged block is renamed.
        image = Image.open(io.BytesIO(data.replace(b"Exif", b"skip", 1)), formats=["JPEG", "AVIF"])
        for _, segment in getattr(image, "applist", []):
            if segment.startswith(b"skip"):  # its orientation may still be readable
                image.info["exif"] = segment[6:]
    if image.width * image.height > MAX_PIXELS:
        raise Unreadable(_TOO_LARGE)
    return image


def _decode_file(data: bytes, crop: Crop | None, pixel_range: str) -> Decoded:
    image = _open(data)
    # Phones store a depth map as a second JPEG frame, which Pillow calls MPO.
    kind = "JPEG" if image.format == "MPO" else image.format or ""
    animated = kind != "JPEG" and getattr(image, "is_animated", False)
    quality = _jpeg_quality(image) if kind == "JPEG" else 0
    lossy = kind in ("JPEG", "AVIF") or (kind == "WEBP" and b"VP8L" not in data[:8192])
    if pixel_range != ranges.SIXTEEN_BITS and not sixteen_bits.is_used(image, data):
        pixel_range = ranges.SIXTEEN_BITS
    rotated = kind == "TIFF" and _is_turned(image)  # loading turns a TIFF, and drops the tag
    # Pillow keeps the high byte of 16-bit colour, and would clip 16-bit grey.
    if pixel_range != ranges.SIXTEEN_BITS or image.mode.startswith("I"):
        image = _to_eight_bits(image, data, pixel_range)
    image.load()
    if kind != "TIFF" and (rotated := _is_turned(image)):
        _turn_upright(image)
    image, transparent = _opaque_rgb(image)
    pixels = _pixels(image, crop)
    return Decoded(pixels, image.size, kind, lossy, quality, transparent, rotated, animated)


def _is_turned(image: Image.Image) -> bool:
    try:
        return image.getexif().get(ExifTags.Base.Orientation) in range(2, 9)
    except Warning:  # the tag may be sound, and the code would be cached without it
        raise
    except Exception:  # damaged EXIF says nothing against the pixels
        return False


def _turn_upright(image: Image.Image) -> None:
    with suppress(Exception):  # it turns the pixels, and may then fail to rewrite the tags
        ImageOps.exif_transpose(image, in_place=True)


def _opaque_rgb(image: Image.Image) -> tuple[Image.Image, bool]:
    """Return the image laid on white, and whether any of it was see-through."""
    if image.mode == "F":
        raise Unreadable("its pixels are floats of unknown range; save it with 8 or 16 bits")
    if image.has_transparency_data:
        image = image.convert("RGBA")
        if image.getchannel("A").getextrema() != (255, 255):
            white = Image.new("RGBA", image.size, "white")
            return Image.alpha_composite(white, image).convert("RGB"), True
    return image if image.mode == "RGB" else image.convert("RGB"), False


def _to_eight_bits(image: Image.Image, data: bytes, pixel_range: str) -> Image.Image:
    values, whole = sixteen_bits.values(image, data)
    if not whole:
        raise Unreadable("only the top 8 of its 16 bits can be read; convert it to PNG")
    narrow = _from_array(ranges.top_bits(values, pixel_range))
    narrow.info = dict(image.info)
    if (clear := narrow.info.pop("transparency", None)) is not None:
        narrow.putalpha(Image.fromarray((values != clear).any(axis=2)))
    return narrow


def _from_array(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels if pixels.shape[2] > 1 else pixels[..., 0])


def _pixels(image: Image.Image, crop: Crop | None) -> np.ndarray:
    if crop is None:
        return np.asarray(image)
    side, style = crop
    if style == "adm":
        while min(image.size) >= 2 * side:
            image = image.resize((image.width // 2, image.height // 2), Image.Resampling.BOX)
        width, height = (round(length * (side / min(image.size))) for length in image.size)
        image = image.resize((width, height), Image.Resampling.BICUBIC)
    return np.asarray(_centre_square(image).resize((side, side), Image.Resampling.LANCZOS))


def _centre_square(image: Image.Image) -> Image.Image:
    side = min(image.size)
    left, top = (image.width - side) // 2, (image.height - side) // 2
    return image.crop((left, top, left + side, top + side))


def _jpeg_quality(image: Image.Image) -> int:
    tables = getattr(image, "quantization", None)
    if not tables:
        return 0
    scale = 100 * sum(tables[min(tables)]) / _STANDARD_LUMINANCE_SUM
    return max(1, round(100 - scale / 2 if scale <= 100 else 5000 / scale))
