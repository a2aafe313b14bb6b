"""Weights on the fakes that best match the reals, or one class of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np

from fidwitness.analyse import checks
from fidwitness.codeset import CodeSet, MomentSet
from fidwitness.errors import InputError, option
from fidwitness.maths import kernels, reweighting
from fidwitness.maths.moments import moments_of
from fidwitness.results.base import SHOWN, Check, Side
from fidwitness.results.reweight import Reweighting

_LITTLE_GAIN = Check(
    "little-gain",
    "The weights removed under 30% of the distance. Either the fakes lack something that these "
    "reals have, which no weight can supply, or the two already match. `fidwitness compare` tells.",
)


@dataclass(frozen=True)
class ReweightRequest:
    label: str | None
    kernel: str
    select: int | None

    @property
    def needs_real_codes(self) -> bool:
        return self.label is not None or self.kernel != "linear"

    def rows(self, source: str, labels: Sequence[str | None]) -> list[int] | None:
        """Return the reals that have the label, if one was asked for."""
        if self.label is None:
            return None
        wanted = normalize("NFC", self.label)  # macOS splits the accents of folder names
        rows = [
            row for row, label in enumerate(labels) if label and normalize("NFC", label) == wanted
        ]
        if len(rows) < 2:
            names = sorted(set(filter(None, labels)))
            remedy = (
                f"Its labels are {', '.join(names[:20])}{', ...' * (len(names) > 20)}."
                if names
                else "It has no labels; put each class in a subfolder."
            )
            found = "only one image has" if rows else "no image has"
            raise InputError(f"{source}: {found} the label {self.label}. {remedy}")
        return rows

    def check_count(self, source: str, count: int) -> None:
        if self.select is not None and self.select not in range(1, count + 1):
            raise InputError(
                f"{option('select', self.select)}: {source} has {count:,} images. Use a whole "
                "number from 1 to that."
            )


class Matching:
    """The fakes' points, and the second moment that their weights should give them."""

    def __init__(self, real: MomentSet, fake: CodeSet, request: ReweightRequest, seed: int) -> None:
        request.check_count(fake.source, len(fake.codes))
        self.real, self.fake, self.request, self.seed = real, fake, request, seed
        self.points, self.bandwidth, self.rng = fake.codes, None, np.random.default_rng(seed)
        if not request.needs_real_codes:
            self.target = real.moments.second()
            return
        codes = real.with_codes("a label or a kernel").codes
        codes = codes[request.rows(real.source, real.labels) or slice(None)]
        if request.kernel == "gaussian":
            features = kernels.Features.fit([codes, fake.codes], self.rng)
            codes, self.points = features(codes), features(fake.codes)
            self.bandwidth = features.bandwidth
        self.target = moments_of(codes).second()

    def fit(self) -> reweighting.Weights:
        return reweighting.fit(self.target, self.points, np.random.default_rng(self.seed))

    def result(self, weights: reweighting.Weights) -> Reweighting:
        real, fake, request, points = self.real, self.fake, self.request, self.points
        selected = distance = None
        if count := int(request.select or 0):
            rows = reweighting.select(self.target, points, weights.values, count, self.rng)
            selected = [fake.names[row] for row in rows]
            distance = reweighting.distance(self.target, points[rows], np.full(count, 1 / count))
        shown = min(SHOWN, len(points) // 2)
        return Reweighting(
            seed=self.seed,
            protocol=real.protocol,
            real=Side.of(real),
            fake=Side.of(fake),
            label=request.label,
            kernel=request.kernel,
            bandwidth=self.bandwidth,
            distance_before=weights.before,
            distance_after=weights.after,
            effective_sample_size=weights.effective_size,
            heaviest=[fake.names[row] for row in weights.order[:shown]],
            lightest=[fake.names[row] for row in weights.order[::-1][:shown]],
            selected=selected,
            selected_distance=distance,
            checks=checks.of_images(real, fake)
            + checks.exact_repeats(real, fake)
            + [_LITTLE_GAIN] * (weights.after > 0.7 * weights.before),
            names=fake.names,
            weights=weights.values,
        )
