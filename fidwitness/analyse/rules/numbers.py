"""The distance and the copies, against the baseline's. They are judged whatever the baseline."""

import numpy as np

from fidwitness.analyse.baseline.case import PARTS, critical_z
from fidwitness.analyse.checks import copied
from fidwitness.analyse.rules.base import AgainstBaseline, BaselineRule
from fidwitness.maths.scan import LEVEL
from fidwitness.maths.shares import exact_p
from fidwitness.results.base import SHOWN
from fidwitness.results.gate import Verdict

# The least rise in the share of copies, as a ratio and in the share: large sets hold natural twins.
_MIN_RATIO, _MIN_RISE = 1.5, 0.002


def _distance(against: AgainstBaseline) -> list[Verdict]:
    case, tolerance = against.case, against.tolerance
    now, before = case.fake.estimate.distance, case.baseline.estimate
    # Both face the same reals. The fakes' error is taken to be the baseline's, as it is if nothing
    # changed: their own would grow with every bad image.
    limit = before.distance * (1 + tolerance) + critical_z("distance") * 2**0.5 * before.fake_error
    message = (
        f"At {case.count:,} images each the {case.real.protocol.distance_name} is {now:.4g}, "
        f"against the baseline's {before.distance:.4g}. The limit, with noise and a "
        f"{100 * tolerance:g}% tolerance, is {limit:.4g}."
    )
    worse = (each for _, each in against.result.named_changes() if each.change == "worse")
    return [
        Verdict(
            BASELINE_FID.name, bool(now <= limit), now, limit, message, change=next(worse, None)
        )
    ]


def _copies(against: AgainstBaseline) -> list[Verdict]:
    now, before = against.case.fake.copy_of, against.case.baseline.copy_of
    counts, has, had = np.arange(len(now) + 1), int(np.sum(now >= 0)), int(np.sum(before >= 0))
    by_chance = exact_p(counts, had, len(now), len(before)) > LEVEL * PARTS["copies"]
    allowed = by_chance | (counts / len(now) < _MIN_RATIO * had / len(before) + _MIN_RISE)
    limit, result = int(np.flatnonzero(allowed)[-1]), against.result
    message = (
        f"{has:,} of {len(now):,} fakes copy a {result.original} image, against {had:,} of the "
        f"baseline's {len(before):,}. The limit is {limit:,}."
    )
    shown = copied(*result.originals, result.fake_images.names, now, SHOWN)
    return [Verdict(BASELINE_COPIES.name, has <= limit, has, limit, message, shown=shown)]


BASELINE_FID = BaselineRule("baseline-fid", "a worse FID", _distance)
BASELINE_COPIES = BaselineRule("baseline-copies", "more copies", _copies)
