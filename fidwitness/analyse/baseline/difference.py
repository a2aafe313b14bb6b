"""All that changed from a baseline to the fakes."""

from dataclasses import dataclass, replace

import numpy as np

from fidwitness.analyse import distances
from fidwitness.analyse.baseline import faults, junk, kinds, scattered
from fidwitness.analyse.baseline.case import Case
from fidwitness.analyse.baseline.kinds import Kind
from fidwitness.analyse.modes import GROSS, MIN_LOSS, SHORT, SHORT_Z, gap
from fidwitness.maths import neighbours
from fidwitness.maths.embedding import unit
from fidwitness.results.base import SHOWN, Check, Shown, Side, top
from fidwitness.results.change import Change, DistanceChange, FaultChange, at_fault
from fidwitness.results.comparison import Comparison

_INTERVAL = 1.96
_SAME_SEEDS = 4  # the z-score by which images of one name are closer than others


@dataclass(frozen=True)
class Difference:
    distance: DistanceChange
    faults: list[FaultChange]
    changes: list[Change]  # for the worse first
    # The `gap` in a kind's share that breaches; None if a new fault has moved every image.
    limit: float | None
    pairs: list[tuple[int, int]]  # rows of the baseline and the fakes, most changed first


def between(case: Case) -> Difference:
    distance, overall, all_differ = _distance(case), faults.changes(case), case.pair.all_differ
    # A change to every image moves images between kinds, so then only a gross change counts; and
    # none that a fault could have brought about. A shift that is neither a fault nor an improvement
    # excuses nothing, or a bad candidate would loosen its own limit.
    of_faults = {fault.change for fault in overall}
    excused = overall or (all_differ and distance.change == "better")
    gross = of_faults | ({"worse"} if excused else set())
    hidden = of_faults if all_differ else set()
    changes, counted = list[Change](), list[Kind]()
    if not (case.baseline.is_broken or case.fake.is_broken):
        found = junk.strays(case)
        found += kinds.search(case, found, pixels=not overall)
        counted = [
            k for k in found if k.change not in hidden and _counts(case, k, k.change in gross)
        ]
        changes = [kinds.described(case, kind) for kind in counted]
        changes += [] if gross else scattered.changes(case, found)
    changes += junk.repeated(case, [k for k in counted if k.found.defect.view == "strays"])
    changes.sort(key=lambda change: (change.change == "better", -change.difference))
    limit = None if "worse" in hidden else GROSS if "worse" in gross else MIN_LOSS
    return Difference(distance, overall, changes, limit, _changed_most(case))


def _counts(case: Case, kind: Kind, must_be_gross: bool) -> bool:
    """Whether the checkpoint that is further from the reals is clearly wrong there."""
    guilty = at_fault(kind.change)
    share, real = kind.shares[guilty], kind.shares["real"].value
    sign = 1 if share.value > real else -1
    if sign * share.z_score <= SHORT_Z or gap(share.value, real) < 1 - SHORT:
        return False
    if not must_be_gross:
        return True
    near = share.interval[sign < 0]
    others = (other.value for side, other in kind.shares.items() if side != guilty)
    gross = all(sign * (near - other) > 0 and gap(near, other) >= GROSS for other in others)
    return gross and (sign > 0 or _really_made(case, kind))


def _really_made(case: Case, kind: Kind) -> bool:
    """Whether most reals of a kind are nearer to the checkpoint that seems to have it.

    Blots can score as birds, and still be further from real birds than crisp cats are.
    """
    reals = unit(case.real.codes[kind.scores["real"] > kind.found.defect.threshold])
    sides = (each.images for each in case.by_change(kind.change))
    lacks, has = (neighbours.nearest(reals, unit(s.codes[s.order[: case.count]]))[1] for s in sides)
    return bool(np.sum(has < lacks) > len(reals) / 2)


def _distance(case: Case) -> DistanceChange:
    old, new = case.baseline.estimate, case.fake.estimate
    step = new.distance - old.distance
    error = distances.difference_error(old, new, case.fake.pair.units_by_side[0])
    interval = step - _INTERVAL * error, step + _INTERVAL * error
    return DistanceChange(case.count, old.distance, new.distance, step, interval)


def _changed_most(case: Case) -> list[tuple[int, int]]:
    """Pair the images of one name, if they are alike enough to have come from one seed."""
    old, new = case.pair.sets
    rows = {name: row for row, name in enumerate(old.names)}
    pairs = [(rows[name], row) for row, name in enumerate(new.names) if name in rows]
    if len(pairs) < SHOWN:
        return []
    first, second = np.transpose(pairs)
    before, after = unit(old.codes), unit(new.codes[second])
    own, others = (
        neighbours.distances(after, before, partners) for partners in (first, np.roll(first, 1))
    )
    closer = others - own
    if closer.mean() * np.sqrt(len(closer)) <= _SAME_SEEDS * closer.std():
        return []
    return [pairs[place] for place in top(np.where(own > 0, own, np.nan))]


def with_changes(result: Comparison, case: Case, found: Difference) -> Comparison:
    """Return the comparison of the fakes, with what changed."""
    old, new = case.pair.sets
    pairs = {
        side: Shown.rows(side, images.names, [pair[place] for pair in found.pairs])
        for place, (side, images) in enumerate((("baseline", old), ("fake", new)))
    }
    same = Check("same-as-baseline", "The fakes are the baseline's own images, so nothing changed.")
    return replace(
        result,
        baseline=Side.of(old),
        checks=[same] * (old.fingerprint == new.fingerprint) + result.checks,
        distance_change=found.distance,
        overall_changes=found.faults,
        changes=found.changes,
        changed_most=[image.name for image in pairs["fake"]],
        changed_pairs=pairs if found.pairs else {},
    )
