"""Contact sheets: a title and captioned rows of images, as one PNG."""

import io
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fidwitness.results.base import SHOWN
from fidwitness.write.plots import COLOURS
from fidwitness.write.section import Section
from fidwitness.write.words import visible

_TILE, _GAP, _MARGIN = 128, 8, 24
_WIDTH = 2 * _MARGIN + SHOWN * (_TILE + _GAP) - _GAP
_HEADING, _CAPTION = 30, 44
_INK, _MUTED, _BLANK = "#1b1f24", "#59636e", "#eef0f3"

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


def draw(section: Section) -> bytes:
    """Return a PNG of a section's rows, with any curves below them."""
    rows, curves = section.rows, section.curves
    top, step = _MARGIN + 72, _HEADING + _TILE + _CAPTION
    bottom = top + step * len(rows)
    sheet = Image.new("RGB", (_WIDTH, bottom + _GAP + (step if curves else 0)), "white")
    pen = ImageDraw.Draw(sheet)

    def write(
        x: int, y: int, text: str, size: int, colour: str, room: int = _WIDTH - 2 * _MARGIN
    ) -> None:
        pen.text((x, y), _fitted(text, _font(size), room), fill=colour, font=_font(size))

    write(_MARGIN, _MARGIN - 4, " - ".join(filter(None, [section.title, section.tag])), 26, _INK)
    write(_MARGIN, _MARGIN + 34, section.detail, 17, _MUTED)
    for number, row in enumerate(rows):
        y, heading = top + number * step + _HEADING, row.heading
        if row.tiles[-1].picture is None:
            heading += " (by name: a reference file has pictures only if made with --thumbnails)"
        write(_MARGIN, y - _HEADING + 3, heading, 17, _INK)
        for column, tile in enumerate(row.tiles):
            x = _MARGIN + column * (_TILE + _GAP)
            pen.rectangle((x, y, x + _TILE - 1, y + _TILE - 1), _BLANK)
            if tile.picture is None:
                write(x + 30, y + 56, "no pixels", 15, _MUTED)
            else:
                image = _enlarged(Image.open(io.BytesIO(tile.picture.data)))
                sheet.paste(
                    image, (x + (_TILE - image.width) // 2, y + (_TILE - image.height) // 2)
                )
            write(x, y + _TILE + 3, tile.name, 12, _INK, _TILE)
            write(x, y + _TILE + 19, tile.note, 12, _MUTED, _TILE)
    if curves:
        base, right = bottom + _HEADING + _TILE, _WIDTH // 2
        write(
            _MARGIN,
            bottom + 3,
            f"{curves.up}, by {curves.along[0].lower()}{curves.along[1:]}",
            17,
            _INK,
        )
        pen.line((_MARGIN, base, right, base), _MUTED)
        write(_MARGIN, base + 5, curves.ticks[0], 15, _MUTED)
        write(
            right - int(_font(15).getlength(curves.ticks[-1])),
            base + 5,
            curves.ticks[-1],
            15,
            _MUTED,
        )
        for number, side in enumerate(("real", "fake")):
            colour = COLOURS[side]
            heights = getattr(curves, side) / max(curves.real.max(), curves.fake.max())
            xs = np.linspace(_MARGIN, right, len(heights))
            pen.line(
                list(zip(xs, base - (_TILE - _GAP) * heights, strict=True)), colour, 3, "curve"
            )
            write(right + _MARGIN, bottom + _HEADING + 24 * number, side, 17, colour)
    sheet.save(buffer := io.BytesIO(), "PNG", compress_level=1)
    return buffer.getvalue()


def _enlarged(image: Image.Image) -> Image.Image:
    """Fit an image to a tile. Tiny ones keep their hard pixels, so that blur shows as blur."""
    scale = _TILE / max(image.size)
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    return image.resize(size, Image.Resampling.NEAREST if scale >= 2 else Image.Resampling.LANCZOS)


@cache
def _font(size: int) -> Font:
    for name in ("DejaVuSans.ttf", "Arial.ttf", "arial.ttf"):
        try:
            return ImageFont.truetype(name, size)
        except OSError:
            continue
    return ImageFont.load_default(size)


def _fitted(text: str, font: Font, room: int) -> str:
    """Spell out the characters that the font lacks, and shorten the middle until it fits."""
    text = "".join(c if c.isascii() or _has(font, c) else ascii(c)[1:-1] for c in visible(text))
    kept = len(text)
    shortened = text
    while kept > 4 and (length := font.getlength(shortened)) > room:
        kept = min(kept - 1, int(kept * room / length) + 1)
        shortened = f"{text[: kept // 2]}..{text[-(kept - kept // 2) :]}"
    return shortened


@cache
def _has(font: Font, character: str) -> bool:
    return bytes(font.getmask(character)) != bytes(font.getmask("\U0010ffff"))
