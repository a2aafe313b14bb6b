"""Each mode of the reals through a run, and the fakes that resemble none."""

from collections.abc import Callable
from functools import cache
from statistics import NormalDist

import numpy as np

from fidwitness.analyse.modes import GROSS, MIN_LOSS, SHORT, SHORT_Z, Modes, differ_as_a_whole, gap
from fidwitness.analyse.run.checkpoint import LEVELS, Checkpoint
from fidwitness.analyse.strays import STRAY_REALS
from fidwitness.codeset import MomentSet
from fidwitness.maths import segments, shares
from fidwitness.maths.segments import Series
from fidwitness.results.base import Shown
from fidwitness.results.batch import Event, Track

_MAX_TRACKS = 40  # more are not read
# By the sign of a share less the reals': the event at the start, later, and when it ends.
_EVENTS = {-1: ("rare", "dropped", "recovered"), 1: ("common", "swelled", "settled")}
# The least gap, of a later event. A slow drift's stretches differ by less than its ends do. Losing
# three classes of ten must not swell the rest.
_LEAST = {-1: 1 - SHORT, 1: MIN_LOSS}


def of_modes(
    real: MomentSet, modes: Modes, run: list[Checkpoint], names: list[str], seed: int
) -> list[Track]:
    """Follow the classes, or else one partition's clusters and any other that changed."""
    made = [each.modes for each in run if each.modes]
    # The shares of blobs are the classifier's guesses, so they take no part in any event.
    sound = [i for i, each in enumerate(run) if not each.has("collapse", "no-overlap")]
    classes = [mode for mode in modes.followed if modes.modes[mode].is_class]
    tested = classes or np.flatnonzero(modes.judged).tolist()

    @cache
    def least_gap(a: int, b: int) -> float:
        """As in a gate: a change to every image moves images between modes."""
        old, new = (run[sound[i]].levels for i in (a, b))
        kinds = (k for k in old.keys() & new.keys() if old[k].present or new[k].present)
        steps = [new[kind].size - old[kind].size for kind in kinds]
        if max(steps, default=0) > 1 and not _is_classified(run[sound[b]]):
            return np.inf
        moved = any(abs(step) > 1 for step in steps)
        return GROSS if moved or differ_as_a_whole(made[sound[a]], made[sound[b]], seed) else 0

    # A classifier misreads images that are all unlike the reals, though it still shows a change.
    first = run[sound[0] if sound else 0]
    trusted = _is_classified(first) if classes else not first.result.all_differ
    events = dict[int, dict[int, str]]()
    for mode in tested if sound else ():
        reals, *sides = (
            (side.value[mode], side.mean[mode], side.square[mode], side.count)
            for side in (modes.real.shares, *(made[i].shares for i in sound))
        )
        events[mode] = _events(reals, sides, LEVELS["modes"] / len(tested), trusted, least_gap)
    changed = [mode for mode in events if {"dropped", "swelled"} & {*events[mode].values()}]
    tracks = [
        Track(
            modes.modes[mode].label,
            float(modes.real.shares.value[mode]),
            [real.names[row] for row in modes.modes[mode].rows],
            [float(each.shares.value[mode]) for each in made],
            [tuple(each.shares.interval[:, mode].tolist()) for each in made],
            [Event(kind, names[sound[at]]) for at, kind in events.get(mode, {}).items()],
            Shown.rows("real", real.names, modes.modes[mode].rows),
        )
        for mode in sorted({*modes.followed, *modes.separate(changed)})
    ]
    tracks.sort(
        key=lambda t: (all(e.kind != "dropped" for e in t.events), not t.events, -t.real_share)
    )
    return tracks[:_MAX_TRACKS]


def _is_classified(checkpoint: Checkpoint) -> bool:
    """Whether its own report gives the shares of classes."""
    return any(row.estimated_fake_share is not None for row in checkpoint.result.classes)


def of_strays(modes: Modes, run: list[Checkpoint], names: list[str]) -> Track:
    sides = [(*[each.strays or 0.0] * 3, each.count) for each in run]
    reals = (*[STRAY_REALS] * 3, modes.real.shares.count)
    events = _events(reals, sides, LEVELS["strays"], True, lambda a, b: 0, signs=(1,))
    return Track(
        None,
        STRAY_REALS,
        [],
        [side[0] for side in sides],
        [tuple(shares.interval(side[0], side[-1]).tolist()) for side in sides],
        [Event(kind, names[at]) for at, kind in events.items()],
        [],
    )


def _events(
    reals: tuple,
    sides: list[tuple],
    level: float,
    trusted: bool,
    least_gap: Callable[[int, int], float],
    signs: tuple[int, ...] = (-1, 1),
) -> dict[int, str]:
    """Return one mode's events by checkpoint.

    The `reals` and each of the `sides` are its share, the mean and the mean square of the images'
    probabilities of being in it, and their count. Only a change in those makes a later event.
    The first is set against the reals if its shares are `trusted`.
    """
    values, means, squares, counts = np.array([*sides, reals]).T
    series, real, bar = (
        Series(means, counts, squares),
        values[-1],
        NormalDist().inv_cdf(1 - level / 2),
    )
    stretches = segments.steady(series, level, slice(0, len(sides)))
    sizes = [float(np.average(values[part], weights=counts[part])) for part in stretches]
    # The sign of what is wrong, the stretch at which that began, and the share before it.
    found, state, since, usual = {}, 0, 0, real
    for now, (part, size) in enumerate(zip(stretches, sizes, strict=True)):
        sign = 1 if size > real else -1
        z_score = sign * series.between(part, slice(len(sides), None))
        wrong = sign in signs and gap(size, real) >= _LEAST[sign] and z_score > SHORT_Z
        if not now:
            clear = z_score > bar and gap(size, real) >= MIN_LOSS
            if wrong and trusted and clear:
                found[0], state = _EVENTS[sign][0], sign
        elif not wrong or (state == sign and gap(size, usual) < _LEAST[sign]):
            if state * (sizes[since] - size) > 0:
                found[part.start], state, since = _EVENTS[state][2], 0, now
        elif state != sign or not since:
            best = min(range(since, now), key=lambda i: sign * sizes[i])
            had = sign * max(sign * sizes[best], sign * real)  # to err the other way was no merit
            middles = ((each.start + each.stop) // 2 for each in (stretches[best], part))
            # The cut may have been made for the sake of other checkpoints than these.
            clear = sign * (size - had) > 0 and sign * series.between(part, stretches[best]) > bar
            step = gap(size, had) * clear
            if step >= _LEAST[sign] and step >= least_gap(*middles):  # the slow test comes last
                found[part.start], state, since, usual = _EVENTS[sign][1], sign, now, had
    return found
