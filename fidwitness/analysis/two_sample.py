"""Whether two sets can be told apart, and by which images."""

from dataclasses import dataclass, field, replace
from importlib.util import find_spec

import numpy as np

from fidwitness import methods
from fidwitness.analysis import distances, findings, sets, traits
from fidwitness.analysis.results import PRIVATE, Distance, Side, top
from fidwitness.errors import InputError, option
from fidwitness.maths import frechet, kernels, transport
from fidwitness.maths.candidates import Pool, distinct, repeats
from fidwitness.maths.frechet import Gaussian
from fidwitness.maths.scan import LEVEL
from fidwitness.maths.two_sample import Outcome
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.pipeline.loader import Loader
from fidwitness.store.cache import Cache

MIN_IMAGES = 20


@dataclass(frozen=True)
class Request:
    method: str
    gauss_wasserstein: bool = False
    sinkhorn: bool = False

    def __post_init__(self) -> None:
        methods.check("method", self.method, methods.TESTS)
        if self.sinkhorn and find_spec("ot") is None:
            raise InputError(
                f"{option('sinkhorn')} needs the POT package. Install it with: pip install pot"
            )


@dataclass(frozen=True)
class Telling:
    """The images of one side that most set it apart from the other."""

    images: list[str]
    significant: bool
    label: str | None
    traits: list[str]
    scores: np.ndarray = field(repr=False, compare=False, metadata=PRIVATE)  # NaN if not tested


@dataclass(frozen=True, kw_only=True)
class TwoSampleTest(Distance):
    method: str
    statistic: float
    p_value: float
    significant: bool
    details: dict[str, float]
    telling_real: Telling
    telling_fake: Telling
    kernel_gauss_wasserstein: float | None = None
    sinkhorn_divergence: float | None = None
    sheet: str | None = None

    def telling(self, side: str) -> Telling:
        return self.telling_real if side == "real" else self.telling_fake


def require_enough(source: str, count: int) -> None:
    if count < MIN_IMAGES:
        raise InputError(
            f"{source}: a test needs {MIN_IMAGES} images a side, and this has {count}, counting "
            "repeats of a picture once in ten. Add images, or use `fidwitness compare`."
        )


def run(real: CodeSet, fake: CodeSet, request: Request, loader: Loader) -> TwoSampleTest:
    def compute() -> TwoSampleTest:
        with loader.observer.task(f"Testing with {request.method}"):
            return analyse(real, fake, request, loader.settings.seed, loader.cache)

    key = (real.key, fake.key, request, loader.settings.seed)
    result = loader.cache.recall("tests", key, TwoSampleTest, compute)
    return replace(result, real=Side.of(real), fake=Side.of(fake))


def analyse(
    real: CodeSet, fake: CodeSet, request: Request, seed: int, cache: Cache
) -> TwoSampleTest:
    codes = [images.need_codes("a test") for images in (real, fake)]
    outcome = outcome_of(real, fake, request.method, seed, cache)
    scores = np.full(len(outcome.tested), np.nan, np.float32)
    scores[outcome.tested] = outcome.scores
    looks, is_fake = traits.of_both(real, fake), np.arange(len(scores)) >= len(codes[0])

    def telling(images: CodeSet, own: np.ndarray, towards: np.ndarray, p: float) -> Telling:
        rows = top(towards)
        return Telling(
            [images.names[row] for row in rows],
            p <= LEVEL,
            findings.enriched([images.labels[row] for row in rows], images.labels, 0.6),
            [] if looks is None else traits.words(looks[own][rows], looks[~own]),
            towards,
        )

    real_p, fake_p = outcome.side_p_values or (outcome.p_value,) * 2
    details, gauss_wasserstein, sinkhorn = dict(outcome.details), None, None
    if request.gauss_wasserstein:
        features = kernels.Features.fit(codes, np.random.default_rng(seed))
        gaussians = (Gaussian.of(features(part)) for part in codes)
        gauss_wasserstein = frechet.distance(*gaussians) ** 0.5
        details["gauss_wasserstein_bandwidth"] = features.bandwidth
    if request.sinkhorn:
        sinkhorn, details["sinkhorn_epsilon"] = transport.sinkhorn_divergence(
            codes[0], codes[1], seed
        )
    distance = distances.alone(real, fake, seed)
    # A test's level holds at any count, so the warning about few images does not apply.
    relevant = [check for check in distance.checks if check.kind != "few-images"]
    return TwoSampleTest(
        **vars(replace(distance, checks=relevant)),
        method=request.method,
        statistic=float(outcome.statistic),
        p_value=outcome.p_value,
        significant=outcome.p_value <= LEVEL,
        details=details,
        telling_real=telling(real, ~is_fake, scores[~is_fake], real_p),
        telling_fake=telling(fake, is_fake, -scores[is_fake], fake_p),
        kernel_gauss_wasserstein=gauss_wasserstein,
        sinkhorn_divergence=sinkhorn,
    )


def outcome_of(real: CodeSet, fake: CodeSet, method: str, seed: int, cache: Cache) -> Outcome:
    assert real.codes is not None and fake.codes is not None
    groups, rng = sets.pooled_groups(real, fake, cache), np.random.default_rng(seed)
    for images, own in zip((real, fake), np.split(groups, [len(real.codes)]), strict=True):
        require_enough(images.source, int(np.sum(distinct(repeats(own)))))
    if package := methods.TESTS[method]:
        pool = Pool.of(real.codes, fake.codes, np.full(len(real.codes), -1), groups, rng)
        return methods.module(package, method).run(pool, rng)
    witnesses = findings.find(real, fake, groups, seed).witnesses
    # A witness's p already allows for the whole search, on both sides.
    under, over = (
        min((w for w in witnesses if w.side == side), key=lambda w: w.p_value or 1)
        for side in ("under", "over")
    )
    best = min(under, over, key=lambda w: w.p_value or 1)
    scores = np.concatenate([under.real_scores, -over.fake_scores])
    return Outcome(
        best.gap,
        best.p_value or 1,
        np.ones(len(scores), dtype=bool),
        scores,
        side_p_values=(under.p_value or 1, over.p_value or 1),
    )
