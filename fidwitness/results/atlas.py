"""What a page lets its reader explore, beyond the rows of its sheets."""

from dataclasses import dataclass, field

import numpy as np

from fidwitness.results.base import Shown, top

MAP_NEIGHBOURS = 10


@dataclass(frozen=True)
class Ranking:
    """Every image's score for one kind of image."""

    scores: dict[str, np.ndarray]  # by side; NaN where an image has none
    threshold: float | None  # above which an image is of this kind
    heavy: str  # the side that has more of them

    def rows(self, side: str) -> list[int]:
        return top(self.scores[side], len(self.scores[side]))

    def inside(self, side: str) -> int | None:
        return None if self.threshold is None else int(np.sum(self.scores[side] > self.threshold))


@dataclass(frozen=True)
class Map:
    images: list[Shown]  # a random sample, with as many fakes as reals
    places: np.ndarray  # (n, 2), from 0 to 1
    alone: np.ndarray  # whether all of an image's `MAP_NEIGHBOURS` are of its own side


@dataclass(frozen=True)
class Nearest:
    image: Shown
    others: list[Shown]  # on the other side, nearest first
    of_all: bool  # or else only of those that the page has pictures of


@dataclass(frozen=True)
class Atlas:
    sample: dict[str, list[Shown]] = field(default_factory=dict)  # at random, by side
    more: list[Shown] = field(default_factory=list)  # these get smaller pictures
    nearest: list[Nearest] = field(default_factory=list)
    map: Map | None = None
    names: dict[str, list[str]] = field(default_factory=dict)  # of all images, by side

    @property
    def shown(self) -> list[Shown]:
        return [image for row in self.sample.values() for image in row]
