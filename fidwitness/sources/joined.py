"""Many files as one source: shards, or an array for each image."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path, PurePosixPath

import numpy as np

from fidwitness.errors import InputError
from fidwitness.ordering import natural_key
from fidwitness.sources import archive, listing, npz, parquet, reference, stacks, tensors
from fidwitness.sources.arrays import Arrays, Part, holds_one_image
from fidwitness.sources.limits import check_count
from fidwitness.sources.source import Given, Images, Item, stamps_of, text

_SPLIT = re.compile(r"(?:^|/)(train|test|val|valid|validation|dev)(?=[-_./\d])")
_ARRAYS = (".npy", ".npz", *tensors.ENDINGS)
_PACKED = (archive.ZIP, archive.TAR, parquet.PARQUET)
ENDINGS = (*_ARRAYS, ".zip", *archive.TAR_ENDINGS, ".parquet")


def is_shard(file: str) -> bool:
    return file.lower().endswith(ENDINGS)


def open_shards(given: Given, root: Path, files: list[str], chosen: bool = False) -> Images:
    """Join files below `root`. Unless the user has `chosen` each, they must be of one split."""
    files = sorted(files, key=natural_key)
    splits = {match[1] for file in files if (match := _SPLIT.search(file))}
    if len(splits) > 1 and not chosen:
        raise InputError(
            f"{given.name}: its files are of several splits ({', '.join(sorted(splits))}). "
            f"Choose one with a quoted pattern, as in '{given.name}/**/{min(splits)}*'."
        )
    each = {file: replace(given, value=root / file) for file in files}
    # `stats` may have written into this folder.
    each = {file: one for file, one in each.items() if not reference.REFERENCE.recognises(one)}
    if len(kinds := {one.is_file(*_ARRAYS) for one in each.values()}) > 1:
        raise InputError(
            f"{given.name}: it holds both arrays and archives. Choose one kind with a quoted "
            f"pattern, as in '{given.name}/*{PurePosixPath(files[0]).suffix}'."
        )
    if kinds != {False}:
        return _ArrayFiles(given, [_part(file, one) for file, one in each.items()])
    return _Packed(given, {file: _opened(one) for file, one in each.items()})


def _part(file: str, given: Given) -> Part:
    if given.is_file(".npy"):
        stack, labels = stacks.in_file(given.path), None
    else:
        stack, labels = (npz.read if given.is_file(".npz") else tensors.read)(given.path)
    single = holds_one_image(stack)
    return Part(given, stacks.as_one_row(stack) if single else stack, labels, text(file), single)


def _opened(given: Given) -> Images:
    kind = next((kind for kind in _PACKED if kind.recognises(given)), None)
    if kind is None or not isinstance(part := kind.open(given), Images):
        raise InputError(f"{given.name}: no such file. Check the path.")
    if not part.names and not part.refused:
        raise InputError(f"{given.name}: this shard holds no images. Remove it, or pack it again.")
    return part


class _ArrayFiles(Arrays):
    def stamps(self) -> np.ndarray:
        return stamps_of([part.given.path for part in self.parts]).repeat(self.counts, axis=0)


class _Packed(Images):
    def __init__(self, given: Given, parts: dict[str, Images]) -> None:
        self.parts = list(parts.values())
        self.starts = np.cumsum([0, *(len(part.names) for part in self.parts)])
        check_count(given.name, self.starts[-1])
        pairs = [(text(file), name) for file, part in parts.items() for name in part.names]
        by_folder = listing.folder_labels(
            [f"{file.rpartition('/')[0]}/{name}" for file, name in pairs]
        )
        stated = [label for part in self.parts for label in part.stated_labels]
        labels = stated if len(stated) == len(pairs) else by_folder
        super().__init__(given, list(map("/".join, pairs)), labels)
        self.refused = {
            f"{text(file)}/{name}": why
            for file, part in parts.items()
            for name, why in part.refused.items()
        }

    def items(self, rows: Sequence[int]) -> Iterator[tuple[int, Item]]:
        for number, own in groupby(rows, self._part_of):
            start = int(self.starts[number])
            for row, item in self.parts[number].items([row - start for row in own]):
                yield start + row, item

    def _part_of(self, row: int) -> int:
        return int(np.searchsorted(self.starts, row, "right")) - 1

    def stamps(self) -> np.ndarray:
        return np.vstack([part.stamps() for part in self.parts])

    def locate(self, row: int) -> str:
        return self.parts[number := self._part_of(row)].locate(row - self.starts[number])
