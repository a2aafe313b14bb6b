"""Each mode and attribute of the reals through a run, and the fakes that resemble none."""

from collections.abc import Callable, Iterable
from functools import cache
from statistics import NormalDist

import numpy as np

from fidwitness.analyse.attributes.model import Attributes
from fidwitness.analyse.modes import GROSS, MIN_LOSS, SHORT, SHORT_Z, Modes, differ_as_a_whole, gap
from fidwitness.analyse.run.checkpoint import LEVELS, Checkpoint
from fidwitness.analyse.strays import STRAY_REALS
from fidwitness.codeset import MomentSet
from fidwitness.maths import segments, shares
from fidwitness.maths.segments import Series
from fidwitness.maths.shares import Shares
from fidwitness.results.base import Shown
from fidwitness.results.batch import Event, Track

_MAX_TRACKS = 40  # more are not read
# By the sign of a share less the reals': the event at the start, later, and when it ends.
_EVENTS = {-1: ("rare", "dropped", "recovered"), 1: ("common", "swelled", "settled")}
# The least gap, of a later event. A slow drift's stretches differ by less than its ends do. Losing
# three classes of ten must not swell the rest.
_LEAST = {-1: 1 - SHORT, 1: MIN_LOSS}


class Following:
    """Follows shares through the checkpoints of a `run`, which have these `names`."""

    def __init__(self, real: MomentSet, run: list[Checkpoint], names: list[str], seed: int) -> None:
        self.real, self.run, self.names, self.seed = real, run, names, seed
        # The shares of blobs are the classifier's guesses, so they take no part in any event.
        self.sound = [i for i, each in enumerate(run) if not each.has("collapse", "no-overlap")]
        self.first = run[self.sound[0] if self.sound else 0]
        self.least_gap = cache(self._least_gap)

    def modes(self, modes: Modes) -> list[Track]:
        """Follow the classes, or else one partition's clusters and any other that changed."""
        classes = [mode for mode in modes.followed if modes.modes[mode].is_class]
        tested = classes or np.flatnonzero(modes.judged).tolist()
        # A classifier misreads images that are all unlike the reals, but still shows a change.
        trusted = _is_classified(self.first) if classes else not self.first.result.all_differ
        sides = [modes.real.shares, *(each.modes.shares for each in self.run if each.modes)]
        events = {m: self._events(sides, m, LEVELS["modes"] / len(tested), trusted) for m in tested}
        changed = [m for m in events if any(e.kind in ("dropped", "swelled") for e in events[m])]
        return _first_tracks(
            self._track(
                sides,
                m,
                modes.modes[m].label,
                modes.modes[m].rows,
                events.get(m, []),
                [each.of_modes[m] for each in self.run],
            )
            for m in sorted({*modes.followed, *modes.separate(changed)})
        )

    def attributes(self, model: Attributes) -> list[Track]:
        """Follow the values of the reals' table; of a yes and its no, the rarer."""
        sides = [model.real, *(each.attributes for each in self.run if each.attributes)]
        values = [
            v
            for v in model.seen
            if not model.columns[v.column].yes_no
            or (model.real.value[v.place], -v.number) < (0.5, 0)
        ]
        if len(sides) <= len(self.run) or not values:
            return []
        trusted = all(row.basis != "withheld" for row in self.first.result.attributes)
        level = LEVELS["attributes"] / len(values)
        return _first_tracks(
            self._track(
                sides,
                v.place,
                model.title(v),
                model.typical[v.place],
                self._events(sides, v.place, level, trusted and not self.first.result.all_differ),
                [each.of_values[v.place] for each in self.run],
            )
            for v in values
        )

    def _events(self, sides: list[Shares], group: int, level: float, trusted: bool) -> list[Event]:
        """`sides` are the reals' shares, and then each checkpoint's."""
        reals, *made = ((s.value[group], s.mean[group], s.square[group], s.count) for s in sides)
        if not self.sound:
            return []
        found = _events(reals, [made[i] for i in self.sound], level, trusted, self.least_gap)
        return [Event(kind, self.names[self.sound[at]]) for at, kind in found.items()]

    def _track(
        self,
        sides: list[Shares],
        group: int,
        label: str | None,
        rows: list[int],
        events: list[Event],
        typical: list[list[int]],
    ) -> Track:
        real, *made = sides
        return Track(
            label,
            float(real.value[group]),
            [self.real.names[row] for row in rows],
            [float(each.value[group]) for each in made],
            [tuple(each.interval[:, group].tolist()) for each in made],
            events,
            Shown.rows("real", self.real.names, rows),
            typical,
        )

    def _least_gap(self, a: int, b: int) -> float:
        """As in a gate: a change to every image moves images between modes."""
        old, new = (self.run[self.sound[i]] for i in (a, b))
        kinds = old.levels.keys() & new.levels.keys()
        steps = [new.levels[k].size - old.levels[k].size for k in kinds if old.has(k) or new.has(k)]
        if max(steps, default=0) > 1 and not _is_classified(new):
            return np.inf
        assert old.modes and new.modes
        moved = any(abs(step) > 1 for step in steps)
        return GROSS if moved or differ_as_a_whole(old.modes, new.modes, self.seed) else 0


def _first_tracks(tracks: Iterable[Track]) -> list[Track]:
    def order(track: Track) -> tuple:
        return all(e.kind != "dropped" for e in track.events), not track.events, -track.real_share

    return sorted(tracks, key=order)[:_MAX_TRACKS]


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
    of_reals = slice(len(sides), None)
    sizes = [float(np.average(values[part], weights=counts[part])) for part in stretches]
    # The sign of what is wrong, the stretch at which that began, and the share before it.
    found, state, since, usual = {}, 0, 0, real
    for now, (part, size) in enumerate(zip(stretches, sizes, strict=True)):
        sign = 1 if size > real else -1
        z_score = sign * series.between(part, of_reals)
        wrong = sign in signs and gap(size, real) >= _LEAST[sign] and z_score > SHORT_Z
        if not now:
            clear = z_score > bar and gap(size, real) >= MIN_LOSS
            if wrong and trusted and clear:
                # Later checkpoints' loss is not laid at the door of one that shows none itself.
                showing = (
                    at
                    for at in range(part.stop)
                    if sign * series.between(slice(at, at + 1), of_reals) > SHORT_Z
                    and gap(values[at], real) >= MIN_LOSS
                )
                found[next(showing, 0)], state = _EVENTS[sign][0], sign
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
