"""The answer, in at most three sentences, worst first. Each follows from a test that was passed."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice

from fidwitness.analyse.faults import spread
from fidwitness.codeset import FEW_IMAGES
from fidwitness.results.base import listed, percent
from fidwitness.results.comparison import ClassRow, Comparison
from fidwitness.results.fault import Fault
from fidwitness.results.witness import Witness

_SENTENCES = _ITEMS = 3
_STEPS = 20  # a few hundred images give a share of KID to about a twentieth
_MOSTLY = 0.8  # of KID unexplained, and the named faults are not the main story


def summarised(result: Comparison) -> Comparison:
    return replace(result, summary=list(islice(_sentences(result), _SENTENCES)))


def _sentences(result: Comparison) -> Iterator[str]:
    said = [*_throughout(result), *_in_places(result), *_answers(result)]
    swapped = any(check.kind == "channel-swap" for check in result.checks)
    if swapped and any(fault.kind == "colour-cast" for fault in result.overall):
        said.insert(0, "Red and blue look swapped between the sides; check how they are saved.")
    if result.copying:  # it flatters every other number, so it is never the one left out
        share = roughly((result.copies or 0) / (result.fake.count or 1))
        place = _SENTENCES - 1 if result.overall else 0
        said.insert(place, f"Copies of {result.original} images make up {share} of the fakes.")
    if result.real.fingerprint == result.fake.fingerprint:
        yield "Both sides are the same images."
    elif result.variety is None:
        yield "One side has only a mean and a covariance, so we cannot tell how the fakes differ."
    elif said:
        yield from said
    elif result.told_apart:
        yield "The fakes can be told from the reals, but no fault or kind of image stands out."
    elif (count := min(result.real.count or 0, result.fake.count or 0)) < FEW_IMAGES:
        yield f"With {count} images on a side, we cannot tell whether the fakes are like the reals."
    else:
        yield f"The fakes are like the reals, as far as {count:,} images on a side can show."


def _throughout(result: Comparison) -> Iterator[str]:
    for of_spread, run in groupby(result.overall, key=lambda fault: fault.kind in spread.KINDS):
        faults = list(run)
        if of_spread:
            yield f"The fakes {listed([_with_evidence(fault, result) for fault in faults])}."
            continue
        opening = (
            "The fakes differ from the reals"
            if faults[0] is result.overall[0]
            else "They also differ"
        )
        named = listed([_with_evidence(fault, result) for fault in faults[:_ITEMS]])
        if (rest := result.unexplained) is None or rest < 2 * result.unexplained_error + 1 / _STEPS:
            yield f"{opening} throughout: they {named}."
        elif rest > _MOSTLY and faults[0] is result.overall[0]:
            yield f"{opening} throughout, mostly in a way that we cannot name, though they {named}."
        else:
            rest = 1 - sum(_rounded(fault.explained or 0) for fault in faults)
            yield f"{opening} throughout: they {named}, which leaves {_about(rest)} unexplained."
    if result.all_differ and not result.overall:
        yield "The fakes differ from the reals throughout, in a way that we cannot name."


def _with_evidence(fault: Fault, result: Comparison) -> str:
    if fault.explained is not None:
        return f"{fault.phrase} ({_about(fault.explained)} of the difference)"
    if fault.kind == "no-overlap" and result.precision is not None and result.recall is not None:
        return f"{fault.phrase} (precision {result.precision:.2f}, recall {result.recall:.2f})"
    return fault.phrase


def _rounded(share: float) -> float:
    return round(_STEPS * share) / _STEPS


def _about(share: float) -> str:
    if round(share, 2) < 1 / _STEPS:
        return f"under {1 / _STEPS:.0%}"
    return "nearly all" if _rounded(share) == 1 else f"about {_rounded(share):.0%}"


def _in_places(result: Comparison) -> Iterator[str]:
    found = result.main_findings
    named = {w.label for w in found if w.side == "under"}
    rare = [row for row in result.classes if row.verdict == "rare" and row.label not in named]
    clauses = [_clause(w, result, i > 0) for i, w in enumerate(found)] + list(map(_of_class, rare))
    if (more := len(clauses) - 2) > 0:
        clauses[2:] = [f"{more} more kind{'s are' if more > 1 else ' is'} out of proportion"]
    opening = "The fakes differ from the reals in places:"
    if result.witnesses_beyond:
        opening = "Beyond that,"
    elif result.overall or result.all_differ:
        opening = "Where they differ most,"
    if clauses:
        yield f"{opening} {'; '.join(clauses)}."


def _answers(result: Comparison) -> Iterator[str]:
    clauses = [
        f"{amount} of {listed(texts)}"
        for side, amount in (("under", "less"), ("over", "more"))
        if (
            texts := [f'"{q.text}"' for q in result.questions if q.significant and q.side == side][
                :_ITEMS
            ]
        )
    ]
    if clauses:
        yield f"Of what you asked, the fakes have {', and '.join(clauses)}."


def _clause(w: Witness, result: Comparison, later: bool) -> str:
    sizes = _sizes(w.real_share, w.fake_share)
    if w.whole_class:
        return _of_class(next(row for row in result.classes if row.label == w.label))
    if value := w.attribute:
        sizes = _sizes(value.real_share, value.fake_share, value.basis == "estimated")
        return f"{value.title} is too {value.verdict}, {sizes}"
    if w.view == "repeats":
        return f"{w.remarks or 'some'} images come again and again, {sizes}"
    remarks = f" ({w.remarks})" if w.remarks else ""
    amount = "rare" if w.side == "under" else "common"
    # A generator can make poor horses, and so none that look like the reals.
    noun = "look" if result.all_differ else "kind of image"
    return f"{'another' if later else 'one'} {noun}{remarks} is too {amount}, {sizes}"


def _of_class(row: ClassRow) -> str:
    sizes = _sizes(row.real_share, row.estimated_fake_share)
    return f"the class {row.label} is too {row.verdict}, {sizes}"


def _sizes(real: float | None, fake: float | None, estimated: bool = False) -> str:
    return (
        f"at {'an estimated ' * estimated}{roughly(fake)} of fakes against {roughly(real)} of reals"
    )


def roughly(share: float | None) -> str:
    """Return a percentage for a sentence: whole, unless it is small."""
    if share and share < 0.095 and percent(share) != percent(0):
        return percent(share)
    return f"{share or 0:.0%}"
