"""Two sets become one `Comparison`."""

from typing import Any

import numpy as np

from fidwitness.analyse import checks, distances, findings
from fidwitness.analyse.modes import Modes, losses
from fidwitness.analyse.neighbours import Neighbours, pooled_groups
from fidwitness.codeset import CodeSet, MomentSet
from fidwitness.maths import noise
from fidwitness.maths.frechet import Coupling
from fidwitness.maths.neighbours import DENSITY_K, Across
from fidwitness.maths.slices.base import WitnessMethod
from fidwitness.results.base import top
from fidwitness.results.comparison import ClassRow, Comparison, PerImage, Realism

Score = tuple[float, float] | None  # the fakes' Inception Score and its spread
_SIDES = {"rare": "under", "common": "over"}
_SCORES = ("realism", "influence", "nearest_distance", "remoteness")
_ROWS = ("nearest", "duplicate_of", "copy_of")


def of_codes(
    real: CodeSet,
    fake: CodeSet,
    score: Score,
    seed: int,
    method: WitnessMethod,
    kernel: str,
    near: Neighbours,
    floor: noise.Floor | None,
    modes: Modes | None,
) -> Comparison:
    """Compare sets that both have codes. Only labelled reals need their `modes`."""
    frechet, across = _Frechet(real, fake), near.across
    real_groups, fake_groups = near.reals.duplicates.groups, near.fake_groups
    groups = pooled_groups(real_groups, fake_groups, near.copy_of)
    found = findings.search(real, fake, groups, seed, method, kernel)
    classes = _class_rows(modes, found, across) if modes else []
    whole = {(_SIDES[row.verdict], row.label) for row in classes if row.verdict}
    witnesses = findings.witnesses(found, whole, frechet.share if kernel == "linear" else None)
    radius = np.sqrt(near.reals.within.squares[:, DENSITY_K - 1])
    remoteness = across.nearest_fake_distance / np.where(radius > 0, radius, np.inf)
    reals = frechet.per_image(
        "real",
        realism=near.reals.realism,
        nearest=across.nearest_fake,
        nearest_distance=across.nearest_fake_distance,
        remoteness=None if across.covered is None else remoteness,
        duplicate_of=_earlier(real_groups),
    )
    fakes = frechet.per_image(
        "fake",
        realism=across.realism,
        nearest=across.nearest_real,
        nearest_distance=across.nearest_real_distance,
        duplicate_of=_earlier(fake_groups),
        copy_of=near.copy_of,
    )
    fields = frechet.fields(score, seed, floor)
    if slices := found.slices:
        bounds = None if slices.upper_bound is None else (slices.distance, slices.upper_bound)
        fields.update(
            witness_title=method.title, witness_distance=slices.distance, witness_bounds=bounds
        )
    return Comparison(
        **fields,
        checks=[
            *checks.of_images(real, fake),
            *([checks.ALL_DIFFER] if found.all_differ else []),
            *checks.copies(real, fake, near.copy_of),
            *checks.duplicates("fake", fake, fake_groups),
            *checks.duplicates("real", real, real_groups),
            *checks.of_counts(real, fake),
        ],
        kid=across.kid,
        precision=_summary(np.mean, across.precise),
        recall=_summary(np.mean, across.recalled),
        density=across.density,
        coverage=_summary(np.mean, across.covered),
        realism=Realism(*(_summary(np.median, side.realism) for side in (across, near.reals))),
        copies=int(np.sum(near.copy_of >= 0)),
        witness=method.name,
        kernel=kernel,
        bandwidth=found.bandwidth,
        witnesses=witnesses,
        classes=classes,
        least_covered=[real.names[row] for row in top(reals.remoteness)],
        real_images=reals,
        fake_images=fakes,
    )


def of_moments(real: MomentSet, fake: MomentSet, score: Score, seed: int) -> Comparison:
    """Compare sets of which one or both have only moments, so that nothing can be tested."""
    frechet = _Frechet(real, fake)
    return Comparison(
        **frechet.fields(score, seed, None),
        checks=checks.of_images(real, fake) + checks.of_counts(real, fake),
        witnesses=findings.from_moments(real, fake, frechet.share),
        real_images=frechet.per_image("real"),
        fake_images=frechet.per_image("fake"),
    )


class _Frechet:
    """The distance, split by direction and by image."""

    def __init__(self, real: MomentSet, fake: MomentSet) -> None:
        self.sets = {"real": real, "fake": fake}
        self.coupling = Coupling(real.gaussian, fake.gaussian)
        self.value = 0.0 if real.fingerprint == fake.fingerprint else self.coupling.distance
        self.influences = {
            side: self.coupling.influence(images.codes, side)
            for side, images in self.sets.items()
            if isinstance(images, CodeSet) and images.own_moments and self.value > 0
        }

    def share(self, direction: np.ndarray) -> float | None:
        return min(1.0, self.coupling.along(direction) / self.value) if self.value else None

    def per_image(self, side: str, **scores: np.ndarray | None) -> PerImage:
        images, count = self.sets[side], len(self.sets[side].names)
        none = dict.fromkeys(_SCORES, np.full(count, np.nan)) | dict.fromkeys(
            _ROWS, np.full(count, -1)
        )
        if side in self.influences:
            scores["influence"] = self.influences[side] / count
        known = {name: values for name, values in scores.items() if values is not None}
        return PerImage(images.names, images.labels, **none | known)

    def fields(self, score: Score, seed: int, floor: noise.Floor | None) -> dict[str, Any]:
        """Return the fields of a comparison that need no search over pairs of images."""
        real, fake = self.sets.values()
        error = float(np.linalg.norm(list(map(noise.first_order_error, self.influences.values()))))
        enough = self.influences and min(side.count or 10 for side in (real, fake)) >= 10
        bures, influence = distances.max_sliced_bures(real, fake), self.per_image("fake").influence
        return distances.header(real, fake, self.value, seed) | {
            "standard_error": noise.standard_error(error, floor) if enough else None,
            "noise_floor": floor and floor.frechet,
            "frechet_infinity": distances.at_infinity(real, fake, self.value, seed),
            "max_sliced_bures": bures,
            "bures_noise_floor": floor and floor.bures,
            "inception_score": score and score[0],
            "inception_score_std": score and score[1],
            "witness_distance": max(bures.under, bures.over),
            "raise_distance_most": [fake.names[row] for row in top(influence)],
        }


def _class_rows(modes: Modes, found: findings.Search, near: Across) -> list[ClassRow]:
    numbers = {mode.label: mode.cell for mode in modes.modes if mode.is_class}
    reals, fakes = (
        np.array([numbers.get(label, -1) for label in side.labels])
        for side in (found.real, found.fake)
    )
    made = modes.measure(found.fake).shares
    fall = losses(modes, modes.real.shares, made, found.all_differ)
    # Losing some classes makes the rest common, so that is said only of one with a finding.
    pairs = zip(found.defects, found.labels, strict=True)
    named = {label for defect, (label, _) in pairs if defect.significant and defect.side == "over"}
    risen = (-fall.z_score > modes.critical_z()) & (
        modes.real.shares.value <= (1 - fall.limit) * made.value
    )
    return [
        ClassRow(
            str(label),
            int(np.sum(reals == number)),
            float(modes.real.shares.value[number]),
            float(made.value[number]),
            "rare" if fall.lost[number] else "common" if risen[number] and label in named else None,
            int(np.sum(fakes == number)) if (fakes >= 0).any() else None,
            _summary(np.mean, near.precise, fakes == number),
            _summary(np.mean, near.covered, reals == number),
            _summary(np.median, near.realism, fakes == number),
        )
        for label, number in numbers.items()
    ]


def _earlier(groups: np.ndarray) -> np.ndarray:
    return np.where(groups == np.arange(len(groups)), -1, groups)


def _summary(
    statistic: Any, values: np.ndarray | None, rows: np.ndarray | slice = slice(None)
) -> float | None:
    return float(statistic(values[rows])) if values is not None and len(values[rows]) else None
