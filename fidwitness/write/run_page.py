"""A training run's page: its curves, and its modes and file names in pictures."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from fidwitness.maths.shares import Z_95, interval
from fidwitness.results.base import Shown
from fidwitness.results.batch import Batch, Event, Film, Track
from fidwitness.results.gallery import Gallery
from fidwitness.write import pages, paper, plots, story, words
from fidwitness.write.explorer import Explorer
from fidwitness.write.section import Row, Section

_LONGEST = 22  # letters of a checkpoint's name, in a table or on an axis


@dataclass(frozen=True)
class Curve:
    title: str
    plot: plots.Plot
    readings: list[str]  # its value at each checkpoint


class RunPage:
    def __init__(self, result: Batch, gallery: Gallery) -> None:
        self.result, self.gallery = result, gallery
        self.full = [rank.name for rank in result.ranks]
        self.names = shortened(self.full)

    def html(self) -> str:
        result, sections = self.result, [*self.modes, *self.files]
        explorer = Explorer(self.gallery, (tile for each in sections for tile in each.tiles))
        data: dict[str, Any] = {
            "images": explorer.images({Film.side(at): name for at, name in enumerate(self.full)}),
            "checkpoints": [(words.visible(rank.name), rank.report) for rank in result.ranks],
            "curves": {
                name: (curve.plot.across([0, len(self.full) - 1]).tolist(), curve.readings)
                for name, curve in self.curves.items()
            },
        }
        return pages.render(
            "batch.html",
            result=result,
            names=self.names,
            short=dict(zip(self.full, self.names, strict=True)),
            curves=self.curves,
            modes=list(zip(result.modes, self.modes, strict=True)),
            files=self.files,
            numbers=explorer.numbers,
            paper=paper.of_batch(result),
            data=data,
        )

    def figures(self) -> dict[str, str]:
        drawn = {name: curve.plot for name, curve in self.curves.items()}
        return pages.figures(self.modes, drawn) | paper.of_batch(self.result)

    @cached_property
    def curves(self) -> dict[str, Curve]:
        result, ranks = self.result, self.result.ranks
        if not ranks:
            return {}
        values = [rank.frechet_distance for rank in ranks]
        bands = [[r.frechet_distance + z * r.standard_error for z in (-Z_95, Z_95)] for r in ranks]
        name = result.protocol.distance_name
        plot = plots.of_run(name, self.names, values, bands, "g", result.noise_floor, "noise floor")
        found = {"distance": Curve(name, plot, list(map(words.number, values)))}
        for title, measured in (
            ("Precision", [(each.precision, each.fake.count) for each in result.checkpoints]),
            ("Recall", [(each.recall, each.real.count) for each in result.checkpoints]),
        ):
            if any(value is not None for value, _ in measured):
                own = [value for value, _ in measured]
                bands = [interval(value or 0, count or 1).tolist() for value, count in measured]
                plot = plots.of_run(title, self.names, own, bands, "g")
                found[title.lower()] = Curve(title, plot, list(map(words.number, own)))
        if result.strays:
            found["strays"] = self._shares(story.STRAYS, result.strays)
        for number, track in enumerate(result.modes, start=1):
            found[f"mode-{number}-plot"] = self._shares(story.mode_name(track.label, number), track)
        return found

    def _shares(self, title: str, track: Track) -> Curve:
        shares = track.shares, track.intervals, "%", track.real_share
        plot = replace(plots.of_run("Share of images", self.names, *shares), title=title)
        self._mark(plot, track.events)
        return Curve(title, plot, list(map(words.percent, track.shares)))

    def _mark(self, plot: plots.Plot, events: list[Event]) -> None:
        for event in (event for event in events if not event.at_start):
            place = [self.full.index(event.checkpoint)] * 2
            plot.draw("rule", "muted" if event.is_an_end else "bad", place, [0, plot.y.high])

    @cached_property
    def modes(self) -> list[Section]:
        return [
            Section(
                f"mode-{number}",
                story.mode_name(track.label, number),
                f"{words.percent(track.real_share)} of reals",
                [
                    Row.of("Real images of this mode", track.shown[:6], self.gallery),
                    self._strip("The closest fakes at each checkpoint", frames, track.shares),
                ],
            )
            for number, (track, frames) in enumerate(
                zip(self.result.modes, self.result.film.modes, strict=True), start=1
            )
        ]

    @cached_property
    def files(self) -> list[Section]:
        found = [
            Section(f"file-{number}", name, "", [self._strip("", frames)])
            for number, (name, frames) in enumerate(self.result.film.files.items(), start=1)
        ]
        return [section for section in found if section.rows]

    def _strip(self, heading: str, frames: list[list[Shown]], shares: Sequence[float] = ()) -> Row:
        """Return the images that have pictures, each captioned by its checkpoint."""
        tiles = [
            replace(tile, name=self.names[at], note=f"mode is {shares[at]:.1%}" if shares else "")
            for at, frame in zip(self.result.film.places, frames, strict=True)
            for tile in Row.of("", frame, self.gallery).tiles
            if tile.picture
        ]
        return Row(heading, "fake", tiles, captioned=True)


def page(result: Batch, gallery: Gallery) -> str:
    return RunPage(result, gallery).html()


def shortened(names: list[str]) -> list[str]:
    """Cut long names down to the words in which they differ, and then in the middle."""
    if max(map(len, names), default=0) <= _LONGEST:
        return names
    parts = [re.findall(r"[^\W_]+|[\W_]", name) for name in names]
    spare = min(map(len, parts)) - 1
    head = min(spare, len(os.path.commonprefix(parts)))
    tail = min(spare - head, len(os.path.commonprefix([each[::-1] for each in parts])))
    kept = ["…" * bool(head) + "".join(each[head : len(each) - tail]) for each in parts]
    cut = [name if len(name) <= _LONGEST else f"{name[:10]}…{name[-11:]}" for name in kept]
    return cut if len(set(cut)) == len(cut) else kept
