"""Sheets of samples, as torchvision's `save_image` lays them out: noticing and cutting them."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fidwitness.errors import InputError, option
from fidwitness.sources.decode import Decoded, decode, size_of
from fidwitness.sources.derived import Derived, drawn
from fidwitness.sources.limits import check_count
from fidwitness.sources.pictures import Selection
from fidwitness.sources.source import Images, Item, Unreadable, content, digest

_PADDINGS = (2, 1, 4, 3, 5, 6, 8, 10)  # the usual first
_LEAST_CELL = 16
_RINGING = 12  # levels by which JPEG disturbs a gutter, on average
_CLEARER = 3  # times as much as its gutters must a typical cell vary, for a sheet to be noticed
_SAMPLE, _CELLS, _SAMPLED_SIDE = 2**16, 128, 128  # pixels of gutters; cells; pixels across each
_TRIED = 24  # images that are looked at for an unannounced sheet


@dataclass(frozen=True)
class Layout:
    cell: int
    padding: int

    def cells(self, pixels: np.ndarray) -> np.ndarray:
        """Return (n, cell, cell, 3), row by row."""
        step, inner = self.cell + self.padding, pixels[self.padding :, self.padding :]
        rows = inner.reshape(len(inner) // step, step, -1, step, 3)[:, : self.cell, :, : self.cell]
        return rows.swapaxes(1, 2).reshape(-1, self.cell, self.cell, 3)

    def fits(self, image: Decoded) -> bool:
        """Whether it divides the image into several cells, with gutters of one colour."""
        step, sides = self.cell + self.padding, np.array(image.size) - self.padding
        if (sides % step).any() or (sides // step).prod() < 2:
            return False
        return not self.padding or _is_plain(self.gutters(image.pixels), image)

    def gutters(self, pixels: np.ndarray) -> np.ndarray:
        """Return (n, 3): every gutter's pixels, or on a large image a sample of them."""
        found = []
        for view in (pixels, pixels.swapaxes(0, 1)):
            lines = np.flatnonzero(np.arange(len(view)) % (self.cell + self.padding) < self.padding)
            # At random, as any stride could fall in step with a sheet's own.
            along = drawn(view.shape[1], max(1, _SAMPLE // len(lines)), 0)
            found.append(view[np.ix_(lines, along)].reshape(-1, 3))
        return np.vstack(found)

    def filled(self, image: Decoded) -> np.ndarray:
        """Return the cells, less the blank ones that fill up the last row."""
        cells = self.cells(image.pixels)
        across = (image.size[0] - self.padding) // (self.cell + self.padding)
        count = len(cells)
        while count > max(len(cells) - across + 1, across) and _is_plain(cells[count - 1], image):
            count -= 1
        return cells[:count]


def _is_plain(pixels: np.ndarray, image: Decoded) -> bool:
    return _spread(pixels) <= _RINGING * image.lossy


def _spread(pixels: np.ndarray) -> float:
    colours = pixels.reshape(-1, 3)
    return float(np.abs(colours - np.median(colours, axis=0)).mean())


def guessed(image: Decoded) -> Layout | None:
    """Return the layout of an image that is plainly a sheet: most of its cells hold something."""
    found = []
    for layout in _possible(*image.size):
        if layout.fits(image):
            cells, stride = layout.filled(image), 1 + layout.cell // _SAMPLED_SIDE
            some = drawn(len(cells), _CELLS, 0)
            spreads = [_spread(cells[at, ::stride, ::stride]) for at in some]
            if np.median(spreads) > _CLEARER * _spread(layout.gutters(image.pixels)):
                found.append(layout)
    # A wide gutter also holds narrower ones.
    return min(found, key=lambda layout: (layout.cell, -layout.padding), default=None)


def _possible(width: int, height: int) -> Iterator[Layout]:
    for padding in _PADDINGS:
        common = math.gcd(width - padding, height - padding)
        for step in range(_LEAST_CELL + padding, common + 1):
            if common % step == 0 and max(width, height) > step + padding:
                yield Layout(step - padding, padding)


def noticed(images: Selection, facts: np.ndarray) -> list[tuple[str, int, int]]:
    """Return a sheet's name, its cell and how many images have its size, for each size of sheet."""
    sizes = np.stack([facts["width"], facts["height"]], axis=1)
    kinds, first, counts = np.unique(sizes, axis=0, return_index=True, return_counts=True)
    usual = kinds[counts.argmax()].min()
    # A size that is a sheet of the usual image is the likeliest.
    cells = [{layout.cell for layout in _possible(*size)} for size in kinds.tolist()]
    tried = sorted(
        filter(cells.__getitem__, range(len(kinds))), key=lambda i: usual not in cells[i]
    )
    counts = {images.rows[first[i]]: int(counts[i]) for i in tried[:_TRIED]}
    uncropped = Selection(images.source, images.rows, images.digests, None, images.pixel_range)
    return [
        (images.source.names[row], layout.cell, counts[row])
        for pair in images.source.items(sorted(counts))
        for row, image in uncropped.decodable([pair], {})
        if (layout := guessed(image))
    ]


class Cut(Derived):
    """A source with each sheet replaced by its cells."""

    def __init__(self, parent: Images, cell: int, are_samples: bool) -> None:
        """Images that `are_samples` must be cells or sheets. Others may well be photographs."""
        self.layouts, self.repeated = dict[int, Layout](), 0
        found, singles = dict[int, list[bytes]](), set[bytes]()
        for row, item in parent.items(range(len(parent.names))):
            with suppress(Unreadable):  # the loader will name it
                if not are_samples and not _may_hold(size_of(content(item)), cell):
                    continue
                if (image := decode(content(item))).size == (cell, cell):
                    singles.add(digest(image.pixels))
                elif layout := _layout(parent.locate(row), image, cell, are_samples):
                    self.layouts[row], found[row] = layout, list(map(digest, layout.filled(image)))
        self.places, origins, names = list[int](), list[int](), list[str]()
        for row, name in enumerate(parent.names):
            # A sheet among single samples is often a preview of them.
            own = [at for at, key in enumerate(found.get(row, [b""])) if key not in singles]
            self.repeated += len(found.get(row, own)) - len(own)
            self.places += own
            origins += [row] * len(own)
            names += [f"{name}#{at}" if row in found else name for at in own]
        check_count(parent.name, len(names))
        super().__init__(parent, origins, names, f"cells of {cell}")

    def parts(self, item: Item, rows: list[int]) -> Iterator[tuple[int, Item]]:
        if not (layout := self.layouts.get(self.origins[rows[0]])):
            return super().parts(item, rows)
        try:
            cells = layout.cells(decode(content(item)).pixels)
            return iter([(row, cells[self.places[row]]) for row in rows])
        except (Unreadable, ValueError, IndexError) as error:
            raise InputError(
                f"{self.locate(rows[0])}: it changed while it was being read. Run again."
            ) from error


def _may_hold(size: tuple[int, int], cell: int) -> bool:
    return any(all((side - p) % (cell + p) == 0 for side in size) for p in _PADDINGS)


def _layout(name: str, image: Decoded, cell: int, is_sample: bool) -> Layout | None:
    layouts = (Layout(cell, padding) for padding in _PADDINGS)
    if (found := next((each for each in layouts if each.fits(image)), None)) or not is_sample:
        return found
    if not (other := guessed(image)) and Layout(cell, 0).fits(image):
        return Layout(cell, 0)
    remedy = f"It looks like one for {option('grid', other.cell)}." if other else "Check the size."
    raise InputError(
        f"{name}: this image of {image.size[0]}x{image.size[1]} is no sheet of cells of {cell} "
        f"pixels. {remedy}"
    )
