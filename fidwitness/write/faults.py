"""The pictures of a fault of the whole set, for its page and its sheet."""

from PIL import Image

from fidwitness.results.fault import Fault
from fidwitness.results.gallery import Gallery
from fidwitness.write import sheets, tiles, words
from fidwitness.write.tiles import Tile

_SPECTRUM = "spectrum"


def rows(fault: Fault, gallery: Gallery) -> dict[str, list[Tile]]:
    """Return each side's typical images, after its mean spectrum if that is the evidence."""
    found = {side: tiles.plain(images, gallery) for side, images in fault.shown.items()}
    if fault.spectra is not None:
        for side, values in zip(found, fault.spectra, strict=True):
            picture = Image.fromarray((255 * values).astype("uint8")).convert("RGB")
            found[side] = [Tile(_SPECTRUM, "a spot is a pattern", picture), *found[side][:-1]]
    return found


def sheet(fault: Fault, gallery: Gallery) -> bytes:
    headed = {words.TYPICAL[side]: row for side, row in rows(fault, gallery).items()}
    return sheets.draw(fault.message, words.fault_size(fault), headed, fault.curves)
