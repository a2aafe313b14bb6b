"""The result of `batch`."""

import re
from dataclasses import dataclass, field

from fidwitness.results.base import Check, Record, Shown, Side
from fidwitness.results.comparison import Comparison


@dataclass(frozen=True)
class Rank:
    source: str
    name: str
    rank: int  # checkpoints within noise of each other share one
    tied: bool
    frechet_distance: float  # at the run's common count
    standard_error: float  # over fresh fakes, since every checkpoint meets the same reals
    report: str | None = None


@dataclass(frozen=True)
class Event:
    kind: str  # "rare" from the first checkpoint, "dropped" or "recovered"
    checkpoint: str


@dataclass(frozen=True)
class Track:
    label: str | None
    real_share: float
    real_images: list[str]
    shares: list[float]  # one per checkpoint
    intervals: list[tuple[float, float]]
    events: list[Event]
    shown: list[Shown] = field(repr=False)


@dataclass(frozen=True)
class Failure:
    source: str
    message: str


@dataclass(frozen=True)
class EarlierReport:
    """An earlier run's report on a checkpoint: its samples are gone, or this run had errors."""

    source: str
    report: str


@dataclass(frozen=True, kw_only=True)
class Batch(Record):
    real: Side
    common_count: int | None
    checkpoints: list[Comparison]  # in natural order
    ranking: list[Rank]  # best first
    modes: list[Track]
    errors: list[Failure]
    earlier_reports: list[EarlierReport] = field(default_factory=list)

    @property
    def common_checks(self) -> list[Check]:
        """Return the first checkpoint's checks of the kinds that every checkpoint has."""
        kinds = [{check.kind for check in result.checks} for result in self.checkpoints]
        first = self.checkpoints[0].checks if self.checkpoints else []
        return [c for c in first if c.count is None and all(c.kind in found for found in kinds)]

    @property
    def other_checks(self) -> dict[str, list[str]]:
        """Return, for each other kind of check, the checkpoints that have it."""
        said, found = {check.kind for check in self.common_checks}, dict[str, list[str]]()
        for result in self.checkpoints:
            for kind in dict.fromkeys(c.kind for c in result.checks if c.kind not in said):
                found.setdefault(kind, []).append(self.rank_of(result).name)
        return found

    @property
    def noise_floor(self) -> float | None:
        """What real images would score at the common count."""
        smallest = (result for result in self.checkpoints if result.fake.count == self.common_count)
        return next((result.noise_floor for result in smallest), None)

    @property
    def shown(self) -> list[Shown]:
        return [image for track in self.modes for image in track.shown]

    def rank_of(self, checkpoint: Comparison) -> Rank:
        return next(rank for rank in self.ranking if rank.source == checkpoint.fake.source)

    def scalars(self, prefix: str = "") -> dict[str, float]:
        parts = (
            result.scalars(f"{prefix}{self.rank_of(result).name}/") for result in self.checkpoints
        )
        return {name: value for part in parts for name, value in part.items()}


def natural_key(name: str) -> list[str | int]:
    """Sort step-900 before step-1000."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]
