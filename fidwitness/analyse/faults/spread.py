"""Faults in where the fakes lie: too close together, or away from every real."""

import numpy as np

from fidwitness.analyse.faults.suspect import Suspect
from fidwitness.analyse.pair import Pair
from fidwitness.maths import neighbours, partitions, shares
from fidwitness.maths.embedding import unit
from fidwitness.maths.variety import Crowding, crowding
from fidwitness.results.base import SHOWN, Shown
from fidwitness.results.fault import Curves, Fault

KINDS = ("collapse", "no-overlap", "low-variety")
CROWDED = ("collapse", "low-variety")  # two degrees of one measure
_COUNT = 1000  # images a side for variety; its error is then a few per cent
# The fakes' variety over the reals'. Losing three classes of ten leaves about 0.8.
_LOW, _COLLAPSED = 0.5, 0.25
# The most of each side whose nearest image is on the other. It is a half for two real samples.
_OVERLAP = 0.1
_LAYOUT = slice(6)  # the coarsest terms of a signature, which blur and noise leave alone
_CLEAR = 3  # the z-score of a classifier that does better than chance
_MEASURE = "effective number of different images"


def variety(pair: Pair, count: int = _COUNT) -> Crowding:
    """Return the crowding of equal samples of up to `count` images, repeats and all."""
    return _crowding(pair, [images.order[:count] for images in pair.sets])[0]


def _crowding(pair: Pair, rows: list[np.ndarray]) -> tuple[Crowding, list[np.ndarray]]:
    rows = [own[: min(_COUNT, *map(len, rows))] for own in rows]
    return crowding(unit(pair.real.codes[rows[0]]), unit(pair.fake.codes[rows[1]])), rows


def crowded(pair: Pair, found: Crowding) -> Suspect:
    """Return collapse or low variety, given the sets' `variety`. Its sides have equal counts."""
    rows = [images.order[: len(found.pooled) // 2] for images in pair.sets]
    distinct = [
        len(own) / len(images.names) for own, images in zip(pair.rows, pair.sets, strict=True)
    ]
    if (
        found.fake <= _LOW * found.real
        and distinct[1] > _COLLAPSED * distinct[0]
        and min(map(len, pair.rows)) > 1
    ):
        # The repeats are then a finding, and it is the rest that must be crowded.
        found, rows = _crowding(pair, [own[: len(rows[0])] for own in pair.rows])
    ratio = layouts = max(found.fake / found.real, found.typical)
    if ratio <= _COLLAPSED and pair.real.facts is not None and pair.fake.facts is not None:
        # Heavy blur or noise crowds the codes too, but leaves each image its own layout.
        bits = (
            np.unpackbits(facts["signature"][own], axis=1).reshape(-1, 16, 16)[:, _LAYOUT, _LAYOUT]
            for facts, own in zip((pair.real.facts, pair.fake.facts), rows, strict=True)
        )
        among = crowding(*(side.reshape(len(side), -1).astype(np.float32) for side in bits))
        layouts = among.fake / among.real
    if max(ratio, layouts) <= _COLLAPSED:
        number = "one image" if round(found.fake) == 1 else f"{found.fake:.0f} different images"
        kind, phrase = "collapse", f"have collapsed to about {number}"
        cause = "Mode collapse, a generator that ignores its noise, or a seed that is reused."
    else:
        kind = "low-variety"
        phrase = f"have only {found.fake / found.real:.0%} of the reals' variety"
        cause = "Truncation, strong guidance, a low temperature, or the start of a collapse."
    title = "Distance between two images (1 is usual for reals)"
    fault = Fault(
        kind=kind,
        size=float(np.log(ratio) / np.log(_LOW)),
        error=float(found.error / -np.log(_LOW)),
        message=f"The fakes {phrase}.",
        measure=_MEASURE,
        real=found.real,
        fake=found.fake,
        cause=cause,
        phrase=phrase,
        number_format=".0f",
        shown=_at_random(pair),
        curves=Curves.histograms(title, *found.distances, ".1f"),
    )
    return Suspect(fault, found.pooled[:, None])


def apart(pair: Pair, points: list[np.ndarray]) -> tuple[list[Suspect], bool]:
    """Return the lack of overlap, and whether a linear classifier tells the sides apart at all.

    `points` are each side's embedded, independent images. Half of the fewer are set aside on each
    side as the known ones, and the rest are tested against those.
    """
    if (count := min(map(len, points)) // 2) < 2:
        return [], False
    known, sides = np.vstack([side[:count] for side in points]), np.repeat([0, 1], count)
    both, real_count = np.vstack(points), len(points[0])
    testable = np.concatenate([np.arange(len(side)) >= count for side in points])
    nearest = sides[neighbours.nearest(both, known)[0]]
    leaning = partitions.discriminant(known, sides, 2).scores(both) @ [-1, 1]
    real, fake = nearest[count:real_count], 1 - nearest[real_count + count :]
    most = max(shares.interval(side.mean(), len(side))[1] for side in (real, fake))
    title = "How fake a classifier finds the image"
    least = float(np.log(1 / 2 / _OVERLAP))
    fault = Fault(
        kind="no-overlap",
        size=float(np.log(1 / 2 / most) / least),
        error=float(np.sqrt((1 - most) / most / min(len(real), len(fake))) / least),
        message="The fakes do not overlap the reals: hardly any could pass for real.",
        measure="share whose nearest image is on the other side (50% if alike)",
        real=float(real.mean()),
        fake=float(fake.mean()),
        cause="A defect in every image, early training, or other reals than it was trained on.",
        phrase="do not overlap the reals",
        number_format=".1%",
        shown=_at_random(pair),
        curves=Curves.histograms(
            title, leaning[count:real_count], leaning[real_count + count :], ".0f"
        ),
    )
    is_fake, says_fake = np.arange(len(both))[testable] >= real_count, leaning[testable, None] > 0
    told_apart = bool(shares.z_scores(says_fake, ~is_fake)[0] > _CLEAR)
    return [Suspect(fault, nearest[:, None], 0, testable)], told_apart


def _at_random(pair: Pair) -> dict[str, list[Shown]]:
    sides = zip(("real", "fake"), pair.sets, strict=True)
    return {side: Shown.rows(side, images.names, images.order[:SHOWN]) for side, images in sides}
