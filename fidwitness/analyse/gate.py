"""Pass or fail, by the rules in `rules/`."""

import math
from collections.abc import Mapping
from dataclasses import fields
from numbers import Real
from typing import Any

from fidwitness.analyse.rules import BASELINE_RULES, LIMITS
from fidwitness.analyse.rules.base import AgainstBaseline, Candidate
from fidwitness.codeset import FEW_IMAGES
from fidwitness.errors import InputError, option
from fidwitness.results.comparison import Comparison
from fidwitness.results.gate import Gate, Verdict

GATE_OPTIONS = (*LIMITS, "baseline", "train", "tolerance")
DEFAULT_TOLERANCE = 0.02


class Limits:
    """The numbers among a gate's options, checked."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        given = (name for name in LIMITS if name in options)
        self.values = {name: _number(name, options[name], *LIMITS[name].allowed) for name in given}
        self.tolerance = _number("tolerance", options.get("tolerance", DEFAULT_TOLERANCE), 0, 1)
        if not self.values and "baseline" not in options:
            raise InputError(
                f"The gate has no rule. Pass {option('baseline')} or a limit such as "
                f"{option('max_fid')}, or put them under [tool.fidwitness] in pyproject.toml or "
                f"the file given to {option('config')}."
            )


def _number(name: str, value: Any, least: float, most: float) -> float:
    numeric = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not (numeric and least <= value <= most):
        lower = f", {least:g} or more" if least > -math.inf else ""
        within = f" from {least:g} to {most:g}" if most < math.inf else lower
        raise InputError(f"{option(name)} is {value!r}; it must be a number{within}.")
    return value


def _too_few(result: Comparison) -> str:
    """Return why no rule can pass, if a set has too few images to show a defect."""
    for side in (result.fake, result.baseline, result.real):
        if side and side.count and side.count < FEW_IMAGES:
            return (
                f"{side.source}: {side.count} images are too few to judge. Give at least "
                f"{FEW_IMAGES}; small defects need 1,000 or more."
            )
    return ""


def judge(candidate: Candidate, limits: Limits, against: AgainstBaseline | None) -> Gate:
    result, reason = candidate.result, _too_few(candidate.result)
    verdicts = [LIMITS[name].judge(candidate, limit) for name, limit in limits.values.items()]
    if reason:  # a limit can be breached by any number of images, but a test needs more
        verdicts = [
            v if v.passed is False else Verdict(v.rule, None, v.value, v.limit, reason)
            for v in verdicts
        ]
        verdicts += [
            Verdict(rule.name, None, None, None, reason) for rule in BASELINE_RULES if against
        ]
    elif against:
        verdicts += [verdict for rule in BASELINE_RULES for verdict in rule.judge(against)]
    outcomes = {verdict.passed for verdict in verdicts if not verdict.skipped}
    return Gate(
        **{item.name: getattr(result, item.name) for item in fields(result)},
        passed=False if False in outcomes else None if None in outcomes else True,
        rules=verdicts,
        detectable_loss=next(filter(None, (verdict.detectable_loss for verdict in verdicts)), None),
    )
