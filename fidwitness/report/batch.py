"""The files of a training run's report."""

import hashlib
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PIL import Image

from fidwitness.analysis.batch import Batch
from fidwitness.analysis.results import Comparison, Shown
from fidwitness.maths.permutation import wilson
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.report import comparison, folder, gallery, pages, plots
from fidwitness.report.gallery import Tile

FILES = ("index.html", "result.json", "checkpoints.csv")

_CURVES: dict[str, Callable[[Comparison], float | None]] = {
    "Precision": lambda result: result.precision,
    "Recall": lambda result: result.recall,
}


def write_checkpoint(
    out: Path, result: Comparison, real: CodeSet, fake: Callable[[], CodeSet]
) -> Comparison:
    """Write one checkpoint's own report, unless it is already there. It has no heat maps."""
    place, result = out / _checkpoint_folder(result.fake.source), comparison.with_sheets(result)
    if not folder.holds(place, "result.json", result.to_json() + "\n"):
        folder.write(place, comparison.files(result, gallery.collect(result, real, fake()))[1])
    below = f"{place.relative_to(out).as_posix()}/"
    return replace(
        result, witnesses=[replace(w, sheet=f"{below}{w.sheet}") for w in result.witnesses]
    )


def write(out: Path, result: Batch, thumbnails: dict[Shown, Image.Image]) -> Batch:
    """Write the run's own files, and return the result with its links filled in."""
    places = {rank.source: _checkpoint_folder(rank.source) for rank in result.ranking}
    result = replace(
        result,
        ranking=[
            replace(rank, report=f"{places[rank.source]}/index.html") for rank in result.ranking
        ],
    )
    folder.write(
        out,
        dict(
            zip(
                FILES,
                (page(result, thumbnails), result.to_json() + "\n", _table(result)),
                strict=True,
            )
        ),
    )
    for stale in set(out.glob("checkpoints/*")) - {out / place for place in places.values()}:
        if _is_a_checkpoints(stale):
            folder.remove(stale)
    return result


def _is_a_checkpoints(place: Path) -> bool:
    """Whether a batch wrote the report in `place`. A user's own may lie beside it."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        source = json.loads((place / "result.json").read_bytes())["fake"]["source"]
        return Path(_checkpoint_folder(source)).name == place.name
    return False


def _checkpoint_folder(source: str) -> str:
    """Return a folder name that is safe anywhere, and stays the same as checkpoints are added."""
    readable = re.sub(r"[^A-Za-z0-9]+", "-", source)[-40:].strip("-")
    return f"checkpoints/{readable}-{hashlib.sha256(source.encode()).hexdigest()[:6]}"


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
    return folder.table(header, rows)
