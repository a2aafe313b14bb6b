"""Two sets as the tests see them: one image of each scene, in an order that their content fixes.

So no finding depends on the order of the rows, and the seed moves only the permutations.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fidwitness.analyse.labels import class_numbers
from fidwitness.codeset import CodeSet
from fidwitness.maths import embedding, shift
from fidwitness.maths.candidates import FOLDS, Pool
from fidwitness.maths.duplicates import first_equal, one_of_each
from fidwitness.maths.embedding import Embedding

WIDTH = 128  # leading axes of the codes; more add noise faster than they add subjects
_SAME_AREA = 1.2  # a ratio of the sides' areas that moves detail by less than its least effect


def fixed() -> np.random.Generator:
    """Return the generator for choices that no result should hang on, such as folds."""
    return np.random.default_rng(0)


def folds_of(images: CodeSet) -> np.ndarray:
    """By content, so that an image meets the same classifier in whatever set."""
    return images.digests[:, 0] % FOLDS


@dataclass(frozen=True)
class Pair:
    real: CodeSet
    fake: CodeSet
    units: np.ndarray  # numbers the scenes of both sides, reals first

    @property
    def sets(self) -> tuple[CodeSet, CodeSet]:
        return self.real, self.fake

    @property
    def units_by_side(self) -> list[np.ndarray]:
        return np.split(self.units, [len(self.real.names)])

    @cached_property
    def rows(self) -> list[np.ndarray]:
        """The independent rows of each side."""
        sides = zip(self.units_by_side, self.sets, strict=True)
        return [one_of_each(units, images.order) for units, images in sides]

    @cached_property
    def pooled_rows(self) -> np.ndarray:
        """The same among both sides' rows, reals first."""
        return np.concatenate([self.rows[0], len(self.real.names) + self.rows[1]])

    @property
    def is_fake(self) -> np.ndarray:
        """Of the `pooled_rows`."""
        return self.pooled_rows >= len(self.real.names)

    def embed(self, sides: list[np.ndarray]) -> tuple[Embedding, np.ndarray]:
        """Return the leading axes of one array for each side, and all of their rows on them."""
        share = min(1.0, embedding.SAMPLE / len(self.pooled_rows))
        some = [
            a[rows[: int(np.ceil(share * len(rows)))]]
            for a, rows in zip(sides, self.rows, strict=True)
        ]
        axes = Embedding.fit(some, WIDTH, fixed())
        return axes, np.vstack(list(map(axes, sides)))

    def pool(self, points: np.ndarray) -> Pool:
        """Pool the independent rows of `points`, which has all of both sides'."""
        real, fake = np.split(points[self.pooled_rows], [len(self.rows[0])])
        classes = class_numbers(self.real.labels)[1][self.rows[0]]
        return Pool.of(real, fake, classes, first_equal(self.units[self.pooled_rows]), fixed())

    @cached_property
    def embedded(self) -> tuple[Embedding, np.ndarray]:
        return self.embed([self.real.codes, self.fake.codes])

    @cached_property
    def all_differ(self) -> bool:
        return shift.differ_as_a_whole(self.pool(self.embedded[1]))

    @cached_property
    def summaries(self) -> list[np.ndarray]:
        """Each side's, unless one of them has none."""
        found = [images.summaries for images in self.sets if images.summaries is not None]
        return found if len(found) == 2 else []

    @cached_property
    def same_scale(self) -> bool:
        """Whether detail, which is measured per pixel, means the same on both sides."""
        facts = [images.facts for images in self.sets if images.facts is not None]
        areas = [np.median(each["width"] * each["height"].astype(float)) for each in facts]
        return len(areas) == 2 and (
            bool(self.real.protocol.crop) or max(areas) <= _SAME_AREA * min(areas)
        )
