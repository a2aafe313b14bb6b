"""Writing into an output folder that may hold the user's own files."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from fidwitness.errors import InputError, writing
from fidwitness.report.words import visible
from fidwitness.sources.listing import SHEET_LIST
from fidwitness.store.files import probe, replacing

_LIST = f"sheets/{SHEET_LIST}"


def claim(folder: Path, names: Collection[str]) -> None:
    """Fail before the slow work if `folder` cannot be written, or `names` there are not ours."""
    with writing(folder):
        listed = _listed(folder)
        # One page replaces another, but it should not cost a test's files, nor the other way.
        if listed and ("index.html" in listed) != ("index.html" in names):
            raise InputError(
                f"{folder}: this holds another command's report, which would be lost. "
                "Choose another folder with --out, or delete it first."
            )
        _refuse_foreign(folder, names, listed)
        probe(folder)


def write(folder: Path, contents: Mapping[str, str | bytes]) -> None:
    """Write files by relative name, and remove those of an earlier report that are now stale."""
    with writing(folder):
        before = _listed(folder)
        _refuse_foreign(folder, contents, before)
        # Listed first, so that whatever a killed run leaves behind is still known to be ours.
        _put(folder / _LIST, "\n".join(sorted({*before, *contents})))
        for name, data in contents.items():
            _put(folder / name, data)
        for name in before - contents.keys():
            (folder / name).unlink(missing_ok=True)
        _put(folder / _LIST, "\n".join(sorted(contents)))


def withdraw(folder: Path, names: Iterable[str]) -> None:
    """Remove these files, where an earlier report wrote them."""
    with writing(folder):
        for name in _listed(folder).intersection(names):
            (folder / name).unlink(missing_ok=True)


def remove(folder: Path) -> None:
    """Remove a report, and its folder if nothing else is in it."""
    if listed := _listed(folder):
        withdraw(folder, listed)
        with suppress(OSError):
            (folder / _LIST).unlink()
            (folder / "sheets").rmdir()
            folder.rmdir()


def holds(folder: Path, name: str, text: str) -> bool:
    """Whether a whole report is in `folder`, and its file `name` has this text."""
    with writing(folder):
        listed = _listed(folder)
        whole = name in listed and all((folder / file).is_file() for file in listed)
        return whole and (folder / name).read_bytes() == text.encode()


def table(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 6) -> str:
    """Return CSV in which no text can be taken for a formula."""

    def cell(value: object) -> object:
        if isinstance(value, str):
            return (
                "'" + visible(value)
                if value.lstrip()[:1] in ("=", "+", "-", "@")
                else visible(value)
            )
        return f"{value:.{digits}g}" if isinstance(value, float) else value

    writer = csv.writer(buffer := io.StringIO(), lineterminator="\n")
    writer.writerows(map(cell, row) for row in (header, *rows))
    return buffer.getvalue()


def _listed(folder: Path) -> set[str]:
    """Return the files that we wrote here. The list cannot name any outside the folder."""
    if not (folder / _LIST).is_file():
        return set()
    names = (folder / _LIST).read_text("utf-8", "replace").splitlines()
    return {name for name in names if re.fullmatch(r"(sheets/)?[a-z0-9-]+\.[a-z]+", name)}


def _refuse_foreign(folder: Path, names: Iterable[str], ours: set[str]) -> None:
    for name in names:
        if name not in ours and (folder / name).exists():
            raise InputError(
                f"{folder / name}: this file is not from an earlier report, and would be "
                "overwritten. Move it, or choose another folder with --out."
            )


def _put(path: Path, data: str | bytes) -> None:
    with replacing(path) as file:
        file.write(data.encode() if isinstance(data, str) else data)
