"""From candidate groups to separate defects, each with a direction, evidence and a size.

The strongest group is sharpened into a Bures witness and measured on held-out folds. Its images
are then set aside on both sides, which evens out the rest: neither the same defect nor its
mirror on the other side can be found again.
"""

from dataclasses import dataclass, replace

import numpy as np

from fidwitness.maths import candidates, permutation, witnesses
from fidwitness.maths.candidates import FOLDS, MAX_SHARE, Family, Pool
from fidwitness.maths.partitions import Partition, cell_means, discriminant

LEVEL = 0.05
# The least effect of a finding, on held-out images.
MIN_RATIO, MIN_DIFFERENCE = 1.15, 0.005
MAX_PER_SIDE = 4
SIDES = ("under", "over")
_RELATED, _CLEAR = 0.33, 4.5  # a cosine, and the evidence that each part of a split needs


@dataclass(frozen=True)
class Defect:
    side: str
    direction: np.ndarray  # unit length, in the embedding
    threshold: float
    p_value: float
    significant: bool
    real_share: float
    fake_share: float
    seed_class: int | None  # the class that proposed it


@dataclass(frozen=True)
class _Pick:
    side: str
    members: np.ndarray
    p_value: float
    strength: float
    seed_class: int | None


def discover(pool: Pool, chances: np.ndarray | None, rng: np.random.Generator) -> list[Defect]:
    """Return the findings, and for a side that has none its strongest direction."""
    scan = _Scan(pool, candidates.families(pool, chances, rng), rng)
    white = witnesses.whitener(pool.points[pool.distinct])
    found: list[Defect] = []
    runners_up: dict[str, Defect] = {}
    remaining = np.ones(len(pool.points), dtype=bool)
    for _ in range(4 * MAX_PER_SIDE):
        open_sides = [side for side in SIDES if sum(d.side == side for d in found) < MAX_PER_SIDE]
        pick = scan.best(remaining, open_sides) if open_sides else None
        if pick is None or pick.p_value > LEVEL:
            break
        pick = _one_kind(pool, pick, remaining, white)
        defect = _measure(pool, pick, remaining, white)
        if not any(_repeats(pool, defect, earlier) for earlier in found):
            if defect.significant:
                found.append(defect)
            else:
                runners_up.setdefault(defect.side, defect)
        remaining &= ~(pick.members | (pool.points @ defect.direction > defect.threshold))
        if min(np.mean(remaining[side]) for side in (pool.is_fake, ~pool.is_fake)) < 0.05:
            break  # the sides hardly overlap, so nothing is left to compare
    for side in SIDES:
        if not any(defect.side == side for defect in found):
            found.append(runners_up.get(side) or _strongest(pool, scan, side, remaining, white))
    return found


class _Scan:
    """Every candidate's evidence, against the strongest candidate of each permutation."""

    def __init__(self, pool: Pool, families: list[Family], rng: np.random.Generator) -> None:
        self.pool, self.families = pool, families
        self.nulls, self.spreads = [], []
        drawn: dict[int, np.ndarray] = {}  # both sides of the classes share their permutations
        for family in families:
            rows = family.testable
            if id(family.tested) not in drawn:
                drawn[id(family.tested)] = (
                    permutation.null_evidence(family.tested[rows], pool.is_fake[rows], rng)
                    if rows.any()
                    else np.zeros((1, 1))
                )
            null = drawn[id(family.tested)]
            self.spreads.append(1.0 if family.chances is None else permutation.spread(null))
            null = null / self.spreads[-1]
            self.nulls.append(
                (_towards(family.side, null) if family.side else np.abs(null)).max(axis=1)
            )

    def best(self, remaining: np.ndarray, sides: list[str]) -> _Pick | None:
        picks = [
            pick
            for index in range(len(self.families))
            for pick in self._picks(index, remaining, sides)
        ]
        if not picks:
            return None
        # Beyond the permutations' reach, p-values tie and the evidence itself decides.
        best = max(picks, key=lambda pick: (-max(pick.p_value, LEVEL), pick.strength))
        # A class is the more useful account of the same images, and it parts two lost classes
        # that look alike.
        for pick in sorted(picks, key=lambda pick: -pick.strength):
            if (
                pick.seed_class is not None
                and pick.side == best.side
                and pick.p_value <= max(LEVEL, best.p_value)
                and self._explains(pick, best)
            ):
                return replace(pick, p_value=min(pick.p_value, best.p_value))
        return best

    def _picks(self, index: int, remaining: np.ndarray, sides: list[str]) -> list[_Pick]:
        family = self.families[index]
        rows = family.testable & remaining
        evidence = (
            permutation.group_evidence(family.tested[rows], self.pool.is_fake[rows])
            / self.spreads[index]
        )
        sizes, are_classes = (
            np.count_nonzero(family.members[rows], axis=0),
            family.chances is not None,
        )
        evidence[(sizes == 0) | (sizes > (1 if are_classes else 0.55) * rows.sum())] = 0
        picks = []
        for side in sides if family.side is None else {family.side} & set(sides):
            strength = _towards(side, evidence)
            for column in np.argsort(-strength)[: MAX_PER_SIDE if are_classes else 1]:
                if strength[column] > 0:
                    p = min(
                        1.0,
                        float(permutation.p_value(strength[column], self.nulls[index]))
                        / family.weight,
                    )
                    members = family.members[:, column] & remaining
                    picks.append(
                        _Pick(
                            side, members, p, strength[column], int(column) if are_classes else None
                        )
                    )
        return picks

    def _explains(self, class_pick: _Pick, best: _Pick) -> bool:
        shared = np.sum(class_pick.members & best.members)
        smaller = min(class_pick.members.sum(), best.members.sum())
        return shared >= 0.5 * smaller and self._excess(class_pick) >= 0.7 * self._excess(best)

    def _excess(self, pick: _Pick) -> float:
        """Return the part of the group's heavy-side images that the light side does not match."""
        heavy = self.pool.heavy(pick.side)
        return 1 - pick.members[~heavy].mean() / max(pick.members[heavy].mean(), 1e-12)


def _towards(side: str, evidence: np.ndarray) -> np.ndarray:
    return evidence if side == "under" else -evidence


def _one_kind(pool: Pool, pick: _Pick, remaining: np.ndarray, white: np.ndarray) -> _Pick:
    """If a group is two unrelated kinds, each a defect, keep the larger; the other comes next."""
    heavy, rows = pool.heavy(pick.side), pool.distinct & remaining
    points = (pool.points[pick.members] - pool.points[~heavy].mean(axis=0)) @ white
    own = points[(heavy & rows)[pick.members]]
    if pick.seed_class is not None or len(own) < 30:
        return pick
    centred = own - own.mean(axis=0)
    first = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0
    for _ in range(5):  # two-means
        means = cell_means(own, first.astype(int), 2)[0]
        halves = Partition(means.T, -0.5 * np.sum(means**2, axis=1))
        first = halves.cells(own) == 1
    parts = np.zeros((len(heavy), 2), dtype=bool)
    parts[pick.members] = halves.cells(points)[:, None] == [0, 1]
    strength = permutation.group_evidence(parts[rows], ~heavy[rows])
    # Kinds of one thing lie in much the same direction from the other side's images.
    related = means[0] @ means[1] > _RELATED * np.prod(np.linalg.norm(means, axis=1))
    if related or strength.min() < _CLEAR:
        return pick
    return _one_kind(pool, replace(pick, members=parts[:, strength.argmax()]), remaining, white)


def _measure(pool: Pool, pick: _Pick, remaining: np.ndarray, white: np.ndarray) -> Defect:
    """Fit direction and threshold without each fold in turn, and count that fold's images."""
    heavy = pool.heavy(pick.side)

    def fit(rows: np.ndarray) -> np.ndarray:
        group = pool.points[rows & heavy & pick.members]
        return witnesses.sharpened(group, pool.points[rows & ~heavy], white)

    def cut(rows: np.ndarray) -> float:
        return _threshold(scores[rows], heavy[rows], pick.members[rows])

    # Thresholds too come from held-out scores: a direction flatters the images it was fitted on.
    folds = [pool.folds == fold for fold in range(FOLDS)]
    scores, inside = np.zeros(len(heavy)), np.zeros(len(heavy), dtype=bool)
    for held in folds:
        scores[held] = pool.points[held] @ fit(pool.distinct & ~held)
    for held in folds:
        inside[held] = scores[held] > cut(pool.distinct & remaining & ~held)
    direction, threshold = fit(pool.distinct), cut(pool.distinct & remaining)
    more, fewer = float(inside[heavy].mean()), float(inside[~heavy].mean())
    large = more >= MIN_RATIO * fewer and more - fewer >= MIN_DIFFERENCE
    real, fake = (more, fewer) if pick.side == "under" else (fewer, more)
    return Defect(
        pick.side,
        direction,
        threshold,
        pick.p_value,
        large and pick.p_value <= LEVEL,
        real,
        fake,
        pick.seed_class,
    )


def _threshold(scores: np.ndarray, heavy: np.ndarray, members: np.ndarray) -> float:
    """Return the cut above which the sides differ most, for a group near the proposed size."""
    if len(scores) < 2:
        return float(scores.max(initial=0))
    order = np.argsort(-scores)
    sizes = np.arange(1, len(order))
    more = np.cumsum(heavy[order])[:-1]
    strength = permutation.evidence(more, sizes - more, heavy.sum(), (~heavy).sum())
    most = max(1.0, min(2.0 * members.sum(), max(members.sum(), MAX_SHARE * len(order))))
    strength[(sizes < min(0.5 * members.sum(), len(sizes))) | (sizes > most)] = -np.inf
    place = int(np.argmax(strength))
    return float(scores[order[place : place + 2]].mean())


def _repeats(pool: Pool, new: Defect, earlier: Defect) -> bool:
    """Whether `new` is the fringe of an earlier finding, or its other tail."""
    if new.side != earlier.side:
        return False
    if new.seed_class is not None and earlier.seed_class is not None:
        return new.seed_class == earlier.seed_class
    points = pool.points[pool.heavy(new.side)]
    scores, old = points @ new.direction, points @ earlier.direction
    top = np.argsort(-scores)[:20]
    if np.mean(np.abs(old[top]) > abs(earlier.threshold)) >= 0.5:
        return True
    with np.errstate(invalid="ignore", divide="ignore"):
        return bool(abs(np.corrcoef(scores, old)[0, 1]) > 0.6)


def _strongest(
    pool: Pool, scan: _Scan, side: str, remaining: np.ndarray, white: np.ndarray
) -> Defect:
    """Return a side's best direction although it is no finding."""
    pick = scan.best(remaining, [side])
    if pick is None:
        heavy, remaining = pool.heavy(side), np.ones_like(remaining)
        (direction,) = witnesses.directions(pool.points[heavy], pool.points[~heavy], 1)
        scores = pool.points @ direction
        pick = _Pick(side, scores >= np.quantile(scores[heavy], 0.9), 1.0, 0.0, None)
    defect = _measure(pool, pick, remaining, white)
    # If it passes the test, the loop above set it aside as an echo of the other side's findings.
    return replace(defect, significant=False)


def unchanged_share(pool: Pool) -> float:
    """Return an upper estimate of the share of images, on either side, that pass for the other's.

    A held-out discriminant scores every image from real to fake. If only some fakes have a
    defect, the others still fill the most real-looking end; if all differ alike, few do.
    """
    scores = np.zeros(len(pool.points))
    for fold in range(FOLDS):
        held = pool.folds == fold
        rows = pool.distinct & ~held
        if len(np.unique(pool.is_fake[rows])) < 2:
            return 1.0
        both = discriminant(pool.points[rows], pool.is_fake[rows].astype(int), 2).scores(
            pool.points[held]
        )
        scores[held] = both[:, 1] - both[:, 0]
    real, fake = (scores[pool.distinct & side] for side in (~pool.is_fake, pool.is_fake))
    fakes_among_reals = permutation.wilson(np.mean(fake <= np.quantile(real, 0.3)), len(fake))[1]
    reals_among_fakes = permutation.wilson(np.mean(real >= np.quantile(fake, 0.7)), len(real))[1]
    return min(1.0, max(fakes_among_reals, reals_among_fakes) / 0.3)
