"""The weights as CSV, with a sheet and the selection in a folder beside it.

A sheet on its own would be read as one more image, were the CSV written inside a source.
"""

from dataclasses import replace
from pathlib import Path

from fidwitness.results.gallery import Gallery
from fidwitness.results.reweight import Reweighting
from fidwitness.write import output, sheets, tables, words
from fidwitness.write.section import Row, Section, Tile

_SHEET, _SELECTION, _RESULT = "sheets/weights.png", "selected.txt", "result.json"


def claim_weights(out: Path | None) -> None:
    """Fail before the slow work if `out` cannot be written, or holds anything but weights."""
    output.claim_file(out, ".csv")
    output.claim_report(out and _beside(out), (_SHEET, _SELECTION, _RESULT))


def summary(result: Reweighting) -> list[str]:
    target = "the reals" if result.label is None else f"the reals labelled {result.label}"
    kernel = "" if result.bandwidth is None else ", Gaussian kernel"
    return [
        f"Max-sliced Bures distance to {target}{kernel}: {result.distance_before:.3g} before, "
        f"{result.distance_after:.3g} after",
        f"Effective sample size: {result.effective_sample_size:,.0f} of "
        f"{result.fake.count:,} fakes",
    ]


def weights_report(out: Path, result: Reweighting, gallery: Gallery) -> Reweighting:
    beside = _beside(out)
    selection = str(beside / _SELECTION) if result.selected else None
    result = replace(result, out=str(out), sheet=str(beside / _SHEET), selection=selection)
    times = result.weights * len(result.weights)
    tiles = [
        Tile(image.name, f"{times[image.row]:.2f} x average", gallery.pictures.get(image))
        for image in result.shown
    ]
    rows = [
        Row("Heaviest: the reals have more like these", "fake", tiles[: len(result.heaviest)]),
        Row("Lightest: the reals have fewer like these", "fake", tiles[len(result.heaviest) :]),
    ]
    section = Section("weights", "Weights on the fakes", ". ".join(summary(result)) + ".", rows)
    contents: dict[str, str | bytes] = {_SHEET: sheets.draw(section)}
    if result.selected:
        contents[_SELECTION] = "".join(f"{words.visible(name)}\n" for name in result.selected)
    weights = zip(result.names, result.weights.tolist(), strict=True)
    table = tables.as_csv(output.WEIGHT_COLUMNS, weights, digits=9)
    output.write_report(beside, contents | {_RESULT: result.to_json() + "\n"}, beside={out: table})
    return result


def _beside(out: Path) -> Path:
    return out.with_name(f"{out.stem}-report")
