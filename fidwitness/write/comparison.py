"""The files of a comparison's report."""

from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path

from fidwitness.results.comparison import Comparison, PerImage
from fidwitness.results.gallery import Gallery
from fidwitness.results.witness import Witness
from fidwitness.write import asked, changes, faults, output, pages, sheets, tables, tiles, words

COMPARISON_FILES = ("index.html", "images.csv", "result.json")
_COLUMNS = [item.name for item in fields(PerImage)][2:]  # after the names and labels


def comparison_report(out: Path | None, result: Comparison, gallery: Gallery) -> Comparison:
    if out is not None:
        output.write_report(out, files(result := with_sheets(result), gallery))
    return pages.for_notebook(result, pages.comparison, gallery)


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
    drawn = {str(w.sheet): _sheet(rank, w, result, gallery) for rank, w in result.numbered()}
    drawn |= {str(fault.sheet): faults.sheet(fault, gallery) for fault in result.overall}
    drawn |= {f"sheets/{each.name}.png": each.sheet() for each in changes.sections(result, gallery)}
    drawn |= {str(each.sheet): asked.sheet(each, gallery) for each in result.questions}
    texts = (pages.comparison(result, gallery), _scores(result), result.to_json() + "\n")
    return {**drawn, **dict(zip(COMPARISON_FILES, texts, strict=True))}


def _sheet(rank: int, witness: Witness, result: Comparison, gallery: Gallery) -> bytes:
    title = f"{words.SIDE_TITLES[witness.side]}, {rank}: {witness.description}"
    if not witness.significant:
        title += f" - {witness.standing}"
    size, p = words.size(witness), witness.p_value
    tested = "" if p is None else f"{size}{words.beyond(witness)} ({words.p_phrase(p)}). "
    rows = sorted(result.sheet_rows(witness).items(), key=lambda row: row[0] != witness.heavy)
    if witness.frechet_share is not None:
        tested += f"This direction holds {words.percent(witness.frechet_share)} of the distance."
    headed = {
        words.row_heading(witness, side): tiles.scored(row, result, gallery) for side, row in rows
    }
    return sheets.draw(title, tested, headed)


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
