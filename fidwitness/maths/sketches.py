"""Which of very many originals might have a copy among some images: an approximate search.

A copy is far nearer to its original than to any stranger, and stays so on a few leading axes.
"""

from collections.abc import Callable

import numpy as np

from fidwitness.maths import relatives
from fidwitness.maths.duplicates import Images
from fidwitness.maths.embedding import Embedding
from fidwitness.maths.moments import blocks

_WIDTH = 64
_NEARER = 0.6  # of the squared distance to the next nearest original in a sample
_BLOCK = 256  # rows at a time, whose products with a block of originals stay in the cache

Sketch = Callable[[Images, np.ndarray], np.ndarray]  # maps some rows to (r, _WIDTH)


class Suspects:
    """Keeps, for each of the `queries`, the nearest original so far that could be its own."""

    def __init__(self, sample: Images, queries: Images) -> None:
        self.sketches, self.points, self.bars = _sketches(sample, queries), [], []
        for sketch in self.sketches:
            points = np.vstack(_in_blocks(sketch, queries))
            self.points.append(np.hstack([-2 * points, np.ones((len(points), 1), np.float32)]))
            # A copy's original may be in the sample, so strangers are judged by the second nearest
            # of the nearest in each block.
            least = np.array([_least(self.points[-1], b)[0] for b in _in_blocks(sketch, sample)])
            lengths = (points**2).sum(axis=1)
            stranger = np.sort(least, axis=0)[min(1, len(least) - 1)] + lengths
            self.bars.append(_NEARER * stranger - lengths)
        self.found = np.full((len(self.sketches), len(self.bars[0])), -1)

    def see(self, originals: Images, start: int) -> None:
        """Take in a block of originals, the first of which is row `start` of them all."""
        for sketch, points, bar, found in zip(
            self.sketches, self.points, self.bars, self.found, strict=True
        ):
            least, places = _least(points, sketch(originals, np.arange(len(originals.codes))), bar)
            nearer = least < bar
            bar[nearer], found[nearer] = least[nearer], start + places[nearer]

    @property
    def rows(self) -> np.ndarray:
        """The originals (s,) that were kept."""
        return np.unique(self.found[self.found >= 0])


def _least(
    points: np.ndarray, base: np.ndarray, bar: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return min |b|² - 2 x·b for each row [-2x, 1] of `points`, and below the `bar` its argmin."""
    columns = np.vstack([base.T, (base**2).sum(axis=1)])
    least, places = np.empty(len(points), np.float32), np.zeros(len(points), int)
    for rows in blocks(len(points), _BLOCK):
        least[rows] = (values := points[rows] @ columns).min(axis=1)
        if bar is not None and (below := least[rows] < bar[rows]).any():
            places[rows][below] = values[below].argmin(axis=1)
    return least, places


def _in_blocks(sketch: Sketch, images: Images) -> list[np.ndarray]:
    return [sketch(images, np.arange(rows.start, rows.stop)) for rows in blocks(len(images.codes))]


def _sketches(sample: Images, queries: Images) -> list[Sketch]:
    """Return one for each way in which `duplicates.copies` matches images."""
    rng, anchors = np.random.default_rng(0), sample.order[: relatives.ANCHORS]

    def leading(rows_of: Sketch) -> Sketch:
        centre = (some := rows_of(sample, anchors)).mean(axis=0)
        axes = Embedding.of_rows(some - centre, _WIDTH, rng).axes.astype(np.float32)
        return lambda images, rows: (rows_of(images, rows) - centre).astype(np.float32) @ axes

    found = [leading(Images.features_of)]
    if all(each.speckles is not None for each in (sample, queries)):
        likeness = relatives.Likeness(sample.views(anchors))
        found.append(leading(lambda images, rows: likeness.points(images.views(rows))))
    return found
