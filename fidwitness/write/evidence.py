"""A comparison's faults, findings, questions and odd images, as sections."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from fidwitness.results.base import Shown
from fidwitness.results.comparison import Comparison
from fidwitness.results.fault import Fault
from fidwitness.results.gallery import Gallery, Picture
from fidwitness.results.witness import Witness
from fidwitness.write import asked, changes, plots, words
from fidwitness.write.section import Row, Section, Tile

_LEADS = 3
_TYPICAL = {"real": "Typical real images", "fake": "Typical fakes"}
_MATCHES = {"real": "The real images that match it best", "fake": "The fakes that match it best"}


@dataclass(frozen=True)
class Evidence:
    breaches: list[Section]  # that have rows of their own
    changes: list[Section]
    faults: list[Section]
    witnesses: list[Section]
    questions: list[Section]
    sample: Section
    repeats: list[Section]
    extremes: list[Section]

    @classmethod
    def of(cls, result: Comparison, gallery: Gallery) -> Evidence:
        sample = gallery.atlas.sample
        return cls(
            list(changes.breaches(result, gallery)),
            list(changes.sections(result, gallery)),
            [_fault(fault, gallery) for fault in result.overall],
            [_witness(name, w, result, gallery) for name, w in result.named_witnesses()],
            list(_questions(result, gallery)),
            Section(
                "sample",
                "A random sample of each set",
                "These were drawn at random. Most other rows on this page show extremes.",
                [Row.of(words.WHOSE[side], row, gallery) for side, row in sample.items()],
            ),
            list(_repeats(result, gallery)),
            list(_extremes(result, gallery)),
        )

    @property
    def with_sheets(self) -> list[Section]:
        return [*self.breaches, *self.changes, *self.faults, *self.witnesses, *self.questions]

    @property
    def every(self) -> list[Section]:
        return [*self.with_sheets, self.sample, *self.repeats, *self.extremes]

    def named(self, name: str) -> Section:
        return next(section for section in self.every if section.name == name)

    def leading(self, result: Comparison) -> list[Section]:
        """Return the few that stand beside the opening sentences, in their order."""
        if result.baseline:
            return self.changes[:_LEADS] or [self.sample]
        names = {id(witness): name for name, witness in result.named_witnesses()}
        found = self.faults[:1] + (self.repeats[:1] if result.copying else [])
        found += [self.named(names[id(witness)]) for witness in result.main_findings]
        return (found + self.faults[1:])[:_LEADS] or [self.sample]


def _fault(fault: Fault, gallery: Gallery) -> Section:
    rows = [Row.of(_TYPICAL[side], images, gallery) for side, images in fault.shown.items()]
    remarks = [f"Usual causes: {fault.cause[0].lower()}{fault.cause[1:]}"]
    if fault.spectra is not None:
        rows = [
            replace(row, tiles=[_spectrum(values), *row.tiles[:-1]])
            for row, values in zip(rows, fault.spectra, strict=True)
        ]
        remarks.append(
            "Each row starts with that side's average Fourier spectrum. A bright spot away from "
            "its centre is a pattern that repeats across the images."
        )
    return Section(
        f"overall-{fault.kind}",
        fault.message,
        words.fault_size(fault),
        rows,
        remarks=remarks,
        plot=plots.of_curves(fault.curves) if fault.curves else None,
        curves=fault.curves,
    )


def _spectrum(values: np.ndarray) -> Tile:
    (image := Image.fromarray((255 * values).astype("uint8"))).save(buffer := io.BytesIO(), "png")
    return Tile("spectrum", "a spot is a pattern", Picture("png", buffer.getvalue(), *image.size))


def _witness(name: str, w: Witness, result: Comparison, gallery: Gallery) -> Section:
    maps = gallery.heat.get(name, {})
    # One scale for both rows, so that a weak match looks weak.
    scale = max(np.quantile([heat.max() for heat in maps.values()] or [1], 0.75), 1e-12)

    def row(side: str, images: list[Shown]) -> Row:
        plain = Row.of(words.row_heading(w, side), images, gallery)
        heat = [(maps[image] / scale).clip(0, 1) if image in maps else None for image in images]
        return replace(
            plain, tiles=[replace(t, heat=h) for t, h in zip(plain.tiles, heat, strict=True)]
        )

    rows = sorted(result.sheet_rows(w).items(), key=lambda pair: pair[0] != w.heavy)
    detail, remarks = "An example of where the sets differ, which could not be tested.", []
    if w.p_value is not None:
        detail = f"{words.size(w)} ({words.p_phrase(w.p_value)})."
        remarks = [words.intervals(w), words.beyond(w), words.whole_class(w, result)]
        remarks += [words.LOOKS_DIFFER] * w.whole_class
    if w.frechet_share is not None:
        remarks.append(f"Its {words.share_title(result)} is {words.percent(w.frechet_share)}.")
    return Section(
        name,
        f"{words.SIDE_TITLES[w.side]} ({words.pin(name)}): {w.description}",
        detail,
        [row(side, images) for side, images in rows],
        w.standing,
        list(filter(None, remarks)),
        plots.of_scores(w.ranking, w.view) if w.ranking else None,
        ranking=w.ranking,
        gist=words.whole_class(w, result) if w.whole_class or w.attribute else "",
    )


def _questions(result: Comparison, gallery: Gallery) -> Iterator[Section]:
    for number, question in enumerate(result.questions, start=1):
        yield Section(
            f"question-{number}",
            f'"{question.text}": {asked.answer(question)}',
            asked.evidence(question),
            [Row.of(_MATCHES[side], row, gallery) for side, row in question.shown.items()],
        )


def _repeats(result: Comparison, gallery: Gallery) -> Iterator[Section]:
    for number, check in enumerate((check for check in result.checks if check.shown), start=1):
        first, second = ([pair[i] for pair in check.shown[:10]] for i in (0, 1))
        rows = [Row.of("Originals", first, gallery), Row.of(f"Their {check.kind}", second, gallery)]
        title = check.kind.capitalize() + f" among the {first[0].side}s" * (
            check.kind == "duplicates"
        )
        yield Section(f"repeats-{number}", title, check.message, rows)


def _extremes(result: Comparison, gallery: Gallery) -> Iterator[Section]:
    real, fake = map(words.number, (result.realism.held_out_real_median, result.realism.median))
    texts = {
        "influence": (
            f"Fakes that raise the {result.protocol.distance_name} most",
            "Leaving one of these out would lower it more than leaving out any other.",
        ),
        "remote": (
            "Reals that the generator covers least",
            "Their nearest fake is furthest away, for how crowded their own surroundings are.",
        ),
        "least": (
            "Least realistic fakes",
            f"The median realism is {real} for the reals, and {fake} for the fakes.",
        ),
        "most": ("Most realistic fakes", "These lie closest to the reals, as a copy would."),
    }
    for name, images in result.extremes.items():
        if images:
            yield Section(f"extreme-{name}", *texts[name], [Row.of("", images, gallery)])
