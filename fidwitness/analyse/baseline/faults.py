"""Faults of the whole set, and variety, that got worse or better."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fidwitness.analyse.baseline.case import Case, Measured, critical_z
from fidwitness.analyse.faults import overall, spread
from fidwitness.results.base import Shown
from fidwitness.results.change import FaultChange, at_fault
from fidwitness.results.fault import Fault

# In least effects of a fault. Half of low variety's is a loss of 29%, which leaves out the loss of
# three classes in ten.
_STEP, _VARIETY_STEP = 1.0, 0.5
_NAMES = {
    "collapse": "a collapse",
    "no-overlap": "a lack of overlap with the reals",
    "periodic-pattern": "a repeating pattern",
    "over-sharp": "excess sharpness",
    "colour-cast": "a colour cast",
    "darker": "darkness",
    "brighter": "excess brightness",
}
# By the change, and by whether the other checkpoint has the fault too.
_VERBS = {
    ("worse", False): "has appeared",
    ("worse", True): "has got worse",
    ("better", False): "is gone",
    ("better", True): "has eased",
}


def changes(case: Case) -> list[FaultChange]:
    """Return those for the worse and then those for the better, each with its causes first."""
    return [each for change in ("worse", "better") for each in _towards(case, change)]


def _towards(case: Case, change: str) -> Iterator[FaultChange]:
    guilty, other = case.by_change(change)
    own, theirs = guilty.overall.measured, other.overall.measured
    tests, of_pixels = len(own), not other.overall.has("collapse")

    def changed(fault: Fault, before: Fault, least: float) -> FaultChange | None:
        # The error is that of the checkpoint without the defect, whose spread cannot excuse it.
        error = before.error * np.sqrt(1 + other.count / guilty.count)
        limit = max(least, critical_z("faults", tests) * float(error))
        step = fault.size - abs(before.size)  # a fault the other way is as far from the reals
        return _described(change, fault, before, step, limit) if step > limit else None

    # Variety rises with the count, so the counts are made equal.
    crowded, before = (_variety(each, case.count) for each in (guilty, other))
    pairs = [(crowded, replace(before, size=max(before.size, 0)), _VARIETY_STEP)] + [
        (fault, theirs[fault.kind], _STEP)
        for fault in guilty.overall.present
        if fault.kind in theirs and fault.kind not in spread.CROWDED
        if of_pixels or fault.kind in spread.KINDS
    ]
    found = {pair[0].kind: (pair[0], each) for pair in pairs if (each := changed(*pair))}
    of_spread = [found[kind][0] for kind in spread.KINDS if kind in found]
    causes = overall.causes(fault for fault, _ in found.values() if fault not in of_spread)
    return (found[fault.kind][1] for fault in overall.worst_first(of_spread, causes))


def _variety(checkpoint: Measured, count: int) -> Fault:
    if checkpoint.count == count:
        return checkpoint.overall.measured["low-variety"]
    return spread.crowded(checkpoint.pair, spread.variety(checkpoint.pair, count)).fault


def _described(change: str, fault: Fault, before: Fault, step: float, limit: float) -> FaultChange:
    guilty, other = at_fault(change), "baseline" if change == "worse" else "fake"
    values = {guilty: fault.fake, other: before.fake if before.measure == fault.measure else None}
    rows = {guilty: fault.shown["fake"], other: before.shown["fake"]}
    name = _NAMES.get(fault.kind, fault.kind.replace("-", " ")).capitalize()
    message = f"{name} {_VERBS[change, before.size >= 1]}."
    return FaultChange(
        kind=fault.kind,
        change=change,
        message=message,
        measure=fault.measure,
        real=fault.real,
        baseline=values["baseline"],
        fake=values["fake"],
        step=step,
        limit=limit,
        number_format=fault.number_format,
        shown={
            "real": fault.shown["real"],
            **{s: [Shown(s, i.row, i.name) for i in rows[s]] for s in ("baseline", "fake")},
        },
    )
