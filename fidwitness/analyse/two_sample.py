"""Whether two sets can be told apart, and by which images."""

from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from fidwitness.analyse import checks, distances, findings, traits, witnesses
from fidwitness.analyse.labels import NAMED, label_of
from fidwitness.analyse.pair import Pair
from fidwitness.codeset import CodeSet
from fidwitness.errors import InputError, option
from fidwitness.maths import frechet, kernels, transport
from fidwitness.maths.candidates import Pool, independent, repeats
from fidwitness.maths.frechet import Gaussian
from fidwitness.maths.scan import LEVEL
from fidwitness.maths.two_sample.base import Outcome, TestMethod
from fidwitness.results.base import Shown, top
from fidwitness.results.two_sample import Telling, TwoSampleTest

MIN_IMAGES = 20


@dataclass(frozen=True)
class TestRequest:
    method: TestMethod
    gauss_wasserstein: bool = False
    sinkhorn: bool = False

    def __post_init__(self) -> None:
        if self.sinkhorn and find_spec("ot") is None:
            raise InputError(
                f"{option('sinkhorn')} needs the POT package. Install it with: pip install pot"
            )


def require_enough(source: str, count: int) -> None:
    if count < MIN_IMAGES:
        raise InputError(
            f"{source}: a test needs {MIN_IMAGES} images a side, and this has {count}, counting "
            "repeats of a picture once in ten. Add images, or use `fidwitness compare`."
        )


def run(
    real: CodeSet, fake: CodeSet, request: TestRequest, seed: int, groups: np.ndarray
) -> TwoSampleTest:
    """`groups` numbers the pictures of both sides, reals first."""
    codes, outcome = [real.codes, fake.codes], outcome_of(real, fake, request.method, seed, groups)
    scores = np.full(len(outcome.tested), np.nan, np.float32)
    scores[outcome.tested] = outcome.scores
    pair, is_fake = Pair(real, fake, groups), np.arange(len(scores)) >= len(real.codes)

    def telling(side: str, images: CodeSet, towards: np.ndarray, p: float) -> Telling:
        rows, named = top(towards), np.array(top(towards, NAMED), dtype=int)
        return Telling(
            [images.names[row] for row in rows],
            p <= LEVEL,
            label_of([images.labels[row] for row in named], images.labels),
            traits.words(pair, side, named),
            Shown.rows(side, images.names, rows),
            images.names,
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
    return TwoSampleTest(
        **distances.header(real, fake, distances.between(real, fake), seed),
        checks=checks.of_images(real, fake) + checks.exact_repeats(real, fake),
        method=request.method.name,
        statistic=float(outcome.statistic),
        p_value=outcome.p_value,
        significant=outcome.p_value <= LEVEL,
        details=details,
        telling_real=telling("real", real, scores[~is_fake], real_p),
        telling_fake=telling("fake", fake, -scores[is_fake], fake_p),
        kernel_gauss_wasserstein=gauss_wasserstein,
        sinkhorn_divergence=sinkhorn,
    )


def outcome_of(
    real: CodeSet, fake: CodeSet, method: TestMethod, seed: int, groups: np.ndarray
) -> Outcome:
    for images, own in zip((real, fake), np.split(groups, [len(real.codes)]), strict=True):
        require_enough(images.source, int(np.sum(independent(repeats(own)))))
    if method.run:
        rng = np.random.default_rng(seed)
        pool = Pool.of(real.codes, fake.codes, np.full(len(real.codes), -1), groups, rng)
        return method.run(pool, rng)
    pair = Pair(real, fake, groups)
    found = witnesses.with_repeats(witnesses.of_search(findings.search(pair, seed)), pair)
    # A witness's p already allows for the whole search, on both sides.
    under, over = (
        min((w for w in found if w.side == side), key=lambda w: w.p_value or 1)
        for side in ("under", "over")
    )
    best = min(under, over, key=lambda w: w.p_value or 1)
    scores = np.concatenate([under.real_scores, -over.fake_scores])
    tested, sides = np.ones(len(scores), dtype=bool), (under.p_value or 1, over.p_value or 1)
    return Outcome(
        best.gap or best.difference, best.p_value or 1, tested, scores, side_p_values=sides
    )
