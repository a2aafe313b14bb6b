"""The two kinds of rule, and what each is given."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fidwitness.analyse.distances import Estimate
from fidwitness.analyse.modes import Modes
from fidwitness.codeset import CodeSet, MomentSet
from fidwitness.errors import InputError, option
from fidwitness.results.base import Shown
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
            raise InputError(
                f"{option(self.keyword)}: the value cannot be computed for {result.real.source} "
                f"and {result.fake.source}. It needs a code for each image, and six images a side."
            )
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
class Measured:
    """A checkpoint against the reals."""

    images: CodeSet
    estimate: Estimate  # of the distance, at the smaller of the two checkpoints' counts
    copy_of: np.ndarray  # for each image, the real that it copies, or -1


@dataclass(frozen=True)
class AgainstBaseline:
    real: CodeSet
    fake: Measured
    baseline: Measured
    modes: Modes
    tolerance: float  # of the baseline's distance, on top of noise
    seed: int


@dataclass(frozen=True)
class BaselineRule:
    """A rule that applies whenever there is a baseline. It takes no setting of its own."""

    fails_on: str  # for help, as in "a worse FID"
    judge: Callable[[AgainstBaseline], list[Verdict]]
