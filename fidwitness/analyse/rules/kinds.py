"""Kinds of image that the fakes have lost, or make too often, unlike the baseline."""

from dataclasses import replace

from fidwitness.analyse.baseline.power import detectable_loss
from fidwitness.analyse.modes import MIN_LOSS
from fidwitness.analyse.rules.base import AgainstBaseline, BaselineRule
from fidwitness.maths.discovery import MIN_DIFFERENCE
from fidwitness.results.change import Change
from fidwitness.results.gate import Verdict


def _lost(against: AgainstBaseline) -> list[Verdict]:
    if reason := against.why_no_parts:
        return [LOST_MODE.skipped(reason)]
    found = [c for c in against.worse if c.side == "under"]
    share, least = detectable_loss(against.case)
    if against.difference.shifted:
        seen = "Every image changed, so we cannot tell how small a loss would show."
    else:
        seen = f"For one with {share:.0%} of the reals, a loss of {least or 0:.0%} should show."
    verdicts = _verdicts(LOST_MODE, found, f"No mode is seen to be lost. {seen}")
    if least is None and verdicts[0].passed:
        reason = (
            "Even the whole of a typical mode might be lost unseen: the images are too few, or "
            "the baseline makes too little of it."
        )
        return [LOST_MODE.skipped(reason)]
    least = None if against.difference.shifted else least
    return [replace(verdict, detectable_loss=least) for verdict in verdicts]


def _common(against: AgainstBaseline) -> list[Verdict]:
    if reason := against.why_no_parts:
        return [TOO_COMMON.skipped(reason)]
    found = [c for c in against.worse if c.side == "over" and c.view != "repeats"]
    passed = "No kind of image is seen to have become too common."
    if against.difference.shifted:
        passed += " Every image changed, so only a gross excess would count."
    return _verdicts(TOO_COMMON, found, passed)


def _repeats(against: AgainstBaseline) -> list[Verdict]:
    found = [c for c in against.worse if c.view == "repeats"]
    return [_breach(REPEATS, c, c.fake_share, c.baseline_share) for c in found] or [
        Verdict(
            REPEATS.name,
            True,
            None,
            None,
            "The fakes are not seen to repeat each other more than the baseline's images do.",
        )
    ]


def _verdicts(rule: BaselineRule, found: list[Change], passed: str) -> list[Verdict]:
    """Return a verdict for each change that is large enough, or one pass."""
    limit = MIN_LOSS
    breaches = [
        _breach(
            rule,
            c,
            *((c.real_share, MIN_DIFFERENCE) if c.view == "neighbours" else (c.size, limit)),
        )
        for c in found
        if c.view == "neighbours" or c.size >= limit
    ]
    largest = max((c.size for c in found), default=0.0)
    if found:
        passed = f"The worst change is by {largest:.0%}, within the limit of {limit:.0%}."
    return breaches or [Verdict(rule.name, True, largest, limit, passed, number_format=".0%")]


def _breach(
    rule: BaselineRule, change: Change, value: float | None, limit: float | None
) -> Verdict:
    return Verdict(
        rule.name,
        False,
        value,
        limit,
        change.message,
        change.label,
        change.real_images,
        change=change,
        number_format=".1%",
    )


LOST_MODE = BaselineRule("lost-mode", "a lost mode", _lost)
TOO_COMMON = BaselineRule("too-common", "a kind of image that became too common", _common)
REPEATS = BaselineRule("repeats", "more repeats", _repeats)
