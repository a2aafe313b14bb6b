"""Which images are views of one scene: mirrored, shifted or cropped, or frames of a burst or video.

No one description of an image survives all of those, so pairs are matched on several together. A
pair is related when it is far closer than the crowd around it would bring two strangers.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fidwitness.maths import pairs
from fidwitness.maths.embedding import Embedding, unit
from fidwitness.maths.moments import blocks
from fidwitness.maths.pairs import HOST, Backend, Rows

MIN_IMAGES = 40  # with fewer there is no crowd to measure
ANCHORS = 2000  # images that stand for a set; more would not change its crowds
# A crowd is measured from this part of the set outwards, so a clip of up to that size is found.
_CROWD, _LEAST_CROWD = 0.03, 8
_OUTER = 4  # and again at this many times as many, which shows how fast it thickens
# A cosine of speckles, without which two views are no copies. Images of pure noise share their
# codes and colours, and reach 0.3; a shift or a crop of 5% keeps 0.4.
_LAYOUT = 0.4
_WIDTH = 160  # axes of each description
_RIDGE = 0.2  # of the mean variance, so that axes of mere noise are not magnified


@dataclass(frozen=True)
class Placed:
    points: np.ndarray  # (n, k), of unit length
    # Within a squared distance s of each point lies the part (s / scale)^power of the set.
    scale: np.ndarray
    power: np.ndarray

    def reach(self, chance: float) -> np.ndarray:
        """Return the squared distance (n,) within which a stranger falls with that `chance`."""
        return (self.scale * chance ** (1 / self.power)).astype(np.float32)


class Likeness:
    """A space in which each description of a set is white and has equal weight."""

    def __init__(self, anchors: Sequence[np.ndarray]) -> None:
        """Fit to descriptions, each (r, d), of different images: codes, speckles and any more."""
        self.means, self.whiteners = [view.mean(axis=0) for view in anchors], []
        for view, mean in zip(anchors, self.means, strict=True):
            axes = Embedding.of_rows(view - mean, _WIDTH, np.random.default_rng(0)).axes
            variances = ((view - mean) @ axes.astype(np.float32)).var(axis=0)
            scales = np.sqrt(variances + _RIDGE * variances.mean() + 1e-20)
            self.whiteners.append((axes / scales).astype(np.float32))
        self.anchors = self.points(anchors)

    def points(self, views: Sequence[np.ndarray]) -> np.ndarray:
        """Map descriptions, each (n, d), to unit rows (n, k)."""
        parts = zip(views, self.means, self.whiteners, strict=True)
        return unit(np.hstack([unit((view - mean) @ white) for view, mean, white in parts]))

    def place(self, points: np.ndarray) -> Placed:
        """Measure the crowd of anchors around each of the `points` (n, k), at two distances."""
        inner = max(_CROWD * len(self.anchors), _LEAST_CROWD)
        near, far = found = np.empty((2, len(points)))
        for rows in blocks(len(points)):
            squares = pairs.matrix(points[rows], self.anchors)
            # One rank at a time, which NumPy does with vector instructions.
            for radii, rank in ((far, int(_OUTER * inner)), (near, int(inner))):
                squares.partition(rank, axis=1)
                radii[rows], squares = squares[:, rank], squares[:, :rank]
        found.clip(min=1e-12, out=found)
        power = np.log(_OUTER) / np.log(far / near).clip(min=1e-6)
        return Placed(points, near * (len(self.anchors) / inner) ** (1 / power), power)

    def alike_in_layout(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Whether pairs of points, each (p, k), agree in the second description: (p,)."""
        start, end = np.cumsum([white.shape[1] for white in self.whiteners[:2]])
        return np.sum(unit(first[:, start:end]) * unit(second[:, start:end]), axis=1) >= _LAYOUT

    def close_pairs(
        self, first: Placed, second: Placed, chance: float, backend: Backend = HOST
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield rows (2, p) of close pairs, and the chance (p,) of each, all below `chance`."""
        centre, code_width = np.zeros(first.points.shape[1]), self.whiteners[0].shape[1]
        left = Rows(first.points, centre, backend)
        right = left if second is first else Rows(second.points, centre, backend)
        reaches = first.reach(chance), second.reach(chance)
        for rows, columns, squares in pairs.squared_distances(left, right, "Matching scenes"):
            close = squares < backend.put(reaches[0][rows, None])
            close &= squares < backend.put(reaches[1][columns])
            places = np.divmod(np.flatnonzero(backend.get(close)), close.shape[1])
            found = np.array(places) + [[rows.start], [columns.start]]
            ends = [side.points[own] for side, own in zip((first, second), found, strict=True)]
            # Images of one narrow class are close in their codes, so the pixels alone must agree.
            apart = np.maximum(
                *(
                    np.sum((unit(ends[0][:, start:]) - unit(ends[1][:, start:])) ** 2, axis=1)
                    for start in (0, code_width)
                )
            )
            chances = np.maximum(
                *(
                    (apart / side.scale[own]).clip(max=1) ** side.power[own]
                    for side, own in zip((first, second), found, strict=True)
                )
            )
            yield found[:, chances < chance], chances[chances < chance]
