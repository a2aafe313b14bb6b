"""Many small modes, lost or regained together."""

from collections.abc import Iterator

import numpy as np

from fidwitness.analyse.baseline.case import PARTS, Case
from fidwitness.analyse.baseline.kinds import SIDES, Kind, as_change
from fidwitness.analyse.modes import GROSS
from fidwitness.maths import neighbours, reach
from fidwitness.maths.discovery import MIN_DIFFERENCE
from fidwitness.maths.embedding import unit
from fidwitness.maths.scan import LEVEL
from fidwitness.results.base import top
from fidwitness.results.change import Change
from fidwitness.results.witness import Witness

_REACHED = 10_000  # images a side, which cost about a fiftieth of their encoding


def changes(case: Case, known: list[Kind]) -> Iterator[Change]:
    """Yield the reals that only one checkpoint comes near, besides those of the `known` kinds."""
    sets = dict(zip(SIDES, [case.real, *case.pair.sets], strict=True))
    rows = dict(zip(SIDES, [case.fake.pair.rows[0], *case.pair.rows], strict=True))
    for kind in known:
        cut = kind.found.defect.threshold
        rows = {side: own[kind.scores[side][own] <= cut] for side, own in rows.items()}
    count = min(len(rows["baseline"]), len(rows["fake"]), _REACHED)
    if min(count, len(rows["real"])) <= reach.NEIGHBOURS:
        return
    rows = {side: own[: _REACHED if side == "real" else count] for side, own in rows.items()}
    codes = [unit(sets[side].codes[rows[side]]) for side in SIDES]
    rng = np.random.default_rng(case.seed)
    tests = [reach.by_neighbours(codes[0], np.vstack(codes[1:]), rng)]
    if case.modes and case.modes.confusion:  # a classifier sees classes that neighbours do not
        cells = [case.modes.classified(sets[side])[rows[side]].argmax(axis=1) for side in SIDES]
        tests.append(reach.by_classes(cells[0], np.concatenate(cells[1:]), GROSS, rng))
    level = LEVEL * PARTS["reach"] / len(tests)
    passed = [
        each for each in tests if abs(each.excess) >= MIN_DIFFERENCE and each.p_value <= level
    ]
    if not (found := max(passed, key=lambda each: abs(each.excess), default=None)):
        return
    (old, to_old), (new, to_new) = (
        neighbours.nearest(codes[0][found.rows], own) for own in codes[1:]
    )
    clearest = top((to_new - to_old) * found.excess)
    places = dict(zip(SIDES, (own[clearest] for own in (found.rows, old, new)), strict=True))
    witness = Witness(
        side="under",
        view="neighbours",
        significant=True,
        real_share=abs(found.excess) * len(codes[0]) / min(len(case.fake.pair.rows[0]), _REACHED),
        real_images=[],
        fake_images=[],
        rows={},
        real_scores=np.empty(0),
        fake_scores=np.empty(0),
    )
    shown = {side: rows[side][places[side]].tolist() for side in SIDES}
    change, p = "worse" if found.excess > 0 else "better", found.p_value * LEVEL / level
    yield as_change(
        case, witness, change, shown, p, baseline_share=None, baseline_share_interval=None
    )
