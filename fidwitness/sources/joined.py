"""Many files as one source: shards, or an array for each image."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from fidwitness.errors import InputError
from fidwitness.ordering import natural_key
from fidwitness.sources import archive, listing, npz, parquet, reference, stacks, tensors
from fidwitness.sources.arrays import Arrays, Part, holds_one_image
from fidwitness.sources.limits import check_count
from fidwitness.sources.source import Given, Images, Item, stamps_of, text
from fidwitness.sources.spans import Spans

_SPLIT = re.compile(r"(?:^|/)(train|test|val|valid|validation|dev)(?=[-_./\d])")
_SERIES = re.compile(r"(.*)-\d+-of-(\d+)")
_UNFINISHED = re.compile(r"\.(part|partial|crdownload|download|incomplete|tmp)$", re.I)
_ARRAYS = (".npy", ".npz", *tensors.ENDINGS)
_PACKED = (archive.ZIP, archive.TAR, parquet.PARQUET)
ENDINGS = (*_ARRAYS, ".zip", *archive.TAR_ENDINGS, ".parquet")


def is_shard(file: str) -> bool:
    return file.lower().endswith(ENDINGS)


def is_unfinished(file: str) -> bool:
    return bool(_UNFINISHED.search(file)) and is_shard(file.rpartition(".")[0])


def images_in(given: Given, root: Path, files: list[str]) -> int:
    """Count the images of such files as hold any. Loading a model's checkpoint would take long."""
    count = 0
    for file in files:
        if is_shard(file) and not file.lower().endswith(tensors.ENDINGS):
            with suppress(InputError):
                count += len(open_shards(given, root, [file], chosen=True).names)
    return count


def open_shards(given: Given, root: Path, files: list[str], chosen: bool = False) -> Images:
    """Join files below `root`. Unless the user has `chosen` each, they must be of one split."""
    files = sorted(files, key=natural_key)
    splits = {match[1] for file in files if (match := _SPLIT.search(file))}
    if len(splits) > 1 and not chosen:
        raise InputError(
            f"{given.name}: its files are of several splits ({', '.join(sorted(splits))}). "
            f"Choose one with a quoted pattern, as in '{given.name}/**/{min(splits)}*'."
        )
    if unfinished := next(filter(is_unfinished, files), None):
        raise InputError(
            f"{given.name}/{text(unfinished)}: this shard is unfinished. Finish or remove it."
        )
    series = Counter((m[1], int(m[2])) for file in files if (m := _SERIES.search(file)))
    for (name, total), count in () if chosen else series.items():
        if count < total:
            raise InputError(
                f"{given.name}: it has {count} of the {total} shards of {text(name)}. Fetch the "
                "rest, or choose these with a quoted pattern."
            )
    # img2dataset describes each tar in a parquet file of the same name.
    described = {file.removesuffix(".tar") + ".parquet" for file in files if file.endswith(".tar")}
    each = {file: replace(given, value=root / file) for file in files if file not in described}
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
    keys, endings = (
        {PurePosixPath(name).name.partition(".")[i] for name in part.names} for i in (0, 2)
    )
    if min(len(keys), len(endings)) > 1 and len(keys) * len(endings) == len(part.names):
        raise InputError(
            f"{given.name}: each sample has several images ({', '.join(sorted(endings))}). Unpack "
            "the shards, and choose one kind with a quoted pattern."
        )
    return part


class _ArrayFiles(Arrays):
    def stamps(self) -> np.ndarray:
        return stamps_of([part.given.path for part in self.parts]).repeat(self.counts, axis=0)


class _Packed(Images):
    def __init__(self, given: Given, parts: dict[str, Images]) -> None:
        self.parts = list(parts.values())
        self.spans = Spans(len(part.names) for part in self.parts)
        check_count(given.name, self.spans.total)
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
        for number, own in self.spans.by_part(rows):
            for row, item in self.parts[number].items(own):
                yield self.spans.starts[number] + row, item

    def stamps(self) -> np.ndarray:
        return np.vstack([part.stamps() for part in self.parts])

    def locate(self, row: int) -> str:
        number, own = self.spans.place(row)
        return self.parts[number].locate(own)
