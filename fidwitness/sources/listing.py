"""Which files of a folder or archive are images, and what their labels are."""

import json
import posixpath
import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from itertools import takewhile

from fidwitness.errors import reading
from fidwitness.sources.source import text

# A report lists its sheets in this file beside them, so they are never taken for data.
SHEET_LIST = "fidwitness-sheets.txt"
LABEL_FILE = "dataset.json"
_TABLES = ("/metadata.csv", "/metadata.jsonl")  # as Hugging Face's image folders have

_READABLE = re.compile(
    r"\.(png|apng|jpe?g|jpe|jfif|webp|bmp|tiff?|p[pgbn]m|avif|gif|jp2|j2k|qoi|tga)$", re.I
)
_UNREADABLE = re.compile(
    r"\.(hei[cf]|exr|hdr|pfm|dcm|dicom|jxl|jxr|psd|svg|eps|dds|ico|dng|cr[23]|nef|arw|raf|orf)$",
    re.I,
)
_STYLEGAN_TABLE = re.compile(r'"labels"\s*:\s*\[\s*(\[\s*"|\[?\s*$)')
# Folders that only split a large set into parts. Classes named 0 to 999 stay labels.
_SHARD = re.compile(r"\d{5,}|0\d{3}|(shard|part|chunk|batch|rank|gpu|worker)[-_ ]?\d+", re.I)


def is_hidden(part: str) -> bool:
    return part.startswith(".") or part in ("__MACOSX", "@eaDir")


def is_image(file: str) -> bool:
    return not is_hidden(file) and bool(_READABLE.search(file))


def pick_images(
    paths: Iterable[str], read: Callable[[str], bytes]
) -> tuple[list[str], dict[str, str]]:
    """Return the images among relative `paths`, sorted, and the pictures that cannot be read."""
    split = [path.rpartition("/") for path in sorted(paths)]
    passed_over = cache(lambda folder: any(map(is_hidden, folder.split("/"))))
    sheets = {
        (folder.removesuffix("sheets") + "figures", line.removeprefix("figures/"))
        if line.startswith("figures/")
        else (folder, line.removeprefix("sheets/"))
        for folder, slash, file in split
        if file == SHEET_LIST
        for line in read(folder + slash + file).decode("utf-8", "replace").splitlines()
    }
    images, refused = [], {}
    for folder, slash, file in split:
        if is_hidden(file) or passed_over(folder) or (folder, file) in sheets:
            continue
        if is_image(file):
            images.append(folder + slash + file)
        elif match := _UNREADABLE.search(file):
            why = f"{match[0]} files cannot be read; convert it to PNG"
            refused[text(folder + slash + file)] = why
    return images, refused


def pick_tables(paths: Iterable[str]) -> list[str]:
    named = (path for path in paths if f"/{path}".endswith(_TABLES))
    return sorted(path for path in named if not any(map(is_hidden, path.split("/"))))


def folder_labels(names: list[str]) -> list[str | None]:
    """Return each image's subfolder, less shard folders and whatever all images share."""
    folders = [name.rpartition("/")[0] for name in names]
    parts = {folder: folder.split("/") for folder in folders}
    levels = zip(*parts.values(), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    shards = {part for path in parts.values() for part in path if _SHARD.fullmatch(part)}
    if any(part.isdigit() and len(part) == 4 for part in shards):  # 0000 makes 1000 one too
        shards |= {f"{number}" for number in range(1000, 10_000)}
    labels = {
        folder: "/".join(part for part in path[shared:] if part not in shards) or None
        for folder, path in parts.items()
    }
    return [labels[folder] for folder in folders]


def stylegan_labels(location: str, data: bytes, names: list[str]) -> list[str | None] | None:
    """Return the labels of a StyleGAN `dataset.json`: {"labels": [[name, label], ...]}.

    Other tools use that file name for other things, which give None.
    """
    with reading(location, "the labels", "Mend the file, or remove it to go without labels."):
        decoded = data.decode(json.detect_encoding(data), "replace")
        try:
            document, _ = json.JSONDecoder().raw_decode(decoded.lstrip())
        except ValueError:
            if _STYLEGAN_TABLE.search(decoded):  # damaged, and its labels would go unnoticed
                raise
            return None
        entries = document.get("labels") if isinstance(document, dict) else None
        if not isinstance(entries, list) or not any(map(_names_an_image, entries)):
            return None
        table = {spelling(name): _label(value) for name, value in entries}
    labels = [table.get(spelling(name)) for name in names]
    return labels if any(labels) else None


def _names_an_image(entry: object) -> bool:
    match entry:
        case [str(name), _]:
            return bool(_READABLE.search(name))
    return False


def spelling(path: str) -> str:
    """Return one form of a relative path. Windows turns the slashes, and macOS splits accents."""
    return unicodedata.normalize("NFC", posixpath.normpath(path.replace("\\", "/")))


def _label(value: object) -> str | None:
    if isinstance(value, list):  # one-hot vectors are classes; other vectors, such as poses, not
        one_hot = value.count(1) == 1 and value.count(0) == len(value) - 1
        return str(value.index(1)) if one_hot else None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None or isinstance(value, dict) else str(value)
