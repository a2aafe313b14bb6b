"""Walking through a run's checkpoints, one in memory at a time."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np

from fidwitness.analysis import batch, distances
from fidwitness.analysis import modes as mode_finder
from fidwitness.analysis.batch import Batch, Failure
from fidwitness.analysis.compare import compare
from fidwitness.analysis.distances import Estimate
from fidwitness.analysis.results import Comparison, Side
from fidwitness.errors import InputError
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.pipeline.opening import Opened, as_path, name_of
from fidwitness.pipeline.run import Run

# Called with a checkpoint's result, the reals, a function that loads the checkpoint, and its mark.
Visitor = Callable[[Comparison, CodeSet, Callable[[], CodeSet], str], Comparison]
T = TypeVar("T")


def in_order(fakes: Iterable[Any] | Mapping[str, Any]) -> dict[str, Any]:
    """Return the checkpoints by name."""
    if isinstance(fakes, Mapping):
        named = {str(name): source for name, source in fakes.items()}
    else:
        sources = [fakes] if isinstance(fakes, str | os.PathLike) else fakes
        if not isinstance(sources, Iterable):
            raise InputError(f"fakes: got a {type(fakes).__name__}. Pass a list of sources.")
        named = {name_of(source, f"checkpoint {i}"): source for i, source in enumerate(sources)}
        named = {name: named[name] for name in sorted(named, key=batch.natural_key)}
    if not named:
        raise InputError("No checkpoint was given. Name at least one, as in runs/step-*/.")
    return named


def follow(
    run: Run, real: Any, fakes: dict[str, Any], visit: Visitor | None
) -> tuple[Batch, CodeSet]:
    """Return the run's result, and the reals. A checkpoint that fails does not stop the others."""
    errors: list[Failure] = []

    @contextmanager
    def attempt(name: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            # The message goes into the report, so a `~` stays as it was typed.
            path, message = as_path(fakes[name]), str(error)
            typed = message.replace(str(path), name_of(fakes[name], name)) if path else message
            errors.append(Failure(name, typed))

    source, opened = run.open(real, "real"), dict[str, Opened]()
    for name, given in fakes.items():
        with attempt(name):
            opened[name] = run.open(given, name)
    # Images follow a stored checkpoint's protocol only if all are stored, so that one stray file
    # cannot set the protocol for the rest.
    images = [checkpoint for checkpoint in opened.values() if checkpoint.images]
    loader = run.loader([source, *(images or list(opened.values())[:1])], may_switch=True)
    cache, seed = run.cache, run.settings.seed
    with cache.pinning():
        reals = loader.load(source)
        modes = None if reals.codes is None else mode_finder.recall(reals, seed, cache)

    @lru_cache(maxsize=1)
    def load(name: str) -> CodeSet:
        return replace(loader.load(opened[name]), source=name)

    def remember(name: str, what: object, type_: type[T], compute: Callable[[], T]) -> T:
        """A long run's codes outgrow the cache, so what is made from them is kept without them."""
        with cache.pinning("checkpoints", "hashes"):
            mark = loader.mark(opened[name])
            value = (
                cache.recall("checkpoints", (reals.key, mark, seed, what), type_, compute)
                if mark
                else compute()
            )
        run.trim_cache()
        return value

    def examine(name: str) -> tuple[Comparison, np.ndarray]:
        codes = load(name).need_codes("ranking at equal counts")
        shares = modes.census(codes).shares if modes and modes.modes else np.empty(0)
        return compare(reals, load(name), loader), shares

    def estimate(name: str) -> Estimate:
        if results[name].fake.count == common:
            return distances.of_result(results[name])
        return remember(
            name,
            common,
            Estimate,
            lambda: distances.at_count(reals, load(name), common or 0, seed, cache),
        )

    results, shares = dict[str, Comparison](), {}
    for name in opened:
        with attempt(name):
            result, shares[name] = remember(
                name, "result", tuple[Comparison, np.ndarray], partial(examine, name)
            )
            result = replace(result, real=Side.of(reals), fake=replace(result.fake, source=name))
            if visit:
                mark = loader.mark(opened[name]) or load(name).mark
                result = visit(result, reals, partial(load, name), mark)
            results[name] = result

    common = min((result.fake.count or 0 for result in results.values()), default=None)
    estimates = {}
    for name in results:
        with attempt(name):
            estimates[name] = estimate(name)
    kept = list(estimates)
    names = batch.short_names(kept)
    counts = [results[name].fake.count or 0 for name in kept]
    tracks = (
        batch.tracks(modes, reals, names, counts, np.array([shares[name] for name in kept]))
        if modes and kept
        else []
    )
    whole_run = Batch(
        seed=seed,
        protocol=reals.protocol,
        real=Side.of(reals),
        common_count=common,
        checkpoints=[results[name] for name in kept],
        ranking=batch.ranking(kept, names, list(estimates.values())),
        modes=tracks,
        errors=errors,
    )
    return whole_run, reals
