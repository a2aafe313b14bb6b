"""Weights on the fakes that best match the reals, or one class of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from unicodedata import normalize

import numpy as np

from fidwitness.analysis import checks
from fidwitness.analysis.results import PRIVATE, SHOWN, Check, Record, Side
from fidwitness.errors import InputError, option
from fidwitness.maths import kernels, reweighting
from fidwitness.maths.moments import moments_of
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.pipeline.loader import Loader
from fidwitness.pipeline.opening import Opened

_LITTLE_GAIN = Check(
    "little-gain",
    "The weights removed under 30% of the distance. Either the fakes lack something that these "
    "reals have, which no weight can supply, or the two already match. `fidwitness compare` tells.",
)


@dataclass(frozen=True)
class Request:
    label: str | None
    kernel: str
    select: int | None

    def check_early(self, real: Opened, fake: Opened) -> None:
        """Refuse what can be told before any image is encoded."""
        self.check_count(fake.name, fake.count_for("reweighting"))
        if self.label is not None or self.kernel != "linear":
            real.count_for("a label or a kernel")
        if listed := real.images or real.header:
            self.rows(real.name, listed.labels)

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


@dataclass(frozen=True, kw_only=True)
class Reweighting(Record):
    """The distances are max-sliced Bures, on the same reals that the weights were fitted to."""

    real: Side
    fake: Side
    label: str | None
    kernel: str
    bandwidth: float | None
    distance_before: float
    distance_after: float
    effective_sample_size: float
    heaviest: list[str]
    lightest: list[str]
    selected: list[str] | None
    selected_distance: float | None
    checks: list[Check]
    out: str | None = None
    sheet: str | None = None
    selection: str | None = None
    names: list[str] = field(repr=False, metadata=PRIVATE)
    weights: np.ndarray = field(repr=False, compare=False, metadata=PRIVATE)  # they sum to 1


def run(real: CodeSet, fake: CodeSet, request: Request, loader: Loader) -> Reweighting:
    points, seed = fake.need_codes("reweighting"), loader.settings.seed
    request.check_count(fake.source, len(points))
    rng, bandwidth = np.random.default_rng(seed), None
    with loader.observer.task(f"Weighing {fake.source}"):
        if request.label is None and request.kernel == "linear":
            target = real.moments.second()
        else:
            codes = real.need_codes("a label or a kernel")
            codes = codes[request.rows(real.source, real.labels) or slice(None)]
            if request.kernel == "gaussian":
                features = kernels.Features.fit([codes, points], rng)
                codes, points, bandwidth = features(codes), features(points), features.bandwidth
            target = moments_of(codes).second()

        weights = loader.cache.recall(
            "weights",
            (real.key, fake.key, request.label, request.kernel, seed),
            reweighting.Weights,
            lambda: reweighting.fit(target, points, np.random.default_rng(seed)),
        )
        selected = distance = None
        if request.select:
            rows = reweighting.select(target, points, weights.values, int(request.select), rng)
            selected = [fake.names[row] for row in rows]
            distance = reweighting.distance(target, points[rows], np.full(len(rows), 1 / len(rows)))
    shown = min(SHOWN, len(points) // 2)
    return Reweighting(
        seed=seed,
        protocol=real.protocol,
        real=Side.of(real),
        fake=Side.of(fake),
        label=request.label,
        kernel=request.kernel,
        bandwidth=bandwidth,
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
