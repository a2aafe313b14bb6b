"""What changed, in at most three sentences: the distance, what got worse, and what got better."""

from dataclasses import replace

from fidwitness.analyse.summary import roughly
from fidwitness.codeset import FEW_IMAGES
from fidwitness.results.change import Change, CopiesChange, FaultChange
from fidwitness.results.comparison import Comparison

_ITEMS = 3


def changes_summarised(result: Comparison) -> Comparison:
    if not (distance := result.distance_change):
        return result
    if any(check.kind == "same-as-baseline" for check in result.checks):
        return replace(result, change_summary=["The fakes are the baseline's own images."])
    verb = {"better": "fell", "worse": "rose", None: "did not clearly change, going"}[
        distance.change
    ]
    low, high = distance.interval
    said = [
        f"At {distance.count:,} images each, the {result.protocol.distance_name} {verb} from "
        f"{distance.baseline:.4g} to {distance.fake:.4g} "
        f"(95% interval of the change: {low:+.3g} to {high:+.3g})."
    ]
    for change in ("worse", "better"):
        clauses = (
            [_of_copies(result, result.copies_change)]
            if result.copies_change and result.copies_change.change == change
            else []
        )
        clauses += [_of_fault(each) for each in result.overall_changes if each.change == change]
        clauses += [_clause(each) for each in result.changes if each.change == change]
        if (more := len(clauses) - _ITEMS) > 1:
            clauses[_ITEMS:] = [f"and {more} more"]
        if clauses:
            said.append(f"{change.capitalize()}: {'; '.join(clauses)}.")
    if len(said) == 1 and distance.count < FEW_IMAGES:
        said.append("With so few images, we cannot tell what else changed.")
    elif len(said) == 1:
        said.append("No fault and no kind of image got clearly better or worse.")
    changes = [replace(change, message=_sentence(change)) for change in result.changes]
    return replace(result, change_summary=said, changes=changes)


def _of_copies(result: Comparison, copies: CopiesChange) -> str:
    assert result.baseline and result.baseline.count and result.fake.count
    before, now = copies.baseline / result.baseline.count, copies.fake / result.fake.count
    return f"copies of {result.original} images went from {roughly(before)} to {roughly(now)}"


def _of_fault(fault: FaultChange) -> str:
    return fault.message[0].lower() + fault.message[1:-1]


def _sentence(change: Change) -> str:
    clause = _clause(change)
    return f"{clause[0].upper()}{clause[1:]}."


def _clause(c: Change) -> str:
    if c.view == "neighbours":
        who = "the baseline's images" if c.change == "worse" else "the fakes"
        return (
            f"about {roughly(c.real_share)} of the reals, of many kinds, have only {who} near them"
        )
    remarks = f" ({c.remarks})" if c.remarks else ""
    whole = f"the class {c.label}" if c.whole_class else c.attribute and c.attribute.title
    kind = "a look that most reals have" if (c.real_share or 0) > 0.5 else "a kind of image"
    subject = {
        "repeats": f"pictures{remarks} that come {c.times} times or more",
        "strays": f"images that resemble no real{remarks}",
    }.get(c.view, whole or kind + remarks)
    verb = "rose" if (c.fake_share or 0) > (c.baseline_share or 0) else "fell"
    return (
        f"{subject} {verb} from {roughly(c.baseline_share)} to {roughly(c.fake_share)}, "
        f"against {roughly(c.real_share)} of the reals"
    )
