"""Walking through a run's checkpoints, one in memory at a time."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from fidwitness.analysis import batch, distances
from fidwitness.analysis import modes as mode_finder
from fidwitness.analysis.batch import Batch, Failure
from fidwitness.analysis.compare import compare
from fidwitness.analysis.results import Comparison, Side
from fidwitness.errors import InputError
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.pipeline.opening import Opened, as_path
from fidwitness.pipeline.run import Run
from fidwitness.sources.source import text

# Called with each checkpoint's result and both sets; returns the result to keep.
Visitor = Callable[[Comparison, CodeSet, CodeSet], Comparison]


def in_order(fakes: Iterable[Any] | Mapping[str, Any]) -> dict[str, Any]:
    """Return the checkpoints by name."""
    if isinstance(fakes, Mapping):
        named = {str(name): source for name, source in fakes.items()}
    else:
        sources = [fakes] if isinstance(fakes, str | os.PathLike) else list(fakes)
        named = {
            text(str(as_path(source) or f"checkpoint {i}")): source
            for i, source in enumerate(sources)
        }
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
            errors.append(Failure(name, str(error)))

    source, opened = run.open(real, "real"), dict[str, Opened]()
    for name, given in fakes.items():
        with attempt(name):
            opened[name] = run.open(given, name)
    # Images follow a stored checkpoint's protocol only if all are stored, so that one stray file
    # cannot set the protocol for the rest.
    images = [checkpoint for checkpoint in opened.values() if checkpoint.images]
    loader = run.loader([source, *(images or list(opened.values())[:1])], may_switch=True)
    reals, seed = loader.load(source), run.settings.seed
    modes = None if reals.codes is None else mode_finder.recall(reals, seed, run.cache)

    def load(name: str) -> CodeSet:
        return replace(loader.load(opened[name]), source=name)

    results, shares = dict[str, Comparison](), {}
    for name in opened:
        with attempt(name):
            checkpoint = load(name)
            codes = checkpoint.need_codes("ranking at equal counts")
            result = compare(reals, checkpoint, loader)
            results[name] = visit(result, reals, checkpoint) if visit else result
            shares[name] = modes.census(codes).shares if modes else np.empty(0)
        run.trim_cache()

    common = min((result.fake.count or 0 for result in results.values()), default=None)
    estimates = {}
    for name, result in results.items():
        with attempt(name):
            whole = result.fake.count == common
            estimates[name] = (
                distances.of_result(result)
                if whole
                else distances.at_count(reals, load(name), common or 0, seed, run.cache)
            )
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
