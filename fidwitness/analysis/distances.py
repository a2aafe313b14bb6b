"""The Fréchet distance between two sets, and what puts it in context."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fidwitness.analysis import checks
from fidwitness.analysis.results import BothSides, Comparison, Distance, Side, Witness
from fidwitness.maths import bures, frechet, noise
from fidwitness.maths.frechet import Coupling, Gaussian
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.store.cache import Cache

MIN_FOR_INFINITY = 5000


@dataclass(frozen=True)
class Estimate:
    distance: float
    fake_error: float  # the standard error over fresh fakes, against these same reals


def alone(real: CodeSet, fake: CodeSet, seed: int) -> Distance:
    """Return the number, with the checks that cost next to nothing."""
    found = checks.of_inputs(real, fake) + checks.exact_repeats(real, fake)
    return Distance(**header(real, fake, _value(real, fake), seed), checks=found)


def _value(real: CodeSet, fake: CodeSet) -> float:
    if real.fingerprint == fake.fingerprint:
        return 0.0
    thin = real.is_thin or fake.is_thin
    quick = None if thin else frechet.of_full_rank(real.moments, fake.moments)
    return frechet.distance(real.gaussian, fake.gaussian) if quick is None else quick


def header(real: CodeSet, fake: CodeSet, value: float, seed: int) -> dict[str, Any]:
    """Return the fields that every result on two sets starts with."""
    return {
        "seed": seed,
        "protocol": real.protocol,
        "real": Side.of(real),
        "fake": Side.of(fake),
        "fid": value if real.protocol.is_fid else None,
        "frechet_distance": value,
    }


def max_sliced_bures(real: CodeSet, fake: CodeSet) -> BothSides:
    if real.fingerprint == fake.fingerprint:
        return BothSides(0.0, 0.0)
    whole = not (real.foreign_moments or fake.foreign_moments)
    if (
        whole
        and real.codes is not None
        and fake.codes is not None
        and bures.are_few(real.codes, fake.codes)
    ):
        return BothSides(*bures.between(real.codes, fake.codes))
    under, over = bures.both_sides(real.moments.second(), fake.moments.second())
    return BothSides(under.gap, over.gap)


def with_shares(witnesses: list[Witness], coupling: Coupling, value: float) -> list[Witness]:
    """Give each witness its part of the distance `value`."""
    return [
        replace(w, frechet_share=min(1.0, coupling.along(w.direction) / value)) if value else w
        for w in witnesses
    ]


def floor(
    real: CodeSet, groups: np.ndarray, fake_count: int, seed: int, cache: Cache
) -> noise.Floor | None:
    """Return what reals would score against reals. Duplicates would pull it down, so they go."""
    codes, rows = real.codes, np.unique(groups)
    if codes is None or len(rows) < noise.MIN_REALS or real.foreign_moments:
        return None
    rng = np.random.default_rng(seed)
    return cache.recall(
        "floors",
        (real.key, fake_count, seed),
        noise.Floor,
        lambda: noise.floor(codes, rows, len(codes), fake_count, rng),
    )


def at_infinity(real: CodeSet, fake: CodeSet, value: float, seed: int) -> float | None:
    """Extend the line through the distance at n and n / 2 fakes, in 1 / n, to no bias."""
    if fake.codes is None or len(fake.codes) < MIN_FOR_INFINITY or fake.foreign_moments:
        return None
    halves = np.array_split(np.random.default_rng(seed).permutation(len(fake.codes)), 2)
    at_half = np.mean(
        [frechet.distance(real.gaussian, Gaussian.of(fake.codes[rows])) for rows in halves]
    )
    return max(0.0, float(2 * value - at_half))


def at_count(real: CodeSet, fake: CodeSet, count: int, seed: int, cache: Cache) -> Estimate:
    """Return the distance of `count` random fakes, since only equal counts compare."""

    def compute() -> Estimate:
        codes = fake.need_codes("comparing checkpoints at equal counts")
        if count < len(codes):
            codes = codes[np.sort(np.random.default_rng(seed).permutation(len(codes))[:count])]
        coupling = Coupling(real.gaussian, Gaussian.of(codes))
        return Estimate(
            coupling.distance, noise.first_order_error(coupling.influence(codes, "fake"))
        )

    return cache.recall("estimates", (real.key, fake.key, count, seed), Estimate, compute)


def of_result(result: Comparison) -> Estimate:
    """Return what `at_count` would for all the fakes, from a comparison that is already made."""
    influence = result.fake_images.influence
    error = 0.0 if influence is None else noise.first_order_error(influence * len(influence))
    return Estimate(result.frechet_distance, error)
