"""Do more of the fakes copy a real image than the baseline's did?"""

import numpy as np

from fidwitness.analyse.checks import copied
from fidwitness.analyse.rules.base import AgainstBaseline, BaselineRule
from fidwitness.maths.shares import exact_p
from fidwitness.results.base import SHOWN
from fidwitness.results.gate import Verdict

_LEVEL = 0.002
_MIN_RISE = 0.002  # of the fakes; large sets hold a few natural twins


def _judge(case: AgainstBaseline) -> list[Verdict]:
    now, before = case.fake.copy_of, case.baseline.copy_of
    counts, has, had = np.arange(len(now) + 1), int(np.sum(now >= 0)), int(np.sum(before >= 0))
    # Fisher's exact test, for every count that the fakes might have shown.
    by_chance = exact_p(counts, had, len(now), len(before)) > _LEVEL
    allowed = by_chance | (counts / len(now) < 1.5 * had / len(before) + _MIN_RISE)
    limit = int(np.flatnonzero(allowed)[-1])
    message = (
        f"{has:,} of {len(now):,} fakes copy a real image, against {had:,} of the "
        f"baseline's {len(before):,}. The limit is {limit:,}."
    )
    shown = copied(case.real, case.fake.images, now, SHOWN)
    return [Verdict("baseline-copies", has <= limit, has, limit, message, shown=shown)]


BASELINE_COPIES = BaselineRule("more copies", _judge)
