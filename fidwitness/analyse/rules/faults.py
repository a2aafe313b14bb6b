"""Lost variety, and faults of the whole set that are new or clearly worse."""

from fidwitness.analyse.faults.spread import CROWDED
from fidwitness.analyse.rules.base import AgainstBaseline, BaselineRule
from fidwitness.results.change import FaultChange
from fidwitness.results.gate import Verdict


def _variety(against: AgainstBaseline) -> list[Verdict]:
    if reason := against.why_only_numbers:
        return [LOST_VARIETY.skipped(reason)]
    worse = [f for f in against.result.overall_changes if f.change == "worse"]
    if found := [_breach(LOST_VARIETY, fault) for fault in worse if fault.kind in CROWDED]:
        return found
    if worse:
        return [
            LOST_VARIETY.skipped(
                "Variety that is lost along with a new fault is put down to that fault."
            )
        ]
    return [
        Verdict(
            LOST_VARIETY.name,
            True,
            None,
            None,
            "The fakes are not seen to have less variety than the baseline.",
        )
    ]


def _faults(against: AgainstBaseline) -> list[Verdict]:
    if reason := against.why_only_numbers:
        return [NEW_FAULT.skipped(reason)]
    worse = (f for f in against.result.overall_changes if f.change == "worse")
    if found := [_breach(NEW_FAULT, fault) for fault in worse if fault.kind not in CROWDED]:
        return found
    for images in (against.case.real, *against.case.pair.sets):
        if images.summaries is None:
            what = "holds bare codes" if images.facts is None else "is an older reference file"
            reason = (
                f"{images.source} {what}, which cannot show blur, noise, patterns, tone or colour."
            )
            return [
                NEW_FAULT.skipped(
                    f"{reason} Give its images, or a new file from `fidwitness stats`."
                )
            ]
    message = "No fault of the whole set is new or clearly worse."
    if not (against.case.fake.pair.same_scale and against.case.baseline.pair.same_scale):
        message += " Blur, sharpness and noise were left out, as the images differ in size."
    return [Verdict(NEW_FAULT.name, True, None, None, message)]


def _breach(rule: BaselineRule, fault: FaultChange) -> Verdict:
    message = f"{fault.message} {fault.values}"
    return Verdict(
        rule.name,
        False,
        fault.step,
        fault.limit,
        message,
        fault.kind,
        change=fault,
        number_format=".2g",
    )


LOST_VARIETY = BaselineRule("lost-variety", "lost variety", _variety)
NEW_FAULT = BaselineRule("new-fault", "a new or worse fault of the whole set", _faults)
