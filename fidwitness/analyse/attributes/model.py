"""What the reals' table teaches of how each value looks. Every set meets it on equal terms."""

from dataclasses import dataclass

import numpy as np

from fidwitness.analyse import classes
from fidwitness.analyse.findings import histograms
from fidwitness.analyse.pair import WIDTH, Pair, fixed, folds_of
from fidwitness.codeset import CodeSet
from fidwitness.maths import attributes
from fidwitness.maths.duplicates import one_of_each
from fidwitness.maths.embedding import SAMPLE, Embedding
from fidwitness.maths.shares import Shares
from fidwitness.results.base import top
from fidwitness.table import Column

HAS = 1 / 2  # the reading above which an image looks as if it had the value
_WIDTHS = (WIDTH, 48)  # leading axes of the codes, and of the colours, which the encoder ignores


@dataclass(frozen=True)
class Value:
    column: int
    number: int
    place: int  # among the reader's


@dataclass(frozen=True)
class Reading:
    """A set, as the reals' classifiers see it."""

    images: np.ndarray  # (n, g), for every row
    shares: Shares
    trusted: bool  # whether the shares carry over to this set


@dataclass(frozen=True)
class Attributes:
    columns: list[Column]
    embeddings: list[Embedding]
    reader: attributes.Reader
    real: Shares
    typical: list[list[int]]  # for each of the reader's values, the reals that show it best

    @property
    def seen(self) -> list[Value]:
        """The values that can be read from an image."""
        values = (Value(c, n, place) for place, (c, n) in enumerate(self.reader.values.tolist()))
        return [v for v in values if v.number < len(self.columns[v.column].values)]

    def title(self, value: Value) -> str:
        return self.columns[value.column].title(value.number)

    def read(self, pair: Pair, side: int = 1) -> Reading | None:
        """Read the fakes of a pair, or with `side` 0 its reals. An older file lacks the colours."""
        images, rows = pair.sets[side], pair.rows[side]
        if len(_views(images)) < len(self.embeddings):
            return None
        readings = self.reader.read(points := _points(self.embeddings, images), folds_of(images))
        shares, misfit = self.reader.estimate(points[rows], readings[rows])
        return Reading(readings, shares, not side or classes.carries_over(pair, misfit))


def learn(real: CodeSet, units: np.ndarray) -> Attributes | None:
    """Return classifiers for the reals' table, unless none of its values shows in the images."""
    if not real.table:
        return None
    rows = one_of_each(units, real.order)
    rows = rows[(real.table.cells[rows] >= 0).any(axis=1)][:SAMPLE]
    if not len(rows):
        return None
    embeddings = []
    for view, width in zip(_views(real), _WIDTHS, strict=False):
        axes = Embedding.fit([own := view[rows]], width, fixed())
        spread = np.sqrt(axes(own).var(axis=0).sum())  # so that neither view drowns the other
        embeddings.append(Embedding(axes.axes / (spread or 1)))
    points, cells, folds = (
        _points(embeddings, real)[rows],
        real.table.cells[rows],
        folds_of(real)[rows],
    )
    if not (reader := attributes.fit(points, cells, folds)):
        return None
    readings = reader.read(points, folds)
    scores = np.where(cells[:, reader.values[:, 0]] == reader.values[:, 1], readings, np.nan)
    typical = [rows[top(own)].tolist() for own in scores.T]
    shares = reader.estimate(points, readings)[0]
    return Attributes(real.table.columns, embeddings, reader, shares, typical)


def _views(images: CodeSet) -> list[np.ndarray]:
    return [images.codes] + ([] if images.summaries is None else [histograms(images)])


def _points(embeddings: list[Embedding], images: CodeSet) -> np.ndarray:
    return np.hstack([axes(view) for axes, view in zip(embeddings, _views(images), strict=False)])
