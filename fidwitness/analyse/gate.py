"""Pass or fail, by the rules in `rules/`."""

import math
from collections.abc import Mapping
from dataclasses import fields
from numbers import Real
from typing import Any

from fidwitness.analyse.modes import Modes
from fidwitness.analyse.rules import BASELINE_RULES, LIMITS
from fidwitness.analyse.rules.base import AgainstBaseline, Candidate
from fidwitness.codeset import CodeSet
from fidwitness.errors import InputError, option
from fidwitness.results.base import Side
from fidwitness.results.gate import Gate

GATE_OPTIONS = (*LIMITS, "baseline", "tolerance")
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


def require_modes(real: CodeSet, modes: Modes | None) -> Modes:
    if modes is None or not modes.followed:
        raise InputError(
            f"{real.source}: too few distinct images to tell whether a mode was lost. "
            f"Give at least 36, or use absolute limits without {option('baseline')}."
        )
    return modes


def judge(candidate: Candidate, limits: Limits, against: AgainstBaseline | None) -> Gate:
    verdicts = [LIMITS[name].judge(candidate, limit) for name, limit in limits.values.items()]
    if against:
        verdicts += [verdict for rule in BASELINE_RULES for verdict in rule.judge(against)]
    return Gate(
        **{item.name: getattr(candidate.result, item.name) for item in fields(candidate.result)},
        passed=all(verdict.passed for verdict in verdicts),
        rules=verdicts,
        baseline=Side.of(against.baseline.images) if against else None,
        detectable_loss=next(filter(None, (verdict.detectable_loss for verdict in verdicts)), None),
    )
