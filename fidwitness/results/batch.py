"""The result of `batch`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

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
    copying: bool  # it then comes after all that do not
    report: str | None = None


@dataclass(frozen=True)
class Event:
    kind: str  # one of those below, or "dropped", "swelled" or "appeared"
    checkpoint: str

    @property
    def at_start(self) -> bool:
        return self.kind in ("rare", "common", "present")

    @property
    def is_an_end(self) -> bool:
        return self.kind in ("recovered", "settled", "ended")


class _Followed:
    events: list[Event]

    def amiss(self, so_far: Sequence[str]) -> str | None:
        """Return the kind of event that still holds at the last of some checkpoints."""
        past = [event for event in self.events if event.checkpoint in so_far]
        return past[-1].kind if past and not past[-1].is_an_end else None


@dataclass(frozen=True)
class Spell(_Followed):
    """A fault of the whole set through a run; or "repeats", or "copying"."""

    kind: str
    present: list[bool | None]  # one per checkpoint; None where it could not be measured
    events: list[Event]


@dataclass(frozen=True)
class Track(_Followed):
    label: str | None
    real_share: float
    real_images: list[str]
    shares: list[float]  # one per checkpoint
    intervals: list[tuple[float, float]]
    events: list[Event]
    shown: list[Shown] = field(repr=False)
    typical: list[list[int]] = field(default_factory=list, repr=False)  # rows of each checkpoint


@dataclass(frozen=True)
class Film:
    """The images that follow each mode, and some file names, through a run."""

    places: list[int] = field(default_factory=list)  # of the checkpoints that it shows
    modes: list[list[list[Shown]]] = field(default_factory=list)  # by mode, then by place
    files: dict[str, list[list[Shown]]] = field(default_factory=dict)

    @staticmethod
    def side(place: int) -> str:
        return f"checkpoint {place}"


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
    recommended: str | None  # the source of the checkpoint to keep; None if all of them copy
    stopped_improving: str | None  # the first that is as close as the best, unless it is the last
    checkpoints: list[Comparison]  # in natural order
    ranking: list[Rank]  # best first
    modes: list[Track]
    strays: Track | None  # the fakes that resemble no real
    faults: list[Spell]
    errors: list[Failure]
    earlier_reports: list[EarlierReport] = field(default_factory=list)
    film: Film = field(default=Film(), repr=False, compare=False)

    @cached_property
    def common_checks(self) -> list[Check]:
        """Return the first checkpoint's checks that every checkpoint has, as those of the reals."""
        first = self.checkpoints[0].checks if self.checkpoints else []
        return [
            c for c in first if all(any(_alike(c, d) for d in r.checks) for r in self.checkpoints)
        ]

    def own_checks(self, checkpoint: Comparison) -> list[str]:
        """Return the kinds of a checkpoint's other checks."""
        common = self.common_checks
        own = (c.kind for c in checkpoint.checks if not any(_alike(c, d) for d in common))
        return list(dict.fromkeys(own))

    @property
    def other_checks(self) -> dict[str, list[str]]:
        """Return, for each of those kinds, the checkpoints that have it."""
        found = dict[str, list[str]]()
        for result in self.checkpoints:
            for kind in self.own_checks(result):
                found.setdefault(kind, []).append(self.rank_of(result).name)
        return found

    @property
    def noise_floor(self) -> float | None:
        """What real images would score at the common count."""
        smallest = (result for result in self.checkpoints if result.fake.count == self.common_count)
        return next((result.noise_floor for result in smallest), None)

    @property
    def shown(self) -> list[Shown]:
        frames = (f for strip in (*self.film.modes, *self.film.files.values()) for f in strip)
        return [image for row in (*(t.shown for t in self.modes), *frames) for image in row]

    @cached_property
    def ranks(self) -> list[Rank]:
        """In the order of the checkpoints."""
        return list(map(self.rank_of, self.checkpoints))

    def rank_of(self, checkpoint: Comparison) -> Rank:
        return next(rank for rank in self.ranking if rank.source == checkpoint.fake.source)

    def scalars(self, prefix: str = "") -> dict[str, float]:
        parts = (
            result.scalars(f"{prefix}{self.rank_of(result).name}/") for result in self.checkpoints
        )
        return {name: value for part in parts for name, value in part.items()}


def _alike(first: Check, second: Check) -> bool:
    general = first.count is None or first.kind == "few-images"  # it counts no images of its own
    return first.kind == second.kind and (general or first.message == second.message)
