"""A piece of evidence: words, rows of images and a plot. A page, a sheet and a figure show it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from fidwitness.results.atlas import Ranking
from fidwitness.results.base import Shown
from fidwitness.results.fault import Curves
from fidwitness.results.gallery import Gallery, Picture
from fidwitness.write.plots import Plot


@dataclass(frozen=True)
class Tile:
    name: str
    note: str
    picture: Picture | None
    image: Shown | None = None  # unless it is a diagram
    heat: np.ndarray | None = None  # 0 to 1


@dataclass(frozen=True)
class Row:
    heading: str
    side: str
    tiles: list[Tile]
    captioned: bool = False  # whether even a clean figure needs its tiles' names

    @classmethod
    def of(cls, heading: str, images: Iterable[Shown], gallery: Gallery) -> Row:
        tiles = [Tile(image.name, "", gallery.pictures.get(image), image) for image in images]
        return cls(heading, next((tile.image.side for tile in tiles if tile.image), ""), tiles)


@dataclass(frozen=True)
class Section:
    name: str  # of its anchor and its files
    title: str
    detail: str
    rows: list[Row]
    tag: str = ""  # why it is no finding
    remarks: list[str] = field(default_factory=list)
    plot: Plot | None = None
    curves: Curves | None = None  # that its sheet draws
    ranking: Ranking | None = None
    gist: str = ""  # what the opening sentences say of it, if not its `detail`

    def __post_init__(self) -> None:
        object.__setattr__(self, "rows", [row for row in self.rows if row.tiles])

    @property
    def tiles(self) -> list[Tile]:
        return [tile for row in self.rows for tile in row.tiles]

    @property
    def pictured(self) -> list[Row]:
        return [row for row in self.rows if row.tiles[-1].picture]
