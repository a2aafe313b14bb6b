"""Two sets become one `Comparison`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fidwitness.analyse import checks, classes, distances, findings, repeats, witnesses
from fidwitness.analyse.classes import summary
from fidwitness.analyse.faults.overall import Overall
from fidwitness.analyse.modes import Modes
from fidwitness.analyse.neighbours import Neighbours
from fidwitness.analyse.pair import Pair
from fidwitness.codeset import CodeSet, MomentSet
from fidwitness.maths import noise
from fidwitness.maths.duplicates import Duplicates
from fidwitness.maths.frechet import Coupling
from fidwitness.maths.neighbours import DENSITY_K
from fidwitness.maths.slices.base import Slices, WitnessMethod
from fidwitness.maths.slices.bures_raw import BURES
from fidwitness.results.base import Side, top
from fidwitness.results.comparison import ClassRow, Comparison, PerImage, Realism
from fidwitness.results.fault import Fault, Variety
from fidwitness.results.witness import Witness

Score = tuple[float, float] | None  # the fakes' Inception Score and its spread
_SIDES = {"rare": "under", "common": "over"}
_SCORES = ("realism", "influence", "nearest_distance", "remoteness")
_ROWS = ("nearest", "duplicate_of", "copy_of")


@dataclass(frozen=True)
class Diagnosis:
    """What a comparison says of how the sets differ, besides their distances."""

    overall: list[Fault]
    variety: Variety
    witnesses: list[Witness]
    classes: list[ClassRow]
    bandwidth: float | None
    all_differ: bool
    told_apart: bool
    copying: bool
    slices: Slices | None  # the witness method's own, unless it is the default


def diagnosis(
    pair: Pair,
    seed: int,
    method: WitnessMethod,
    kernel: str,
    near: Neighbours,
    modes: Modes | None,
    overall: Overall,
    frechet_share: witnesses.FrechetShare | None = None,
) -> Diagnosis:
    """Only labelled reals need their `modes`."""
    if (method, kernel) == (BURES, "linear") and overall.has("no-overlap", "collapse"):
        found = findings.examples(pair)
    else:
        # A fault in every image's pixels would come back as groups of its most extreme ones.
        found = findings.search(pair, seed, method, kernel, pixels=not overall.of_pixels)
    described = witnesses.with_repeats(witnesses.of_search(found, frechet_share), pair)
    rows = classes.table(pair, modes, described, near.across) if modes else []
    whole = {(_SIDES[row.verdict], row.label) for row in rows if row.verdict}
    return Diagnosis(
        overall.faults,
        overall.variety,
        [replace(w, whole_class=w.significant and (w.side, w.label) in whole) for w in described],
        rows,
        found.bandwidth,
        pair.all_differ,
        overall.told_apart,
        repeats.copying(near.reals.duplicates.groups, near.fakes.groups, near.copy_of),
        found.slices,
    )


def of_codes(
    pair: Pair,
    score: Score,
    seed: int,
    method: WitnessMethod,
    kernel: str,
    near: Neighbours,
    floor: noise.Floor | None,
    modes: Modes | None,
    overall: Overall,
) -> Comparison:
    """Compare sets that both have codes."""
    (real, fake), across = pair.sets, near.across
    frechet = Frechet(real, fake, dict(zip(("real", "fake"), pair.units_by_side, strict=True)))
    real_groups, fake_groups = near.reals.duplicates.groups, near.fakes.groups
    share = frechet.share if kernel == "linear" else None
    found = dict(vars(diagnosis(pair, seed, method, kernel, near, modes, overall, share)))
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
    if meant := checks.reconstructions(real, fake, [across.nearest_real, near.copy_of]):
        found["copying"] = False
    if slices := found.pop("slices"):
        bounds = None if slices.upper_bound is None else (slices.distance, slices.upper_bound)
        fields.update(
            witness_title=method.title, witness_distance=slices.distance, witness_bounds=bounds
        )
    return Comparison(
        **fields,
        checks=[
            *checks.of_images(real, fake),
            *([checks.ALL_DIFFER] if pair.all_differ else []),
            *(meant or checks.copies(real, fake, near.copy_of)),
            *checks.duplicates("fake", fake, fake_groups),
            *checks.duplicates("real", real, real_groups),
            *checks.related(pair),
            *checks.unmeasured(real, fake),
            *classes.too_small(found["classes"], len(fake.names)),
            *checks.of_counts(
                real, fake, floor.frechet / frechet.value if floor and frechet.value else None
            ),
        ],
        kid=across.kid,
        precision=summary(np.mean, across.precise),
        recall=summary(np.mean, across.recalled),
        density=across.density,
        coverage=summary(np.mean, across.covered),
        realism=Realism(*(summary(np.median, side.realism) for side in (across, near.reals))),
        copies=int(np.sum(near.copy_of >= 0)),
        witness=method.name,
        kernel=kernel,
        **found,
        least_covered=[real.names[row] for row in top(reals.remoteness)],
        real_images=reals,
        fake_images=fakes,
    )


def of_moments(real: MomentSet, fake: MomentSet, score: Score, seed: int) -> Comparison:
    """Compare sets of which one or both have only moments, so that nothing can be tested."""
    frechet = Frechet(real, fake)
    return Comparison(
        **frechet.fields(score, seed, None),
        checks=checks.of_images(real, fake) + checks.of_counts(real, fake),
        witnesses=witnesses.from_moments(real, fake, frechet.share),
        real_images=frechet.per_image("real"),
        fake_images=frechet.per_image("fake"),
    )


def with_training_set(
    result: Comparison,
    train: CodeSet,
    fake: CodeSet,
    among: tuple[Duplicates, Duplicates],
    copy_of: np.ndarray,
) -> Comparison:
    """Return `result` with the copies of a training set in place of those of the reals.

    `among` holds the duplicates within the training set, and within the fakes.
    """
    other = train.fingerprint != result.real.fingerprint  # then copies of the reals keep their note
    meant, named = result.reconstructs and not other, not train.of_the_reals
    return replace(
        result,
        train=Side.of(train) if named else None,
        train_names=train.names,
        copies=int(np.sum(copy_of >= 0)),
        copying=not meant and repeats.copying(among[0].groups, among[1].groups, copy_of),
        checks=([] if meant else checks.copies(train, fake, copy_of, "train", named))
        + [c for c in result.checks if c.kind != "copies" or other],
        fake_images=replace(result.fake_images, copy_of=copy_of),
    )


class Frechet:
    """The distance, split by direction and by image."""

    def __init__(
        self, real: MomentSet, fake: MomentSet, units: dict[str, np.ndarray] | None = None
    ) -> None:
        self.units = units or {}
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
            scores["influence"] = self.influences[side] / (images.count or count)
        known = {name: values for name, values in scores.items() if values is not None}
        return PerImage(images.names, images.labels, **none | known)

    def error(self, floor: noise.Floor | None) -> float | None:
        if not self.influences or min(side.count or 10 for side in self.sets.values()) < 10:
            return None
        parts = [
            noise.first_order_error(own, self.units.get(s)) * self.sets[s].sampled_part ** 0.5
            for s, own in self.influences.items()
        ]
        return noise.standard_error(float(np.linalg.norm(parts)), floor)

    def fields(self, score: Score, seed: int, floor: noise.Floor | None) -> dict[str, Any]:
        """Return the fields of a comparison that need no search over pairs of images."""
        real, fake = self.sets.values()
        bures, influence = distances.max_sliced_bures(real, fake), self.per_image("fake").influence
        return distances.header(real, fake, self.value, seed) | {
            "standard_error": self.error(floor),
            "noise_floor": floor and floor.frechet,
            "frechet_infinity": distances.at_infinity(real, fake, self.value, seed),
            "max_sliced_bures": bures,
            "bures_noise_floor": floor and floor.bures,
            "inception_score": score and score[0],
            "inception_score_std": score and score[1],
            "witness_distance": max(bures.under, bures.over),
            "raise_distance_most": [fake.names[row] for row in top(influence)],
        }


def _earlier(groups: np.ndarray) -> np.ndarray:
    return np.where(groups == np.arange(len(groups)), -1, groups)
