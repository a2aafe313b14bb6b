"""A function per command.

A source is a path, an array or tensor of images or codes, or an iterable of batches. Nothing is
written, except to the cache, unless `out` is given.
"""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from fidwitness import methods
from fidwitness.analysis import distances
from fidwitness.analysis.results import Comparison, Distance, Reference, Side
from fidwitness.errors import InputError, option
from fidwitness.pipeline import explaining, saving
from fidwitness.pipeline.run import Options, start
from fidwitness.pipeline.settings import Settings, byte_count, path_of, seconds
from fidwitness.store import output
from fidwitness.store.cache import DEFAULT_LIMIT, Cache

if TYPE_CHECKING:
    from fidwitness.analysis.batch import Batch
    from fidwitness.analysis.gate import Gate
    from fidwitness.analysis.reweight import Reweighting
    from fidwitness.analysis.two_sample import TwoSampleTest

Source = Any
Destination = str | os.PathLike[str]


def fid(real: Source, fake: Source, **options: Unpack[Options]) -> Distance:
    """Return the Fréchet distance alone, with the checks that cost nothing."""
    with start(real, fake, **options) as run:
        sources = [run.open(real, "real"), run.open(fake, "fake")]
        reals, fakes = run.loader(sources).load_all(sources, per_image=False)
        return distances.alone(reals, fakes, run.settings.seed)


def compare(
    real: Source,
    fake: Source,
    *,
    witness: str = "bures",
    kernel: str = "linear",
    out: Destination | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Return the distance, its context and its witnesses; write the report to the folder `out`."""
    from fidwitness.analysis.compare import compare as analyse
    from fidwitness.report import comparison, gallery, pages

    methods.check("witness", witness, methods.WITNESSES)
    methods.check("kernel", kernel, methods.KERNELS)
    out = _optional_path("out", out)
    with start(real, fake, **options) as run:
        sources = [run.open(real, "real"), run.open(fake, "fake")]
        if (witness, kernel) != methods.DEFAULT:
            for source in sources:
                source.count_for("any witness but the default")
        if out is not None:
            output.claim_report(out, comparison.FILES)
        loader = run.loader(sources, may_switch=True)
        reals, fakes = loader.load_all(sources)
        result = analyse(reals, fakes, loader, witness, kernel)
        shown = gallery.collect(result, reals, fakes, None if out is None else loader)
        if out is not None:
            result, contents = comparison.files(result, shown)
            output.write_report(out, contents)
        return replace(result, view=partial(pages.framed, pages.comparison, shown))


def stats(
    source: Source,
    *,
    out: Destination,
    codes: Destination | None = None,
    thumbnails: bool = False,
    moments_only: bool = False,
    **options: Unpack[Options],
) -> Reference:
    """Write a reference file that stands in for `source`, and its codes to `codes` if given."""
    if thumbnails and moments_only:
        raise InputError(
            f"{option('thumbnails')} and {option('moments_only')} exclude each other. Choose one."
        )
    return _write_reference(source, out, codes, options, thumbnails, moments_only, scored=True)


def save_moments(source: Source, out: Destination, **options: Unpack[Options]) -> Reference:
    """Write what pytorch-fid's --save-stats does, a file made to be published, and the protocol."""
    return _write_reference(
        source, out, None, options, thumbnails=False, moments_only=True, scored=False
    )


def _write_reference(
    source: Source,
    out: Destination,
    codes: Destination | None,
    options: Options,
    thumbnails: bool,
    moments_only: bool,
    scored: bool,
) -> Reference:
    out, codes = path_of("out", out), _optional_path("codes", codes)
    with start(source, **options) as run:
        opened = run.open(source, "source")
        output.claim_file(out, ".npz", opened.path)
        if codes is not None:
            output.claim_file(codes, ".npy", opened.path)
        loader = run.loader([opened])
        images = loader.load(opened)
        score = explaining.inception_score(loader, images) if scored else None
        images = replace(images, inception_score=score)
        file, held = saving.as_reference(images, thumbnails, moments_only)
        output.write_files({out: file} | ({codes: saving.as_table(images)} if codes else {}))
        return Reference(
            seed=run.settings.seed,
            protocol=images.protocol,
            source=Side.of(images),
            out=str(out),
            codes=None if codes is None else str(codes),
            per_image=held,
        )


def gate(
    real: Source,
    fake: Source,
    *,
    baseline: Source | None = None,
    tolerance: float | None = None,
    max_fid: float | None = None,
    max_bures: float | None = None,
    max_kid: float | None = None,
    min_precision: float | None = None,
    min_recall: float | None = None,
    min_realism: float | None = None,
    max_copies: float | None = None,
    config: Destination | None = None,
    out: Destination | None = None,
    **options: Unpack[Options],
) -> "Gate":
    """Judge `fake` by the given rules and those in the TOML file `config`.

    A breach sets `passed` to False, and raises nothing.
    """
    from fidwitness.analysis.compare import compare as analyse
    from fidwitness.analysis.gate import judge
    from fidwitness.analysis.rules import gather
    from fidwitness.report import gallery, pages
    from fidwitness.report import gate as report

    out = _optional_path("out", out)
    if out is not None:  # if this run cannot judge, CI must not publish the last one's pass
        output.withdraw_verdict(out)
    rules = gather(
        _optional_path("config", config),
        baseline=baseline,
        tolerance=tolerance,
        max_fid=max_fid,
        max_bures=max_bures,
        max_kid=max_kid,
        min_precision=min_precision,
        min_recall=min_recall,
        min_realism=min_realism,
        max_copies=max_copies,
    )
    given = {"real": real, "fake": fake} | (
        {} if rules.baseline is None else {"baseline": rules.baseline}
    )
    with start(*given.values(), **options) as run:
        sources = [run.open(source, role) for role, source in given.items()]
        if out is not None:
            output.claim_report(out, report.FILES)
        loader = run.loader(sources)
        sides = dict(zip(given, loader.load_all(sources), strict=True))
        reals, fakes = sides["real"], sides["fake"]
        result = judge(
            analyse(reals, fakes, loader), reals, fakes, sides.get("baseline"), rules, run.cache
        )
        # Heat maps take seconds, and nobody opens the report of a pass.
        shown = gallery.collect(
            result, reals, fakes, None if out is None or result.passed else loader
        )
        if out is not None:
            result, contents = report.files(result, shown, sides)
            output.write_report(out, contents)
        return replace(result, view=partial(pages.framed, pages.comparison, shown))


def batch(
    real: Source,
    fakes: Iterable[Source] | Mapping[str, Source],
    *,
    out: Destination | None = None,
    **options: Unpack[Options],
) -> "Batch":
    """Compare many checkpoints. One that cannot be read is listed in `errors`, and raises nothing.

    Paths are taken in natural order; a mapping from names to sources keeps its own.
    """
    from fidwitness.analysis import series
    from fidwitness.report import batch as report
    from fidwitness.report import gallery, pages

    named, out = series.in_order(fakes), _optional_path("out", out)
    with start(real, *named.values(), **options) as run:
        if out is not None:
            output.claim_report(out, report.FILES)
        written = None if out is None else output.Checkpoints(out)
        each = partial(report.write_checkpoint, written) if written else None
        result, reals = series.follow(run, real, named, each)
        shown = gallery.thumbnails(
            (image for track in result.modes for image in track.shown), {"real": reals}
        )
        if written and result.checkpoints:
            result = report.write(written, result, shown)
        return replace(result, view=partial(pages.framed, report.page, shown))


def test(
    real: Source,
    fake: Source,
    *,
    method: str = "bures",
    gauss_wasserstein: bool = False,
    sinkhorn: bool = False,
    out: Destination | None = None,
    **options: Unpack[Options],
) -> "TwoSampleTest":
    """Test whether two sets can be told apart; write the telling images to the folder `out`."""
    from fidwitness.analysis import two_sample
    from fidwitness.report import two_sample as report

    request = two_sample.Request(method, gauss_wasserstein, sinkhorn)
    out = _optional_path("out", out)
    with start(real, fake, **options) as run:
        sources = [run.open(real, "real"), run.open(fake, "fake")]
        for source in sources:
            two_sample.require_enough(source.name, source.count_for("a test"))
        if out is not None:
            output.claim_report(out, report.FILES)
        loader = run.loader(sources, may_switch=True)
        reals, fakes = loader.load_all(sources)
        result = two_sample.run(reals, fakes, request, loader)
        return result if out is None else report.write(out, result, reals, fakes)


test.__test__ = False  # type: ignore[attr-defined]  # or pytest would run it wherever it is imported


def reweight(
    real: Source,
    fake: Source,
    *,
    label: str | None = None,
    kernel: str = "linear",
    select: int | None = None,
    out: Destination | None = None,
    **options: Unpack[Options],
) -> "Reweighting":
    """Return weights on the fakes that best match the reals, or those with `label`.

    `out` names a CSV file. The sheet and the selection go to a folder beside it.
    """
    from fidwitness.analysis import reweight as analysis
    from fidwitness.report import reweight as report

    methods.check("kernel", kernel, methods.KERNELS)
    out = _optional_path("out", out)
    with start(real, fake, **options) as run:
        sources = [run.open(real, "real"), run.open(fake, "fake")]
        if out is not None:
            report.claim(out)
        request = analysis.Request(None if label is None else str(label), kernel, select)
        request.check_early(*sources)
        loader = run.loader(sources, may_switch=True)
        reals, fakes = loader.load_all(sources)
        result = analysis.run(reals, fakes, request, loader)
        return result if out is None else report.write(out, result, fakes)


def _optional_path(keyword: str, value: Destination | None) -> Path | None:
    return None if value is None else path_of(keyword, value)


@dataclass(frozen=True)
class CacheInfo:
    path: str
    limit: int
    files: int
    bytes: int
    bytes_by_kind: dict[str, int]
    freed_bytes: int = 0


def cache_info(cache_dir: Destination | None = None) -> CacheInfo:
    """Return where the cache is and what it holds."""
    settings = Settings.of({"cache_dir": cache_dir})
    cache, sizes = Cache(settings.cache_dir), Counter[str]()
    for entry in (entries := cache.entries()):
        sizes[entry.kind] += entry.size
    limit = DEFAULT_LIMIT if settings.cache_limit is None else settings.cache_limit
    return CacheInfo(str(cache.root), limit, len(entries), sizes.total(), dict(sizes.most_common()))


def cache_prune(
    cache_dir: Destination | None = None,
    *,
    max_size: str | int | None = None,
    older_than: str | None = None,
) -> CacheInfo:
    """Drop entries unused for `older_than`, then the least recently used down to `max_size`."""
    before = cache_info(cache_dir)
    limit = before.limit if max_size is None else byte_count("max_size", max_size)
    dropped = Cache(Path(before.path)).prune(
        limit, None if older_than is None else seconds("older_than", older_than)
    )
    return replace(cache_info(cache_dir), freed_bytes=sum(entry.size for entry in dropped))
