"""Tables of labels become a `Table`: the columns of categories, with a row for each image."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from unicodedata import normalize

import numpy as np

from fidwitness.errors import InputError
from fidwitness.sources import table_rows, table_text
from fidwitness.table import UNKNOWN, Column, Table, TableRead

MAX_VALUES = 100  # of a column; each is a test, and a row of the report
_COVERED = 0.8  # of a column's cells must hold values that recur, or it is names or measurements
# Free text can repeat, as prompts do, and must not travel in a reference file.
_FREE_TEXT = re.compile(
    r"caption|prompt|(^|[\W_])(text|description|comment|note|url|path)s?($|[\W_])", re.I
)
_MAX_WORDS, _MAX_LENGTH = 4, 40
_BLANK = {"", "na", "n/a", "#n/a", "nan", "null", "<na>"}
_YES = {"1", "1.0", "+1", "true", "yes", "y", "t", "x"}
_NO = {"0", "0.0", "-1", "-1.0", "false", "no", "n", "f"}


def read(files: Mapping[str, tuple[str, bytes]], names: Sequence[str], root: str) -> Table:
    """Join the `files` to the images `names` of the source at `root`.

    Each file is given by its location, with its content and the folder where its paths begin.
    """
    cells, unmatched, listed = dict[str, list[str]](), 0, np.zeros(len(names), dtype=bool)
    clashes = dict[str, str]()
    for location, (folder, data) in files.items():
        inside = [place for place, name in enumerate(names) if name.startswith(folder)]
        own = [names[place].removeprefix(folder) for place in inside]
        rows = table_text.parse(location, data, own)
        places = table_rows.images_of(location, rows.images, own, f"{root}/{folder}") if own else []
        matched = [(inside[p], row) for p, row in zip(places, rows.cells, strict=False) if p >= 0]
        unmatched += len(rows.images) - len(matched)
        listed[[place for place, _ in matched]] = True
        for number, name in enumerate(rows.columns):
            column = cells.setdefault(name, [""] * len(names))
            for place, row in matched:
                if column[place] and row[number] and column[place] != row[number]:
                    clashes[name] = f"{names[place]} has both {column[place]} and {row[number]}"
                column[place] = row[number] or column[place]
    location = ", ".join(files)
    if not listed.any():
        raise InputError(
            f"{location}: no row names one of the images. One row has {rows.images[0]}, and "
            f"one image is {names[0]}. Check that it is of these images."
        )
    found = {name: _categories(name, column, listed) for name, column in cells.items()}
    kept = [each for each in found.values() if each]
    for name in filter(found.get, clashes):
        raise InputError(f"{location}: {clashes[name]} under {name}. Keep one row for each image.")
    passed_over = [name for name, each in found.items() if not each]
    return Table(
        [column for column, _ in kept],
        np.array([numbers for _, numbers in kept], np.int8).reshape(len(kept), len(names)).T,
        TableRead(location, passed_over, unmatched, int(np.sum(~listed))),
    )


def _categories(
    name: str, cells: list[str], listed: np.ndarray
) -> tuple[Column, np.ndarray] | None:
    """Return a column and each image's number in it, if it holds categories."""
    spellings, spelled = Counter(cells), dict[str, str]()
    same = {cell: " ".join(normalize("NFKC", cell).casefold().split()) for cell in spellings}
    counts = Counter[str]()
    for cell, count in spellings.most_common():
        if same[cell] not in _BLANK:
            spelled.setdefault(same[cell], cell)
            counts[same[cell]] += count
    yes, no = ([v for v, _ in counts.most_common() if v in words] for words in (_YES, _NO))
    # Classes numbered -1, 0 and 1 are three.
    if counts and len(yes) + len(no) == len(counts) and not {"0", "-1"} <= counts.keys():
        numbers = dict.fromkeys(no, 0) | dict.fromkeys(yes, 1)
        column = Column(
            name, [spelled[no[0]] if no else "no", spelled[yes[0]] if yes else "yes"], True
        )
        blank = np.where(listed & (not no), 0, UNKNOWN)  # a column of ticks leaves the others empty
    else:
        values = sorted(value for value, _ in counts.most_common(MAX_VALUES) if _is_short(value))
        recurring = sum(counts[value] for value in values if counts[value] > 1)
        if recurring < _COVERED * max(counts.total(), 1) or _FREE_TEXT.search(name):
            return None
        numbers = dict.fromkeys(counts, len(values)) | {v: i for i, v in enumerate(values)}
        column, blank = Column(name, [spelled[value] for value in values], False), np.array(UNKNOWN)
    own = np.array([numbers.get(same[cell], UNKNOWN) for cell in cells])
    return column, np.where(own == UNKNOWN, blank, own)


def _is_short(value: str) -> bool:
    return len(value.split()) <= _MAX_WORDS and len(value) <= _MAX_LENGTH and value[0] not in "[{"
