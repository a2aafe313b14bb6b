"""Squared distances between all pairs of rows, in blocks, so that no n x n matrix is held.

Blocks are float32, on rows that were first centred so that a large mean costs no digits.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fidwitness.maths import progress
from fidwitness.maths.moments import blocks


def _smallest(block: np.ndarray, k: int, limit: np.ndarray) -> np.ndarray:
    # After the first few blocks hardly any value is below its row's limit.
    below = block < limit[:, None]
    if np.count_nonzero(below) > below.size // 16:
        return np.partition(np.ascontiguousarray(block), k - 1, axis=1)[:, :k]
    order = "C" if below.flags.c_contiguous else "F"
    rows, columns = np.unravel_index(np.flatnonzero(below.ravel("K")), below.shape, order)  # type: ignore[call-overload]
    values = block[rows, columns]
    ranked = np.lexsort((values, rows))
    rows, values = rows[ranked], values[ranked]
    places = np.arange(len(rows)) - np.searchsorted(rows, rows)
    found = np.full((len(block), k), np.inf, block.dtype)
    found[rows[places < k], places[places < k]] = values[places < k]
    return found


@dataclass(frozen=True)
class Backend:
    """Where the blocks live. Arrays need only the operators that NumPy and torch share."""

    put: Callable[[np.ndarray], Any] = np.asarray
    get: Callable[[Any], np.ndarray] = np.asarray
    # The k least of each row, in any order; those that reach the row's limit may read as inf.
    smallest: Callable[[Any, int, np.ndarray], Any] = _smallest
    least: Callable[[Any], Any] = partial(np.min, axis=1)
    block: int = 1024
    keeps: bool = False  # the centred rows; on the host, centring again is cheaper than a copy


HOST = Backend()


class Rows:
    """Rows, to be centred on a point that is common to all that they are paired with."""

    def __init__(self, rows: np.ndarray, centre: np.ndarray, backend: Backend = HOST) -> None:
        self.rows, self.centre, self.backend = rows, centre.astype(rows.dtype), backend
        self._kept: dict[int, Any] = {}
        self._lengths: dict[int, Any] = {}

    def __getitem__(self, part: slice) -> tuple[Any, Any]:
        """Return a block of centred rows, and their squared lengths."""
        centred = self._kept.get(part.start)
        if centred is None:
            centred = self.backend.put(
                (self.rows[part] - self.centre).astype(np.float32, copy=False)
            )
        if self.backend.keeps:
            self._kept[part.start] = centred
        if part.start not in self._lengths:
            self._lengths[part.start] = (centred * centred).sum(1)
        return centred, self._lengths[part.start]


def squared_distances(
    first: Rows, second: Rows, title: str = "Measuring distances"
) -> Iterator[tuple[slice, slice, Any]]:
    """Yield rows, columns and |x - y|² (rows, columns); within one set, the upper triangle."""
    count, told = len(first.rows), 0
    with progress.step(title, count) as advance:
        for rows, columns, squares in _blocks_of(first, second):
            yield rows, columns, squares
            left = (1 - rows.start / count) ** (2 if first is second else 1)
            advance(step := int(count * (1 - left)) - told)
            told += step


def _blocks_of(first: Rows, second: Rows) -> Iterator[tuple[slice, slice, Any]]:
    size = first.backend.block
    for rows in blocks(len(first.rows), size if first is second else 2 * size):
        centred, left_lengths = first[rows]
        left = centred * -2
        for columns in blocks(len(second.rows), size):
            if first is second and columns == rows:
                right_lengths, squares = left_lengths, centred @ centred.T  # half the work
                squares *= -2
            elif first is not second or columns.start > rows.start:
                right, right_lengths = second[columns]
                squares = left @ right.T
            else:
                continue
            squares += left_lengths[:, None]
            squares += right_lengths
            yield rows, columns, squares


def matrix(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return |x - y|² (m, n) for rows (m, d) and (n, d), whose number the caller has bounded."""
    centre = second.mean(axis=0, dtype=np.float64)
    found = np.empty((len(first), len(second)), np.float32)
    for rows, columns, squares in squared_distances(Rows(first, centre), Rows(second, centre)):
        found[rows, columns] = squares.clip(min=0)
    return found
