"""A training run: its checkpoints ranked, and each mode of the reals followed through them."""

import re
from dataclasses import dataclass, field

import numpy as np

from fidwitness.analysis.distances import Estimate
from fidwitness.analysis.modes import Modes
from fidwitness.analysis.results import PRIVATE, Check, Comparison, Record, Shown, Side
from fidwitness.maths import permutation
from fidwitness.pipeline.codeset import CodeSet

_TIE = 1.96  # standard errors of a difference
# A mode is dropped below the first part of its real share, and recovered above the second.
_DROPPED, _RECOVERED = 2 / 3, 0.8
_EVIDENCE = 3.0
_MAX_TRACKS = 40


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
    shown: list[Shown] = field(repr=False, metadata=PRIVATE)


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
        return [
            check
            for check in first
            if check.count is None and all(check.kind in found for found in kinds)
        ]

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


def short_names(sources: list[str]) -> list[str]:
    """Drop the leading and trailing path parts that every source shares."""
    parts = [re.split(r"[/\\]", source.rstrip("/\\")) for source in sources]
    for end in (0, -1):
        while parts and all(len(path) > 1 and path[end] == parts[0][end] for path in parts):
            parts = [path[1:] if end == 0 else path[:-1] for path in parts]
    return ["/".join(path) for path in parts]


def ranking(sources: list[str], names: list[str], estimates: list[Estimate]) -> list[Rank]:
    """Rank by distance. A checkpoint ties with its group's best if within noise of it."""
    order = sorted(range(len(sources)), key=lambda i: estimates[i].distance)
    places: dict[int, int] = {}
    leader = None
    for place, i in enumerate(order, start=1):
        if leader is None or _apart(estimates[leader], estimates[i]):
            leader, places[i] = i, place
        else:
            places[i] = places[leader]
    shared = list(places.values())
    return [
        Rank(
            sources[i],
            names[i],
            places[i],
            shared.count(places[i]) > 1,
            estimates[i].distance,
            estimates[i].fake_error,
        )
        for i in order
    ]


def _apart(better: Estimate, worse: Estimate) -> bool:
    return worse.distance - better.distance > _TIE * np.hypot(better.fake_error, worse.fake_error)


def tracks(
    modes: Modes, real: CodeSet, names: list[str], counts: list[int], shares: np.ndarray
) -> list[Track]:
    """Follow the first partition's modes. `shares` is (checkpoints, modes)."""
    found = [
        Track(
            mode.label,
            mode.real_share,
            [real.names[row] for row in mode.rows],
            column.tolist(),
            [
                permutation.wilson(share, count * mode.reliability)
                for share, count in zip(column, counts, strict=True)
            ],
            _events(
                mode.real_share,
                len(real.names),
                names,
                [count * mode.reliability for count in counts],
                column,
            ),
            [Shown("real", row) for row in mode.rows],
        )
        for mode, column in ((modes.modes[index], shares[:, index]) for index in modes.followed)
    ]
    found.sort(
        key=lambda track: (
            not any(event.kind == "dropped" for event in track.events),
            not track.events,
            -track.real_share,
        )
    )
    return found[:_MAX_TRACKS]


def _events(
    real_share: float, real_count: int, names: list[str], counts: list[float], shares: np.ndarray
) -> list[Event]:
    def exceeds(first: tuple[float, float], second: tuple[float, float]) -> bool:
        return bool(
            permutation.evidence(
                np.array(first[0] * first[1]), np.array(second[0] * second[1]), first[1], second[1]
            )
            > _EVIDENCE
        )

    events, low = [], False
    since: list[tuple[float, float]] = []  # the checkpoints since the last event
    for name, now in zip(names, zip(shares, counts, strict=True), strict=True):
        short = now[0] <= _DROPPED * real_share and exceeds((real_share, real_count), now)
        if not since:
            kind = "rare" if short else None
        elif low and now[0] >= _RECOVERED * real_share and exceeds(now, min(since)):
            kind = "recovered"
        else:
            fell = short and now[0] <= _DROPPED * max(since)[0] and exceeds(max(since), now)
            kind = "dropped" if fell else None
        if kind:
            events.append(Event(kind, name))
            low, since = kind != "recovered", []
        since.append(now)
    return events
