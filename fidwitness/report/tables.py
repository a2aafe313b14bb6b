"""Tables as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence

from fidwitness.report.words import visible


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 6) -> str:
    """Return CSV in which no text can be taken for a formula."""

    def cell(value: object) -> object:
        if isinstance(value, str):
            return (
                "'" + visible(value)
                if value.lstrip()[:1] in ("=", "+", "-", "@")
                else visible(value)
            )
        return f"{value:.{digits}g}" if isinstance(value, float) else value

    writer = csv.writer(buffer := io.StringIO(), lineterminator="\n")
    writer.writerows(map(cell, row) for row in (header, *rows))
    return buffer.getvalue()
