"""A gate's rules, in the order of their verdicts. A new one is an import here."""

# ruff: noqa: F401, I001
from fidwitness.analyse.rules.base import BaselineRule, Limit

from fidwitness.analyse.rules.limits import MAX_FID, MAX_BURES, MAX_KID
from fidwitness.analyse.rules.limits import MIN_PRECISION, MIN_RECALL, MIN_REALISM, MAX_COPIES
from fidwitness.analyse.rules.numbers import BASELINE_FID
from fidwitness.analyse.rules.kinds import LOST_MODE
from fidwitness.analyse.rules.numbers import BASELINE_COPIES
from fidwitness.analyse.rules.kinds import TOO_COMMON, REPEATS
from fidwitness.analyse.rules.faults import LOST_VARIETY, NEW_FAULT

_LISTED = list(globals().values())
LIMITS = {rule.keyword: rule for rule in _LISTED if isinstance(rule, Limit)}
BASELINE_RULES = [rule for rule in _LISTED if isinstance(rule, BaselineRule)]
