"""The two kinds of rule, and what each is given."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from fidwitness.analyse.baseline.case import Case
from fidwitness.analyse.baseline.difference import Difference
from fidwitness.codeset import MomentSet
from fidwitness.errors import option
from fidwitness.results.base import Shown
from fidwitness.results.change import Change
from fidwitness.results.comparison import Comparison
from fidwitness.results.gate import Verdict


@dataclass(frozen=True)
class Candidate:
    """The checkpoint that is judged."""

    result: Comparison
    real: MomentSet
    fake: MomentSet


@dataclass(frozen=True)
class Limit:
    """A bound on one number. It becomes a flag, a key in pyproject.toml and a key of `limits`."""

    name: str  # "max-..." or "min-..."
    title: str  # of the number; "{distance}" stands for FID or its other name
    help: str
    value: Callable[[Candidate], float | None]  # None if it cannot be computed
    allowed: tuple[float, float] = (0, math.inf)  # for the limit
    counts_fakes: bool = False  # so a limit below 1 is a share of them
    floor: Callable[[Candidate], float | None] = lambda _: None  # what real images would score
    # What explains a breach: rows by heading, or else the best witness, on `side` if one is named.
    shown: Callable[[Candidate], dict[str, list[Shown]]] = lambda _: {}
    side: str | None = None

    @property
    def keyword(self) -> str:
        return self.name.replace("-", "_")

    def judge(self, candidate: Candidate, limit: float) -> Verdict:
        result = candidate.result
        if (value := self.value(candidate)) is None:
            message = (
                f"{option(self.keyword)}: the value cannot be computed for {result.real.source} "
                f"and {result.fake.source}. It needs a code for each image, and six images a side."
            )
            return Verdict(self.name, None, None, limit, message)
        if self.counts_fakes and limit < 1:
            limit *= result.fake.count or 0
        highest = self.name.startswith("max")
        passed = bool(value <= limit if highest else value >= limit)
        relation = "within" if passed else "above" if highest else "below"
        title = self.title.format(distance=result.protocol.distance_name)
        message = f"{title} is {value:.6g}, {relation} the limit of {limit:.6g}."
        if not passed and (floor := self.floor(candidate)) and limit < floor:
            message += f" Even real images would score about {floor:.3g} at these counts."
        shown = self.shown(candidate)
        return Verdict(self.name, passed, value, limit, message, shown=shown, side=self.side)


@dataclass(frozen=True)
class AgainstBaseline:
    result: Comparison  # with its changes
    case: Case
    difference: Difference
    tolerance: float  # of the baseline's distance, on top of noise

    @property
    def worse(self) -> list[Change]:
        return [change for change in self.result.changes if change.change == "worse"]

    @property
    def why_only_numbers(self) -> str:
        broken = "The baseline has collapsed or does not overlap the reals, so it sets no standard."
        return broken if self.case.baseline.is_broken else ""

    @property
    def why_no_parts(self) -> str:
        moved = self.case.fake.is_broken or self.difference.hidden
        fault = "A fault throughout the fakes hides what became of any one kind of image."
        return self.why_only_numbers or (fault if moved else "")


@dataclass(frozen=True)
class BaselineRule:
    """A rule that applies whenever there is a baseline. It takes no setting of its own."""

    name: str
    fails_on: str  # for help, as in "a worse FID"
    judge: Callable[[AgainstBaseline], list[Verdict]]

    def skipped(self, reason: str) -> Verdict:
        return Verdict(self.name, None, None, None, reason, skipped=True)
