"""A function per command: load, analyse, examine, write. `cached/` wraps the middle two.

The options from `encoder` on are shared: `start` reads them from a function's `locals()`.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from fidwitness import analyse, examine, load, write
from fidwitness.cached.analyse import CachedAnalysis
from fidwitness.cached.examine import cached_classes, cached_spoiled
from fidwitness.cached.gallery import cached_film, cached_gallery, cached_heat, cached_rows
from fidwitness.cached.words import CachedWords
from fidwitness.codeset import MomentSet, Spoiled
from fidwitness.errors import InputError, check_choice, option
from fidwitness.methods import KERNELS, TESTS, WITNESSES
from fidwitness.protocol import PixelRange, Precision, Preset, Resize
from fidwitness.results.base import Distance, Reference
from fidwitness.results.batch import Batch
from fidwitness.results.comparison import Comparison
from fidwitness.results.gallery import Gallery
from fidwitness.results.gate import Gate
from fidwitness.results.reweight import Reweighting
from fidwitness.results.scores import Scores
from fidwitness.results.two_sample import TwoSampleTest
from fidwitness.runtime.network import Network
from fidwitness.runtime.run import Run, start
from fidwitness.runtime.settings import Settings, byte_count, path_of, seconds
from fidwitness.sources.pictures import ImageSet
from fidwitness.sources.source import Source
from fidwitness.store.cache import Cache

SourceLike = Any
Sets = dict[str, MomentSet]  # by role
FilePath = str | os.PathLike[str]


def fid(
    real: SourceLike,
    fake: SourceLike,
    *,
    encoder: str | None = None,
    weights: FilePath | None = None,
    preset: Preset | None = None,
    resize: Resize | None = None,
    crop: int | None = None,
    precision: Precision | None = None,
    dims: int | None = None,
    pixel_range: PixelRange | None = None,
    count: int | None = None,
    grid: int | None = None,
    skip_unreadable: bool | None = None,
    device: Any = None,
    batch_size: int | None = None,
    num_workers: int | None = None,
    cache_dir: FilePath | None = None,
    cache_limit: str | int | None = None,
    seed: int | None = None,
) -> Distance:
    """Return the Fréchet distance alone, with the checks that cost nothing."""
    with start(locals()) as run:
        loader = load.Loader(run, load.open_sources(run, real=real, fake=fake))
        return CachedAnalysis(loader.network).distance(**loader.load_all(per_image=False))


def score(
    real: SourceLike,
    fakes: SourceLike | Iterable[SourceLike] | Mapping[str, SourceLike],
    *,
    metrics: str | Iterable[str] | None = None,
    format: str = "text",
    metric_weights: Mapping[str, FilePath] | None = None,
    encoder: str | None = None,
    weights: FilePath | None = None,
    preset: Preset | None = None,
    resize: Resize | None = None,
    crop: int | None = None,
    precision: Precision | None = None,
    dims: int | None = None,
    pixel_range: PixelRange | None = None,
    count: int | None = None,
    grid: int | None = None,
    skip_unreadable: bool | None = None,
    device: Any = None,
    batch_size: int | None = None,
    num_workers: int | None = None,
    cache_dir: FilePath | None = None,
    cache_limit: str | int | None = None,
    seed: int | None = None,
) -> Scores:
    """Return a row of `metrics` for each set of samples, and their `table` in a `format`.

    `metric_weights` gives files for the metrics that have a network of their own.
    """
    check_choice("format", format, write.TABLE_FORMATS)
    with start(locals()) as run:
        settings = run.settings
        reals, sources = load.open_table(run, real, fakes)
        names, every = analyse.metrics_named(metrics, settings.preset), [reals, *sources.values()]
        table = analyse.ResultsTable(names, settings.preset, settings.seed)
        for loader, own in load.loaders(run, every, names, metrics is not None, metric_weights):
            analysis, real = CachedAnalysis(loader.network), loader.load(reals)
            for name, source in sources.items():
                values = analysis.scores(real, fake := loader.load(source), own)
                table.add(name, real, fake, own, values)
        return write.scores_report(table.result(), format)


def compare(
    real: SourceLike,
    fake: SourceLike,
    *,
    baseline: SourceLike | None = None,
    train: SourceLike | None = None,
    labels: FilePath | None = None,
    fake_labels: FilePath | None = None,
    metadata: bool = True,
    words: bool = False,
    vocabulary: FilePath | None = None,
    ask: str | Iterable[str] | None = None,
    witness: str = "bures",
    kernel: str = "linear",
    out: FilePath | None = None,
    encoder: str | None = None,
    weights: FilePath | None = None,
    preset: Preset | None = None,
    resize: Resize | None = None,
    crop: int | None = None,
    precision: Precision | None = None,
    dims: int | None = None,
    pixel_range: PixelRange | None = None,
    count: int | None = None,
    grid: int | None = None,
    skip_unreadable: bool | None = None,
    device: Any = None,
    batch_size: int | None = None,
    num_workers: int | None = None,
    cache_dir: FilePath | None = None,
    cache_limit: str | int | None = None,
    seed: int | None = None,
) -> Comparison:
    """Return the distance, its context and its witnesses; write the report to the folder `out`.

    With a `baseline`, also say what changed from it. Copies are sought in `train`, if it is given.
    `labels` and `fake_labels` are tables, `words` names findings, and `ask` is a phrase or several.
    `witness` and `kernel` are as on the command line. `help(fidwitness)` explains the rest.
    """
    check_choice("witness", witness, WITNESSES)
    check_choice("kernel", kernel, KERNELS)
    with start(locals()) as run:
        sources = _opened(
            run, real, fake, baseline, train, load.Labelling(labels, fake_labels, metadata)
        )
        if (witness, kernel) != ("bures", "linear"):
            for source in sources[:2]:
                source.require_per_image("any witness but the default")
        write.claim_report(out := _path("out", out), write.COMPARISON_FILES)
        own, questions = load.own_phrases(vocabulary), load.questions(ask)
        naming = bool(words or own)
        wording = CachedWords(run, naming, own, questions) if naming or questions else None
        loader = load.Loader(run, sources, may_fall_back=True)
        analysis = CachedAnalysis(loader.network)
        sets = analysis.with_originals(loader.load_all())
        result = analysis.compare(sets["real"], sets["fake"], WITNESSES[witness], kernel)
        result = _finished(analysis, sets, _explained(analysis, sets, result), wording)[0]
        return write.comparison_report(out, result, _gallery(loader.network, result, sets, out))


def _gallery(
    network: Network, result: Comparison, sets: Sets, out: Path | None, brief: bool = False
) -> Gallery:
    """Without a report to write, fetch only the rows that a notebook shows."""
    if out is None or brief:
        return cached_gallery(network, result, sets, analyse.BRIEF if out else 0)
    gallery = cached_gallery(network, result, sets, analyse.room_for(sets))
    return replace(gallery, heat=cached_heat(network, result, sets))


def _explained(analysis: CachedAnalysis, sets: Sets, result: Comparison) -> Comparison:
    """Have the faults applied to some reals, and hand their codes to analysis again."""
    real, kinds = sets["real"], analyse.faults_to_simulate(result)
    if not kinds or not isinstance(real, ImageSet):
        return result
    fake = sets["fake"].with_codes("simulating")

    def spoil() -> Spoiled:
        return cached_spoiled(analysis.network, real, fake, kinds, analysis.rows_to_spoil(real))

    return analysis.explain(result, real, fake, spoil)


def _opened(
    run: Run,
    real: SourceLike,
    fake: SourceLike,
    baseline: SourceLike,
    train: SourceLike,
    labelling: load.Labelling,
) -> list[Source]:
    given = {"baseline": baseline, "train": train}
    more = {role: source for role, source in given.items() if source is not None}
    sources = load.open_sources(run, real=real, fake=fake, **more)
    for source in sources:
        if baseline is not None:
            source.require_per_image("a baseline")
        if train is not None and source.given.role != "real":
            source.require_per_image("a search for copies")
    labelling.attach(run, sources[0], "labels")
    labelling.attach(run, sources[1], "fake_labels")
    return sources


def _unsimulated(analysis: CachedAnalysis, sets: Sets) -> Comparison:
    return analysis.compare(sets["real"], sets["fake"], WITNESSES["bures"], "linear")


def _finished(
    analysis: CachedAnalysis, sets: Sets, result: Comparison, wording: CachedWords | None = None
) -> tuple[Comparison, tuple[analyse.Case, analyse.Difference] | None]:
    """Add what tables, a training set and a baseline show, then the names, and sum it all up."""
    result, changed = analysis.with_attributes(result, sets["real"], sets["fake"]), None
    if "train" in sets:
        result = analysis.with_training_set(result, sets)
    if "baseline" in sets:
        result = analyse.with_changes(result, *(changed := analysis.against_baseline(result, sets)))
    if wording:
        result = wording.added(analysis, result, sets)
    classes = cached_classes(analysis.network, sets, analyse.images_to_classify(result, sets))
    result = analyse.summarised(analyse.add_names(result, sets, classes))
    return analyse.changes_summarised(result), changed


def stats(
    source: SourceLike,
    *,
    out: FilePath,
    codes: FilePath | None = None,
    labels: FilePath | None = None,
    metadata: bool = True,
    thumbnails: bool = False,
    moments_only: bool = False,
    encoder: str | None = None,
    weights: FilePath | None = None,
    preset: Preset | None = None,
    resize: Resize | None = None,
    crop: int | None = None,
    precision: Precision | None = None,
    dims: int | None = None,
    pixel_range: PixelRange | None = None,
    count: int | None = None,
    grid: int | None = None,
    skip_unreadable: bool | None = None,
    device: Any = None,
    batch_size: int | None = None,
    num_workers: int | None = None,
    cache_dir: FilePath | None = None,
    cache_limit: str | int | None = None,
    seed: int | None = None,
) -> Reference:
    """Write a reference file that stands in for `source`, and its codes to `codes` if given."""
    if thumbnails and moments_only:
        raise InputError(
            f"{option('thumbnails')} and {option('moments_only')} exclude each other. Choose one."
        )
    with start(locals()) as run:
        (opened,), out = load.open_sources(run, source=source), path_of("out", out)
        if not moments_only:
            load.Labelling(labels, None, metadata).attach(run, opened, "labels")
        write.claim_file(out, ".npz", opened)
        write.claim_file(codes := _path("codes", codes), ".npy", opened)
        loader = load.Loader(run, [opened])
        if for_adm := run.settings.preset == "adm":
            load.admit(loader, ["sfid"])
        analysis = CachedAnalysis(loader.network)
        images = analysis.with_moments(loader.load(opened))
        score, per_image = analysis.inception_score(images), not moments_only
        pictures = examine.stored_thumbnails(images) if thumbnails else None
        adm = examine.for_adm(images, analyse.ADM_REALS * per_image) if for_adm else None
        return write.reference_file(
            out, images, analysis.seed, per_image, score, pictures, codes, adm
        )


def save_moments(source: SourceLike, out: str, options: Mapping[str, Any]) -> Reference:
    """Write what pytorch-fid's --save-stats does, a file made to be published, and the protocol."""
    with start(options) as run:
        (opened,) = load.open_sources(run, source=source)
        write.claim_file(path := path_of("out", out), ".npz", opened)
        loader = load.Loader(run, [opened])
        images = CachedAnalysis(loader.network).with_moments(loader.load(opened))
        return write.reference_file(path, images, run.settings.seed)


def gate(
    real: SourceLike,
    fake: SourceLike,
    *,
    baseline: SourceLike | None = None,
    train: SourceLike | None = None,
    labels: FilePath | None = None,
    fake_labels: FilePath | None = None,
    metadata: bool = True,
    tolerance: float | None = None,
    max_fid: float | None = None,
    max_bures: float | None = None,
    max_kid: float | None = None,
    min_precision: float | None = None,
    min_recall: float | None = None,
    min_realism: float | None = None,
    max_copies: float | None = None,
    limits: Mapping[str, float] | None = None,
    config: FilePath | None = None,
    out: FilePath | None = None,
    encoder: str | None = None,
    weights: FilePath | None = None,
    preset: Preset | None = None,
    resize: Resize | None = None,
    crop: int | None = None,
    precision: Precision | None = None,
    dims: int | None = None,
    pixel_range: PixelRange | None = None,
    count: int | None = None,
    grid: int | None = None,
    skip_unreadable: bool | None = None,
    device: Any = None,
    batch_size: int | None = None,
    num_workers: int | None = None,
    cache_dir: FilePath | None = None,
    cache_limit: str | int | None = None,
    seed: int | None = None,
) -> Gate:
    """Judge `fake` by the given rules and those in the TOML file `config`.

    `limits` takes any limit by its name in that file, as in {"max-fid": 12}. A breach sets
    `passed` to False, a rule that cannot be judged sets it to None, and neither raises.
    """
    out = _path("out", out)
    if out:  # if this run cannot judge, CI must not publish the last pass
        write.withdraw_verdict(out)
    options = load.gate_options(_path("config", config), limits, locals(), analyse.GATE_OPTIONS)
    checked = analyse.Limits(options)
    with start(locals()) as run:
        labelling = load.Labelling(labels, fake_labels, metadata)
        sources = _opened(run, real, fake, options.get("baseline"), options.get("train"), labelling)
        write.claim_report(out, write.GATE_FILES)
        loader = load.Loader(run, sources)
        analysis = CachedAnalysis(loader.network)
        sets = analysis.with_originals(loader.load_all())
        compared, changed = _finished(analysis, sets, _unsimulated(analysis, sets))
        against = changed and analyse.AgainstBaseline(compared, *changed, checked.tolerance)
        result = analyse.judge(
            analyse.Candidate(compared, sets["real"], sets["fake"]), checked, against
        )
        # A full page takes seconds, and few open the report of a pass.
        gallery = _gallery(loader.network, result, sets, out, brief=not result.breaches)
        return write.gate_report(out, result, gallery)


def batch(
    real: SourceLike,
    fakes: Iterable[SourceLike] | Mapping[str, SourceLike],
    *,
    train: SourceLike | None = None,
    labels: FilePath | None = None,
    metadata: bool = True,
    out: FilePath | None = None,
    encoder: str | None = None,
    weights: FilePath | None = None,
    preset: Preset | None = None,
    resize: Resize | None = None,
    crop: int | None = None,
    precision: Precision | None = None,
    dims: int | None = None,
    pixel_range: PixelRange | None = None,
    count: int | None = None,
    grid: int | None = None,
    skip_unreadable: bool | None = None,
    device: Any = None,
    batch_size: int | None = None,
    num_workers: int | None = None,
    cache_dir: FilePath | None = None,
    cache_limit: str | int | None = None,
    seed: int | None = None,
) -> Batch:
    """Compare many checkpoints. One that cannot be read is listed in `errors`, and raises nothing.

    Paths are taken in natural order; a mapping from names to sources keeps its own.
    """
    with start(locals()) as run:
        report = write.BatchReport(_path("out", out))
        series = load.Checkpoints(run, real, fakes, train, load.Labelling(labels, None, metadata))
        reals, analysis = series.reals, CachedAnalysis(series.network)
        modes, attributes = analysis.modes(reals), analysis.attributes(reals)

        def sets_of(name: str) -> Sets:
            return analysis.with_originals({**series.shared, "fake": series.load(name)})

        def measure(sets: Callable[[], Sets]) -> analyse.Checkpoint:
            result = _finished(analysis, sets(), _unsimulated(analysis, sets()))[0]
            return analysis.summed_up(result, reals, sets()["fake"].with_codes("ranking"))

        keys, done, estimates = {}, dict[str, analyse.Checkpoint](), {}
        for name in series.opened:
            with series.attempt(name):
                key = keys[name] = series.key(name)
                sets = cache(partial(sets_of, name))
                found = analysis.checkpoint(key, reals, name, partial(measure, sets))
                if not report.has(found.result, key):
                    gallery = cached_gallery(series.network, found.result, sets(), analyse.BRIEF)
                    report.add(found.result, key, gallery)
                done[name] = found
        least = min((each.result.fake.count or 0 for each in done.values()), default=0)
        for name, found in done.items():
            with series.attempt(name):
                key = keys[name]
                estimates[name] = analysis.estimate(key, reals, found.result, least, series.load)
        result = analyse.rank_checkpoints(
            reals, modes, attributes, done, estimates, least, series.errors, analysis.seed
        )

        def pixels(each: Comparison) -> tuple[str, Any]:
            name = each.fake.source
            return keys[name], partial(series.pixels, name, each.fake_images.names)

        return report.finish(result, cached_film(run.cache, result, reals, pixels))


def test(
    real: SourceLike,
    fake: SourceLike,
    *,
    method: str = "bures",
    gauss_wasserstein: bool = False,
    sinkhorn: bool = False,
    out: FilePath | None = None,
    encoder: str | None = None,
    weights: FilePath | None = None,
    preset: Preset | None = None,
    resize: Resize | None = None,
    crop: int | None = None,
    precision: Precision | None = None,
    dims: int | None = None,
    pixel_range: PixelRange | None = None,
    count: int | None = None,
    grid: int | None = None,
    skip_unreadable: bool | None = None,
    device: Any = None,
    batch_size: int | None = None,
    num_workers: int | None = None,
    cache_dir: FilePath | None = None,
    cache_limit: str | int | None = None,
    seed: int | None = None,
) -> TwoSampleTest:
    """Test whether two sets can be told apart; write the telling images to the folder `out`."""
    check_choice("method", method, TESTS)
    request = analyse.TestRequest(TESTS[method], gauss_wasserstein, sinkhorn)
    with start(locals()) as run:
        sources = load.open_sources(run, real=real, fake=fake)
        for source in sources:
            analyse.require_enough(source.name, source.require_per_image("a test"))
        write.claim_report(out := _path("out", out), write.TEST_FILES)
        loader = load.Loader(run, sources, may_fall_back=True)
        sets = loader.load_all()
        result = CachedAnalysis(loader.network).test(sets["real"], sets["fake"], request)
        if out is None:
            return result
        return write.test_report(out, result, cached_rows(run.cache, result, sets))


test.__test__ = False  # type: ignore[attr-defined]  # or pytest would run it wherever it is imported


def reweight(
    real: SourceLike,
    fake: SourceLike,
    *,
    label: str | None = None,
    kernel: str = "linear",
    select: int | None = None,
    out: FilePath | None = None,
    encoder: str | None = None,
    weights: FilePath | None = None,
    preset: Preset | None = None,
    resize: Resize | None = None,
    crop: int | None = None,
    precision: Precision | None = None,
    dims: int | None = None,
    pixel_range: PixelRange | None = None,
    count: int | None = None,
    grid: int | None = None,
    skip_unreadable: bool | None = None,
    device: Any = None,
    batch_size: int | None = None,
    num_workers: int | None = None,
    cache_dir: FilePath | None = None,
    cache_limit: str | int | None = None,
    seed: int | None = None,
) -> Reweighting:
    """Return weights on the fakes that best match the reals, or those with `label`.

    `out` names a CSV file. The sheet and the selection go to a folder beside it.
    """
    check_choice("kernel", kernel, KERNELS)
    request = analyse.ReweightRequest(None if label is None else str(label), kernel, select)
    with start(locals()) as run:
        reals, fakes = load.open_sources(run, real=real, fake=fake)
        write.claim_weights(out := _path("out", out))
        request.check_count(fakes.name, fakes.require_per_image("reweighting"))
        if request.needs_real_codes and reals.require_per_image("a label or a kernel"):
            request.rows(reals.name, reals.labels)
        loader = load.Loader(run, [reals, fakes], may_fall_back=True)
        sets = loader.load_all()
        result = CachedAnalysis(loader.network).reweight(sets["real"], sets["fake"], request)
        if out is None:
            return result
        return write.weights_report(out, result, cached_rows(run.cache, result, sets))


def _path(keyword: str, value: FilePath | None) -> Path | None:
    return None if value is None else path_of(keyword, value)


@dataclass(frozen=True)
class CacheInfo:
    path: str
    limit: int
    files: int
    bytes: int
    bytes_by_kind: dict[str, int]
    freed_bytes: int


def cache_info(cache_dir: FilePath | None = None) -> CacheInfo:
    """Return where the cache is and what it holds."""
    return _cache_info(Settings.of(locals()), 0)


def cache_prune(
    cache_dir: FilePath | None = None,
    *,
    max_size: str | int | None = None,
    older_than: str | None = None,
) -> CacheInfo:
    """Drop entries unused for `older_than`, then the least recently used down to `max_size`."""
    settings = Settings.of(locals())
    limit = settings.cache_limit if max_size is None else byte_count("max_size", max_size)
    age = None if older_than is None else seconds("older_than", older_than)
    dropped = Cache(settings.cache_dir).prune(limit, age)
    return _cache_info(settings, sum(entry.size for entry in dropped))


def _cache_info(settings: Settings, freed: int) -> CacheInfo:
    store, sizes = Cache(settings.cache_dir), Counter[str]()
    for entry in (entries := store.entries()):
        sizes[entry.kind] += entry.size
    by_kind = dict(sizes.most_common())
    return CacheInfo(
        str(store.root), settings.cache_limit, len(entries), sizes.total(), by_kind, freed
    )
