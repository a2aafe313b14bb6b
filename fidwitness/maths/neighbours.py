"""Everything that needs all pairs of images, in blocks, so that no n x n matrix is held.

One pass within each side and one across give precision, recall, density, coverage, realism and
KID together. Blocks are float32 on centred rows; what is reported per image is then measured
again in float64.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fidwitness.maths.moments import blocks

PRECISION_K, DENSITY_K = 3, 5
MAX_REALISM = 1000.0  # a copy of a real image is at distance 0


def _smallest(block: np.ndarray, k: int) -> np.ndarray:
    return np.partition(np.ascontiguousarray(block), k - 1, axis=1)[:, :k]


@dataclass(frozen=True)
class Backend:
    """Where the blocks live. Arrays need only the operators that NumPy and torch share."""

    put: Callable[[np.ndarray], Any] = np.asarray
    get: Callable[[Any], np.ndarray] = np.asarray
    smallest: Callable[[Any, int], Any] = _smallest  # the k least of each row, in any order
    least: Callable[[Any], Any] = partial(np.min, axis=1)
    block: int = 1024


HOST = Backend()


@dataclass(frozen=True)
class Within:
    squares: np.ndarray  # (n, k) ascending squared distances to the nearest others; inf if too few
    nearest: np.ndarray
    kernel_mean: float  # of KID's kernel over distinct pairs, if asked for


@dataclass(frozen=True)
class Across:
    kid: float
    density: float | None
    precise: np.ndarray | None  # per fake: inside a real's ball. The mean is precision.
    recalled: np.ndarray | None  # per real: inside a fake's ball
    covered: np.ndarray | None  # per real: its own ball holds a fake
    realism: np.ndarray | None  # per fake
    nearest_fake: np.ndarray  # per real
    nearest_fake_distance: np.ndarray
    nearest_real: np.ndarray  # per fake
    nearest_real_distance: np.ndarray


class _Rows:
    """Rows centred on a common point, and their squared lengths."""

    def __init__(self, rows: np.ndarray, centre: np.ndarray, backend: Backend) -> None:
        self.rows, self.centre, self.backend = rows, centre.astype(rows.dtype), backend
        self.kept: dict[int, Any] = {}
        self.lengths = np.concatenate(
            [np.einsum("ij,ij->i", rows[b], rows[b], dtype=np.float64) for b in blocks(len(rows))]
        )

    def __getitem__(self, part: slice) -> tuple[Any, Any]:
        if part.start in self.kept:
            return self.kept[part.start]
        centred = self.backend.put((self.rows[part] - self.centre).astype(np.float32, copy=False))
        result = centred, (centred * centred).sum(1)
        if self.backend is not HOST:  # on the host, centring again is cheaper than a second copy
            self.kept[part.start] = result
        return result


def _pairs(first: _Rows, second: _Rows) -> Iterator[tuple[slice, slice, Any]]:
    """Yield blocks of squared distances; within one set, only those on or above the diagonal."""
    size = first.backend.block
    for rows in blocks(len(first.rows), size if first is second else 2 * size):
        left, left_lengths = first[rows]
        left = left * -2
        for columns in blocks(len(second.rows), size):
            if first is not second or columns.start >= rows.start:
                right, right_lengths = second[columns]
                squares = left @ right.T
                squares += left_lengths[:, None]
                squares += right_lengths
                yield rows, columns, squares


class _Least:
    """The least value seen in each row, and its column."""

    def __init__(self, count: int, backend: Backend) -> None:
        self.value, self.column = np.full(count, np.inf), np.zeros(count, int)
        self.backend = backend

    def update(self, rows: slice, columns: slice, block: Any) -> None:
        value = self.backend.get(self.backend.least(block))
        better = np.flatnonzero(value < self.value[rows])
        self.value[rows][better] = value[better]
        self.column[rows][better] = self.backend.get(block[better].argmin(1)) + columns.start


def _kernel_sum(first: _Rows, second: _Rows, rows: slice, columns: slice, squares: Any) -> float:
    """Return the sum of (x·y / d + 1)³ - 1, recovering x·y from the distances."""
    put, scale = first.backend.put, 0.5 / first.rows.shape[1]
    t = squares * -scale
    t += put((first.lengths[rows, None] * scale).astype(np.float32))
    t += put((second.lengths[columns] * scale).astype(np.float32))
    terms = t + 3
    terms *= t
    terms += 3
    terms *= t
    return float(first.backend.get(terms.sum(1)).sum(dtype=np.float64))


def within(codes: np.ndarray, backend: Backend = HOST, kernel: bool = True) -> Within:
    count, k = len(codes), DENSITY_K
    own = _Rows(codes, codes.mean(axis=0, dtype=np.float64), backend)
    least, nearest, total = np.full((count, k), np.inf, np.float32), _Least(count, backend), 0.0
    for rows, columns, squares in _pairs(own, own):
        if kernel:
            total += _kernel_sum(own, own, rows, columns, squares) * (1 if rows == columns else 2)
        if rows == columns:
            diagonal = np.arange(len(squares))
            squares[diagonal, diagonal] = np.inf
        for here, there, block in [(rows, columns, squares), (columns, rows, squares.T)][
            : 1 + (rows != columns)
        ]:
            found = backend.get(backend.smallest(block, min(k, block.shape[1])))
            least[here] = np.sort(np.hstack([least[here], found]), axis=1)[:, :k]
            nearest.update(here, there, block)
    total -= np.sum((own.lengths / codes.shape[1] + 1) ** 3 - 1)
    return Within(
        least.clip(min=0),
        nearest.column,
        float(total / (count * (count - 1)) + 1) if kernel else np.nan,
    )


def nearest(
    queries: np.ndarray, base: np.ndarray, backend: Backend = HOST
) -> tuple[np.ndarray, np.ndarray]:
    """Return each query's nearest row of `base`, and its distance."""
    centre, least = base.mean(axis=0, dtype=np.float64), _Least(len(queries), backend)
    for rows, columns, squares in _pairs(
        _Rows(queries, centre, backend), _Rows(base, centre, backend)
    ):
        least.update(rows, columns, squares)
    return least.column, distances(queries, base, least.column)


def across(
    real: np.ndarray,
    fake: np.ndarray,
    real_within: Within,
    fake_within: Within,
    backend: Backend = HOST,
) -> Across:
    put, get = backend.put, backend.get
    real_ball, fake_ball = (side.squares[:, PRECISION_K - 1] for side in (real_within, fake_within))
    wide_ball, weight = real_within.squares[:, DENSITY_K - 1], _realism_weight(real_within)
    inside, balls = np.zeros(len(fake), bool), np.zeros(len(fake), int)
    recalled = np.zeros(len(real), bool)
    to_real, to_fake, most_real = (_Least(len(side), backend) for side in (fake, real, fake))
    centre, total = real.mean(axis=0, dtype=np.float64), 0.0
    fakes, reals = _Rows(fake, centre, backend), _Rows(real, centre, backend)
    for rows, columns, squares in _pairs(fakes, reals):
        total += _kernel_sum(fakes, reals, rows, columns, squares)
        inside[rows] |= get((squares <= put(real_ball[columns])).any(1))
        balls[rows] += get((squares < put(wide_ball[columns])).sum(1))
        recalled[columns] |= get((squares <= put(fake_ball[rows, None])).any(0))
        to_real.update(rows, columns, squares)
        to_fake.update(columns, rows, squares.T)
        most_real.update(rows, columns, _scaled(squares, put(weight[columns])))
    kid = (
        real_within.kernel_mean
        + fake_within.kernel_mean
        - 2 * (total / (len(real) * len(fake)) + 1)
    )
    enough, plenty = len(real) > PRECISION_K, len(real) > DENSITY_K
    return Across(
        kid,
        float(balls.mean() / DENSITY_K) if plenty else None,
        inside if enough else None,
        recalled if len(fake) > PRECISION_K else None,
        to_fake.value < wide_ball if plenty else None,
        _ratio(real_ball[most_real.column], distances(fake, real, most_real.column))
        if enough
        else None,
        to_fake.column,
        distances(real, fake, to_fake.column),
        to_real.column,
        distances(fake, real, to_real.column),
    )


def held_out_realism(
    real: np.ndarray, real_within: Within, groups: np.ndarray, backend: Backend = HOST
) -> np.ndarray | None:
    """Return the realism that each real would have if its group of duplicates were left out."""
    if len(real) <= PRECISION_K + 1:
        return None
    ball, next_ball = (real_within.squares[:, k] for k in (PRECISION_K - 1, PRECISION_K))
    weight = _realism_weight(real_within)
    kept = np.flatnonzero(np.isfinite(weight))
    if not len(kept):
        return None
    centre, least, put = (
        real.mean(axis=0, dtype=np.float64),
        _Least(len(real), backend),
        backend.put,
    )
    for rows, columns, squares in _pairs(
        _Rows(real, centre, backend), _Rows(real[kept], centre, backend)
    ):
        others = kept[columns]
        scaled = _scaled(squares, put(weight[others]))
        # Without this image, a ball that held it reaches one neighbour further.
        grown = put((ball / next_ball.clip(min=1e-30))[others]) - 1
        scaled *= (squares <= put(ball[others] * np.float32(1 + 1e-5))) * grown + 1
        scaled[put(groups[rows, None]) == put(groups[others])] = np.inf
        least.update(rows, columns, scaled)
    with np.errstate(divide="ignore"):
        return np.minimum(least.value**-0.5, MAX_REALISM)


def distances(queries: np.ndarray, base: np.ndarray, partner: np.ndarray) -> np.ndarray:
    """Return the distance from each query to its partner in `base`, in float64."""
    return np.concatenate(
        [
            np.linalg.norm(queries[rows].astype(np.float64) - base[partner[rows]], axis=1)
            for rows in blocks(len(queries))
        ]
    )


def _realism_weight(real_within: Within) -> np.ndarray:
    """Return 1 / r² for the balls that realism uses, the smaller half, and inf for the rest."""
    ball = real_within.squares[:, PRECISION_K - 1]
    kept = (ball <= np.median(ball)) & (ball > 0) & np.isfinite(ball)
    return np.where(kept, 1 / ball.clip(min=1e-30), np.inf).astype(np.float32)


def _scaled(squares: Any, weight: Any) -> Any:
    return squares.clip(min=1e-20) * weight


def _ratio(squared_radius: np.ndarray, distance: np.ndarray) -> np.ndarray:
    return np.minimum(
        np.sqrt(squared_radius, dtype=np.float64) / distance.clip(min=1e-150), MAX_REALISM
    )
