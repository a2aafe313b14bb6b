"""The geometry of plots. `templates/plot.svg` draws one, alike for a page and for a file.

A plotting library would take longer to import than a whole repeat run takes.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from fidwitness.results.atlas import Map, Ranking
from fidwitness.results.fault import Curves

COLOURS = {
    "real": "#1f66c1",
    "fake": "#b84a06",
    "baseline": "#7a3fb0",
    "muted": "#59636e",
    "bad": "#c1272d",
}
_BINS, _LETTER = 40, 6.6  # a letter's usual width
_ALONG = {"repeats": "Times that the picture occurs", "strays": "Distance from the reals"}

type Numbers = Sequence[float] | np.ndarray


@dataclass(frozen=True)
class Axis:
    title: str = ""
    low: float = 0
    high: float = 1
    ticks: dict[float, str] = field(default_factory=dict)
    root: bool = False  # places follow the square root of the values

    @classmethod
    def round(cls, title: str, low: float, high: float, form: str = "g") -> Axis:
        """Return an axis with four to six ticks at round values."""
        high = high if high > low else low + 1
        power = 10 ** np.floor(np.log10((high - low) / 5))
        step = next(m * power for m in (1, 2, 5, 10) if (high - low) / (m * power) <= 6)
        values = (step * np.arange(np.ceil(low / step), np.floor(high / step) + 1) + 0.0).tolist()
        texts = [f"{100 * v:g}%" if form == "%" else format(v, form) for v in values]
        return cls(title, low, high, dict(zip(values, texts, strict=True)))

    def place(self, values: Numbers | float) -> np.ndarray:
        parts = ((np.asarray(values, float) - self.low) / (self.high - self.low)).clip(0, 1)
        return np.sqrt(parts) if self.root else parts


@dataclass(frozen=True)
class Mark:
    shape: str  # "line", "outline", "band", "rule", "dots" or "halos"
    colour: str
    path: str


@dataclass
class Plot:
    title: str
    x: Axis
    y: Axis
    width: int = 440
    height: int = 230
    marks: list[Mark] = field(default_factory=list)
    keys: dict[str, Mark] = field(default_factory=dict)  # the legend
    pins: list[tuple[float, float, str, str]] = field(default_factory=list)  # text, then colour

    @property
    def box(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom of the area that holds the data."""
        left, top, below = (56, 34, 42) if self.y.ticks else (26, 46, 34)
        return left, top, self.width - 26, self.height - below

    def across(self, values: Numbers | float) -> np.ndarray:
        return np.interp(self.x.place(values), (0, 1), self.box[::2]).round(1)

    def up(self, values: Numbers | float) -> np.ndarray:
        return np.interp(self.y.place(values), (0, 1), self.box[:0:-2]).round(1)

    def draw(self, shape: str, colour: str, xs: Numbers, ys: Numbers, key: str = "") -> None:
        points = [f"{x:g} {y:g}" for x, y in zip(self.across(xs), self.up(ys), strict=True)]
        dotted = shape in ("dots", "halos")
        path = "".join(f"M{p}h0" for p in points) if dotted else "M" + " ".join(points)
        if points:
            self.marks.append(mark := Mark(shape, colour, path))
            if key:
                self.keys.setdefault(key, mark)

    def legend(self) -> Iterable[tuple[float, str, Mark]]:
        letter = _LETTER if self.y.ticks else 1.3 * _LETTER  # a phone enlarges a map's legend
        starts = self.box[0] + np.cumsum([0, *(34 + letter * len(key) for key in self.keys)])
        return zip(starts.round().tolist(), self.keys, self.keys.values(), strict=False)


def of_scores(ranking: Ranking, view: str) -> Plot:
    """Heights are the root of each bin's share, so that the tail that matters stays visible."""
    scores = {side: own[~np.isnan(own)].astype(float) for side, own in ranking.scores.items()}
    edges = np.histogram_bin_edges(np.concatenate(list(scores.values())), _BINS)
    shares = {side: np.histogram(own, edges)[0] / len(own) for side, own in scores.items()}
    top = 1.05 * max(own.max() for own in shares.values())
    marked = [s for s in (0, 0.01, 0.05, 0.1, 0.2, 0.5, 1) if not s or top / 60 < s <= top]
    plot = Plot(
        "Histogram of scores",
        Axis.round(_ALONG.get(view, "Score: higher is more like this kind"), *edges[[0, -1]]),
        Axis("Share of images (root scale)", 0, top, {s: f"{s:.0%}" for s in marked}, root=True),
    )
    for side, own in shares.items():
        plot.draw("outline", side, np.repeat(edges, 2), np.r_[0, np.repeat(own, 2), 0], side)
    if ranking.threshold is not None:
        plot.draw("rule", "muted", [ranking.threshold] * 2, [0, top], "cut-off")
    return plot


def of_curves(curves: Curves) -> Plot:
    ticks = dict(zip(np.linspace(0, 1, len(curves.ticks)).tolist(), curves.ticks, strict=True))
    y = Axis.round(curves.up, 0, 1.05 * max(curves.real.max(), curves.fake.max()), "%")
    plot = Plot(curves.along, Axis(curves.along, ticks=ticks), y)
    for side, heights in (("real", curves.real), ("fake", curves.fake)):
        plot.draw("line", side, np.linspace(0, 1, len(heights)), heights, side)
    return plot


def of_run(
    title: str,
    names: list[str],
    values: Sequence[float | None],
    intervals: Sequence[Numbers],
    form: str,
    level: float | None = None,
    level_key: str = "the reals",
) -> Plot:
    """Return a line over checkpoints. `level` is a value to compare it with."""
    known = np.array([i for i, value in enumerate(values) if value is not None])
    low, high = np.array([intervals[i] for i in known], dtype=float).T
    fitting = int(np.clip(360 / (_LETTER * max(map(len, names)) + 16), 2, len(names)))
    places = range(0, len(names), max(1, -(-(len(names) - 1) // max(1, fitting - 1))))
    margin = 0.5 + len(names) / 25
    x = Axis("Checkpoint", -margin, len(names) - 1 + margin, {i: names[i] for i in places})
    plot = Plot(title, x, Axis.round(title, 0, 1.08 * max(high.max(), level or 0), form))
    middle = np.array(values, dtype=float)[known]
    plot.draw("line", "fake", known, middle, "fakes")
    plot.draw("band", "fake", np.r_[known, known[::-1]], np.r_[high, low[::-1]], "95% interval")
    if len(names) <= 40:
        plot.draw("dots", "fake", known, middle)
    if level is not None:
        plot.draw("rule", "real", [x.low, x.high], [level] * 2, level_key)
    return plot


def of_map(drawn: Map, groups: dict[str, Ranking]) -> Plot:
    """Return a dot for each image, and for each group a pin where its images lie thickest."""
    plot = Plot("Map of both sets", Axis(), Axis(), 600, 520)
    sides = np.array([image.side for image in drawn.images])
    for side in ("real", "fake"):
        xs, ys = drawn.places[drawn.alone & (sides == side)].T
        plot.draw("halos", side, xs, ys)
    for side in ("real", "fake"):
        xs, ys = drawn.places[sides == side].T
        plot.draw("dots", side, xs, ys, side)
    plot.keys |= {f"only {m.colour}s here": m for m in plot.marks if m.shape == "halos"}
    for title, group in groups.items():
        own = np.flatnonzero(sides == group.heavy)
        scores = group.scores[group.heavy][[drawn.images[i].row for i in own]]
        if len(places := drawn.places[own[scores > group.threshold]]):
            crowds = np.exp(-((places[:, None] - places) ** 2).sum(axis=2) / 0.01).sum(axis=1)
            x, y = places[crowds.argmax()]
            across, up = float(plot.across(x)), float(plot.up(y))
            while any(np.hypot(across - p[0], up - p[1]) < 24 for p in plot.pins):
                up += 8 if y > 0.5 else -8
            plot.pins.append((across, up, title, group.heavy))
    return plot
