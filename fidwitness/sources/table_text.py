"""The rows of a table of labels: CSV, TSV, JSON Lines, or CelebA's list with spaces."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from fidwitness.errors import InputError, reading
from fidwitness.sources.limits import MAX_COLUMNS, MAX_TABLE_BYTES
from fidwitness.sources.listing import is_image
from fidwitness.sources.table_rows import stem

_KEY = re.compile(r"file[ _-]?name", re.I)
_LIKELY_KEY = re.compile(r"image|img|file|path", re.I)
_END = "end-of-the-table"
_ROW_NUMBERS = ("", "Unnamed: 0")  # pandas' names for its index
_DELIMITERS = "\t,;| "
_SAMPLE = 200  # lines that show a table's layout


@dataclass(frozen=True)
class Rows:
    columns: list[str]
    images: list[str]  # each row's cell that names one
    cells: list[list[str]]  # its others, under `columns`


def text_of(location: str, data: bytes) -> str:
    """`data` need hold no more than one byte past the limit."""
    if len(data) > MAX_TABLE_BYTES:
        raise InputError(
            f"{location}: this is over the limit of {MAX_TABLE_BYTES >> 20} MiB. Keep only the "
            "rows and columns that you need."
        )
    with reading(location, "the text", "Save it as plain text in UTF-8 (in Excel: CSV UTF-8)."):
        return data.decode(json.detect_encoding(data))


def parse(location: str, data: bytes, names: Sequence[str]) -> Rows:
    """Read a table of the images with these `names`."""
    text = text_of(location, data)
    with reading(location, "the table", "Mend it, or save it again as CSV."):
        rows = _of_json(text) if re.match(r"\s*(\[\s*)?\{", text) else _of_delimited(text)
    if len(rows) < 2 or len(rows[0]) < 2:
        raise InputError(
            f"{location}: found no rows with both an image's name and a label. Give a table with "
            "a header, whose first column or `file_name` names the image."
        )
    header, *body = rows
    if len(header) > MAX_COLUMNS:
        raise InputError(
            f"{location}: {len(header):,} columns are over the limit of {MAX_COLUMNS}. Keep those "
            "that you need."
        )
    key = _key(header, body, names)
    kept = [place for place, name in enumerate(header) if place != key and name not in _ROW_NUMBERS]
    columns = [header[place] for place in kept]
    if twice := [name for name, count in Counter(columns).items() if count > 1]:
        raise InputError(f"{location}: two columns are called {twice[0]}. Rename one.")
    return Rows(columns, [row[key] for row in body], [[row[i] for i in kept] for row in body])


def _key(header: list[str], body: list[list[str]], names: Sequence[str]) -> int:
    """Return the column that names the images. Row numbers can match some of them by chance."""
    stems, some = set(map(stem, names)), body[:: len(body) // _SAMPLE or 1]
    matches = [len({stem(cell) for cell in column} & stems) for column in zip(*some, strict=True)]

    def merit(place: int) -> tuple[int, ...]:
        name, files = header[place], any(is_image(row[place].rpartition("/")[2]) for row in some)
        fits, likely = 2 * matches[place] >= max(matches), bool(_LIKELY_KEY.search(name))
        return (
            bool(_KEY.fullmatch(name)),
            files,
            fits,
            name not in _ROW_NUMBERS,
            likely,
            matches[place],
        )

    return max(range(len(header)), key=merit)


def _of_json(text: str) -> list[list[str]]:
    decoder, space, records, at = json.JSONDecoder(), re.compile(r"\s*"), [], 0
    text = text.strip()
    while at < len(text):
        value, at = decoder.raw_decode(text, at)
        if isinstance(value, dict) and all(isinstance(each, dict) for each in value.values()):
            value = [{"file_name": name} | each for name, each in value.items()]
        records += value if isinstance(value, list) else [value]
        at += len(space.findall(text, at, at + 1024)[0])
    header = list(dict.fromkeys(name for record in records for name in record))

    def cell(value: object) -> str:
        if isinstance(value, str):
            return value.strip()
        return "" if value is None else json.dumps(value)

    return [header, *([cell(record.get(name)) for name in header] for record in records)]


def _split(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that has any text, with the number of its last line."""
    lines = (line.strip() for line in text.splitlines()) if delimiter == " " else None
    reader = csv.reader(
        lines or io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
    )
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield reader.line_num, cells


def _of_delimited(text: str) -> list[list[str]]:
    def evenness(delimiter: str) -> tuple[bool, int]:
        """Whether it cuts a file's name out of the lines, and how many it cuts alike."""
        lines = text[: 2**16].strip().splitlines()[:_SAMPLE]  # each alone, as a quote may be open
        some = [row for line in lines for _, row in _split(line, delimiter) if row[1:]]
        widths, most = Counter(map(len, some)), 2 * len(some) > len(lines)
        return (most and delimiter != " "), max(widths.values(), default=0)

    delimiter = max(_DELIMITERS, key=evenness)
    *numbered, (_, last) = _split(f"{text}\n{_END}", delimiter)
    if last != [_END]:  # a cell has swallowed the rest
        line = numbered[-1][0] + 1 if numbered else 1
        raise ValueError(f"line {line} opens a quote that is never closed")
    rows = [row for _, row in numbered]
    if not rows:
        return []
    # Titles and notes above the header have fewer cells than it has.
    above = list(takewhile(lambda row: not any(map(is_image, row)), rows[:_SAMPLE]))
    filled = [len(row) - row[1:].count("") for row in above]
    start = filled.index(max(filled)) + 1 if above else 0
    header = above[start - 1] if above else [f"column {i + 1}" for i in range(len(rows[0]))]
    if delimiter == " " and rows[start:] and len(rows[start]) == len(header) + 1:
        header = ["file_name", *header]  # CelebA's list has no name for that column
    body = []
    for line, row in numbered[start:]:
        if any(row[len(header) :]):
            raise ValueError(f"line {line} has {len(row)} cells, and the header {len(header)}")
        if row != header:  # as where two tables were joined
            body.append((row + [""] * len(header))[: len(header)])
    return [header, *body]
