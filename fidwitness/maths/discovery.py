"""From candidate groups to separate defects, each with a direction, a p-value and a size.

The strongest group is sharpened into a Bures witness and measured on held-out folds. Its images
are then set aside on both sides, which evens out the rest: neither the same defect nor its
mirror on the other side can be found again.
"""

from dataclasses import dataclass, replace

import numpy as np

from fidwitness.maths import shares, witnesses
from fidwitness.maths.candidates import FOLDS, MAX_SHARE, SIDES, Family, Pool
from fidwitness.maths.partitions import Partition, cell_means
from fidwitness.maths.scan import LEVEL, Group, Scan

# The least effect of a finding, on held-out images.
MIN_RATIO, MIN_DIFFERENCE = 1.15, 0.005
MAX_PER_SIDE = 4

# When all fakes differ alike, the strongest group is always half of all images, which shows
# nothing. Groups are then kept to this share, to show where the difference is greatest.
_LOCAL = 0.15
_PLATEAU = 0.93
_RELATED, _CLEAR = 0.33, 4.5  # a cosine, and the z-score that each part of a split needs


@dataclass(frozen=True, kw_only=True)
class Defect:
    side: str
    direction: np.ndarray  # unit length
    scores: np.ndarray  # of every image in the pool
    squared: bool = False  # a score is the square of the image's place along the direction
    gap: float
    threshold: float
    p_value: float
    significant: bool
    real_share: float
    fake_share: float
    counts: list[int]  # of the independent reals and fakes that the shares rest on
    seed_class: int | None = None  # the class that proposed it


def discover(
    pool: Pool, families: list[Family], all_differ: bool, rng: np.random.Generator
) -> list[Defect]:
    """Return the findings, and for a side with none its best direction (k,), with scores (n,)."""
    scan = Scan(pool, families, _LOCAL if all_differ else 1.0, rng)
    white = witnesses.whitener(pool.points[pool.independent])
    found: list[Defect] = []
    runners_up: dict[str, Defect] = {}
    remaining = np.ones(len(pool.points), dtype=bool)
    for _ in range(4 * MAX_PER_SIDE):
        counts = {side: sum(defect.side == side for defect in found) for side in SIDES}
        sides = [side for side in SIDES if counts[side] < MAX_PER_SIDE]
        # When all differ, one side's groups could use up the other's evidence, so they take turns.
        turns = (
            [[side] for side in sorted(sides, key=counts.__getitem__)] if all_differ else [sides]
        )
        groups = (scan.best(remaining, turn) for turn in turns)
        if (
            group := next((group for group in groups if group and group.p_value <= LEVEL), None)
        ) is None:
            break
        group = _one_kind(pool, group, remaining, white)
        defect = _measure(pool, group, remaining, white, growth=1.0 if all_differ else 2.0)
        if not any(_repeats(pool, defect, earlier) for earlier in found):
            if defect.significant:
                found.append(defect)
            else:
                runners_up.setdefault(defect.side, defect)
        remaining &= ~(group.members | (defect.scores > defect.threshold))
        if min(np.mean(remaining[side]) for side in (pool.is_fake, ~pool.is_fake)) < 0.05:
            break  # the sides hardly overlap, so nothing is left to compare
    for side in SIDES:
        if not any(defect.side == side for defect in found):
            found.append(runners_up.get(side) or _strongest(pool, scan, side, remaining, white))
    return found


def is_large(more: float, fewer: float) -> bool:
    """Whether two shares differ by a finding's least effect, in ratio and in difference."""
    return more >= MIN_RATIO * fewer and more - fewer >= MIN_DIFFERENCE


def _one_kind(pool: Pool, group: Group, remaining: np.ndarray, white: np.ndarray) -> Group:
    """If a group is two unrelated kinds, each a defect, keep the larger; the other comes next."""
    heavy, rows = pool.heavy(group.side), pool.independent & remaining
    points = (pool.points[group.members] - pool.points[~heavy].mean(axis=0)) @ white
    own = points[(heavy & rows)[group.members]]
    if group.seed_class is not None or len(own) < 30:
        return group
    centred = own - own.mean(axis=0)
    first = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0
    for _ in range(5):  # two-means
        means = cell_means(own, first.astype(int), 2)[0]
        halves = Partition(means.T, -0.5 * np.sum(means**2, axis=1))
        first = halves.cells(own) == 1
    parts = np.zeros((len(heavy), 2), dtype=bool)
    parts[group.members] = halves.cells(points)[:, None] == [0, 1]
    z_score = shares.z_scores(parts[rows], ~heavy[rows])
    # Kinds of one thing lie in much the same direction from the other side's images.
    related = means[0] @ means[1] > _RELATED * np.prod(np.linalg.norm(means, axis=1))
    if related or z_score.min() < _CLEAR:
        return group
    return _one_kind(pool, replace(group, members=parts[:, z_score.argmax()]), remaining, white)


def _measure(
    pool: Pool, group: Group, remaining: np.ndarray, white: np.ndarray, growth: float = 2.0
) -> Defect:
    """Fit direction and threshold without each fold in turn, and count that fold's images.

    The threshold may take in from half to `growth` times as many images as the group has.
    """
    heavy = pool.heavy(group.side)

    def fit(rows: np.ndarray) -> np.ndarray:
        own = pool.points[rows & heavy & group.members]
        return witnesses.sharpened(own, pool.points[rows & ~heavy], white)

    def cut(rows: np.ndarray) -> float:
        return _threshold(scores[rows], heavy[rows], group.members[rows], growth)

    # Thresholds too come from held-out scores: a direction flatters the images it was fitted on.
    folds = [pool.folds == fold for fold in range(FOLDS)]
    scores, inside = np.zeros(len(heavy)), np.zeros(len(heavy), dtype=bool)
    for held in folds:
        scores[held] = pool.points[held] @ fit(pool.independent & ~held)
    for held in folds:
        inside[held] = scores[held] > cut(pool.independent & ~held)
    direction, threshold = fit(pool.independent), cut(pool.independent)
    more, fewer = float(inside[heavy].mean()), float(inside[~heavy].mean())
    large = is_large(more, fewer)
    if not remaining.all():  # it stood out among what was left; it must do so among all images too
        large &= bool(
            shares.z_scores(inside[pool.independent, None], ~heavy[pool.independent])[0] > 2
        )
    real, fake = (more, fewer) if group.side == "under" else (fewer, more)
    scores = pool.points @ direction
    return Defect(
        side=group.side,
        direction=direction,
        scores=scores,
        gap=witnesses.gap(scores[heavy], scores[~heavy]),
        threshold=threshold,
        p_value=group.p_value,
        significant=large and group.p_value <= LEVEL,
        real_share=real,
        fake_share=fake,
        counts=np.bincount(pool.is_fake[pool.independent]).tolist(),
        seed_class=group.seed_class,
    )


def _threshold(scores: np.ndarray, heavy: np.ndarray, members: np.ndarray, growth: float) -> float:
    """Return the cut above which the sides differ most, for a group near the proposed size."""
    if len(scores) < 2:
        return float(scores.max(initial=0))
    order = np.argsort(-scores)
    sizes = np.arange(1, len(order))
    more = np.cumsum(heavy[order])[:-1]
    z_score = shares.z_score(more, sizes - more, heavy.sum(), (~heavy).sum())
    size = np.sum(members & heavy)
    most = max(1.0, min(growth * size, max(size, MAX_SHARE * heavy.sum())))
    z_score[(more < 0.5 * size) | (more > most)] = -np.inf
    # The peak is flat, and at its top it leaves out a third of a class, so take its far edge.
    plateau = np.flatnonzero(z_score >= min(z_score.max(), _PLATEAU * z_score.max()))
    place = int(plateau[-1]) if np.isfinite(z_score).any() else 0
    return float(scores[order[place : place + 2]].mean())


def _repeats(pool: Pool, new: Defect, earlier: Defect) -> bool:
    """Whether `new` is the fringe of an earlier finding, or its other tail."""
    if new.side != earlier.side:
        return False
    if new.seed_class is not None and earlier.seed_class is not None:
        return new.seed_class == earlier.seed_class
    scores, old = (defect.scores[pool.heavy(new.side)] for defect in (new, earlier))
    top = np.argsort(-scores)[:20]
    if np.mean(np.abs(old[top]) > abs(earlier.threshold)) >= 0.5:
        return True
    with np.errstate(invalid="ignore", divide="ignore"):
        return bool(abs(np.corrcoef(scores, old)[0, 1]) > 0.6)


def _strongest(
    pool: Pool, scan: Scan, side: str, remaining: np.ndarray, white: np.ndarray
) -> Defect:
    """Return a side's best direction although it is no finding."""
    group = scan.best(remaining, [side])
    if group is None:
        heavy, remaining = pool.heavy(side), np.ones_like(remaining)
        (direction,) = witnesses.directions(pool.points[heavy], pool.points[~heavy], 1)
        scores = pool.points @ direction
        group = Group(side, scores >= np.quantile(scores[heavy], 0.9), 1.0, 0.0, None)
    defect = _measure(pool, group, remaining, white)
    # If it passes the test, the loop above set it aside as an echo of the other side's findings.
    return replace(defect, significant=False)
