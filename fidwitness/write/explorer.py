"""The data that a page's script works on. `scripts/data.js` reads it."""

import io
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from PIL import Image

from fidwitness.results.atlas import Ranking
from fidwitness.results.base import Shown
from fidwitness.results.comparison import Comparison
from fidwitness.results.gallery import Gallery, Picture
from fidwitness.write import words
from fidwitness.write.plots import Plot
from fidwitness.write.section import Section, Tile

_NAME_BYTES = 2e6  # of all the lists of file names in a page
_UNTESTED = 100  # names, of a kind of image that has no cut-off


class Explorer:
    """Numbers the images of a page. Each picture that no tile holds goes into the data."""

    def __init__(self, gallery: Gallery, tiles: Iterable[Tile]) -> None:
        self.gallery, self.in_tiles = gallery, dict.fromkeys(t.image for t in tiles if t.image)
        every = dict.fromkeys([*self.in_tiles, *(e.image for e in gallery.atlas.nearest)])
        self.numbers = {
            image: n for n, image in enumerate(every | dict.fromkeys(gallery.atlas.more))
        }

    def images(self, sides: Mapping[str, str] = {}) -> list[dict[str, Any]]:
        """`sides` gives some of them a title."""
        found = {i: {"side": sides.get(i.side, i.side), "name": i.name} for i in self.numbers}
        data: dict[Shown, dict[str, Any]] = {
            image: {key: words.visible(text) for key, text in entry.items()}
            for image, entry in found.items()
        }
        for image, picture in self.gallery.pictures.items():
            if image in data and image not in self.in_tiles:
                data[image]["src"] = picture.address
        for each in self.gallery.atlas.nearest:
            others = [self.numbers[other] for other in each.others]
            data[each.image] |= {"nearest": others, "ofAll": each.of_all}
        return list(data.values())

    def of_comparison(
        self, result: Comparison, sections: list[Section], sets: Plot | None
    ) -> dict[str, Any]:
        images, ranked = self.images(), [section for section in sections if section.ranking]
        for image, entry in zip(self.numbers, images, strict=True):
            if image.side in ("real", "fake"):
                own = result.images(image.side)
                if label := own.labels[image.row]:
                    entry["label"] = words.visible(label)
                if not np.isnan(realism := float(own.realism[image.row])):
                    entry["realism"] = "above 10" if realism > 10 else f"{realism:.2f}"
        data: dict[str, Any] = {"images": images}
        data["rankings"] = {
            section.name: self._ranking(section, _NAME_BYTES / len(ranked)) for section in ranked
        }
        if (drawn := self.gallery.atlas.map) and sets:
            places = sets.across(drawn.places[:, 0]).tolist(), sets.up(drawn.places[:, 1]).tolist()
            data["dots"] = list(zip(map(self.numbers.get, drawn.images), *places, strict=True))
        return data

    def _ranking(self, section: Section, room: float) -> dict[str, Any]:
        ranking, plot = section.ranking, section.plot
        assert ranking and plot
        names, inside = self.gallery.atlas.names[ranking.heavy], ranking.inside(ranking.heavy)
        rows = ranking.rows(ranking.heavy)[: _UNTESTED if inside is None else inside]
        members = [words.visible(names[row]) for row in rows]
        fitting = np.cumsum([len(ascii(name)) + 1 for name in members]) <= room
        return {
            "title": words.visible(section.title),
            "heavy": ranking.heavy,
            "axis": [plot.x.low, plot.x.high, *plot.box],
            "sides": {side: self._side(ranking, side) for side in ranking.scores},
            "names": members[: int(fitting.sum())],
        }

    def _side(self, ranking: Ranking, side: str) -> dict[str, Any]:
        """Its images on the page, highest first: each one's number, score and place among all."""
        rows, scores = ranking.rows(side), ranking.scores[side]
        here = {image.row: number for image, number in self.numbers.items() if image.side == side}
        return {
            "count": len(rows),
            "inside": ranking.inside(side),
            "images": [
                (here[row], float(f"{scores[row]:.4g}"), place)
                for place, row in enumerate(rows, start=1)
                if row in here
            ],
        }


def overlay(heat: np.ndarray) -> str:
    """Return a picture that leaves what scores in plain sight and veils the rest."""
    stops = (10, 200, 255), (10, 40, 220), (70, 60, 0), (190, 110, 90)  # of red, green, blue, alpha
    bands = np.dstack([np.interp(heat, (0, 0.35, 1), band) for band in stops]).astype(np.uint8)
    (image := Image.fromarray(bands)).save(buffer := io.BytesIO(), "png")
    return Picture("png", buffer.getvalue(), *image.size).address


def heat_scale() -> str:
    return overlay(np.linspace(0, 1, 32)[None])
