"""Every file that a command leaves for the user is written here, under one rule.

A file is replaced only if it is known to be an earlier output of the same kind, and only once all
of the new output is on the disk. A gate's old verdict is the exception: it is withdrawn first.

A report's folder may hold the user's own files too, so a list in it says which are ours.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from os.path import expanduser
from pathlib import Path

from fidwitness.errors import InputError, option, writing
from fidwitness.sources import arrays, reference, stacks
from fidwitness.sources.listing import SHEET_LIST
from fidwitness.sources.source import Source
from fidwitness.store import files
from fidwitness.store.files import Content

WEIGHT_COLUMNS = ("image", "weight")
_OURS = r"(sheets/|figures/)?[a-z0-9-]+\.[a-z]+"
_LIST = f"sheets/{SHEET_LIST}"
_LINKS = re.compile(rb"<!--run-->(.*?)<!--/run-->", re.S)
# Every report has one of these, and replaces only a report that has the same.
_LEADS = {"index.html", "sheets/telling.png", "sheets/weights.png"}


def claim_file(path: Path | None, suffix: str, source: Source | None = None) -> None:
    """Refuse, before the slow work, a path that is unusable or holds other data."""
    if path is None:
        return
    with writing(path):
        if path.suffix.lower() != suffix or path.is_dir():
            raise InputError(f"{path}: this must name a file that ends in {suffix}.")
        if (
            source
            and source.given.is_file("")
            and path.exists()
            and path.samefile(source.given.path)
        ):
            raise InputError(f"{path}: this is the source itself. Choose another name.")
        _refuse_other_data(path)
        files.probe(path.parent)


def write_files(contents: Mapping[Path, Content]) -> None:
    """Write all of these claimed files, or none."""
    with writing(next(iter(contents))):
        for path in contents:
            _refuse_other_data(path)
        files.replace_together(contents)


def claim_report(folder: Path | None, names: Collection[str]) -> None:
    """Refuse, before the slow work, a folder that is unusable or where `names` are not ours."""
    if folder is None:
        return
    with writing(folder):
        _refuse_foreign(folder, names)
        for place in (folder, folder / "sheets"):
            files.probe(place)


def write_report(
    folder: Path,
    contents: Mapping[str, Content],
    *,
    beside: Mapping[Path, Content] | None = None,
    checkpoints: Collection[str] = (),
    stamp: str = "",
) -> None:
    """Put a report, by relative names, in the place of the earlier one.

    Claimed files `beside` it are written with it. Of the reports of an earlier batch's
    checkpoints, only those of the sources in `checkpoints` stay. `stamp` marks it as complete.
    """
    with writing(folder):
        _refuse_foreign(folder, contents)
        for path in beside or {}:
            _refuse_other_data(path)
        before = _listed(folder)
        # Listed first, so that whatever a killed run leaves behind is still known to be ours.
        files.replace_together(
            {folder / _LIST: "\n".join(sorted({*before, *contents}))}
            | {folder / name: content for name, content in contents.items()}
            | dict(beside or {})
        )
        _remove(folder, before - contents.keys())
        if "index.html" in contents:
            for source in set(checkpoint_reports(folder)).difference(checkpoints):
                _remove_checkpoint(folder / checkpoint_folder(source))
            for place in filter(_listed, list(folder.glob(f"checkpoints/.*{files.PARTIAL}"))):
                _remove_checkpoint(place)
        lines = [*sorted(contents), *([f"# {stamp}"] if stamp else [])]
        files.replace_together({folder / _LIST: "\n".join(lines)})


class Checkpoints:
    """The reports of a batch's checkpoints, written as it goes.

    One that takes an earlier one's place waits in a hidden folder until the batch is complete. An
    interrupted batch leaves it there for the next.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self._waiting = folder, dict[Path, str]()

    def has(self, source: str, stamp: str) -> bool:
        """Whether a report with this `stamp`, of all that it shows, is in place or waiting."""
        place = self.folder / checkpoint_folder(source)
        with writing(place):
            if not _holds(place, stamp) and _listed(place) and _holds(_hidden(place), stamp):
                self._wait(place, stamp)
            return place in self._waiting or _holds(place, stamp)

    def write(self, source: str, stamp: str, contents: Mapping[str, Content]) -> None:
        place = self.folder / checkpoint_folder(source)
        with writing(place):
            taken = bool(_listed(place))
            write_report(_hidden(place) if taken else place, contents, stamp=stamp)
            if taken:
                self._wait(place, stamp)

    def _wait(self, place: Path, stamp: str) -> None:
        _refuse_foreign(place, _listed(_hidden(place)))
        self._waiting[place] = stamp

    def finish(self, contents: Mapping[str, Content], links: Mapping[str, str]) -> None:
        """Write the batch's own files. Only the reports of the sources that have `links` stay.

        Those go into their pages now, as a checkpoint's neighbours are known only at the end.
        """
        _refuse_foreign(self.folder, contents)
        for place, stamp in self._waiting.items():
            with writing(place):
                target = _hidden(place)
                ready = {name: (target / name).read_bytes() for name in sorted(_listed(target))}
            write_report(place, ready, stamp=stamp)
        for source, html in links.items():
            page = self.folder / checkpoint_folder(source) / "index.html"
            with writing(page), suppress(FileNotFoundError):
                text = page.read_bytes()
                if (slot := _LINKS.search(text)) and slot[1] != html.encode():
                    linked = text[: slot.start(1)] + html.encode() + text[slot.end(1) :]
                    files.replace_together({page: linked})
        write_report(self.folder, contents, checkpoints=links)


def withdraw_verdict(folder: Path) -> None:
    """Remove an earlier gate's report. Another command's holds no verdict, and stays."""
    with writing(folder):
        if "junit.xml" in (listed := _listed(folder)):
            _remove(folder, listed)
            (folder / _LIST).unlink(missing_ok=True)


def checkpoint_folder(source: str) -> str:
    """Return a folder name that is safe anywhere, and stays the same as checkpoints are added."""
    readable = re.sub(r"[^A-Za-z0-9]+", "-", source)[-40:].strip("-")
    return f"checkpoints/{readable}-{hashlib.sha256(source.encode()).hexdigest()[:6]}"


def checkpoint_reports(folder: Path) -> list[str]:
    """Return the sources whose reports a batch wrote here. A user's own may lie among them."""
    sources = []
    for place in folder.glob("checkpoints/*"):
        with suppress(OSError, ValueError, LookupError, TypeError):
            source = json.loads((place / "result.json").read_bytes())["fake"]["source"]
            if folder / checkpoint_folder(source) == place and _listed(place):
                sources.append(source)
    return sources


def only_records(folder: Path) -> list[str]:
    """Return those `checkpoint_reports` whose samples are gone, so that none can be made again."""
    return [name for name in checkpoint_reports(folder) if not os.path.exists(expanduser(name))]


def _is_statistics(path: Path) -> bool:
    members = set(stacks.members(path))
    if reference.HEADER in members:
        return members == {reference.HEADER, *reference.read_header(path).arrays}
    return members == {"mu", "sigma"}


def _is_codes(path: Path) -> bool:
    """The last row is read, which fails if the file is cut short."""
    stack = stacks.in_file(path)
    return arrays.holds_codes(stack) and any(
        len(row) for row in stack.rows(range(stack.shape[0])[-1:])
    )


def _is_weights(path: Path) -> bool:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.readline(100).strip() == ",".join(WEIGHT_COLUMNS)


_IS_AN_OUTPUT: dict[str, Callable[[Path], bool]] = {
    ".npz": _is_statistics,
    ".npy": _is_codes,
    ".csv": _is_weights,
}


def _refuse_other_data(path: Path) -> None:
    if not path.exists() or not path.stat().st_size:
        return
    with suppress(InputError):  # what cannot be parsed may be anything, such as half a copy
        if _IS_AN_OUTPUT[path.suffix.lower()](path):
            return
    raise InputError(
        f"{path}: this file holds other data, or is damaged, and would be lost. "
        "Choose another name, or delete it first."
    )


def _refuse_foreign(folder: Path, names: Collection[str]) -> None:
    listed = _listed(folder)
    if any((folder / lead).exists() for lead in (listed & _LEADS).difference(names)):
        raise InputError(
            f"{folder}: this holds another command's report, which would be lost. "
            f"Choose another place with {option('out')}, or delete it first."
        )
    if "index.html" in names and "checkpoints.csv" not in names and (gone := only_records(folder)):
        raise InputError(
            f"{folder}: this holds a batch's reports on samples that are gone, such as {gone[0]}, "
            f"which would be lost. Choose another place with {option('out')}, or delete it first."
        )
    for name in names:
        if name not in listed and os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name}: this file is not on an earlier report's list, and would be "
                f"overwritten. Move it, or choose another place with {option('out')}."
            )


def _hidden(place: Path) -> Path:
    return place.with_name(f".{place.name}{files.PARTIAL}")


def _holds(folder: Path, stamp: str) -> bool:
    whole = all((folder / name).is_file() for name in _listed(folder))
    return whole and f"# {stamp}" in _lines(folder)


def _lines(folder: Path) -> list[str]:
    path = folder / _LIST
    return path.read_text("utf-8", "replace").splitlines() if path.is_file() else []


def _listed(folder: Path) -> set[str]:
    """Return the files that we wrote here. The list cannot name any outside the folder."""
    return {name for name in _lines(folder) if re.fullmatch(_OURS, name)}


def _remove(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)


def _remove_checkpoint(folder: Path) -> None:
    """Remove a checkpoint's report, and its folders if nothing else is in them."""
    _remove(folder, [*_listed(folder), _LIST])
    for empty in (folder / "figures", folder / "sheets", folder, folder.parent):
        with suppress(OSError):
            empty.rmdir()
