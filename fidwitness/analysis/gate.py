"""Pass or fail: absolute limits, and three tests against a baseline checkpoint."""

from dataclasses import dataclass, fields
from statistics import NormalDist

import numpy as np

from fidwitness.analysis import distances, lost_modes, sets
from fidwitness.analysis import modes as mode_finder
from fidwitness.analysis.results import Comparison, Shown, Side, Verdict
from fidwitness.analysis.rules import LIMITS, Rules
from fidwitness.errors import InputError, option
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.store.cache import Cache

# The chances of failing an unchanged generator, which add up to 2% with those of lost modes.
DISTANCE_LEVEL, COPY_LEVEL = 0.003, 0.002
_MIN_COPY_RISE = 0.002  # of the fakes; large sets hold a few natural twins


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
            f"Give at least 36, or use absolute limits without {option('baseline')}."
        )
    lost, detectable = lost_modes.judge(modes, real, fake, baseline, seed)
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
    message = f"{title} is {value:.6g}, {relation} the limit of {limit:.6g}."
    floor = {"max_fid": result.noise_floor, "max_bures": result.bures_noise_floor}.get(name)
    if not passed and floor and limit < floor:
        message += f" Even real images would score about {floor:.3g} at these counts."
    return Verdict(name.replace("_", "-"), bool(passed), value, limit, message)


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


def _copies(real: CodeSet, fake: CodeSet, baseline: CodeSet, cache: Cache) -> Verdict:
    from scipy.stats import hypergeom

    now, before = (sets.copies(real, images, cache) for images in (fake, baseline))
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
