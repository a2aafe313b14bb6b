"""Tables as CSV."""

import csv
import io
import math
from collections.abc import Iterable, Sequence

from fidwitness.write.words import visible


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 6) -> str:
    """Return CSV in which no text can be taken for a formula."""

    def cell(value: object) -> object:
        if isinstance(value, str):
            return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + visible(value)
        if isinstance(value, float):
            return None if math.isnan(value) else f"{value:.{digits}g}"
        return value

    writer = csv.writer(buffer := io.StringIO(), lineterminator="\n")
    writer.writerows(map(cell, row) for row in (header, *rows))
    return buffer.getvalue()
