"""The files of a comparison's report."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from fidwitness.analysis.results import Comparison, Witness
from fidwitness.report import gallery as galleries
from fidwitness.report import pages, sheets, tables, words
from fidwitness.report.gallery import Gallery

R = TypeVar("R", bound=Comparison)

FILES = ("index.html", "images.csv", "result.json")


def files(result: R, gallery: Gallery) -> tuple[R, dict[str, str | bytes]]:
    """Return the result with its sheets' names filled in, and every file by relative name."""
    result = with_sheets(result)
    contents: dict[str, str | bytes] = {
        sheet_name(rank, w): _sheet(rank, w, result, gallery) for rank, w in words.numbered(result)
    }
    texts = (pages.comparison(result, gallery), _scores(result), result.to_json() + "\n")
    return result, contents | dict(zip(FILES, texts, strict=True))


def sheet_name(rank: int, witness: Witness) -> str:
    return f"sheets/{witness.side}-{rank}.png"


def with_sheets(result: R) -> R:
    """Return the result with its witnesses' sheets named."""
    named = [replace(w, sheet=sheet_name(rank, w)) for rank, w in words.numbered(result)]
    return replace(result, witnesses=named)


def _sheet(rank: int, witness: Witness, result: Comparison, gallery: Gallery) -> bytes:
    title = f"{words.SIDE_TITLES[witness.side]}, {rank}: {witness.description}"
    if not witness.significant:
        title += f" - {words.standing(witness)}"
    tested = (
        ""
        if witness.p_value is None
        else f"{words.size(witness)} ({words.p_phrase(witness.p_value)}). "
    )
    rows = sorted(galleries.witness_rows(witness).items(), key=lambda row: row[0] != witness.heavy)
    if witness.frechet_share is not None:
        tested += f"This direction holds {words.percent(witness.frechet_share)} of the distance."
    return sheets.draw(
        title,
        tested,
        {
            words.row_heading(witness, side): galleries.tiles(row, result, gallery)
            for side, row in rows
        },
    )


def _scores(result: Comparison) -> str:
    ranked = list(words.numbered(result))
    header = [
        "side",
        "image",
        "label",
        "realism",
        "influence",
        "nearest",
        "nearest_distance",
        "remoteness",
        "duplicate_of",
        "copy_of",
    ]

    def rows(side: str, other: str) -> Iterator[tuple]:
        images, blank = result.images(side), [None] * len(result.images(side).names)

        def values(scores: np.ndarray | None) -> list:
            return blank if scores is None else scores.tolist()

        def names(rows: np.ndarray | None, of: str) -> list:
            return (
                blank
                if rows is None
                else [result.images(of).names[row] if row >= 0 else None for row in rows]
            )

        return zip(
            [side] * len(blank),
            images.names,
            images.labels,
            values(images.realism),
            values(images.influence),
            names(images.nearest, other),
            values(images.nearest_distance),
            values(images.remoteness),
            names(images.duplicate_of, side),
            names(images.copy_of, other),
            *(values(witness.scores(side)) for _, witness in ranked),
            strict=True,
        )

    header += [f"{witness.side}_{rank}" for rank, witness in ranked]
    return tables.as_csv(header, [*rows("real", "fake"), *rows("fake", "real")])
