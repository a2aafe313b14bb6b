"""The distance and the copies, against the baseline's. They are judged whatever the baseline."""

from fidwitness.analyse.baseline.case import critical_z
from fidwitness.analyse.checks import copied
from fidwitness.analyse.rules.base import AgainstBaseline, BaselineRule
from fidwitness.results.base import SHOWN
from fidwitness.results.gate import Verdict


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
    result, case, copies = against.result, against.case, against.difference.copies
    message = (
        f"{copies.fake:,} of {case.fake.count:,} fakes copy a {result.original} image, against "
        f"{copies.baseline:,} of the baseline's {case.baseline.count:,}. "
        f"The limit is {copies.limit:,}."
    )
    shown = copied(*result.originals, result.fake_images.names, case.fake.copy_of, SHOWN)
    passed = copies.change != "worse"
    return [Verdict(BASELINE_COPIES.name, passed, copies.fake, copies.limit, message, shown=shown)]


BASELINE_FID = BaselineRule("baseline-fid", "a worse FID", _distance)
BASELINE_COPIES = BaselineRule("baseline-copies", "more copies", _copies)
