"""Sources made from another: a seeded subset of it, or the cells of its sheets."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from fidwitness.sources.source import Codes, Images, Item


class Derived(Images):
    """Each of its images comes from the row `origins[row]` of a `parent`."""

    parent: Images

    def __init__(self, parent: Images, origins: list[int], names: list[str], how: str) -> None:
        super().__init__(parent.given, names, [parent.labels[row] for row in origins])
        self.parent, self.origins, self.how, self.refused = parent, origins, how, parent.refused

    def items(self, rows: Sequence[int]) -> Iterator[tuple[int, Item]]:
        wanted = {origin: list(own) for origin, own in groupby(rows, self.origins.__getitem__)}
        for origin, item in self.parent.items(list(wanted)):
            yield from self.parts(item, wanted[origin])

    def parts(self, item: Item, rows: list[int]) -> Iterator[tuple[int, Item]]:
        return ((row, item) for row in rows)

    def stamps(self) -> np.ndarray | None:
        return None if (stamps := self.parent.stamps()) is None else stamps[self.origins]

    @property
    def identity(self) -> str:
        return f"{self.parent.identity} {self.how}"

    def locate(self, row: int) -> str:
        return self.parent.locate(self.origins[row])


def drawn(total: int, count: int, seed: int) -> list[int]:
    """Return `count` ascending rows. A larger count keeps those of a smaller one."""
    return np.sort(np.random.default_rng(seed).permutation(total)[:count]).tolist()


def subset(source: Images | Codes, count: int, seed: int) -> Images | Codes:
    rows = drawn(len(source.names), count, seed)
    names = [source.names[row] for row in rows]
    if isinstance(source, Images):
        return Derived(source, rows, names, f"{count} {seed}")
    labels = [source.labels[row] for row in rows]
    some = Codes(
        source.given,
        labels,
        source.width,
        source.dtype,
        lambda own: source.read([rows[i] for i in own]),
    )
    some.names, some.parent, some.origins = names, source, rows
    return some
