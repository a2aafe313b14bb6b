"""The table by class: each one's share of the fakes, where that can be told."""

from collections.abc import Callable, Iterator
from statistics import NormalDist

import numpy as np

from fidwitness.analyse.labels import class_numbers
from fidwitness.analyse.modes import MIN_LOSS, MIN_SHARE, Modes, gap
from fidwitness.analyse.pair import Pair
from fidwitness.maths import shares
from fidwitness.maths.neighbours import Across
from fidwitness.maths.scan import LEVEL
from fidwitness.results.base import Check
from fidwitness.results.comparison import ClassRow
from fidwitness.results.witness import Witness

_LEVEL = 0.011  # the chance that a perfect generator has a class called too rare
# Fakes this far from every mixture of the classes, in a class's own standard deviations, are
# misread by more than an interval can usefully allow for.
_MAX_MISFIT = 0.75
# The part of the fakes that must have the reals' labels to be counted, or be distinct to be
# estimated. The rest could be taken for a class, but for none larger than a typical one.
MOST = 0.9


def table(pair: Pair, modes: Modes, witnesses: list[Witness], near: Across) -> list[ClassRow]:
    numbers = {mode.label: mode.cell for mode in modes.modes if mode.is_class}
    if not numbers:
        return []
    reals, fakes = (np.array([numbers.get(label, -1) for label in s.labels]) for s in pair.sets)
    z, real = NormalDist().inv_cdf(1 - LEVEL / 2 / len(numbers)), modes.real.shares
    if counted := bool(np.mean(fakes >= 0) >= MOST):
        known, (values, intervals, z_scores) = True, _counted(reals, fakes, z)
    else:
        known = (moved := drift(pair, modes)) is not None
        made = modes.measure(pair.fake, z, moved or 0).shares
        values, intervals, z_scores = made.value, made.interval, shares.difference(made, real)
    bars = _bars(real.value[: len(numbers)])
    verdicts = [
        int(np.sign(z_scores[i]))
        * (abs(z_scores[i]) > bars[i] and gap(values[i], real.value[i]) >= MIN_LOSS)
        for i in numbers.values()
    ]
    # Losing some classes makes the rest common, so that is said only of one with a finding.
    common = {w.label for w in witnesses if w.significant and w.side == "over"}
    return [
        ClassRow(
            str(label),
            int(np.sum(reals == number)),
            float(real.value[number]),
            float(values[number]) if known else None,
            tuple(intervals[:, number].tolist()) if known else None,
            {-1: "rare", 1: "common" if label in common else None}.get(verdicts[number] * known),
            int(np.sum(fakes == number)) if (fakes >= 0).any() else None,
            summary(np.mean, near.precise, fakes == number),
            summary(np.mean, near.covered, reals == number),
            summary(np.median, near.realism, fakes == number),
            counted,
        )
        for label, number in numbers.items()
    ]


def too_small(rows: list[ClassRow], fakes: int) -> Iterator[Check]:
    """Say if much of the reals is in classes that could be lost whole and still pass the test."""
    if not rows or rows[0].estimated_fake_share is None:
        return
    reals = np.array([row.real_count for row in rows])
    small = shares.z_score(reals, 0 * reals, reals.sum(), fakes) <= _bars(reals / reals.sum())
    small &= [row.verdict is None for row in rows]
    if (part := reals[small].sum() / reals.sum()) > 1 - MOST:
        yield Check(
            "small-classes",
            f"With these counts we cannot tell whether the fakes lack any of {small.sum():,} small "
            f"classes, which hold {part:.0%} of the reals. That takes more images of each class.",
        )


def _bars(real_shares: np.ndarray) -> np.ndarray:
    """Return the z-score that each class must pass.

    Tiny classes get less of the level, so that a long tail of them does not hide a large one.
    """
    weights = real_shares.clip(max=MIN_SHARE)
    return np.array([NormalDist().inv_cdf(1 - part) for part in _LEVEL * weights / weights.sum()])


def _counted(reals: np.ndarray, fakes: np.ndarray, z: float) -> tuple[np.ndarray, ...]:
    """Return the shares of the fakes' own labels, their intervals, and their z-scores."""
    ours, theirs = (np.bincount(s[s >= 0], minlength=reals.max() + 1) for s in (reals, fakes))
    made = theirs / (count := theirs.sum())
    z_scores = shares.z_score(theirs, ours, count, ours.sum())
    return made, shares.interval(made, count, z), z_scores


def drift(pair: Pair, modes: Modes) -> float | None:
    """Return how far the fakes have moved along each axis, or None if the classifier is no use.

    Along the axes that part the classes a move cannot be seen, so it is taken to be as large.
    """
    classes = class_numbers(pair.real.labels)[1]
    rows = pair.rows[0][classes[pair.rows[0]] >= 0]
    real, fake = modes.embedding(pair.real.codes)[rows], modes.embedding(pair.fake.codes)
    distance, per_axis = shares.misfit(real, classes[rows], fake[pair.rows[1]])
    return per_axis if carries_over(pair, distance) else None


def carries_over(pair: Pair, misfit: float) -> bool:
    """Whether shares can be read from the fakes by what was learned on the reals."""
    # The shares are of all the fakes, so a few pictures repeated would count as a class.
    real, fake = (len(rows) / len(s.names) for rows, s in zip(pair.rows, pair.sets, strict=True))
    return fake >= MOST * real and misfit <= _MAX_MISFIT and not pair.all_differ


def summary(
    statistic: Callable, values: np.ndarray | None, rows: np.ndarray | slice = slice(None)
) -> float | None:
    return float(statistic(values[rows])) if values is not None and len(values[rows]) else None
