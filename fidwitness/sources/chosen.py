"""Files that the user picks out: by a quoted pattern, or in a text file of paths."""

import glob
import os
import re
from pathlib import Path

from fidwitness.errors import InputError
from fidwitness.sources import joined, listing, refused, table_text
from fidwitness.sources.folder import Files
from fidwitness.sources.limits import check_count
from fidwitness.sources.source import Given, Images, Kind, table_content, text

_WILD = re.compile(r"[*?[]")
_LABELLED = re.compile(r"(.+?)[\s,]+(-?\d+)")  # as in ImageNet's train.txt


def _open_pattern(given: Given) -> Images:
    # Folders that exist are taken as they are spelled, whatever brackets they hold.
    root = next(folder for folder in given.path.parents if os.path.isdir(folder))
    pattern = str(given.path.relative_to(root))
    found = [Path(each).as_posix() for each in glob.glob(pattern, root_dir=root, recursive=True)]
    files = [each for each in found if not os.path.isdir(root / each)]
    images, unreadable = listing.pick_images(files, lambda path: (root / path).read_bytes())
    shards = list(filter(joined.is_shard, files))
    if len(files) < len(found) and "**" not in pattern:
        raise InputError(
            f"{given.name}: this matches folders, such as {text(min({*found} - {*files}))}. Leave "
            "out the quotes to give each on its own, or end with /**/*.png to pool their images."
        )
    if images and shards:
        raise InputError(
            f"{given.name}: this matches both images, such as {text(images[0])}, and files of "
            f"many, such as {text(min(shards))}. Narrow the pattern to one kind."
        )
    if shards:
        return joined.open_shards(given, root, shards, chosen=True)
    if not images and not unreadable:
        refused.refuse_among(text(str(root)), files)
        raise InputError(
            f"{given.name}: no such file or folder, and no image matches it as a pattern."
        )
    return Files(given, root, images, unreadable)


def _open_list(given: Given) -> Images:
    lines = table_text.text_of(given.name, table_content(given.path)).splitlines()
    check_count(given.name, len(lines))
    entries = list(filter(None, (_entry(given.path.parent, line.strip()) for line in lines)))
    if not entries:
        raise InputError(f"{given.name}: this list is empty. Write one image's path on each line.")
    if not any(os.path.exists(path) for path, _ in entries):
        raise InputError(
            f"{given.name}: none of its files exists, such as {text(entries[0][0])}. Write one "
            "path on each line, either absolute or relative to the folder that holds the list."
        )
    root = Path(os.path.commonpath([os.path.dirname(path) for path, _ in entries]))
    named = [(Path(path).relative_to(root).as_posix(), label) for path, label in entries]
    paths, labels = map(list, zip(*sorted(named, key=lambda pair: pair[0]), strict=True))
    if all(map(joined.is_shard, paths)):
        return joined.open_shards(given, root, paths, chosen=True)
    return Files(given, root, paths, {}, labels if any(labels) else None)


def _entry(folder: Path, line: str) -> tuple[str, str | None] | None:
    """Return a line's absolute path, and any class number after it. A file of that name wins."""

    def path(spelled: str) -> str:
        return os.path.abspath(folder / os.path.expanduser(spelled))

    if line and os.path.isfile(path(line)):
        return path(line), None
    if not line or line.startswith("#"):
        return None
    spelled, label = match.groups() if (match := _LABELLED.fullmatch(line)) else (line, None)
    return path(spelled.strip("\"'").replace("\\", "/")), label


def _is_pattern(given: Given) -> bool:
    return given.is_path and bool(_WILD.search(given.name)) and not os.path.lexists(given.path)


PATTERN = Kind("a quoted pattern", _is_pattern, _open_pattern)
LIST = Kind("a .txt of paths", lambda given: given.is_file(".txt", ".lst", ".flist"), _open_list)
