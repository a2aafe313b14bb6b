"""All that changed from a baseline to the fakes."""

from dataclasses import dataclass, replace

import numpy as np

from fidwitness.analyse import distances
from fidwitness.analyse.baseline import attributes, faults, junk, kinds, scattered
from fidwitness.analyse.baseline.case import PARTS, Case
from fidwitness.analyse.baseline.kinds import Kind
from fidwitness.analyse.modes import GROSS, SHORT, SHORT_Z, gap
from fidwitness.maths import neighbours, shares
from fidwitness.maths.embedding import unit
from fidwitness.maths.scan import LEVEL
from fidwitness.results.base import SHOWN, Check, Shown, Side, top
from fidwitness.results.change import Change, CopiesChange, DistanceChange, FaultChange
from fidwitness.results.comparison import Comparison

# The least rise in the share of copies, as a ratio and in the share: large sets hold natural twins.
_COPIES_RATIO, _COPIES_RISE = 1.5, 0.002
_SAME_SEEDS = 4  # the z-score by which images of one name are closer than others


@dataclass(frozen=True)
class Difference:
    distance: DistanceChange
    faults: list[FaultChange]
    changes: list[Change]  # for the worse first
    copies: CopiesChange
    pairs: list[tuple[int, int]]  # rows of the baseline and the fakes, most changed first
    # Whether every image changed, by a fault or for the better; and whether a fault that came
    # could be behind any change.
    shifted: bool
    hidden: bool


def between(case: Case) -> Difference:
    distance, overall, all_differ = _distance(case), faults.changes(case), case.pair.all_differ
    # A change to every image moves images between kinds. But one that is neither a fault nor an
    # improvement excuses nothing, or a bad candidate would loosen its own limit.
    shifted = bool(overall) or (all_differ and distance.change == "better")
    of_faults = {fault.change for fault in overall}

    def counts(kind: Kind) -> bool:
        if kind.change in of_faults:
            return not all_differ and _is_gross(kind)
        if kind.change == "worse" and shifted:
            return _really_made(case, kind) if kind.sign < 0 else _is_gross(kind)
        return True

    changes = list(junk.repeated(case))
    if not (case.baseline.is_broken or case.fake.is_broken):
        found = junk.strays(case)
        found += kinds.search(case, found, pixels=not overall)
        found += attributes.search(case)
        kept = [
            k for k in found if _is_wrong(k) and counts(k) and not junk.repeats_show(changes, k)
        ]
        changes += _once_each([kinds.described(case, kind) for kind in kept])
        changes += [] if shifted else scattered.changes(case, found)
    changes.sort(key=lambda change: (change.change == "better", -change.difference))
    hidden = all_differ and "worse" in of_faults
    return Difference(
        distance, overall, changes, _copies(case), _changed_most(case), shifted, hidden
    )


def _once_each(changes: list[Change]) -> list[Change]:
    """Of a table's value and the kinds of image that bear its name, keep the largest change."""
    values = {(c.label, c.side) for c in changes if c.label and not len(c.direction)}
    largest = {(c.label, c.side): c for c in sorted(changes, key=lambda c: c.size)}
    return [c for c in changes if (key := (c.label, c.side)) not in values or c is largest[key]]


def _is_wrong(kind: Kind) -> bool:
    """Whether the checkpoint that is further from the reals is clearly off them."""
    off = gap(kind.wrong.value, kind.shares["real"].value)
    return kind.sign * kind.wrong.z_score > SHORT_Z and off >= 1 - SHORT


def _is_gross(kind: Kind) -> bool:
    near = kind.wrong.interval[kind.sign < 0]
    others = (other.value for other in kind.shares.values() if other is not kind.wrong)
    return all(kind.sign * (near - other) > 0 and gap(near, other) >= GROSS for other in others)


def _really_made(case: Case, kind: Kind) -> bool:
    """Whether most reals of a lost kind are nearer to the baseline, though the fakes improved.

    Blots can score as birds, and still be further from real birds than crisp cats are.
    """
    reals = unit(case.real.codes[kind.scores["real"] > kind.found.defect.threshold])
    if not len(reals):
        return False
    old, new = (
        neighbours.nearest(reals, unit(s.codes[s.order[: case.count]]))[1] for s in case.pair.sets
    )
    return bool(shares.interval(float(np.mean(old < new)), len(reals))[0] > 1 / 2)


def _copies(case: Case) -> CopiesChange:
    def most(had: np.ndarray, total: int) -> int:
        counts, before = np.arange(total + 1), int(np.sum(had >= 0))
        by_chance = shares.exact_p(counts, before, total, len(had)) > LEVEL * PARTS["copies"]
        slight = counts / total < _COPIES_RATIO * before / len(had) + _COPIES_RISE
        return int(np.flatnonzero(by_chance | slight)[-1])

    old, new = case.baseline.copy_of, case.fake.copy_of
    had, has, limit = int(np.sum(old >= 0)), int(np.sum(new >= 0)), most(old, len(new))
    change = "worse" if has > limit else "better" if had > most(new, len(old)) else None
    return CopiesChange(had, has, limit, change)


def _distance(case: Case) -> DistanceChange:
    old, new = case.baseline.estimate, case.fake.estimate
    step = new.distance - old.distance
    error = distances.difference_error(old, new, case.fake.pair.units_by_side[0])
    interval = step - shares.Z_95 * error, step + shares.Z_95 * error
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
        copies_change=found.copies,
        overall_changes=found.faults,
        changes=found.changes,
        changed_most=[image.name for image in pairs["fake"]],
        changed_pairs=pairs if found.pairs else {},
    )
