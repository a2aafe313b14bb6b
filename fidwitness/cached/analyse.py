"""Analysis through the cache, in steps small enough that many runs can share each."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from fidwitness.analyse import compare as comparing
from fidwitness.analyse import distances, gate, modes, neighbours, reweight, two_sample
from fidwitness.analyse.batch import Checkpoint
from fidwitness.analyse.distances import Estimate
from fidwitness.analyse.rules.base import AgainstBaseline, Candidate, Measured
from fidwitness.codeset import CodeSet, MomentSet
from fidwitness.errors import InputError, OutOfDeviceMemory, option
from fidwitness.maths import inception_score as scores
from fidwitness.maths.duplicates import Duplicates
from fidwitness.maths.moments import Moments
from fidwitness.maths.noise import Floor
from fidwitness.maths.pairs import HOST, Backend
from fidwitness.maths.reweighting import Weights
from fidwitness.maths.slices.base import WitnessMethod
from fidwitness.maths.slices.bures_raw import BURES
from fidwitness.results.base import Distance, Side
from fidwitness.results.comparison import Comparison
from fidwitness.results.gate import Gate
from fidwitness.results.reweight import Reweighting
from fidwitness.results.two_sample import TwoSampleTest
from fidwitness.runtime.network import Network
from fidwitness.runtime.run import Run

T = TypeVar("T")
S = TypeVar("S", bound=MomentSet)
R = TypeVar("R", bound=Distance)


def _step(
    run: Run, kind: str, type_: type[T], step: Callable[..., Any], *inputs: Any, **derived: Any
) -> T:
    """Call `step`, or find its result by its `inputs`. What is `derived` follows from those."""
    key = [item.key if isinstance(item, MomentSet) else item for item in inputs]
    return run.cache.get_or_compute(kind, key, type_, partial(step, *inputs, **derived))


def _as_typed(result: R, real: MomentSet, fake: str) -> R:
    """The cache knows sets by content, so its result may be of the same ones under other paths."""
    return replace(result, real=Side.of(real), fake=replace(result.fake, source=fake))


def with_moments(run: Run, images: S) -> S:
    if images.stored_moments or images.is_thin:  # a thin set's are quicker to compute than to read
        return images
    key = images.protocol, images.fingerprint
    moments = run.cache.get_or_compute("moments", key, Moments, lambda: images.moments)
    return replace(images, stored_moments=moments)


def distance(run: Run, real: MomentSet, fake: MomentSet) -> Distance:
    return distances.alone(with_moments(run, real), with_moments(run, fake), run.settings.seed)


def inception_score(network: Network, images: MomentSet) -> comparing.Score:
    """Return the score's mean and spread, if the set has enough images and a classifier."""
    if images.inception_score or not isinstance(images, CodeSet):
        return images.inception_score
    if len(images.codes) < 2 * scores.SPLITS or (last := network.classifier()) is None:
        return None
    compute = partial(scores.inception_score, images.codes, last.weight)
    return network.run.cache.get_or_compute("scores", images.key, tuple[float, float], compute)


def compare(
    network: Network,
    real: MomentSet,
    fake: MomentSet,
    method: WitnessMethod = BURES,
    kernel: str = "linear",
) -> Comparison:
    run, seed, score = network.run, network.run.settings.seed, inception_score(network, fake)

    def compute(real: MomentSet, fake: MomentSet) -> Comparison:
        with run.observer.task(f"Analysing {fake.source}"):
            real, fake = with_moments(run, real), with_moments(run, fake)
            if not (isinstance(real, CodeSet) and isinstance(fake, CodeSet)):
                return comparing.of_moments(real, fake, score, seed)
            near = _neighbours(network, real, fake)
            groups = near.reals.duplicates.groups
            floor = _step(
                run, "floors", Floor, distances.floor, real, len(fake.codes), seed, groups=groups
            )
            classes = modes_of(run, real) if any(real.labels) else None
            return comparing.of_codes(real, fake, score, seed, method, kernel, near, floor, classes)

    key = real.key, fake.key, score, seed, method, kernel
    result = run.cache.get_or_compute("comparisons", key, Comparison, partial(compute, real, fake))
    return _as_typed(result, real, fake.source)


def _neighbours(network: Network, real: CodeSet, fake: CodeSet) -> neighbours.Neighbours:
    def search(backend: Backend) -> neighbours.Neighbours:
        step = partial(_step, network.run, "neighbours", backend=backend)
        reals = _among_reals(network.run, real, backend)
        return step(neighbours.Neighbours, neighbours.search, real, fake, reals=reals)

    with suppress(OutOfDeviceMemory), network.backend() as backend:
        return search(backend)
    return search(HOST)


def _among_reals(run: Run, real: CodeSet, backend: Backend = HOST) -> neighbours.AmongReals:
    return _step(run, "reals", neighbours.AmongReals, neighbours.among_reals, real, backend=backend)


def _copies(run: Run, real: CodeSet, fake: CodeSet, among: Duplicates) -> np.ndarray:
    return _step(run, "copies", np.ndarray, neighbours.copies, real, fake, real_duplicates=among)


def modes_of(run: Run, real: MomentSet) -> modes.Modes | None:
    if not isinstance(real, CodeSet):
        return None
    return _step(run, "modes", modes.Modes, modes.find, real, run.settings.seed)


def at_count(run: Run, real: MomentSet, fake: CodeSet, count: int) -> Estimate:
    return _step(
        run, "estimates", Estimate, distances.at_count, real, fake, count, run.settings.seed
    )


def judge(run: Run, result: Comparison, sets: dict[str, MomentSet], limits: gate.Limits) -> Gate:
    against = None
    if "baseline" in sets:
        real, fake, baseline = (each.with_codes("a gate with a baseline") for each in sets.values())
        if (found := modes_of(run, real)) is None or not found.followed:
            raise InputError(
                f"{real.source}: too few distinct images to tell whether a mode was lost. "
                f"Give at least 36, or use absolute limits without {option('baseline')}."
            )
        count = min(len(fake.codes), len(baseline.codes))
        copied = _copies(run, real, baseline, _among_reals(run, real).duplicates)
        now = Measured(fake, at_count(run, real, fake, count), result.fake_images.copy_of)
        before = Measured(baseline, at_count(run, real, baseline, count), copied)
        against = AgainstBaseline(real, now, before, found, limits.tolerance, result.seed)
    return gate.judge(Candidate(result, sets["real"], sets["fake"]), limits, against)


def checkpoint(
    run: Run, key: str, real: MomentSet, name: str, compute: Callable[[], Checkpoint]
) -> Checkpoint:
    found = _without_codes(run, key, Checkpoint, compute)
    return Checkpoint(_as_typed(found.result, real, name), found.modes)


def checkpoint_distance(
    run: Run, key: str, real: MomentSet, result: Comparison, count: int, load: Callable[[], CodeSet]
) -> Estimate:
    if result.fake.count == count:
        return distances.of_result(result)
    return _without_codes(run, (key, count), Estimate, lambda: at_count(run, real, load(), count))


def _without_codes(run: Run, key: object, type_: type[T], compute: Callable[[], T]) -> T:
    """A long run's codes outgrow the cache, so what is made from them is kept in their place."""
    with run.cache.pinning("checkpoints"):
        value = run.cache.get_or_compute("checkpoints", (key, run.settings.seed), type_, compute)
    run.trim_cache()
    return value


def test(run: Run, real: CodeSet, fake: CodeSet, request: two_sample.TestRequest) -> TwoSampleTest:
    def compute() -> TwoSampleTest:
        with run.observer.task(f"Testing with {request.method.name}"):
            reals, fakes = (
                _step(run, "duplicates", Duplicates, neighbours.duplicates_in, side)
                for side in (real, fake)
            )
            groups = neighbours.pooled_groups(
                reals.groups, fakes.groups, _copies(run, real, fake, reals)
            )
            return two_sample.run(
                with_moments(run, real), with_moments(run, fake), request, seed, groups
            )

    seed = run.settings.seed
    result = run.cache.get_or_compute(
        "tests", (real.key, fake.key, request, seed), TwoSampleTest, compute
    )
    return _as_typed(result, real, fake.source)


def weights(
    run: Run, real: MomentSet, fake: CodeSet, request: reweight.ReweightRequest
) -> Reweighting:
    with run.observer.task(f"Weighing {fake.source}"):
        real = real if request.needs_real_codes else with_moments(run, real)
        matching = reweight.Matching(real, fake, request, run.settings.seed)
        key = real.key, fake.key, request.label, request.kernel, run.settings.seed
        return reweight.result(
            matching, run.cache.get_or_compute("weights", key, Weights, matching.fit)
        )
