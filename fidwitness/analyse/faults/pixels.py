"""Faults that show in the pixels of nearly every fake."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fidwitness.analyse.faults.kinds import KINDS, Kind, Measure
from fidwitness.analyse.faults.suspect import Suspect
from fidwitness.analyse.pair import Pair
from fidwitness.maths import colours, measures, neighbours, spectra
from fidwitness.results.base import Shown, top
from fidwitness.results.fault import Curves, Fault

_LEAST_CAST, _HUES = 3.0, 12  # levels, along one of so many hues
# How many times the step from a fake's nearest real counts. Codes see a part of most faults, so the
# nearest real has some of it too.
_MATCHED = 2
_LEAST_PEAK = 2.5  # times the power around it. JPEG at quality 20 makes peaks of 1.3


@dataclass(frozen=True)
class _Sample:
    pair: Pair
    rows: list[np.ndarray]  # of each side
    real: np.ndarray  # the summaries of those rows
    fake: np.ndarray
    nearest: np.ndarray  # for each fake, the real with the closest code

    def typical(self, *values: np.ndarray) -> dict[str, list[Shown]]:
        """Return the images of each side whose `values` are closest to its median."""
        sides = zip(("real", "fake"), self.pair.sets, self.rows, values, strict=True)
        return {
            side: Shown.rows(side, images.names, rows[top(-np.abs(own - np.median(own)))])
            for side, images, rows, own in sides
        }


def suspects(pair: Pair, rows: list[np.ndarray], points: list[np.ndarray]) -> Iterator[Suspect]:
    """Measure some independent `rows` of each side, whose embedded codes are `points`."""
    if not pair.summaries:
        return
    real, fake = (summaries[own] for summaries, own in zip(pair.summaries, rows, strict=True))
    sample = _Sample(pair, rows, real, fake, neighbours.nearest(points[1], points[0])[0])
    yield _pattern(sample)
    yield _cast(sample)
    for kind in KINDS:
        for measure in kind.measures:
            if pair.same_scale or not measure.per_pixel:
                yield _shifted(sample, kind, measure)


def _shifted(sample: _Sample, kind: Kind, measure: Measure) -> Suspect:
    real, fake = (
        kind.sign * measure.values(side).reshape(len(side), -1)
        for side in (sample.real, sample.fake)
    )
    # Losing the dark classes leaves brighter fakes, but none is brighter than the reals like it.
    matched = np.median(fake - real[sample.nearest], axis=0).min()
    size = min(measures.shift(real, fake), _MATCHED * matched) / measure.least
    size *= measure.applies(sample.real, sample.fake)
    scores = np.vstack([real, fake]).mean(axis=1, keepdims=True)
    error = measures.shift_error(scores[len(real) :]) / measure.least
    return Suspect(_described(sample, kind, measure, float(size), error), scores)


def _described(sample: _Sample, kind: Kind, measure: Measure, size: float, error: float) -> Fault:
    form = measure.number_format
    values = [measure.displayed(side) for side in (sample.real, sample.fake)]
    real, fake = (float(np.median(side)) for side in values)
    if measure.per_pixel:
        logs = np.array([np.median(measures.detail(s), axis=0) for s in (sample.real, sample.fake)])
        periods = np.geomspace(1 / spectra.BANDS[0], 1 / spectra.BANDS[-1], 5)
        curves = Curves(
            "Size of the detail in pixels, from coarse to fine",
            "Detail, as a share of the reals'",
            [f"{period:.2g}" for period in periods],
            *np.exp((logs - logs[0]) / 2),
        )
    else:
        curves = Curves.histograms(measure.title.capitalize(), values[0], values[1], form)
    return Fault(
        kind=kind.name,
        message=f"Compared with the reals, the fakes {kind.phrase}.",
        measure=f"median {measure.title}",
        real=real,
        fake=fake,
        size=size,
        error=error,
        absorbs=kind.absorbs,
        cause=kind.cause,
        phrase=kind.phrase,
        number_format=form,
        shown=sample.typical(*values),
        curves=curves,
    )


def _cast(sample: _Sample) -> Suspect:
    real, fake = (measures.tint(side) for side in (sample.real, sample.fake))
    # Directions of hue that are fixed beforehand, so that the test allows for the choice.
    angles = np.arange(_HUES) * 2 * np.pi / _HUES
    hues = np.array([np.cos(angles), np.sin(angles)])
    best = int(np.argmax((np.median(fake, axis=0) - np.median(real, axis=0)) @ hues))
    hue = colours.hue_name(colours.to_rgb(np.r_[0, hues[:, best]]))

    def along(summaries: np.ndarray) -> np.ndarray:
        return measures.tint(summaries) @ hues[:, best]

    kind = Kind(
        "colour-cast",
        [Measure(f"tint towards {hue}, in levels", along, _LEAST_CAST, along)],
        1,
        f"are tinted towards {hue}",
        "Channels that are swapped or normalised differently, or a bias in the last layer.",
        ("dull-colour", "vivid-colour", "clipping"),
    )
    suspect = _shifted(sample, kind, *kind.measures)
    return replace(suspect, scores=np.vstack([real, fake]) @ hues, test=best)


def _pattern(sample: _Sample) -> Suspect:
    heights = measures.peaks(sample.real, sample.fake)
    best = np.unravel_index(heights.argmax(), heights.shape)
    logs = spectra.log_power(np.concatenate([sample.real["spectrum"], sample.fake["spectrum"]]))
    # Each image's power at each frequency, over that of the frequencies around it.
    scores = logs - spectra.surroundings(logs).mean(axis=0)
    real, fake = np.split(scores[:, best[0], best[1]], [len(sample.real)])
    means = [side.mean(axis=0) for side in np.split(logs, [len(sample.real)])]
    # The mean's peak could be a minority's, so the quartiles must show it too.
    least = float(np.log(_LEAST_PEAK))
    size = max(0, min(float(heights[best]), measures.shift(real, fake))) / least
    peaks = heights >= max(least, heights[best] / 2)
    period = spectra.period(means[0], means[1], peaks) if peaks.any() else None
    phrase = "carry a pattern" + (f" that repeats every {period:g} pixels" if period else "")
    # Over their surroundings, or the fall from coarse to fine would be all that showed.
    standing = np.array([spectra.prominence(side).clip(min=0) for side in means])
    pictures = np.fft.fftshift(spectra.whole(standing), axes=(1, 2))
    fault = Fault(
        kind="periodic-pattern",
        message=f"The fakes {phrase}, such as a checkerboard or stripes.",
        measure="strength of the pattern (about 1 if there is none)",
        real=float(np.exp(np.median(real))),
        fake=float(np.exp(np.median(fake))),
        size=size,
        error=measures.shift_error(fake) / least,
        absorbs=("noise", "over-sharp"),
        period=period,
        cause="Transposed convolutions, pixel shuffles or patches whose stride is that period.",
        phrase=phrase,
        number_format=".1f",
        shown=sample.typical(real, fake),
        spectra=pictures / (pictures.max() or 1),
    )
    return Suspect(fault, scores.reshape(len(scores), -1), int(heights.argmax()))
