"""A folder of image files or of shards, read recursively."""

import os
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from fidwitness.errors import InputError, reading
from fidwitness.sources import joined, listing, refused
from fidwitness.sources.limits import check_count
from fidwitness.sources.source import Given, Images, Item, Kind, stamps_of, text

_PREVIEWS = 1000  # fewer image files than this may only be previews of the shards beside them


class Files(Images):
    """Image files, by their `paths` below a `folder`."""

    def __init__(
        self,
        given: Given,
        folder: Path,
        paths: list[str],
        unreadable: dict[str, str],
        labels: list[str | None] | None = None,
    ) -> None:
        names = [text(path) for path in paths]
        super().__init__(given, _numbered(names), labels or listing.folder_labels(names))
        self.folder, self.paths, self.refused = folder, paths, unreadable

    @property
    def root(self) -> str:
        return text(os.path.abspath(self.folder))

    def locate(self, row: int) -> str:
        whole = self.folder == self.given.path
        return super().locate(row) if whole else f"{self.name}: {self.names[row]}"

    def items(self, rows: Sequence[int]) -> Iterator[tuple[int, Item]]:
        return ((row, self.folder / self.paths[row]) for row in rows)

    def stamps(self) -> np.ndarray:
        return stamps_of([f"{self.folder}/{path}" for path in self.paths])


def _numbered(names: list[str]) -> list[str]:
    """A list may name a file twice, and it then counts twice."""
    seen = Counter[str]()
    for row, name in enumerate(names := list(names)):
        seen[name] += 1
        names[row] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return names


def _open_folder(given: Given) -> Images:
    root, others = given.path, [other.path for other in given.others if other.is_path]
    with reading(given.name, "the folder", "Check its permissions."):
        files = _walk(root, others)
        paths, unreadable = listing.pick_images(files, lambda path: (root / path).read_bytes())
    known = {os.path.abspath(path) for path in others}
    stems = {os.path.splitext(path)[0] for path in paths}  # of captions and latents, say
    data = sorted(
        file
        for file in files
        if (joined.is_shard(file) or joined.is_unfinished(file) or refused.why(file))
        and not listing.is_hidden(os.path.basename(file))
        and os.path.splitext(file)[0] not in stems
        and os.path.abspath(root / file) not in known
    )
    shards = [file for file in data if not refused.why(file)]
    # One picture is no set, so beside shards it is a preview.
    if shards and len(paths) < 2:
        source = joined.open_shards(given, root, shards)
        source.passed_over = [*paths, *unreadable, *filter(refused.why, data)]
        return source
    if not paths and not unreadable:
        refused.refuse_among(given.name, files)
    if len(paths) < _PREVIEWS and (held := joined.images_in(given, root, shards)) > len(paths):
        raise InputError(
            f"{given.name}: it holds {len(paths):,} image files, and {held:,} images in files such "
            f"as {text(shards[0])}. Choose one kind with a quoted pattern, as in "
            f"'{given.name}/**/*{os.path.splitext(shards[0])[1]}'."
        )
    source = Files(given, root, paths, unreadable)
    source.table_files, source.passed_over = listing.pick_tables(files), shards
    if (table := root / listing.LABEL_FILE).is_file():
        with reading(table, "the labels", "Check its permissions."):
            content = table.read_bytes()
        source.labels = listing.stylegan_labels(str(table), content, source.names) or source.labels
    return source


def _walk(root: Path, others: Sequence[Path]) -> list[str]:
    """Return every file's relative path. Links are followed, and each folder is read once."""
    above = root.resolve().parents
    seen = {str(path) for path in (*above, *(other.resolve() for other in others))}
    seen.discard(str(root.resolve()))
    files, waiting, images = list[str](), deque([""]), 0
    while waiting:
        prefix = waiting.popleft()
        if (place := os.path.realpath(root / prefix)) in seen:
            continue
        seen.add(place)
        for entry in sorted(os.scandir(place), key=lambda entry: entry.name):
            linked = entry.is_symlink()
            if os.path.isdir(entry) if linked else entry.is_dir():
                if not listing.is_hidden(entry.name):
                    # Links go last, so that a folder keeps its own name as its label.
                    (waiting.append if linked else waiting.appendleft)(f"{prefix}{entry.name}/")
            elif linked or entry.is_file():  # a broken link is kept, to be reported
                files.append(prefix + entry.name)
                images += listing.is_image(entry.name)
        check_count(text(str(root)), images)
    return files


FOLDER = Kind("a folder", lambda given: given.is_path and given.path.is_dir(), _open_folder)
IMAGE = Kind(
    "",
    lambda given: given.is_file("") and listing.is_image(given.path.name),
    lambda given: Files(given, given.path.parent, [given.path.name], {}),
)
