"""A few bad images, too few for a cluster: those that resemble no real, and repeats."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fidwitness.analyse import repeats, witnesses
from fidwitness.analyse.baseline.case import PARTS, Case
from fidwitness.analyse.baseline.kinds import PART, Kind, as_change, measured
from fidwitness.analyse.findings import Found
from fidwitness.analyse.pair import Pair
from fidwitness.maths import scan, shares
from fidwitness.maths.discovery import Defect
from fidwitness.maths.scan import LEVEL
from fidwitness.results.change import Change, at_fault

_FEWER, _FEWEST = 2**0.5, 8  # from one group of strays to the next; fewer could pass no test


def strays(case: Case) -> list[Kind]:
    """Return the images that resemble no real, if one checkpoint has more of them."""
    if not case.modes:
        return []
    # Repeats count: a generator that returns one black frame does so by a fresh draw each time.
    far, counts = case.modes.strays, (case.baseline.count, case.fake.count)
    scores = np.concatenate(list(map(far.distances, case.pair.sets)))
    own, is_fake = (
        np.concatenate([np.sort(side) for side in np.split(scores, counts[:1])]),
        np.repeat([False, True], counts),
    )
    # Both sides' strays together, then ever fewer of the furthest: that is blind to the sides.
    sizes = np.sum(own > far.limit) / _FEWER ** np.arange(len(own).bit_length() * 2)
    if not len(sizes := sizes[(sizes >= _FEWEST) & (sizes < len(own))].astype(int)):
        return []
    cuts = np.sort(own)[-1 - sizes]
    members, everyone = own[:, None] > cuts, np.ones(len(own), dtype=bool)
    family = scan.Family(members, dict.fromkeys(scan.SIGNS, 1), everyone)
    tested = scan.Scan(is_fake, [family], PARTS["strays"], np.random.default_rng(case.seed))
    z_scores = shares.z_scores(members, is_fake)
    best = int(np.abs(z_scores).argmax())
    side, inside = "under" if z_scores[best] > 0 else "over", members[:, best]
    if (p := float(tested.test(0, side)[1][best])) > LEVEL:
        return []
    defect = Defect(
        side=side,
        view="strays",
        direction=np.empty(0),
        gap=None,
        threshold=float(cuts[best]),
        p_value=p,
        significant=True,
        real_share=float(inside[~is_fake].mean()),
        fake_share=float(inside[is_fake].mean()),
        counts=counts,
    )
    return [measured(case, Found(defect, scores, np.empty(0)), p, far.of_reals)]


def repeated(case: Case) -> Iterator[Change]:
    """Yield the repeats that one checkpoint has beyond the other's and the reals'."""
    old, new = case.pair.units_by_side
    swapped = Pair(case.pair.fake, case.pair.real, np.concatenate([new, old]))
    for change, pair in (("worse", case.pair), ("better", swapped)):
        found, own = repeats.among_fakes(pair), case.by_change(change)[0].pair
        if not found or found.p_value > LEVEL * PART:
            continue
        beyond = replace(found, sizes=[repeats.unit_sizes(own.units_by_side[0]), found.sizes[1]])
        if beyond.shares[1] > beyond.shares[0]:
            witness, theirs = witnesses.repeated(own, beyond), witnesses.repeated(pair, found)
            guilty, other = at_fault(change), "baseline" if change == "worse" else "fake"
            rows = {
                "real": witness.rows["real"],
                guilty: witness.rows["fake"],
                other: theirs.rows["real"],
            }
            sizes = {
                f"{side}_share{end}": getattr(theirs, f"{name}_share{end}")
                for side, name in ((guilty, "fake"), (other, "real"))
                for end in ("", "_interval")
            }
            yield as_change(
                case, witness, change, rows, found.p_value / PART, times=found.least, **sizes
            )


def repeats_show(repeats: list[Change], kind: Kind) -> bool:
    """Whether most images of a kind are repeats that are a change already."""
    inside = kind.scores[at_fault(kind.change)] > kind.found.defect.threshold
    own = (c.fake_scores[inside] >= c.times for c in repeats if c.change == kind.change)
    return any(2 * again.sum() > len(again) for again in own)
