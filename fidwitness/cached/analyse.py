"""Analysis through the cache, in steps small enough that many runs can share each."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from fidwitness.analyse import beyond, compare, distances, neighbours, originals, two_sample
from fidwitness.analyse.attributes.findings import with_attributes
from fidwitness.analyse.attributes.model import Attributes, learn
from fidwitness.analyse.baseline.case import Case, Measured
from fidwitness.analyse.baseline.difference import Difference, between
from fidwitness.analyse.distances import Estimate
from fidwitness.analyse.faults.overall import Overall, diagnose
from fidwitness.analyse.modes import Modes, find_modes
from fidwitness.analyse.neighbours import AmongReals, Neighbours
from fidwitness.analyse.pair import Pair
from fidwitness.analyse.reweight import Matching, ReweightRequest
from fidwitness.analyse.run.checkpoint import Checkpoint
from fidwitness.analyse.scores import Scoring, Values
from fidwitness.codeset import CodeSet, MomentSet, Spoiled, fingerprint
from fidwitness.errors import OutOfDeviceMemory
from fidwitness.maths.duplicates import Duplicates, one_of_each
from fidwitness.maths.inception_score import inception_score
from fidwitness.maths.moments import Moments
from fidwitness.maths.neighbours import Within, within
from fidwitness.maths.noise import Floor
from fidwitness.maths.pairs import HOST, Backend
from fidwitness.maths.reweighting import Weights
from fidwitness.maths.slices.base import WitnessMethod
from fidwitness.results.base import Distance, Side
from fidwitness.results.comparison import Comparison
from fidwitness.results.reweight import Reweighting
from fidwitness.results.two_sample import TwoSampleTest
from fidwitness.runtime.network import Network
from fidwitness.runtime.run import Run
from fidwitness.sources.pictures import ReferenceSet
from fidwitness.sources.reference import read_moments


class CachedAnalysis:
    def __init__(self, network: Network) -> None:
        self.network, self.run, self.seed = network, network.run, network.run.settings.seed
        self._get, self._task = self.run.cache.get_or_compute, self.run.observer.task
        self.with_moments = partial(_with_moments, self.run)
        self._reals = lru_cache(1)(self.with_moments)  # so that their covariance is factored once

    def _step[T](
        self, kind: str, type_: type[T], step: Callable, *inputs: Any, **derived: Any
    ) -> T:
        """Call `step`, or find its result by its `inputs`. What is `derived` follows from those."""
        key = [item.key if isinstance(item, MomentSet) else item for item in inputs]
        return self._get(kind, key, type_, partial(step, *inputs, **derived))

    def distance(self, real: MomentSet, fake: MomentSet) -> Distance:
        return distances.alone(self.with_moments(real), self.with_moments(fake), self.seed)

    def inception_score(self, images: MomentSet) -> tuple[float, float] | None:
        """Return the score's mean and spread, if the set has enough images and a classifier."""
        if images.inception_score or images.whole or not isinstance(images, CodeSet):
            return images.inception_score
        if (last := self.network.classifier()) is None:
            return None
        compute = partial(inception_score, images.codes, last.weight)
        return self._get("scores", images.key, tuple[float, float], compute)

    def scores(self, real: MomentSet, fake: MomentSet, metrics: tuple[str, ...]) -> Values:
        scoring = Scoring(metrics, self.run.settings.preset, self.seed)
        last = self.network.classifier() if "is" in metrics else None

        def among(real: CodeSet, backend: Backend = HOST) -> Within:
            return within(scoring.searched(real), backend)

        def compute() -> Values:
            with self._task(f"Scoring {fake.source}"):
                step = partial(
                    scoring, self._reals(real), self.with_moments(fake), last and last.weight
                )
                if not (scoring.searches and isinstance(real, CodeSet)):
                    return step()
                own = self._search(f"within-{scoring.preset}", Within, among, real)
                return self._on_a_gpu(partial(step, own), len(real.names) * len(fake.names))

        return self._get("rows", (real.key, fake.key, scoring, last is None), Values, compute)

    def compare(
        self, real: MomentSet, fake: MomentSet, method: WitnessMethod, kernel: str
    ) -> Comparison:
        seed, score = self.seed, self.inception_score(fake)

        def compute() -> Comparison:
            with self._task(f"Analysing {fake.source}"):
                reals, fakes = self._reals(real), self.with_moments(fake)
                if not (isinstance(reals, CodeSet) and isinstance(fakes, CodeSet)):
                    return compare.of_moments(reals, fakes, score, seed)
                near = self._neighbours(reals, fakes)
                step = partial(distances.floor, units=near.reals.duplicates.units)
                floor = self._step("floors", Floor, step, reals, fakes.count, seed)
                own = self.modes(reals) if any(reals.labels) else None
                overall = self._overall(pair := Pair(reals, fakes, near.units))
                return compare.of_codes(
                    pair, score, seed, method, kernel, near, floor, own, overall
                )

        key = real.key, fake.key, score, seed, method, kernel
        return _as_typed(self._get("comparisons", key, Comparison, compute), real, fake.source)

    def rows_to_spoil(self, real: CodeSet) -> np.ndarray:
        return one_of_each(self._among(real).duplicates.units, real.order)[
            : beyond.SIMULATED_IMAGES
        ]

    def explain(
        self, result: Comparison, real: CodeSet, fake: CodeSet, spoil: Callable[[], Spoiled]
    ) -> Comparison:
        """Return `result` after its second pass. `spoil` is called unless that is cached."""

        def compute() -> Comparison:
            spoiled = spoil()
            with self._task(f"Looking beyond the faults of {fake.source}"):
                pair = self.pair(real, fake)
                frechet = cache(lambda: compare.Frechet(self._reals(real), self.with_moments(fake)))
                first = self._overall(pair)
                return beyond.explain(result, pair, first, spoiled, lambda w: frechet().share(w))

        key = real.key, fake.key, result.inception_score, self.seed, result.witness, result.kernel
        return _as_typed(self._get("explanations", key, Comparison, compute), real, fake.source)

    def _overall(self, pair: Pair) -> Overall:
        key = pair.real.key, pair.fake.key, self.seed
        return self._get("faults", key, Overall, partial(diagnose, pair, self.seed))

    def _search[T](
        self, kind: str, type_: type[T], step: Callable, *sets: CodeSet, **more: Any
    ) -> T:
        """A step over pairs of images. It runs on a GPU if there is one with room."""

        def search(*sets: CodeSet) -> T:
            pairs = len(sets[0].codes) * len(sets[-1].codes)
            return self._on_a_gpu(partial(step, *sets, **more), pairs)

        return self._step(kind, type_, search, *sets)

    def _on_a_gpu[T](self, step: Callable[..., T], pairs: int) -> T:
        with suppress(OutOfDeviceMemory), self.network.backend(pairs) as backend:
            return step(backend=backend)
        return step(backend=HOST)

    def _neighbours(self, real: CodeSet, fake: CodeSet) -> Neighbours:
        among = self._among(real)
        return self._search("neighbours", Neighbours, neighbours.search, real, fake, reals=among)

    def _among(self, real: CodeSet) -> AmongReals:
        return self._search("reals", AmongReals, neighbours.among_reals, real)

    def _duplicates(self, images: CodeSet) -> Duplicates:
        return self._search("duplicates", Duplicates, neighbours.duplicates_in, images)

    def _copies(self, real: CodeSet, fake: CodeSet, among: Duplicates) -> np.ndarray:
        return self._search("copies", np.ndarray, neighbours.copies, real, fake, among=among)

    def modes(self, real: MomentSet) -> Modes | None:
        if not isinstance(real, CodeSet):
            return None
        with self.run.cache.pinning():
            return self._step(
                "modes", Modes, lambda r: find_modes(r, self._among(r).duplicates.units), real
            )

    def attributes(self, real: MomentSet) -> Attributes | None:
        if not isinstance(real, CodeSet) or not real.table:
            return None
        with self.run.cache.pinning():
            return self._step(
                "attributes", Attributes, lambda r: learn(r, self._among(r).duplicates.units), real
            )

    def pair(self, real: CodeSet, fake: CodeSet) -> Pair:
        return Pair(real, fake, self._neighbours(real, fake).units)

    def with_attributes(self, result: Comparison, real: MomentSet, fake: MomentSet) -> Comparison:
        if not (isinstance(real, CodeSet) and isinstance(fake, CodeSet)):
            return result
        if not (real.table or fake.table):
            return result

        def compute() -> Comparison:
            with self._task("Following the labels"):
                return with_attributes(result, self.pair(real, fake), self.attributes(real))

        return self.later_pass("labelled", result, (real.key, fake.key), compute)

    def later_pass(
        self, kind: str, result: Comparison, key: object, compute: Callable
    ) -> Comparison:
        """Return what `compute` makes of `result`, given what else `key` identifies."""
        return self._get(kind, (key, fingerprint(result.to_json().encode())), Comparison, compute)

    def _at_count(self, real: MomentSet, fake: CodeSet, count: int) -> Estimate:
        inputs = self._reals(real), fake, count, self.seed
        return self._step("estimates", Estimate, distances.at_count, *inputs)

    def with_originals(self, sets: dict[str, MomentSet]) -> dict[str, MomentSet]:
        """If copies are sought among very many images, put those that matter in as "train"."""
        among = sets.get("train", sets["real"])
        samples = [sets[role] for role in ("fake", "baseline") if role in sets]
        if not among.whole or not all(isinstance(each, CodeSet) for each in samples):
            return sets
        found = [self._step("suspects", np.ndarray, originals.suspects, among, s) for s in samples]
        kept = originals.with_suspects(among.with_codes("copies"), found)
        return sets | {"train": replace(kept, of_the_reals="train" not in sets)}

    def with_training_set(self, result: Comparison, sets: dict[str, MomentSet]) -> Comparison:
        train, fake = (sets[role].with_codes("a search for copies") for role in ("train", "fake"))
        with self._task(f"Looking for copies of {train.source}"):
            with self.run.cache.pinning():
                among = self._duplicates(train)
            copy_of = self._copies(train, fake, among)
            if isinstance(real := sets["real"], CodeSet):  # then the comparison has found them
                own = self._neighbours(real, fake).fakes
            else:
                own = self._duplicates(fake)
        return compare.with_training_set(result, train, fake, (among, own), copy_of)

    def against_baseline(
        self, result: Comparison, sets: dict[str, MomentSet]
    ) -> tuple[Case, Difference]:
        """Set the fakes, whose comparison with the reals is `result`, against the baseline."""
        real, fake, old = (
            sets[role].with_codes("a baseline") for role in ("real", "fake", "baseline")
        )
        count = min(len(fake.codes), len(old.codes))

        def measured(images: CodeSet) -> Measured:
            near = self._neighbours(real, images)
            pair, copy_of = Pair(real, images, near.units), near.copy_of
            if "train" in sets:
                train = sets["train"].with_codes("a search for copies")
                copy_of = self._copies(train, images, self._duplicates(train))
            if images is fake and len(fake.codes) == count and fake.own_moments:
                return Measured(pair, self._overall(pair), distances.of_result(result), copy_of)
            return Measured(pair, self._overall(pair), self._at_count(real, images, count), copy_of)

        with self._task(f"Setting {fake.source} against {old.source}"):
            case = Case(
                measured(old), measured(fake), self.modes(real), self.seed, self.attributes(real)
            )
            key = real.key, old.key, fake.key, self.seed
            return case, self._get("differences", key, Difference, partial(between, case))

    def summed_up(self, result: Comparison, real: MomentSet, fake: CodeSet) -> Checkpoint:
        if not isinstance(real, CodeSet):
            return Checkpoint.of(result, fake, None, None)
        pair, model = self.pair(real, fake), self.attributes(real)
        found = Checkpoint.of(result, fake, self._overall(pair), self.modes(real))
        return found.with_attributes(own) if model and (own := model.read(pair)) else found

    def checkpoint(self, key: str, real: MomentSet, name: str, compute: Callable) -> Checkpoint:
        found = self._without_codes(key, Checkpoint, compute)
        return replace(found, result=_as_typed(found.result, real, name))

    def estimate(
        self, key: str, real: MomentSet, result: Comparison, count: int, load: Callable
    ) -> Estimate:
        """Return a checkpoint's distance at a run's common count. `load` gives its set by name."""
        if result.fake.count == count:
            return distances.of_result(result)
        name = result.fake.source
        return self._without_codes(
            (key, count), Estimate, lambda: self._at_count(real, load(name), count)
        )

    def _without_codes[T](self, key: object, type_: type[T], compute: Callable[[], T]) -> T:
        """A long run's codes outgrow the cache, so what is made from them is kept without them."""
        with self.run.cache.pinning("checkpoints"):
            value = self._get("checkpoints", (key, self.seed), type_, compute)
        self.run.trim_cache()
        return value

    def test(
        self, real: MomentSet, fake: MomentSet, request: two_sample.TestRequest
    ) -> TwoSampleTest:
        def compute() -> TwoSampleTest:
            with self._task(f"Testing with {request.method.name}"):
                reals, fakes = (self.with_moments(s).with_codes("a test") for s in (real, fake))
                copy_of = self._copies(reals, fakes, among := self._duplicates(reals))
                groups = neighbours.pooled_units(among, self._duplicates(fakes), copy_of)
                return two_sample.run(reals, fakes, request, self.seed, groups)

        key = real.key, fake.key, request, self.seed
        return _as_typed(self._get("tests", key, TwoSampleTest, compute), real, fake.source)

    def reweight(self, real: MomentSet, fake: MomentSet, request: ReweightRequest) -> Reweighting:
        with self._task(f"Weighing {fake.source}"):
            real = real if request.needs_real_codes else self.with_moments(real)
            matching = Matching(real, fake.with_codes("reweighting"), request, self.seed)
            key = real.key, fake.key, request.label, request.kernel, self.seed
            return matching.result(self._get("weights", key, Weights, matching.fit))


def _with_moments(run: Run, images: MomentSet) -> MomentSet:
    if images.stored_moments or images.is_thin:  # a thin set's are quicker to compute than to read
        return images
    if isinstance(images, ReferenceSet):
        return replace(images, stored_moments=read_moments(images.path, images.count))
    key = images.protocol, images.fingerprint
    moments = run.cache.get_or_compute("moments", key, Moments, lambda: images.moments)
    return replace(images, stored_moments=moments)


def _as_typed[R: Distance](result: R, real: MomentSet, fake: str) -> R:
    """The cache knows sets by content, so its result may be of the same ones under other paths."""
    return replace(result, real=Side.of(real), fake=replace(result.fake, source=fake))
