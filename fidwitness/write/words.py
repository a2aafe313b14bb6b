"""The sentences and number formats that the screen, the sheets and the pages share."""

import re
from collections.abc import Iterator

import numpy as np

from fidwitness.results.atlas import MAP_NEIGHBOURS, Map
from fidwitness.results.base import Record, percent
from fidwitness.results.batch import Batch
from fidwitness.results.comparison import ClassRow, Comparison
from fidwitness.results.fault import Fault
from fidwitness.results.witness import Witness

SIDE_TITLES = {"under": "Too rare among the fakes", "over": "Too common among the fakes"}
WHOSE = {"real": "Real images", "baseline": "The baseline's images", "fake": "Fakes"}
LOOKS_DIFFER = "The shares in the first line differ, as they include look-alikes of other classes."
WITHHELD = (
    "We cannot tell each class's share of the fakes: they do not look like any mixture of the "
    "reals' classes. To have them counted, save the fakes in a folder per class."
)
# Control characters and direction overrides, which a file name may hold.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

# By a number's key in `scalars`: its title, and how to read it.
_READINGS = {
    "standard_error": "Standard error: Fresh samples of these sizes would move the {} by about "
    "this much.",
    "noise_floor": "Noise floor: What a perfect generator would score at these counts.",
    "frechet_infinity": "{} at infinity: The value that unlimited fakes would give, against these "
    "reals.",
    "max_sliced_bures/under": "Max-sliced Bures, under: Like the distance, but along the one "
    "direction where the fakes fall furthest short of the reals. Lower is better.",
    "max_sliced_bures/over": "Max-sliced Bures, over: The same where they most exceed them.",
    "kid": "KID: A distance with no floor: a perfect generator scores about 0 at any count.",
    "precision": "Precision: The share of fakes that lie among the reals. Low means poor quality.",
    "recall": "Recall: The share of reals that lie among the fakes. Low means poor variety.",
    "variety/fake": "Variety: The effective number of different fakes, among up to 1,000.",
    "density": "Density: Like precision, but less swayed by outliers. A perfect generator scores "
    "about 1.",
    "coverage": "Coverage: The share of reals with a fake close by. It rises with the number of "
    "fakes.",
    "inception_score": "Inception Score: How sure and how varied the classifier's labels are. "
    "Higher is better; it ignores the reals.",
    "realism/median": "Median realism: Above 1 a fake lies among the reals. It means little unless "
    "it is well below the held-out reals'.",
}


def visible(text: str) -> str:
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text)


def number(value: float | None) -> str:
    if value is None:
        return "n/a"
    return format(value, ",.1f" if abs(value) >= 10 else ".2f" if abs(value) >= 0.1 else ".2g")


def p_value(value: float | None) -> str:
    if value is None:
        return "n/a"
    return "<0.001" if value < 0.001 else f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def p_phrase(p: float | None) -> str:
    text = p_value(p)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def distance_name(result: Record) -> str:
    name = result.protocol.distance_name
    return name if result.protocol.is_fid else f"{name} ({result.protocol.encoder})"


def share_title(result: Record) -> str:
    return "share of the FID" if result.protocol.is_fid else "share of the distance"


def headline(result: Comparison) -> str:
    error = "" if result.standard_error is None else f" ± {number(result.standard_error)}"
    return f"{number(result.frechet_distance)}{error}"


def floor(result: Comparison | Batch) -> str:
    if result.noise_floor is None:
        return ""
    return f"two real samples of these sizes would score about {number(result.noise_floor)}"


def other_witness(result: Comparison) -> str:
    """Return the name and distance of the witness, unless it is the default."""
    if not result.witness_title:
        return ""
    width = result.bandwidth
    kernel = f", Gaussian kernel of bandwidth {number(width)}" if width else ""
    value = f"{result.witness_distance:.4g}"
    if result.witness_bounds:
        value = "between {:.4g} and {:.4g}".format(*result.witness_bounds)
    return f"{result.witness_title} (witness {result.witness}{kernel}): {value}"


def fault_values(fault: Fault) -> tuple[str, str]:
    return format(fault.real, fault.number_format), format(fault.fake, fault.number_format)


def fault_size(fault: Fault) -> str:
    real, fake = fault_values(fault)
    share = (
        "" if fault.explained is None else f" It explains {fault.explained:.0%} of the difference."
    )
    title = fault.measure[0].upper() + fault.measure[1:]
    return f"{title}: real {real}, fake {fake} ({p_phrase(fault.p_value)}).{share}"


def about_witnesses(result: Comparison) -> str:
    """Return what the witnesses were sought against, or why they are untested."""
    if spoiled := [w for w in result.witnesses if w.spoiled]:
        count = int(np.sum(~np.isnan(spoiled[0].real_scores)))
        return (
            f"To see what else differs, we gave {count} reals the same "
            f"fault{'s' * (len(result.witnesses_beyond) > 1)} and compared the fakes with those."
        )
    if result.has_examples:
        return "The sides have too little in common to compare their parts, so these are examples."
    return ""


def how_to_name(result: Comparison) -> str:
    unnamed = (w for w in (*result.findings, *result.changes) if w.ranked and not w.has_name)
    if result.named_in_words or result.protocol.encoder == "codes" or not any(unnamed):
        return ""
    return "To name findings in words, compare with --words, which needs fidwitness[words]."


def beyond(witness: Witness) -> str:
    return "The pictures show those reals as they were, without the faults." * witness.spoiled


def intervals(witness: Witness) -> str:
    both = witness.real_share_interval, witness.fake_share_interval
    real, fake = (" to ".join(map(percent, each or [None])) for each in both)
    return f"The 95% intervals are {real} for the reals, and {fake} for the fakes."


def apart(drawn: Map) -> str:
    real, fake = (f"{np.mean(half):.0%}" for half in np.split(drawn.alone, 2))
    return (
        f"Shading marks where only one side reaches: {real} of the reals and {fake} of the fakes "
        f"have no image of the other side among their {MAP_NEIGHBOURS} nearest. If the sets were "
        "alike, the colours would mix everywhere."
    )


def size(witness: Witness) -> str:
    if witness.real_share is None:
        return ""
    what = "are one of several alike" if witness.view == "repeats" else "look like this"
    if witness.is_attribute:
        what = "have this label"
    elif witness.view == "words":
        what = "that the text-image model saw look like this"
    real, fake = percent(witness.real_share), percent(witness.fake_share)
    reals = "reals that were given the fakes' faults" if witness.spoiled else "real images"
    return f"{real} of {reals} {what}, and {fake} of fakes"


def whole_class(witness: Witness, result: Comparison) -> str:
    """Return what the estimate of class shares says about a witness's label."""
    if (value := witness.attribute) and not witness.is_attribute:
        shares = _shares(value.real_share, value.fake_share)
        return f"The label {value.title} itself is too {value.verdict}: {shares}."
    row = next((row for row in result.classes if row.label == witness.label), None)
    if row is None or row.estimated_fake_share is None or not witness.significant:
        return ""
    if witness.whole_class:
        return _class_verdict(row)
    shares = _shares(row.real_share, row.estimated_fake_share)
    doubt = f"not clearly about the class {row.label} ({shares})"
    return f"This is about how these images look, {doubt}."


def class_verdicts(result: Comparison) -> list[str]:
    lines = [_class_verdict(row) for row in result.classes if row.verdict]
    return lines if len(lines) <= 6 else [*lines[:5], f"{len(lines) - 5} more are in the report."]


def _class_verdict(row: ClassRow) -> str:
    shares = _shares(row.real_share, row.estimated_fake_share)
    return f"The class {row.label} itself is too {row.verdict}: {shares}."


def _shares(real: float, fake: float | None) -> str:
    return f"about {percent(fake)} of fakes, against {percent(real)} of reals"


def context(result: Comparison) -> Iterator[tuple[str, str, str]]:
    """Yield each computed number's name, value, and how to read it."""
    name, floor = result.protocol.distance_name, result.bures_noise_floor
    chance = floor and f"real against real: {number(floor)}"
    beside = {
        "max_sliced_bures/under": chance,
        "max_sliced_bures/over": chance,
        "variety/fake": result.variety and f"reals: {number(result.variety.real)}",
        "inception_score": f"± {number(result.inception_score_std)}",
        "realism/median": f"held-out reals: {number(result.realism.held_out_real_median)}",
    }
    values = result.scalars()
    for key in filter(values.__contains__, _READINGS):
        title, reading = _READINGS[key].format(name).split(": ", 1)
        extra = f" ({beside[key]})" if beside.get(key) else ""
        yield title, number(values[key]) + extra, reading


def row_heading(witness: Witness, side: str) -> str:
    if witness.view == "repeats":
        return "Repeated real images" if side == "real" else "Repeated fakes"
    if side == witness.heavy:
        return "Real images of this kind" if side == "real" else "Fakes of this kind"
    return "The closest that the fakes come" if side == "fake" else "The closest real images"


def first_few(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def pin(name: str) -> str:
    """Return a witness's short name: R1 for the first that is too rare, C1 for too common."""
    return name.replace("under-", "R").replace("over-", "C")
