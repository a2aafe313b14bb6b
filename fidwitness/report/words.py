"""The sentences and number formats that the screen, the sheets and the pages share."""

import re
from collections.abc import Iterator

from fidwitness import methods
from fidwitness.analysis.batch import Batch
from fidwitness.analysis.results import Check, Comparison, Record, Witness
from fidwitness.maths.discovery import is_large
from fidwitness.maths.scan import LEVEL

SIDE_TITLES = {"under": "Too rare in fake", "over": "Too common in fake"}
# Control characters and direction overrides, which a file name may hold.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text)


def number(value: float | None) -> str:
    if value is None:
        return "n/a"
    return (
        f"{value:,.1f}"
        if abs(value) >= 10
        else f"{value:.2f}"
        if abs(value) >= 0.1
        else f"{value:.2g}"
    )


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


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


def headline(result: Comparison) -> str:
    error = "" if result.standard_error is None else f" ± {number(result.standard_error)}"
    return f"{number(result.frechet_distance)}{error}"


def floor(result: Comparison | Batch) -> str:
    if result.noise_floor is None:
        return ""
    return f"two real samples of these sizes would score about {number(result.noise_floor)}"


def other_witness(result: Comparison) -> str:
    """Return the name and distance of the witness, unless it is the default."""
    if (result.witness, result.kernel) == methods.DEFAULT:
        return ""
    kernel = (
        ""
        if result.bandwidth is None
        else f", Gaussian kernel of bandwidth {number(result.bandwidth)}"
    )
    value = f"{result.witness_distance:.4g}"
    if result.witness_bounds:
        value = "between {:.4g} and {:.4g}".format(*result.witness_bounds)
    return f"{methods.WITNESSES[result.witness]} (witness {result.witness}{kernel}): {value}"


def verdict(result: Comparison) -> str:
    if all(witness.p_value is None for witness in result.witnesses):
        return "One side has only moments, so the directions below are untested."
    if count := len(result.findings):
        return f"{count} finding{'s' * (count > 1)}: differences too large to be chance."
    return "No finding: no group of images is clearly too rare or too common."


def standing(witness: Witness) -> str:
    """Return why a witness is no finding, or nothing if it is one."""
    if witness.significant:
        return ""
    if witness.p_value is None:
        return "untested"
    if witness.p_value > LEVEL:
        return "within noise"
    fewer, more = sorted((witness.real_share or 0, witness.fake_share or 0))
    return "part of another finding" if is_large(more, fewer) else "too slight to count"


def size(witness: Witness) -> str:
    if witness.real_share is None:
        return ""
    return (
        f"{percent(witness.real_share)} of real images look like this, and "
        f"{percent(witness.fake_share)} of fakes"
    )


def whole_class(witness: Witness, result: Comparison) -> str:
    """Return what the estimate of class shares says about a witness's label."""
    row = next((row for row in result.classes if row.label == witness.label), None)
    if row is None or not witness.significant:
        return ""
    shares = (
        f"about {percent(row.estimated_fake_share)} of fakes, against {percent(row.real_share)} "
        "of reals"
    )
    if witness.whole_class:
        return f"The class {row.label} itself is too {row.verdict}: {shares}."
    return (
        f"This is about how these images look, not clearly about the class {row.label} ({shares})."
    )


def numbered(result: Comparison) -> Iterator[tuple[int, Witness]]:
    """Yield each witness with its rank on its own side."""
    for side in SIDE_TITLES:
        yield from enumerate((w for w in result.witnesses if w.side == side), start=1)


def context(result: Comparison) -> list[tuple[str, str, str]]:
    """Return each computed number's name, value, and how to read it."""
    name, bures, chance = (
        result.protocol.distance_name,
        result.max_sliced_bures,
        result.bures_noise_floor,
    )
    rows = [
        (
            "Standard error",
            result.standard_error,
            "",
            f"Fresh samples of these sizes would move the {name} by about this much.",
        ),
        (
            "Noise floor",
            result.noise_floor,
            "",
            "What a perfect generator would score at these counts.",
        ),
        (
            f"{name} at infinity",
            result.frechet_infinity,
            "",
            "The value that unlimited fakes would give, against these reals.",
        ),
        (
            "Max-sliced Bures, under",
            bures.under,
            chance and f"real against real: {number(chance)}",
            "The widest gap along one direction where the fakes have too little. Lower is better.",
        ),
        (
            "Max-sliced Bures, over",
            bures.over,
            chance and f"real against real: {number(chance)}",
            "The same where they have too much.",
        ),
        (
            "KID",
            result.kid,
            "",
            "A distance with no floor: a perfect generator scores about 0 at any count.",
        ),
        (
            "Precision",
            result.precision,
            "",
            "The share of fakes that lie among the reals. Low means poor quality.",
        ),
        (
            "Recall",
            result.recall,
            "",
            "The share of reals that lie among the fakes. Low means poor variety.",
        ),
        (
            "Density",
            result.density,
            "",
            "Like precision, but less swayed by outliers. A perfect generator scores about 1.",
        ),
        (
            "Coverage",
            result.coverage,
            "",
            "The share of reals with a fake close by. It rises with the number of fakes.",
        ),
        (
            "Inception Score",
            result.inception_score,
            f"± {number(result.inception_score_std)}",
            "How sure and how varied the classifier's labels are. Higher is better; it ignores "
            "the reals.",
        ),
        (
            "Median realism",
            result.realism.median,
            f"held-out reals: {number(result.realism.held_out_real_median)}",
            "Above 1 a fake lies among the reals. It means little unless it is well below the "
            "held-out reals'.",
        ),
    ]
    return [
        (title, number(value) + (f" ({extra})" if extra else ""), reading)
        for title, value, extra, reading in rows
        if value is not None
    ]


def row_heading(witness: Witness, side: str) -> str:
    if side == witness.heavy:
        return "Real images of this kind" if side == "real" else "Fakes of this kind"
    return "The closest that the fakes come" if side == "fake" else "The closest real images"


def mode_name(label: str | None, number: int) -> str:
    return label or f"Mode {number}"


def first_few(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def batch_checks(result: Batch) -> list[Check]:
    """Return the checks that all checkpoints share, and where to read about the others."""
    found = list(result.common_checks)
    for kind, names in result.other_checks.items():
        where = first_few(names)
        found.append(
            Check(kind, f"The {kind} check applies to {where}; each one's report says more.")
        )
    return found


def story(result: Batch) -> list[str]:
    """Return what happened to the modes through a run."""
    lines, rare = [], []
    for number, track in enumerate(result.modes, start=1):
        name = mode_name(track.label, number)
        rare += [name for event in track.events if event.kind == "rare"]
        lines += [
            f"{name} was {event.kind} at {event.checkpoint}."
            for event in track.events
            if event.kind != "rare"
        ]
    return ([f"Rare from the first checkpoint: {', '.join(rare)}."] if rare else []) + lines
