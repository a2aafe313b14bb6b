"""Precision, recall, density, coverage, realism and KID, from one pass within each side and one
across. What is reported per image is then measured again in float64.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fidwitness.maths import kid
from fidwitness.maths.moments import blocks
from fidwitness.maths.pairs import HOST, Backend, Rows, squared_distances

PRECISION_K, DENSITY_K = 3, 5
MAX_REALISM = 1000.0  # a copy of a real image is at distance 0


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


def _lengths(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows, dtype=np.float64) / rows.shape[1]


def _kernel_sum(
    squares: Any, left: np.ndarray, right: np.ndarray, width: int, backend: Backend
) -> float:
    """Return the sum of (x·y / d + 1)³ - 1, recovering x·y from distances and `_lengths`."""
    t = squares * (-0.5 / width)
    t += backend.put((left[:, None] / 2).astype(np.float32))
    t += backend.put((right / 2).astype(np.float32))
    return float(backend.get(kid.kernel(t).sum(1)).sum(dtype=np.float64))


def within(codes: np.ndarray, backend: Backend = HOST, kernel: bool = True) -> Within:
    """Search codes (n, d) for each one's five nearest others, and sum (x·y / d + 1)³ for KID."""
    (count, width), k, lengths = codes.shape, DENSITY_K, _lengths(codes)
    own = Rows(codes, codes.mean(axis=0, dtype=np.float64), backend)
    least, nearest, total = np.full((count, k), np.inf, np.float32), _Least(count, backend), 0.0
    for rows, columns, squares in squared_distances(own, own, "Searching for neighbours"):
        if kernel:
            part = _kernel_sum(squares, lengths[rows], lengths[columns], width, backend)
            total += part if rows == columns else 2 * part
        if rows == columns:
            diagonal = np.arange(len(squares))
            squares[diagonal, diagonal] = np.inf
        for here, there, block in [(rows, columns, squares), (columns, rows, squares.T)][
            : 1 + (rows != columns)
        ]:
            found = backend.get(backend.smallest(block, min(k, block.shape[1]), least[here, -1]))
            least[here] = np.sort(np.hstack([least[here], found]), axis=1)[:, :k]
            nearest.update(here, there, block)
    total -= np.sum(kid.kernel(lengths))
    mean = float(total / (count * (count - 1)) + 1) if kernel else np.nan
    return Within(least.clip(min=0), nearest.column, mean)


def nearest(
    queries: np.ndarray, base: np.ndarray, backend: Backend = HOST
) -> tuple[np.ndarray, np.ndarray]:
    """Return argmin and min of |q - b| over `base` (m, d), for `queries` (n, d): each (n,)."""
    centre, least = base.mean(axis=0, dtype=np.float64), _Least(len(queries), backend)
    for rows, columns, squares in squared_distances(
        Rows(queries, centre, backend), Rows(base, centre, backend), "Seeking the nearest"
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
    """Set reals (m, d) against fakes (n, d). A ball reaches to an image's k-th neighbour.

    KID = mean k(real, real) + mean k(fake, fake) - 2 mean k(real, fake), and a fake's realism is
    the largest radius / distance over the smaller half of the reals' balls.
    """
    put, get = backend.put, backend.get
    real_ball, fake_ball = (side.squares[:, PRECISION_K - 1] for side in (real_within, fake_within))
    wide_ball, weight = real_within.squares[:, DENSITY_K - 1], _realism_weight(real_within)
    inside, balls = np.zeros(len(fake), bool), np.zeros(len(fake), int)
    recalled = np.zeros(len(real), bool)
    to_real, to_fake, most_real = (_Least(len(side), backend) for side in (fake, real, fake))
    centre, total = real.mean(axis=0, dtype=np.float64), 0.0
    fakes, reals = Rows(fake, centre, backend), Rows(real, centre, backend)
    fake_lengths, real_lengths = _lengths(fake), _lengths(real)
    for rows, columns, squares in squared_distances(fakes, reals, "Setting fakes against reals"):
        total += _kernel_sum(
            squares, fake_lengths[rows], real_lengths[columns], real.shape[1], backend
        )
        inside[rows] |= get((squares <= put(real_ball[columns])).any(1))
        balls[rows] += get((squares < put(wide_ball[columns])).sum(1))
        recalled[columns] |= get((squares <= put(fake_ball[rows, None])).any(0))
        to_real.update(rows, columns, squares)
        to_fake.update(columns, rows, squares.T)
        most_real.update(rows, columns, _scaled(squares, put(weight[columns])))
    between = total / (len(real) * len(fake)) + 1
    enough, plenty = len(real) > PRECISION_K, len(real) > DENSITY_K
    return Across(
        real_within.kernel_mean + fake_within.kernel_mean - 2 * between,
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
    """Return the realism (n,) of reals (n, d), each without the rest of its `groups` (n,)."""
    if len(real) <= PRECISION_K + 1:
        return None
    ball, next_ball = (real_within.squares[:, k] for k in (PRECISION_K - 1, PRECISION_K))
    weight = _realism_weight(real_within)
    kept = np.flatnonzero(np.isfinite(weight))
    if not len(kept):
        return None
    centre = real.mean(axis=0, dtype=np.float64)
    least, put = _Least(len(real), backend), backend.put
    for rows, columns, squares in squared_distances(
        Rows(real, centre, backend), Rows(real[kept], centre, backend), "Measuring realism"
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
    """Return |queries[i] - base[partner[i]]| in float64: (n,), from (n, d) and (m, d)."""
    found = np.empty(len(queries))
    for rows in blocks(len(queries), 64):  # which stay in the cache
        steps = np.subtract(queries[rows], base[partner[rows]], dtype=np.float64)
        found[rows] = np.einsum("ij,ij->i", steps, steps)
    return np.sqrt(found)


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
