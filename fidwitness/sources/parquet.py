"""Parquet files as Hugging Face's datasets writes them: a column of image files, and labels."""

import json
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import Any

from fidwitness.errors import InputError, reading
from fidwitness.sources.limits import check_count
from fidwitness.sources.source import Given, Images, Item, Kind, stamps_of
from fidwitness.sources.spans import Spans

_REMEDY = "Download or write it again."
_LABELS = ("label", "labels", "class", "fine_label")


class Parquet(Images):
    def __init__(self, given: Given) -> None:
        if find_spec("pyarrow") is None:
            raise InputError(
                f"{given.name}: reading parquet needs the pyarrow package. "
                "Run `pip install pyarrow`."
            )
        super().__init__(given)
        self.stamp = stamps_of([given.path])
        with reading(self.name, "the parquet file", _REMEDY), self._opened() as file:
            check_count(self.name, file.metadata.num_rows)
            sizes = (file.metadata.row_group(i).num_rows for i in range(file.num_row_groups))
            self.spans = Spans(sizes)
            self.column = self._image_column(file.schema_arrow)
            self.names = list(map(str, range(self.spans.total)))
            self.stated_labels = _labels(file)
        self.labels = list(self.stated_labels or [None] * len(self.names))

    def _opened(self) -> Any:
        from pyarrow.parquet import ParquetFile

        options = {"buffer_size": 2**20, "pre_buffer": False, "page_checksum_verification": True}
        return ParquetFile(self.given.path, **options)

    def _image_column(self, schema: Any) -> str:
        files = [
            field.name
            for field in schema
            if str(field.type).startswith("struct<") and "bytes" in field.type.names
        ]
        files = files or [field.name for field in schema if str(field.type).endswith("binary")]
        if len(files) != 1:
            raise InputError(
                f"{self.name}: cannot tell which column ({', '.join(files or schema.names)}) "
                "holds the images. Write it again with one column of image files."
            )
        return files[0]

    def items(self, rows: Sequence[int]) -> Iterator[tuple[int, Item]]:
        with reading(self.name, "the parquet file", _REMEDY), self._opened() as file:
            for group, own in self.spans.by_part(rows):
                start = self.spans.starts[group]
                wanted = {start + row for row in own}
                for batch in file.iter_batches(16, [group], [self.column], use_threads=False):
                    for row in sorted(wanted.intersection(range(start, start + len(batch)))):
                        yield row, self._content(row, batch.column(0)[row - start].as_py())
                        wanted.remove(row)
                    start += len(batch)
                    if not wanted:
                        break
                else:
                    raise EOFError("rows are missing")

    def _content(self, row: int, cell: Any) -> bytes:
        if isinstance(cell, dict) and cell["bytes"] is None and cell.get("path"):
            raise InputError(
                f"{self.locate(row)}: this row has a path and no image, and such paths are never "
                "followed. Give the folder of images instead."
            )
        return (cell["bytes"] if isinstance(cell, dict) else cell) or b""

    def locate(self, row: int) -> str:
        return f"{self.name}[{row}]"


def _labels(file: Any) -> list[str | None]:
    """Return the column of classes, by the names that the file's own metadata gives them."""
    about = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
    features = about.get("info", {}).get("features", {})
    classes = {k: v["names"] for k, v in features.items() if isinstance(v, dict) and "names" in v}
    columns = (name for name in (*_LABELS, *classes) if name in file.schema_arrow.names)
    if (column := next(columns, None)) is None:
        return []
    names: dict[object, str | None] = {-1: None} | dict(
        enumerate(classes.get(column, []))
    )  # -1 marks a hidden label
    values = file.read([column]).column(0).to_pylist()
    return [names.get(v, str(v)) if isinstance(v, int | str) else None for v in values]


PARQUET = Kind("a .parquet", lambda given: given.is_file(".parquet"), Parquet)
