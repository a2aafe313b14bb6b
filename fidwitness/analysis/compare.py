"""Two code sets become one `Comparison`."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fidwitness import methods
from fidwitness.analysis import checks, distances, findings, naming, other_witnesses, sets
from fidwitness.analysis.findings import ClassShare
from fidwitness.analysis.results import Check, ClassRow, Comparison, PerImage, Realism, Side, top
from fidwitness.errors import OutOfDeviceMemory
from fidwitness.maths import neighbours, noise
from fidwitness.maths.frechet import Coupling
from fidwitness.maths.pairs import HOST, Backend
from fidwitness.pipeline import explaining
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.pipeline.loader import Loader
from fidwitness.store.cache import Cache

_ALL_DIFFER = Check(
    "common-shift",
    "The fakes differ from the reals as a whole, as with blur, noise or compression throughout. "
    "The findings show where that is strongest, and need not mean that any subject is missing.",
)


@dataclass(frozen=True)
class _RealSurvey:
    survey: sets.Survey
    realism: np.ndarray | None


def compare(
    real: CodeSet, fake: CodeSet, loader: Loader, witness: str = "bures", kernel: str = "linear"
) -> Comparison:
    """Return the comparison, from the cache if these same sets have been compared before."""
    cache, seed = loader.cache, loader.settings.seed

    def compute() -> Comparison:
        with loader.observer.task(f"Analysing {fake.source}"):
            with suppress(OutOfDeviceMemory), loader.backend() as backend:
                return analyse(real, fake, seed, cache, backend)
            return analyse(real, fake, seed, cache)

    def with_other_witness() -> Comparison:
        with loader.observer.task(f"Fitting the {witness} witness"):
            return other_witnesses.substitute(result, real, fake, witness, kernel, cache)

    key = (real.key, fake.key, seed)
    result = cache.recall("comparisons", key, Comparison, compute)
    if (witness, kernel) != methods.DEFAULT:
        result = cache.recall(
            "comparisons", (*key, witness, kernel), Comparison, with_other_witness
        )
    result = replace(result, real=Side.of(real), fake=Side.of(fake))
    if score := explaining.inception_score(loader, fake):
        result = replace(result, inception_score=score[0], inception_score_std=score[1])
    return naming.add_names(result, real, fake, loader)


def analyse(
    real: CodeSet, fake: CodeSet, seed: int, cache: Cache, backend: Backend = HOST
) -> Comparison:
    """Compute all that the codes alone can tell."""
    coupling = Coupling(real.gaussian, fake.gaussian)
    value = 0.0 if real.fingerprint == fake.fingerprint else coupling.distance
    images, errors = {}, []
    for role, side in (("real", real), ("fake", fake)):
        influence = None
        if side.codes is not None and not side.foreign_moments and value > 0:
            influence = coupling.influence(side.codes, role)
            errors.append(noise.first_order_error(influence))
            influence /= len(influence)
        images[role] = PerImage(side.names, side.labels, influence=influence)

    bures = distances.max_sliced_bures(real, fake)
    result = Comparison(
        **distances.header(real, fake, value, seed),
        frechet_infinity=distances.at_infinity(real, fake, value, seed),
        max_sliced_bures=bures,
        witness_distance=max(bures.under, bures.over),
        checks=checks.of_inputs(real, fake),
        witnesses=[],
        raise_distance_most=[fake.names[row] for row in top(images["fake"].influence)],
        real_images=images["real"],
        fake_images=images["fake"],
    )
    floor = None
    if real.codes is None or fake.codes is None:
        result = replace(result, witnesses=findings.from_moments(real, fake))
    else:
        reals = cache.recall(
            "surveys", real.key, _RealSurvey, lambda: _survey_reals(real, cache, backend)
        )
        floor = distances.floor(real, reals.survey.duplicates.groups, len(fake.codes), seed, cache)
        result = _with_pairs(result, real, fake, reals, cache, backend)
    enough = errors and min(side.count or 10 for side in (real, fake)) >= 10
    return replace(
        result,
        standard_error=noise.standard_error(float(np.linalg.norm(errors)), floor)
        if enough
        else None,
        noise_floor=floor.frechet if floor else None,
        bures_noise_floor=floor.bures if floor else None,
        witnesses=distances.with_shares(result.witnesses, coupling, value),
    )


def _survey_reals(real: CodeSet, cache: Cache, backend: Backend) -> _RealSurvey:
    survey = sets.survey(real, cache, backend)
    assert real.codes is not None
    return _RealSurvey(
        survey,
        neighbours.held_out_realism(real.codes, survey.within, survey.duplicates.groups, backend),
    )


def _with_pairs(
    result: Comparison,
    real: CodeSet,
    fake: CodeSet,
    reals: _RealSurvey,
    cache: Cache,
    backend: Backend,
) -> Comparison:
    """Add what needs the codes of both sides: neighbours, copies, and tested witnesses."""
    assert real.codes is not None and fake.codes is not None
    ours, theirs = reals.survey, sets.survey(fake, cache, backend)
    near = neighbours.across(real.codes, fake.codes, ours.within, theirs.within, backend)
    known = None if real.facts is not None else (near.nearest_real, near.nearest_real_distance)
    copy_of = sets.copies(real, fake, cache, backend, known)
    groups = ours.duplicates.groups, theirs.duplicates.groups
    found = findings.find(real, fake, sets.pooled(*groups, copy_of), result.seed)

    radius = np.sqrt(ours.within.squares[:, neighbours.DENSITY_K - 1])
    remoteness = (
        None
        if near.covered is None
        else near.nearest_fake_distance / np.where(radius > 0, radius, np.inf)
    )
    repeated = [np.where(rows == np.arange(len(rows)), -1, rows) for rows in groups]
    return replace(
        result,
        kid=near.kid,
        precision=_summary(np.mean, near.precise),
        recall=_summary(np.mean, near.recalled),
        density=near.density,
        coverage=_summary(np.mean, near.covered),
        realism=Realism(_summary(np.median, near.realism), _summary(np.median, reals.realism)),
        copies=int(np.sum(copy_of >= 0)),
        witnesses=found.witnesses,
        classes=_class_rows(found.classes, real, fake, near),
        least_covered=[real.names[row] for row in top(remoteness)],
        checks=sorted(
            [
                *result.checks,
                *([_ALL_DIFFER] if found.all_differ else []),
                *checks.copies(real, fake, copy_of),
                *checks.duplicates("fake", fake, groups[1]),
                *checks.duplicates("real", real, groups[0]),
            ],
            key=lambda check: check.kind == "few-images",
        ),
        real_images=replace(
            result.real_images,
            realism=reals.realism,
            nearest=near.nearest_fake,
            nearest_distance=near.nearest_fake_distance,
            remoteness=remoteness,
            duplicate_of=repeated[0],
        ),
        fake_images=replace(
            result.fake_images,
            realism=near.realism,
            nearest=near.nearest_real,
            nearest_distance=near.nearest_real_distance,
            duplicate_of=repeated[1],
            copy_of=copy_of,
        ),
    )


def _class_rows(
    shares: list[ClassShare], real: CodeSet, fake: CodeSet, near: neighbours.Across
) -> list[ClassRow]:
    numbers = {share.label: number for number, share in enumerate(shares)}
    reals, fakes = (
        np.array([numbers.get(label or "", -1) for label in side.labels]) for side in (real, fake)
    )
    return [
        ClassRow(
            share.label,
            int(np.sum(reals == number)),
            share.real,
            share.fake,
            share.verdict,
            int(np.sum(fakes == number)) if (fakes >= 0).any() else None,
            _summary(np.mean, near.precise, fakes == number),
            _summary(np.mean, near.covered, reals == number),
            _summary(np.median, near.realism, fakes == number),
        )
        for number, share in enumerate(shares)
    ]


def _summary(
    statistic: Any, values: np.ndarray | None, rows: np.ndarray | slice = slice(None)
) -> float | None:
    return float(statistic(values[rows])) if values is not None and len(values[rows]) else None
