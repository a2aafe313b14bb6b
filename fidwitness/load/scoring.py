"""The sources of a results table, and a loader for each network that its metrics need."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from fidwitness.errors import InputError, option
from fidwitness.load import agreement
from fidwitness.load.loader import Loader
from fidwitness.load.opening import as_given, by_name, open_source
from fidwitness.maths.inception_score import FEWEST
from fidwitness.results.scores import METRICS
from fidwitness.runtime.run import Run
from fidwitness.runtime.settings import path_of
from fidwitness.sources.reference import ReferenceFile
from fidwitness.sources.source import PeerMoments, Source

_OF_MOMENTS = ("fid", "sfid")


def open_table(run: Run, real: Any, fakes: Any) -> tuple[Source, dict[str, Source]]:
    named = by_name(fakes, "set")
    reals, *others = (open_source(g, run) for g in as_given(run, [("real", real), *named.items()]))
    return reals, dict(zip(named, others, strict=True))


def loaders(
    run: Run,
    sources: list[Source],
    metrics: list[str],
    asked: bool,
    weights: Mapping[str, Any] | None,
) -> list[tuple[Loader, tuple[str, ...]]]:
    """Return each network's loader and metrics, having refused any that cannot be had.

    Such a metric is only left out if it was not `asked` for by name.
    """
    own = [name for name in METRICS if METRICS[name].encoder]
    if not isinstance(weights := weights or {}, Mapping) or not weights.keys() <= set(own):
        raise InputError(f"{option('metric_weights')}: name a file for any of {', '.join(own)}.")
    found = []
    if usual := [name for name in metrics if name not in own]:
        loader = Loader(run, sources, extras=[])
        found.append((loader, admit(loader, usual, asked)))
    for name in filter(own.__contains__, metrics):
        _require_images(name, sources)
        file = path_of("metric_weights", weights[name]).expanduser() if name in weights else None
        settings = replace(run.settings, encoder=METRICS[name].encoder, weights=file)
        try:
            loader = Loader(
                replace(run, settings=replace(settings, resize=None, dims=None)), sources, extras=[]
            )
        except InputError as error:
            remedy = option("metric_weights", f"{name}=FILE")
            raise InputError(str(error).replace(option("weights"), remedy)) from error
        found.append((loader, (name,)))
    for loader, _ in found:
        for source in sources:
            agreement.check(source, loader.protocol)
    return found


def admit(loader: Loader, names: list[str], asked: bool = True) -> tuple[str, ...]:
    """Return the metrics that the loader can give, and have it get what they need."""
    lacking = {name: why for name in names if (why := _lacking(name, loader))}
    refusals = [f"{METRICS[name].title} cannot be had: {why}" for name, why in lacking.items()]
    if refusals and asked:
        raise InputError("\n".join(refusals))
    for refusal in refusals:
        loader.observer.notice(refusal)
    if "sfid" in (kept := tuple(name for name in names if name not in lacking)):
        loader.extras.append("spatial")
    return kept


def _lacking(name: str, loader: Loader) -> str | None:
    protocol, (real, *fakes) = loader.protocol, loader.sources
    if name in ("sfid", "is") and not (loader.network.is_inception and protocol.width == 2048):
        return f"it needs Inception's 2,048 features, not {protocol.width} of {protocol.encoder}."
    for source in fakes if name == "is" else (real, *fakes):
        if name == "sfid" and not (source.images or _has_spatial_moments(source)):
            return (
                f"{source.name} has no spatial features. Give its images, or make the file with "
                f"`fidwitness stats` and {option('preset', 'adm')}."
            )
        count = len(source.names)
        if name == "is" and loader.settings.preset != "adm" and 0 < count < FEWEST:
            return f"its ten splits need {FEWEST} images, and {source.name} has {count}."
        stored = (
            name == "is" and isinstance(source, ReferenceFile) and source.header.inception_score
        )
        if name not in _OF_MOMENTS and not (source.names or source.images or stored):
            return f"{source.name} holds only a mean and a covariance. Give its images."
    return None


def _has_spatial_moments(source: Source) -> bool:
    if isinstance(source, ReferenceFile):
        return "mu_s" in source.header.arrays
    return isinstance(source, PeerMoments) and source.adm


def _require_images(name: str, sources: Iterable[Source]) -> None:
    for source in sources:
        same = isinstance(source, ReferenceFile) and source.header.protocol.encoder
        if not source.images and not (same == METRICS[name].encoder and source.names):
            raise InputError(
                f"{source.name}: {METRICS[name].title} has a network of its own, and this file "
                "holds no images for it. Give the images, or leave that metric out."
            )
