"""The checkpoints by distance, and the one to keep."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace

from fidwitness.analyse.attributes.model import Attributes
from fidwitness.analyse.distances import Estimate
from fidwitness.analyse.modes import Modes
from fidwitness.analyse.run import spells, tracks
from fidwitness.analyse.run.checkpoint import Checkpoint
from fidwitness.analyse.run.film import film
from fidwitness.codeset import MomentSet
from fidwitness.maths.shares import Z_95
from fidwitness.results.base import Side
from fidwitness.results.batch import Batch, Failure, Rank, Spell, Track

# Of a checkpoint's images, above the near duplicates that data sets have by nature. Among a hundred
# images that is too few to pass a test, and too many to recommend.
_COPIES = 0.02


def rank_checkpoints(
    real: MomentSet,
    modes: Modes | None,
    attributes: Attributes | None,
    done: Mapping[str, Checkpoint],
    estimates: Mapping[str, Estimate],
    count: int,
    errors: list[Failure],
    seed: int,
) -> Batch:
    """`estimates` are the distances at the common `count`, of those to be ranked."""
    sources, distances = list(estimates), list(estimates.values())
    run, names = [done[source] for source in sources], _short_names(sources)
    followed, strays = list[Track](), None
    if modes and run:
        following, strays = (
            tracks.Following(real, run, names, seed),
            tracks.of_strays(modes, run, names),
        )
        followed = (following.attributes(attributes) if attributes else []) + following.modes(modes)
    faults = spells.of_run(run, names)
    copying = [
        c.result.copying
        or (not c.result.reconstructs and (c.result.copies or 0) > _COPIES * c.count)
        for c in run
    ]
    honest = [i for i, copies in enumerate(copying) if not copies]
    fit = [i for i in honest if not run[i].has("collapse")] or honest
    best = min(fit, key=lambda i: distances[i].distance, default=0)
    level = [i for i in fit if not _apart(distances[best], distances[i])]
    troubles = {
        i: _troubles(names[: i + 1], [*followed, *filter(None, [strays])], faults) for i in level
    }
    kept = min(level, key=lambda i: (troubles[i], distances[i].distance), default=None)
    result = Batch(
        seed=seed,
        protocol=real.protocol,
        real=Side.of(real),
        common_count=count if done else None,
        recommended=None if kept is None else sources[kept],
        stopped_improving=sources[level[0]] if level and level[0] < len(run) - 1 else None,
        checkpoints=[each.result for each in run],
        ranking=_ranking(sources, names, distances, copying),
        modes=followed,
        strays=strays,
        faults=faults,
        errors=errors,
    )
    return replace(result, film=film(result))


def _troubles(so_far: list[str], followed: list[Track], faults: list[Spell]) -> int:
    """Count the modes and the faults that are amiss at the last of some checkpoints."""
    return sum(bool(each.amiss(so_far)) for each in (*followed, *faults))


def _short_names(sources: list[str]) -> list[str]:
    """Drop the leading and trailing path parts that every source shares."""
    parts = [re.split(r"[/\\]", source.rstrip("/\\")) for source in sources]
    for end in (0, -1):
        while parts and all(len(path) > 1 and path[end] == parts[0][end] for path in parts):
            parts = [path[1:] if end == 0 else path[:-1] for path in parts]
    return ["/".join(path) for path in parts]


def _ranking(
    sources: list[str], names: list[str], estimates: list[Estimate], copying: list[bool]
) -> list[Rank]:
    """Rank by distance, those that copy last. One ties with its group's best if within noise."""
    order = sorted(range(len(sources)), key=lambda i: (copying[i], estimates[i].distance))
    places: dict[int, int] = {}
    leader = None
    for place, i in enumerate(order, start=1):
        if (
            leader is None
            or copying[i] != copying[leader]
            or _apart(estimates[leader], estimates[i])
        ):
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
            copying[i],
        )
        for i in order
    ]


def _apart(better: Estimate, worse: Estimate) -> bool:
    return worse.distance - better.distance > Z_95 * math.hypot(better.fake_error, worse.fake_error)
