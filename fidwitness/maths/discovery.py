"""From candidate groups to separate defects, each with a direction, a p-value and a size.

The strongest group is sharpened into a Bures witness and measured on held-out folds. Its images
are then set aside on both sides, which evens out the rest: neither the same defect nor its
mirror on the other side can be found again.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fidwitness.maths import progress, shares, witnesses
from fidwitness.maths.candidates import FOLDS, MIN_GROUP, SIDES, Pool
from fidwitness.maths.embedding import unit
from fidwitness.maths.groups import Group, Groups

MIN_RATIO, MIN_DIFFERENCE = 1.15, 0.005  # the least effect of a finding, on held-out images
MAX_PER_SIDE = 4  # more sheets than this are not read
# The cosine above which two groups are kinds of one thing. Without it, lost classes share sheets.
_RELATED = 0.33
# Where one side is this much denser, images belong to a kind; a mirror gives less. A higher bar
# leaves only a kind's core, and its share reads a sixth too low.
_DENSER = 2
# The least and the most of that ratio at a kind's edge. Where all images differ, half of them are a
# little denser on one side, and would be counted under a sheet of trucks.
_ALONE, _AMID_A_SHIFT, _NO_FINDING = (MIN_RATIO, _DENSER), (_DENSER, np.inf), (MIN_RATIO, np.inf)
SHEET = 20  # a direction's top images; if most are an earlier finding's, it is that one's fringe


@dataclass(frozen=True, kw_only=True)
class Defect:
    side: str
    view: str = "encoder"
    direction: np.ndarray  # unit length, among the points of its view
    squared: bool = False  # a score is the square of the image's place along the direction
    gap: float | None
    threshold: float | None = None  # this and the rest are None if it was not tested
    edge: float | None = None  # above which images are set aside before the search goes on
    p_value: float | None = None
    significant: bool = False
    real_share: float | None = None
    fake_share: float | None = None
    counts: tuple[int, ...] = ()  # of the reals and the fakes that the shares rest on
    seed_class: int | None = None  # the class that proposed it


def discover(pools: Mapping[str, Pool], groups: Groups, all_differ: bool) -> list[Defect]:
    """Return the findings, and for a side with none its best direction.

    `pools` holds the same independent rows as each view sees them.
    """
    whites = {view: witnesses.whitener(pool.points) for view, pool in pools.items()}
    found, runners_up, is_fake = list[Defect](), dict[str, Defect](), groups.is_fake
    remaining = np.ones(len(is_fake), dtype=bool)
    rounds = range(2 * len(SIDES) * MAX_PER_SIDE)  # every other may be a fringe
    for _ in progress.through("Measuring the findings", rounds, "rounds"):
        counts = {side: sum(defect.side == side for defect in found) for side in SIDES}
        sides = [side for side in SIDES if counts[side] < MAX_PER_SIDE]
        ranked = [g for g in groups.strongest(sides, remaining) if g.significant]
        if all_differ:  # one side's groups could use up the other's evidence, so they take turns
            ranked.sort(key=lambda group: counts[group.side])
        if not ranked:
            break
        group = _clearest(pools, whites, [g for g in ranked if g.side == ranked[0].side])
        defect = _measure(
            pools[group.view], group, whites[group.view], _AMID_A_SHIFT if all_differ else _ALONE
        )
        if not any(_repeats(pools, defect, earlier) for earlier in found):
            if defect.significant:
                found.append(defect)
            else:
                runners_up.setdefault(defect.side, defect)
        remaining &= ~(group.members | (_scores(pools, defect) > defect.edge))
    for side in SIDES:
        if not any(defect.side == side for defect in found):
            found.append(runners_up.get(side) or _best_of(side, pools, groups, remaining, whites))
    return found


def examples(pool: Pool, side: str, count: int) -> list[Defect]:
    """Return untested Bures directions (k,) of one side."""
    heavy, light = pool.points[pool.heavy(side)], pool.points[~pool.heavy(side)]
    return [
        Defect(side=side, direction=row, gap=witnesses.gap(heavy @ row, light @ row))
        for row in witnesses.directions(heavy, light, count)
    ]


def is_large(more: float, fewer: float) -> bool:
    """Whether two shares differ by a finding's least effect, in ratio and in difference."""
    return more >= MIN_RATIO * fewer and more - fewer >= MIN_DIFFERENCE


def _clearest(
    pools: Mapping[str, Pool], whites: Mapping[str, np.ndarray], ranked: list[Group]
) -> Group:
    """Return the strongest of one side's significant groups, or a better account of its images."""
    best = ranked[0]
    pool = pools[best.view]
    heavy = pool.heavy(best.side)

    def inside(part: Group, whole: Group) -> bool:
        return 2 * np.sum(part.members & whole.members) >= part.members.sum()

    # A class is the more useful account, and it parts two lost classes that look alike.
    for group in ranked:
        if group.seed_class is not None and (inside(group, best) or inside(best, group)):
            return group
    # If it is two unrelated kinds, each significant, take the stronger; the other comes next.
    while True:
        parts = [g for g in ranked if g.view == best.view and inside(g, best)]
        parts = [g for g in parts if g is best or g.members.sum() < best.members.sum()]
        means = np.array([pool.points[group.members].mean(axis=0) for group in parts])
        towards = unit((means - pool.points[~heavy].mean(axis=0)) @ whites[best.view])
        unrelated = zip(parts, np.min(towards @ towards.T, axis=1) < _RELATED, strict=True)
        if not (part := next((g for g, apart in unrelated if apart and g is not best), None)):
            return best
        best = part


def _measure(pool: Pool, group: Group, white: np.ndarray, ratios: tuple[float, float]) -> Defect:
    """Fit direction and threshold without each fold in turn, and count that fold's images."""
    heavy = pool.heavy(group.side)

    # A kind ends where its excess has faded half way: to sqrt(r), if the group has r times as much
    # of the heavy side.
    more, fewer = ((np.sum(group.members & side) + 1) / side.sum() for side in (heavy, ~heavy))
    ratio = float(np.clip(np.sqrt(more / fewer), *ratios))

    def fit(rows: np.ndarray) -> np.ndarray:
        own = pool.points[rows & heavy & group.members]
        return witnesses.sharpened(own, pool.points[rows & ~heavy], white)

    def cut(rows: np.ndarray) -> float:
        return _threshold(scores[rows], heavy[rows], ratio)

    if ratios == _ALONE and group.seed_class is None:  # a cluster is often just the core of a kind
        along = pool.points @ fit(np.ones_like(heavy))
        group = replace(group, members=group.members | (along > _threshold(along, heavy, ratio)))
    # Thresholds too come from held-out scores: a direction flatters the images it was fitted on.
    folds, every = [pool.folds == fold for fold in range(FOLDS)], np.ones_like(heavy)
    scores, inside = np.zeros(len(heavy)), np.zeros(len(heavy), dtype=bool)
    for held in folds:
        scores[held] = pool.points[held] @ fit(~held)
    for held in folds:
        inside[held] = scores[held] > cut(~held)
    direction, threshold = fit(every), (edge := cut(every))
    along = pool.points @ direction
    if not (large := _shows_excess(inside, heavy)):
        # A thinned kind has no edge for a cut to find, so it keeps the size of the tested group.
        level = 1 - group.members.mean()
        of_its_size = float(np.quantile(along, level))
        if group.seed_class is not None:  # its members are held out already
            inside, threshold, edge = group.members, of_its_size, of_its_size
        elif ratios == _ALONE:
            inside, threshold = scores > np.quantile(scores, level), of_its_size
        large = _shows_excess(inside, heavy)
    large &= bool(np.bincount(heavy).min() >= MIN_GROUP)  # or its share would be anything
    return Defect(
        side=group.side,
        view=group.view,
        direction=direction,
        gap=witnesses.gap(along[heavy], along[~heavy]),
        threshold=threshold,
        edge=edge,
        p_value=group.p_value,
        significant=bool(large and group.significant),
        real_share=float(inside[~pool.is_fake].mean()),
        fake_share=float(inside[pool.is_fake].mean()),
        counts=tuple(np.bincount(pool.is_fake).tolist()),
        seed_class=group.seed_class,
    )


def _shows_excess(inside: np.ndarray, heavy: np.ndarray) -> bool:
    """Whether the counts that a user is shown differ by the least effect, and by more than chance.

    The test was of the group that proposed the direction, so it does not vouch for these.
    """
    z_score = shares.z_scores(inside[:, None], ~heavy)[0]
    return is_large(inside[heavy].mean(), inside[~heavy].mean()) and bool(z_score >= shares.Z_95)


def _threshold(scores: np.ndarray, heavy: np.ndarray, ratio: float) -> float:
    """Return the score above which the heavy side is `ratio` times as dense, however many that is.

    That cut maximises the heavy side's share above it, less `ratio` times the other's.
    """
    if heavy.all() or not heavy.any():
        return float(scores.max(initial=0))
    order = np.argsort(-scores)
    gains = np.where(heavy, 1 / heavy.sum(), -ratio / np.sum(~heavy))[order]
    place = int(np.argmax(np.cumsum(gains)[:-1]))
    return float(scores[order[place : place + 2]].mean())


def _scores(pools: Mapping[str, Pool], defect: Defect) -> np.ndarray:
    return pools[defect.view].points @ defect.direction


def _repeats(pools: Mapping[str, Pool], new: Defect, earlier: Defect) -> bool:
    """Whether `new` is the fringe of an earlier finding, or its other tail."""
    if new.side != earlier.side:
        return False
    if new.seed_class is not None and earlier.seed_class is not None:
        return new.seed_class == earlier.seed_class
    heavy = pools[new.view].heavy(new.side)
    scores, old = (_scores(pools, defect)[heavy] for defect in (new, earlier))
    theirs = np.abs(old) > abs(earlier.threshold or 0)
    sheet, members = np.argsort(-scores)[:SHEET], np.flatnonzero(scores > new.threshold)
    return any(2 * theirs[own].sum() > len(own) for own in (sheet, members))


def _best_of(
    side: str,
    pools: Mapping[str, Pool],
    groups: Groups,
    remaining: np.ndarray,
    whites: Mapping[str, np.ndarray],
) -> Defect:
    """Return a side's best direction among the codes, although it is no finding."""
    pool = pools["encoder"]
    # First by what remains, so that the mere mirror of the other side's findings is not shown.
    for rows in (remaining, np.ones_like(remaining)):
        if ranked := [g for g in groups.strongest([side], rows) if g.view != "colour"]:
            group = ranked[0] if rows.all() else max(ranked, key=lambda group: group.z_score)
            return replace(_measure(pool, group, whites["encoder"], _NO_FINDING), significant=False)
    return examples(pool, side, 1)[0]
