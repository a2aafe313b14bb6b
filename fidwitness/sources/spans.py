"""Rows that run on through several parts, such as shards or a file's row groups."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby


class Spans:
    def __init__(self, counts: Iterable[int]) -> None:
        self.starts = list(accumulate(counts, initial=0))
        self.total = self.starts[-1]

    def place(self, row: int) -> tuple[int, int]:
        """Return a row's part, and its row within that."""
        part = bisect_right(self.starts, row) - 1
        return part, row - self.starts[part]

    def by_part(self, rows: Iterable[int]) -> Iterator[tuple[int, list[int]]]:
        """Yield each part that the rows pass through, with their rows within it."""
        for part, places in groupby(map(self.place, rows), lambda place: place[0]):
            yield part, [row for _, row in places]
