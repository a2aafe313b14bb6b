"""The files of a comparison's report."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace
from pathlib import Path

from fidwitness.results.comparison import Comparison, PerImage
from fidwitness.results.gallery import Gallery
from fidwitness.results.gate import Gate
from fidwitness.workers import cores
from fidwitness.write import changes, output, pages, paper, plots, sheets, tables, words
from fidwitness.write.evidence import Evidence
from fidwitness.write.explorer import Explorer
from fidwitness.write.section import Section

COMPARISON_FILES = ("index.html", "images.csv", "result.json")
_COLUMNS = [item.name for item in fields(PerImage)][2:]  # after the names and labels


def comparison_report(out: Path | None, result: Comparison, gallery: Gallery) -> Comparison:
    if out is not None:
        output.write_report(out, files(result := with_sheets(result), gallery))
    return pages.for_notebook(result, page, gallery)


def with_sheets[R: Comparison](result: R, folder: str = "") -> R:
    """Return the result with its sheets named."""
    named = [replace(w, sheet=f"{folder}sheets/{w.side}-{n}.png") for n, w in result.numbered()]
    overall = [replace(f, sheet=f"{folder}sheets/overall-{f.kind}.png") for f in result.overall]
    sheets = {id(change): f"{folder}sheets/{name}.png" for name, change in result.named_changes()}
    return replace(
        result,
        witnesses=named,
        overall=overall,
        questions=[
            replace(each, sheet=f"{folder}sheets/question-{n}.png")
            for n, each in enumerate(result.questions, start=1)
        ],
        changes=[replace(each, sheet=sheets[id(each)]) for each in result.changes],
        overall_changes=[replace(each, sheet=sheets[id(each)]) for each in result.overall_changes],
    )


def files(result: Comparison, gallery: Gallery) -> dict[str, str | bytes]:
    """Return every file of a result `with_sheets`, by relative name."""
    parts = _Parts(result, gallery)
    evidence = parts.evidence
    with ThreadPoolExecutor(min(cores(), 4)) as pool:  # Pillow works while Jinja does
        drawing = {
            f"sheets/{s.name}.png": pool.submit(sheets.draw, s) for s in evidence.with_sheets
        }
        figures = pages.figures(
            [*evidence.with_sheets, evidence.sample], {"map": parts.map} if parts.map else {}
        )
        texts = (parts.page(), _scores(result), result.to_json() + "\n")
    drawn = {name: sheet.result() for name, sheet in drawing.items()}
    named = dict(zip(COMPARISON_FILES, texts, strict=True))
    return {**drawn, **figures, **parts.paper, **named}


def page(result: Comparison, gallery: Gallery) -> str:
    return _Parts(result, gallery).page()


class _Parts:
    """What the page shares with the files beside it."""

    def __init__(self, result: Comparison, gallery: Gallery) -> None:
        self.result, self.gallery = result, gallery
        self.evidence, self.paper = Evidence.of(result, gallery), paper.of_comparison(result)
        self.map, self.marked = _map(gallery, self.evidence)

    def page(self) -> str:
        result, sections = self.result, self.evidence.every
        explorer = Explorer(self.gallery, (tile for section in sections for tile in section.tiles))
        return pages.render(
            "comparison.html",
            **vars(self),
            rules=list(changes.explaining(result)) if isinstance(result, Gate) else [],
            atlas=self.gallery.atlas,
            numbers=explorer.numbers,
            data=explorer.of_comparison(result, sections, self.map),
        )


def _map(gallery: Gallery, evidence: Evidence) -> tuple[plots.Plot | None, dict[str, Section]]:
    """Return the map of both sets, and the findings that are marked on it."""
    if not gallery.atlas.map:
        return None, {}
    marked = [section for section in evidence.witnesses if not section.tag]
    pins = {words.pin(each.name): each for each in marked}
    groups = {pin: each.ranking for pin, each in pins.items() if each.ranking}
    return plots.of_map(gallery.atlas.map, groups), pins


def _scores(result: Comparison) -> str:
    def rows(side: str, other: str) -> Iterator[tuple]:
        images = result.images(side)
        points_to = {
            "nearest": result.images(other).names,
            "duplicate_of": images.names,
            "copy_of": result.originals[1],
        }
        columns = {name: getattr(images, name).tolist() for name in _COLUMNS}
        for name, names in points_to.items():
            columns[name] = [names[row] if row >= 0 else None for row in columns[name]]
        scores = (witness.scores(side).tolist() for _, witness in result.numbered())
        sides = [side] * len(images.names)
        return zip(sides, images.names, images.labels, *columns.values(), *scores, strict=True)

    header = ["side", "image", "label", *_COLUMNS, *(f"{w.side}_{n}" for n, w in result.numbered())]
    return tables.as_csv(header, [*rows("real", "fake"), *rows("fake", "real")])
