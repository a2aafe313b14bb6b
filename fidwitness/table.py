"""A set's categories from the user's table of labels."""

from dataclasses import dataclass, replace

import numpy as np

UNKNOWN = -1


@dataclass(frozen=True)
class Column:
    name: str
    values: list[str]  # as the table spells them
    yes_no: bool  # its values are then no and yes, in that order

    def title(self, value: int) -> str:
        if self.yes_no:
            return self.name if value else f"not {self.name}"
        return f"{self.name} = {self.values[value]}"


@dataclass(frozen=True)
class TableRead:
    """How a table's rows and columns were used."""

    source: str
    passed_over: list[str]  # columns that hold no categories
    rows_without_image: int
    images_without_row: int

    @property
    def mismatch(self) -> str:
        counts = {
            "Rows that match no image": self.rows_without_image,
            "Images with no row": self.images_without_row,
        }
        said = " ".join(f"{what}: {count:,}." for what, count in counts.items() if count)
        return said and f"{self.source} does not match its images exactly. {said}"


@dataclass(frozen=True, eq=False)
class Table:
    columns: list[Column]
    # (images, columns): a place among the column's values, one more for any rarer value, or UNKNOWN
    cells: np.ndarray
    read: TableRead | None = None  # a reference file does not keep it

    def of_rows(self, rows: list[int]) -> Table:
        return replace(self, cells=self.cells[rows])

    @property
    def key(self) -> bytes:
        return repr((self.columns, self.read)).encode() + self.cells.tobytes()
