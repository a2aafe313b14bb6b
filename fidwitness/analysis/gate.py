"""Pass or fail: absolute limits, and three tests against a baseline checkpoint."""

from dataclasses import dataclass, field, fields
from statistics import NormalDist

import numpy as np

from fidwitness.analysis import distances, sets
from fidwitness.analysis import modes as mode_finder
from fidwitness.analysis.modes import Modes
from fidwitness.analysis.results import PRIVATE, Comparison, Shown, Side
from fidwitness.analysis.rules import LIMITS, Rules
from fidwitness.errors import InputError
from fidwitness.maths import candidates, duplicates, permutation
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.pipeline.settings import option
from fidwitness.store.cache import Cache

# The chances of failing an unchanged generator, which add up to 2%.
DISTANCE_LEVEL, MODE_LEVEL, COPY_LEVEL = 0.004, 0.013, 0.003
MIN_LOSS = 1 / 3
# A lost mode must have had this much of its real share in the baseline, and have less than that
# much now. So ceasing to make something too often is no loss.
_COVERED, _SHORT = 0.4, 0.8
_MIN_COPY_RISE = 0.002  # of the fakes; large sets hold a few natural twins
_PERMUTATIONS = 1999


@dataclass(frozen=True)
class Verdict:
    rule: str
    passed: bool
    value: float
    limit: float
    message: str
    label: str | None = None  # of a lost mode
    real_images: list[str] = field(default_factory=list)
    sheet: str | None = None
    shown: dict[str, list[Shown]] = field(default_factory=dict, repr=False, metadata=PRIVATE)


@dataclass(frozen=True, kw_only=True)
class Gate(Comparison):
    passed: bool
    rules: list[Verdict]
    baseline: Side | None
    # The least part of a typical mode whose loss this gate would have caught four times in five.
    detectable_loss: float | None


def judge(
    result: Comparison,
    real: CodeSet,
    fake: CodeSet,
    baseline: CodeSet | None,
    rules: Rules,
    cache: Cache,
) -> Gate:
    verdicts = [
        _limit(name, limit, result)
        for name in LIMITS
        if (limit := getattr(rules, name)) is not None
    ]
    detectable = None
    if baseline is not None:
        relative, detectable = against_baseline(
            real, fake, baseline, rules.tolerance, result.seed, cache
        )
        verdicts += relative
    inherited = {item.name: getattr(result, item.name) for item in fields(result)}
    return Gate(
        **inherited,
        passed=all(verdict.passed for verdict in verdicts),
        rules=verdicts,
        baseline=None if baseline is None else Side.of(baseline),
        detectable_loss=detectable,
    )


def against_baseline(
    real: CodeSet, fake: CodeSet, baseline: CodeSet, tolerance: float, seed: int, cache: Cache
) -> tuple[list[Verdict], float | None]:
    """Return the verdicts on distance, modes and copies, and the detectable loss."""
    for images in (real, fake, baseline):
        images.need_codes("a gate with a baseline")
    modes = mode_finder.recall(real, seed, cache)
    if not modes.modes:
        raise InputError(
            f"{real.source}: too few distinct images to tell whether a mode was lost. "
            "Give at least 36, or use absolute limits without --baseline."
        )
    lost, detectable = _lost_modes(modes, real, fake, baseline, seed)
    return [
        _distance(real, fake, baseline, tolerance, seed, cache),
        *lost,
        _copies(real, fake, baseline, cache),
    ], detectable


def _limit(name: str, limit: float, result: Comparison) -> Verdict:
    bures = result.max_sliced_bures
    title, value = {
        "max_fid": (result.protocol.distance_name, result.frechet_distance),
        "max_bures": ("Max-sliced Bures", max(bures.under, bures.over)),
        "max_kid": ("KID", result.kid),
        "min_precision": ("Precision", result.precision),
        "min_recall": ("Recall", result.recall),
        "min_realism": ("Median realism", result.realism.median),
        "max_copies": ("The number of copies", result.copies),
    }[name]
    if value is None:
        raise InputError(
            f"{option(name)}: the value cannot be computed for {result.real.source} and "
            f"{result.fake.source}. It needs a code for each image, and six images on each side."
        )
    if name == "max_copies" and limit < 1:
        limit *= result.fake.count or 0
    highest = name.startswith("max")
    passed = value <= limit if highest else value >= limit
    relation = "within" if passed else "above" if highest else "below"
    return Verdict(
        option(name)[2:],
        bool(passed),
        value,
        limit,
        f"{title} is {value:.6g}, {relation} the limit of {limit:.6g}.",
    )


def _distance(
    real: CodeSet, fake: CodeSet, baseline: CodeSet, tolerance: float, seed: int, cache: Cache
) -> Verdict:
    count = min(len(fake.names), len(baseline.names))
    now, before = (
        distances.at_count(real, images, count, seed, cache) for images in (fake, baseline)
    )
    # Both face the same reals, whose sampling error therefore drops out.
    noise = NormalDist().inv_cdf(1 - DISTANCE_LEVEL) * float(
        np.hypot(now.fake_error, before.fake_error)
    )
    limit = before.distance * (1 + tolerance) + noise
    message = (
        f"At {count:,} images each the {real.protocol.distance_name} is {now.distance:.4g}, "
        "against the "
        f"baseline's {before.distance:.4g}. The limit, with noise and a {100 * tolerance:g}% "
        f"tolerance, is {limit:.4g}."
    )
    return Verdict("baseline-fid", now.distance <= limit, now.distance, limit, message)


def _lost_modes(
    modes: Modes, real: CodeSet, fake: CodeSet, baseline: CodeSet, seed: int
) -> tuple[list[Verdict], float | None]:
    assert fake.codes is not None and baseline.codes is not None
    old, new = modes.census(baseline.codes), modes.census(fake.codes)
    before, now = old.shares, new.shares
    kept = [
        census.chances[candidates.distinct(sets.exact_groups(images))]
        for census, images in ((old, baseline), (new, fake))
    ]
    chances = np.vstack(kept)
    is_new = np.arange(len(chances)) >= len(kept[0])
    null = permutation.null_evidence(chances, is_new, np.random.default_rng(seed), _PERMUTATIONS)
    strength = permutation.group_evidence(chances, is_new) / permutation.spread(null)
    null /= permutation.spread(null)

    # Classes are few and are what users mean by modes, so they get half the level to themselves.
    is_class = np.array([mode.is_class for mode in modes.modes])
    families = [family for family in (is_class, ~is_class) if family.any()]
    needed = np.empty(len(strength))
    for family in families:
        needed[family] = (
            np.quantile(
                null[:, family].max(axis=1), 1 - MODE_LEVEL / len(families), method="higher"
            )
            + 1e-6
        )
    real_share = np.array([mode.real_share for mode in modes.modes])
    covered = before >= _COVERED * real_share
    loss = 1 - now / before.clip(min=1e-12)
    lost = covered & (strength > needed) & (loss >= MIN_LOSS) & (now < _SHORT * real_share)

    verdicts, taken = [], np.zeros(len(old.members), dtype=bool)
    for index in sorted(np.flatnonzero(lost), key=lambda i: (not is_class[i], -strength[i])):
        if taken[old.members[:, index]].mean() > 0.3:  # the same images, cut another way
            continue
        taken |= old.members[:, index]
        mode = modes.modes[index]
        message = (
            f"A mode{f' ({mode.label})' if mode.label else ''} fell from {before[index]:.1%} of "
            f"the baseline to {now[index]:.1%} "
            f"of the fakes; it is {mode.real_share:.1%} of the reals. That is a loss of "
            f"{loss[index]:.0%}, and the limit is {MIN_LOSS:.0%}."
        )
        shown = {"real": [Shown("real", row) for row in mode.rows]}
        shown |= {
            role: [Shown(role, row) for row in modes.typical(mode, codes)]
            for role, codes in (("baseline", baseline.codes), ("fake", fake.codes))
        }
        verdicts.append(
            Verdict(
                "lost-mode",
                False,
                float(loss[index]),
                MIN_LOSS,
                message,
                mode.label,
                [real.names[row] for row in mode.rows],
                shown=shown,
            )
        )

    typical = float(np.median([mode.real_share for mode in modes.modes if mode.partition == 0]))
    reliability = np.median([mode.reliability for mode in modes.modes if mode.partition == 0])
    detectable = _detectable(typical, needed[0], *(reliability * len(rows) for rows in kept))
    if not verdicts:
        message = f"No mode was lost. For a mode with {typical:.0%} of the reals, " + (
            "even a complete loss might have gone unseen: use more images."
            if detectable is None
            else f"a loss of {detectable:.0%} or more would very likely have been seen."
        )
        value = float(
            loss[covered & (strength > needed) & (now < _SHORT * real_share)].max(initial=0)
        )
        verdicts.append(Verdict("lost-mode", True, value, MIN_LOSS, message))
    return verdicts, detectable


def _detectable(share: float, needed: float, before_count: float, now_count: float) -> float | None:
    """Return the least loss of a mode that clears both bars four times in five."""
    losses, margin = np.linspace(0, 1, 101), NormalDist().inv_cdf(0.8)
    before, now = np.full(101, share * before_count), share * now_count * (1 - losses)
    strength = permutation.evidence(before, now, before_count, now_count)
    error = (1 - losses) * np.sqrt(1 / before + 1 / now.clip(min=1))
    seen = (strength >= needed + margin) & (losses - margin * error >= MIN_LOSS)
    return float(losses[seen][0]) if seen.any() else None


def _copies(real: CodeSet, fake: CodeSet, baseline: CodeSet, cache: Cache) -> Verdict:
    from scipy.stats import hypergeom

    reals = sets.for_duplicates(real)
    crowding = cache.recall(
        "duplicates", real.key, duplicates.Duplicates, lambda: duplicates.within(reals)
    )
    now, before = (
        duplicates.copies(reals, sets.for_duplicates(images), crowding)
        for images in (fake, baseline)
    )
    counts = np.arange(len(now) + 1)
    had = int(np.sum(before >= 0))
    # Fisher's exact test, for every count that the fakes might have shown.
    chance = hypergeom.sf(counts - 1, len(now) + len(before), counts + had, len(now)) > COPY_LEVEL
    allowed = chance | (counts / len(now) < 1.5 * had / len(before) + _MIN_COPY_RISE)
    limit, rows = int(np.flatnonzero(allowed)[-1]), np.flatnonzero(now >= 0)
    message = (
        f"{len(rows):,} of {len(now):,} fakes copy a real image, against {had:,} of the "
        f"baseline's {len(before):,}. The limit is {limit:,}."
    )
    shown = {
        "real": [Shown("real", int(now[row])) for row in rows[:10]],
        "fake": [Shown("fake", int(row)) for row in rows[:10]],
    }
    passed = len(rows) <= limit
    return Verdict(
        "baseline-copies", passed, len(rows), limit, message, shown={} if passed else shown
    )
