"""The files of a training run's report."""

from collections.abc import Callable
from dataclasses import replace

from PIL import Image

from fidwitness.analysis.batch import Batch, EarlierReport, natural_key
from fidwitness.analysis.results import Comparison, Shown
from fidwitness.maths.permutation import wilson
from fidwitness.pipeline.codeset import CodeSet, fingerprint
from fidwitness.report import comparison, gallery, pages, plots, tables
from fidwitness.report.gallery import Tile
from fidwitness.store import output

FILES = ("index.html", "result.json", "checkpoints.csv")

_CURVES: dict[str, Callable[[Comparison], float | None]] = {
    "Precision": lambda result: result.precision,
    "Recall": lambda result: result.recall,
}


def write_checkpoint(
    out: output.Checkpoints,
    result: Comparison,
    real: CodeSet,
    fake: Callable[[], CodeSet],
    mark: str,
) -> Comparison:
    """Write one checkpoint's own report, unless it is already there. It has no heat maps.

    `mark` identifies the checkpoint's images, which the result alone does not.
    """
    place, result = output.checkpoint_folder(result.fake.source), comparison.with_sheets(result)
    stamp = fingerprint(f"{real.mark} {mark} {result.to_json()}".encode())

    def contents() -> dict[str, str | bytes]:
        return comparison.files(result, gallery.collect(result, real, fake()))[1]

    out.write(result.fake.source, stamp, contents)
    return replace(
        result, witnesses=[replace(w, sheet=f"{place}/{w.sheet}") for w in result.witnesses]
    )


def write(out: output.Checkpoints, result: Batch, thumbnails: dict[Shown, Image.Image]) -> Batch:
    """Write the run's own files, and return the result with its links filled in."""

    def link(source: str) -> str:
        return f"{output.checkpoint_folder(source)}/index.html"

    ranked = {rank.source for rank in result.ranking}
    # A name that failed may be any of them mistyped.
    kept = output.checkpoint_reports if result.errors else output.only_records
    earlier = set(kept(out.folder)) - ranked
    result = replace(
        result,
        ranking=[replace(rank, report=link(rank.source)) for rank in result.ranking],
        earlier_reports=[
            EarlierReport(source, link(source)) for source in sorted(earlier, key=natural_key)
        ],
    )
    contents = (page(result, thumbnails), result.to_json() + "\n", _table(result))
    out.finish(dict(zip(FILES, contents, strict=True)), ranked | earlier)
    return result


def page(result: Batch, thumbnails: dict[Shown, Image.Image]) -> str:
    ranks = [result.rank_of(checkpoint) for checkpoint in result.checkpoints]
    bands = [
        (
            rank.frechet_distance - 1.96 * rank.standard_error,
            rank.frechet_distance + 1.96 * rank.standard_error,
        )
        for rank in ranks
    ]
    distances = [rank.frechet_distance for rank in ranks]
    curves = [
        (
            f"{result.protocol.distance_name} at equal counts",
            distances,
            plots.curve(distances, bands),
        )
    ]
    for title, read in _CURVES.items():
        values = [read(checkpoint) for checkpoint in result.checkpoints]
        counts = [
            (c.fake.count if title == "Precision" else c.real.count) or 1
            for c in result.checkpoints
        ]
        if any(value is not None for value in values):
            intervals = [
                None if value is None else wilson(value, count)
                for value, count in zip(values, counts, strict=True)
            ]
            curves.append((title, values, plots.curve(values, intervals)))  # type: ignore[arg-type]
    modes = [
        (
            track,
            [
                Tile(name, "", thumbnails.get(image))
                for name, image in zip(track.real_images, track.shown, strict=True)
            ][:6],
            plots.curve(track.shares, track.intervals, track.real_share),
        )
        for track in result.modes
    ]
    return pages.render(
        "batch.html", result=result, names=[rank.name for rank in ranks], curves=curves, modes=modes
    )


def _table(result: Batch) -> str:
    own = [
        "frechet_distance",
        "standard_error",
        "noise_floor",
        "kid",
        "precision",
        "recall",
        "density",
        "coverage",
        "inception_score",
        "copies",
    ]
    header = [
        "checkpoint",
        "count",
        "rank",
        "tied",
        "distance_at_common_count",
        *own,
        "findings",
        "error",
    ]
    rows: list[list] = []
    for checkpoint in result.checkpoints:
        rank = result.rank_of(checkpoint)
        values = [getattr(checkpoint, name) for name in own]
        rows.append(
            [
                rank.source,
                checkpoint.fake.count,
                rank.rank,
                rank.tied,
                rank.frechet_distance,
                *values,
                len(checkpoint.findings),
                None,
            ]
        )
    rows += [[error.source, *[None] * (len(header) - 2), error.message] for error in result.errors]
    return tables.as_csv(header, rows)
