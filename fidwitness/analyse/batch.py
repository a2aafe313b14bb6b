"""A training run: its checkpoints ranked, and each mode of the reals followed through them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from math import comb

import numpy as np

from fidwitness.analyse import checks
from fidwitness.analyse.distances import Estimate
from fidwitness.analyse.modes import SHORT, Modes, ModeShares, differ_as_a_whole, losses
from fidwitness.codeset import MomentSet
from fidwitness.maths.shares import difference
from fidwitness.results.base import Shown, Side
from fidwitness.results.batch import Batch, Event, Failure, Rank, Track
from fidwitness.results.comparison import Comparison

_TIE = 1.96  # standard errors of a difference
_MAX_TRACKS = 40


@dataclass(frozen=True)
class Checkpoint:
    """All that is kept of a checkpoint once its codes have left memory."""

    result: Comparison
    modes: ModeShares | None


def rank_checkpoints(
    real: MomentSet,
    modes: Modes | None,
    done: Mapping[str, Checkpoint],
    estimates: Mapping[str, Estimate],
    count: int,
    errors: list[Failure],
    seed: int,
) -> Batch:
    """`estimates` are the distances at the common `count`, of those to be ranked."""
    checkpoints = [done[source] for source in estimates]
    names = _short_names(list(estimates))
    return Batch(
        seed=seed,
        protocol=real.protocol,
        real=Side.of(real),
        common_count=count if done else None,
        checkpoints=[each.result for each in checkpoints],
        ranking=_ranking(list(estimates), names, list(estimates.values())),
        modes=_tracks(real, modes, checkpoints, names, seed) if modes and names else [],
        errors=errors,
    )


def _short_names(sources: list[str]) -> list[str]:
    """Drop the leading and trailing path parts that every source shares."""
    parts = [re.split(r"[/\\]", source.rstrip("/\\")) for source in sources]
    for end in (0, -1):
        while parts and all(len(path) > 1 and path[end] == parts[0][end] for path in parts):
            parts = [path[1:] if end == 0 else path[:-1] for path in parts]
    return ["/".join(path) for path in parts]


def _ranking(sources: list[str], names: list[str], estimates: list[Estimate]) -> list[Rank]:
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
    tied = {i: shared.count(places[i]) > 1 for i in order}
    ranked = ((i, estimates[i]) for i in order)
    return [
        Rank(sources[i], names[i], places[i], tied[i], e.distance, e.fake_error) for i, e in ranked
    ]


def _apart(better: Estimate, worse: Estimate) -> bool:
    return worse.distance - better.distance > _TIE * np.hypot(better.fake_error, worse.fake_error)


def _tracks(
    real: MomentSet, modes: Modes, checkpoints: list[Checkpoint], names: list[str], seed: int
) -> list[Track]:
    """Follow the classes, or else one partition's clusters and any other that was dropped."""
    made = [each.modes for each in checkpoints if each.modes]
    events = _events(modes, made, checks.ALL_DIFFER in checkpoints[0].result.checks, seed)
    dropped = [mode for mode in events if "dropped" in events[mode].values()]
    tracks = [
        Track(
            modes.modes[mode].label,
            float(modes.real.shares.value[mode]),
            [real.names[row] for row in modes.modes[mode].rows],
            [float(each.shares.value[mode]) for each in made],
            [tuple(each.shares.interval[:, mode].tolist()) for each in made],
            [Event(kind, names[at]) for at, kind in events[mode].items()],
            Shown.rows("real", real.names, modes.modes[mode].rows),
        )
        for mode in sorted({*modes.followed, *modes.separate(dropped)})
    ]
    tracks.sort(
        key=lambda t: (all(e.kind != "dropped" for e in t.events), not t.events, -t.real_share)
    )
    return tracks[:_MAX_TRACKS]


def _events(
    modes: Modes, made: list[ModeShares], all_differ: bool, seed: int
) -> dict[int, dict[int, str]]:
    """Return each mode's events by checkpoint, judged as `compare` and `gate` would.

    The first is set against the reals, and each later one against the highest and the lowest share
    since the last event. That could be any pair, so all pairs share the level of one gate.
    """
    real, pairs = modes.real.shares, max(1, comb(len(made), 2))
    rare, needed = losses(modes, real, made[0].shares, all_differ).lost, modes.critical_z(pairs)
    differ = cache(lambda a, b: differ_as_a_whole(made[a], made[b], seed))

    @cache
    def lost(a: int, b: int, all_differ: bool) -> np.ndarray:
        return losses(modes, made[a].shares, made[b].shares, all_differ, pairs).lost

    found, classes = {}, [mode for mode in modes.followed if modes.modes[mode].is_class]
    for mode in classes or np.flatnonzero(modes.judged).tolist():
        values = np.array([each.shares.value[mode] for each in made])
        found[mode] = events = {0: "rare"} if rare[mode] else {}
        for now in range(1, len(made)):
            since, short = max(events, default=0), values[now] < SHORT * real.value[mode]
            low, high = (since + int(find(values[since:now])) for find in (np.argmin, np.argmax))
            if short and lost(high, now, False)[mode]:
                if lost(high, now, True)[mode] or not differ(high, now):  # the slow test comes last
                    events[now] = "dropped"
            elif not short and events.get(since) in ("rare", "dropped"):
                rise = difference(made[now].shares, made[low].shares)[mode]
                if rise > needed[mode]:
                    events[now] = "recovered"
    return found
