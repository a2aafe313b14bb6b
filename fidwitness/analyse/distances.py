"""The Fréchet distance between two sets, and what puts it in context."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fidwitness.analyse import checks
from fidwitness.codeset import CodeSet, MomentSet
from fidwitness.maths import bures, frechet, noise
from fidwitness.maths.duplicates import one_of_each
from fidwitness.maths.frechet import Coupling, Gaussian
from fidwitness.results.base import Distance, Side
from fidwitness.results.comparison import BothSides, Comparison

MIN_FOR_INFINITY = 5000


@dataclass(frozen=True)
class Estimate:
    distance: float
    fake_error: float  # the standard error over fresh fakes, against these same reals
    real_influence: np.ndarray  # each real's, unless they are only moments


def alone(real: MomentSet, fake: MomentSet, seed: int) -> Distance:
    """Return the number, with the checks that cost next to nothing."""
    found = checks.without_a_search(real, fake)
    return Distance(**header(real, fake, between(real, fake), seed), checks=found)


def between(real: MomentSet, fake: MomentSet) -> float:
    if real.fingerprint == fake.fingerprint:
        return 0.0
    thin = real.is_thin or fake.is_thin
    quick = None if thin else frechet.of_full_rank(real.moments, fake.moments)
    return frechet.distance(real.gaussian, fake.gaussian) if quick is None else quick


def header(real: MomentSet, fake: MomentSet, value: float, seed: int) -> dict[str, Any]:
    """Return the fields that every result on two sets starts with."""
    return {
        "seed": seed,
        "protocol": real.protocol,
        "real": Side.of(real),
        "fake": Side.of(fake),
        "fid": value if real.protocol.is_fid else None,
        "frechet_distance": value,
    }


def max_sliced_bures(real: MomentSet, fake: MomentSet) -> BothSides:
    if real.fingerprint == fake.fingerprint:
        return BothSides(0.0, 0.0)
    whole = real.own_moments and fake.own_moments
    if (
        whole
        and isinstance(real, CodeSet)
        and isinstance(fake, CodeSet)
        and bures.are_few(real.codes, fake.codes)
    ):
        return BothSides(*bures.between(real.codes, fake.codes))
    under, over = bures.both_sides(real.moments.second(), fake.moments.second())
    return BothSides(under.gap, over.gap)


def floor(real: CodeSet, fake_count: int, seed: int, units: np.ndarray) -> noise.Floor | None:
    """Return what other reals would score against these, of which `units` numbers the scenes."""
    if len(rows := one_of_each(units, real.order)) < noise.MIN_REALS or not real.own_moments:
        return None
    return noise.floor(
        real.codes, rows, units, fake_count, np.random.default_rng(seed), real.sampled_part
    )


def at_infinity(real: MomentSet, fake: MomentSet, value: float, seed: int) -> float | None:
    """Extend the line through the distance at n and n / 2 fakes, in 1 / n, to no bias."""
    if not isinstance(fake, CodeSet) or len(fake.codes) < MIN_FOR_INFINITY or not fake.own_moments:
        return None
    halves = np.array_split(np.random.default_rng(seed).permutation(len(fake.codes)), 2)
    parts = (
        CodeSet(
            source=fake.source,
            protocol=fake.protocol,
            count=len(rows),
            fingerprint="a half",
            codes=fake.codes[rows],
        )
        for rows in halves
    )
    at_half = np.mean([between(real, part) for part in parts])
    return max(0.0, float(2 * value - at_half))


def at_count(real: MomentSet, fake: CodeSet, count: int, seed: int) -> Estimate:
    """Return the distance of `count` random fakes, since only equal counts compare."""
    codes = fake.codes
    if count < len(codes):
        codes = codes[np.sort(np.random.default_rng(seed).permutation(len(codes))[:count])]
    coupling = Coupling(real.gaussian, Gaussian.of(codes))
    error, of_reals = noise.first_order_error(coupling.influence(codes, "fake")), np.empty(0)
    if isinstance(real, CodeSet) and real.own_moments:
        of_reals = coupling.influence(real.codes, "real")
    return Estimate(coupling.distance, error, of_reals)


def of_result(result: Comparison) -> Estimate:
    """Return what `at_count` would for all the fakes, from a comparison that is already made."""
    real = (result.real.count or 0) * result.real_images.influence
    fake = (result.fake.count or 0) * result.fake_images.influence
    error = noise.first_order_error(np.nan_to_num(fake))
    return Estimate(result.frechet_distance, error, real[np.isfinite(real)])


def difference_error(first: Estimate, second: Estimate, real_units: np.ndarray) -> float:
    """The same reals move both distances, so only the difference in their influence counts."""
    errors = [first.fake_error, second.fake_error]
    if len(first.real_influence) and len(second.real_influence):
        errors.append(
            noise.first_order_error(first.real_influence - second.real_influence, real_units)
        )
    return float(np.linalg.norm(errors))
