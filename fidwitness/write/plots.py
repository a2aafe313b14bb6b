"""The geometry of the pages' small SVG plots. The templates draw them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fidwitness.results.witness import Witness

WIDTH, HEIGHT = 400, 100
_BINS = 40


@dataclass(frozen=True)
class Histogram:
    outlines: dict[str, str]  # SVG points, by side
    threshold: float | None


@dataclass(frozen=True)
class Curve:
    xs: list[float]
    points: list[tuple[float, float] | None]
    line: str
    band: str
    level: float | None  # height of the line to compare with
    top: float  # the value at the top edge; the bottom is 0


def histogram(witness: Witness) -> Histogram:
    """Heights are the root of each bin's share, so that the tail that matters stays visible."""
    known = {s: witness.scores(s)[~np.isnan(witness.scores(s))] for s in ("real", "fake")}
    scores = {side: values for side, values in known.items() if len(values)}
    if not scores or witness.view == "repeats":
        return Histogram({}, None)
    edges = np.histogram_bin_edges(np.concatenate(list(scores.values())).astype(float), _BINS)
    heights = {
        side: np.sqrt(np.histogram(values, edges)[0] / len(values))
        for side, values in scores.items()
    }
    tallest = max(values.max() for values in heights.values())
    xs = np.repeat(np.linspace(0, WIDTH, _BINS + 1), 2)
    outlines = {
        side: _points(xs, HEIGHT * (1 - np.r_[0, np.repeat(values, 2), 0] / tallest))
        for side, values in heights.items()
    }
    if witness.threshold is None:
        return Histogram(outlines, None)
    return Histogram(outlines, float(np.interp(witness.threshold, edges[[0, -1]], [0, WIDTH])))


def line(heights: np.ndarray) -> str:
    """Return SVG points for evenly spaced heights from 0 to 1."""
    return _points(np.linspace(0, WIDTH, len(heights)), HEIGHT * (1 - heights))


def curve(
    values: Sequence[float | None],
    intervals: Sequence[tuple[float, float]],
    level: float | None = None,
) -> Curve:
    """Return a line over checkpoints, with gaps where a value is None."""
    xs = (np.arange(len(values)) + 0.5) * WIDTH / len(values)
    known = [i for i, value in enumerate(values) if value is not None]
    middle = np.array([values[i] for i in known], dtype=float)
    low, high = np.array([intervals[i] for i in known], dtype=float).reshape(-1, 2).T
    top = 1.08 * max(high.max(initial=0), level or 0) or 1.0

    def y(value: np.ndarray) -> np.ndarray:
        return HEIGHT * (1 - np.clip(value, 0, None) / top)

    heights = dict(zip(known, y(middle).round(1).tolist(), strict=True))
    return Curve(
        xs.round(1).tolist(),
        [(round(xs[i], 1), heights[i]) if i in heights else None for i in range(len(values))],
        _points(xs[known], y(middle)),
        _points(np.r_[xs[known], xs[known][::-1]], np.r_[y(high), y(low)[::-1]]),
        None if level is None else float(y(np.array(level))),
        top,
    )


def _points(xs: np.ndarray, ys: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
