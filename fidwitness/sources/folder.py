"""A folder of image files, read recursively."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from fidwitness.errors import reading
from fidwitness.sources import listing
from fidwitness.sources.limits import check_count
from fidwitness.sources.source import Given, Images, Item, Kind, stamps_of, text


class Folder(Images):
    def __init__(self, given: Given) -> None:
        self.folder = root = given.path
        others = [other.path for other in given.others if other.is_path]
        with reading(given.name, "the folder", "Check its permissions."):
            files = _walk(root, others)
            self.paths, self.refused = listing.pick_images(files, lambda p: (root / p).read_bytes())
        self.table_files = listing.pick_tables(files)
        names = [text(path) for path in self.paths]
        super().__init__(given, names, listing.folder_labels(names))
        if (table := root / listing.LABEL_FILE).is_file():
            with reading(table, "the labels", "Check its permissions."):
                data = table.read_bytes()
            self.labels = listing.stylegan_labels(str(table), data, names) or self.labels

    def items(self, rows: Sequence[int]) -> Iterator[tuple[int, Item]]:
        return ((row, self.folder / self.paths[row]) for row in rows)

    def stamps(self) -> np.ndarray:
        return stamps_of([f"{self.folder}/{path}" for path in self.paths])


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


FOLDER = Kind("a folder", lambda given: given.is_path and given.path.is_dir(), Folder)
