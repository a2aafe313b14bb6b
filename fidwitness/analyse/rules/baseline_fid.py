"""Is the distance worse than the baseline's?"""

from math import hypot
from statistics import NormalDist

from fidwitness.analyse.rules.base import AgainstBaseline, BaselineRule
from fidwitness.results.gate import Verdict

_LEVEL = 0.003


def _judge(case: AgainstBaseline) -> list[Verdict]:
    now, before = case.fake.estimate, case.baseline.estimate
    count = min(len(side.images.names) for side in (case.fake, case.baseline))
    # Both face the same reals, whose sampling error therefore drops out.
    noise = NormalDist().inv_cdf(1 - _LEVEL) * hypot(now.fake_error, before.fake_error)
    limit = before.distance * (1 + case.tolerance) + noise
    message = (
        f"At {count:,} images each the {case.real.protocol.distance_name} is {now.distance:.4g}, "
        f"against the baseline's {before.distance:.4g}. The limit, with noise and a "
        f"{100 * case.tolerance:g}% tolerance, is {limit:.4g}."
    )
    return [Verdict("baseline-fid", now.distance <= limit, now.distance, limit, message)]


BASELINE_FID = BaselineRule("a worse FID", _judge)
