"""The files of a training run's report."""

from dataclasses import replace
from pathlib import Path

from fidwitness.codeset import fingerprint
from fidwitness.maths.shares import interval
from fidwitness.results.batch import Batch, EarlierReport, natural_key
from fidwitness.results.comparison import Comparison
from fidwitness.results.gallery import Gallery
from fidwitness.write import comparison, output, pages, plots, tables, tiles
from fidwitness.write.output import checkpoint_folder

_FILES = ("index.html", "result.json", "checkpoints.csv")
_OWN_COLUMNS = (
    "frechet_distance",
    "noise_floor",
    "kid",
    "precision",
    "recall",
    "density",
    "coverage",
    "inception_score",
    "copies",
)


class BatchReport:
    """Claims the folder `out`, if there is one, and writes each checkpoint's report as it comes."""

    def __init__(self, out: Path | None) -> None:
        output.claim_report(out, _FILES)
        self.out = out and output.Checkpoints(out)

    def has(self, result: Comparison, key: str) -> bool:
        """Whether no report is due. `key` identifies its images, as the result alone does not."""
        return not self.out or self.out.has(result.fake.source, _stamp(result, key))

    def add(self, result: Comparison, key: str, gallery: Gallery) -> None:
        assert self.out
        contents = comparison.files(comparison.with_sheets(result), gallery)
        self.out.write(result.fake.source, _stamp(result, key), contents)

    def finish(self, result: Batch, gallery: Gallery) -> Batch:
        if self.out and result.checkpoints:
            ranked = {rank.source for rank in result.ranking}
            # A name that failed may be any of them mistyped.
            kept = output.checkpoint_reports if result.errors else output.only_records
            earlier = sorted(set(kept(self.out.folder)) - ranked, key=natural_key)
            result = replace(
                result,
                checkpoints=[
                    comparison.with_sheets(each, f"{checkpoint_folder(each.fake.source)}/")
                    for each in result.checkpoints
                ],
                ranking=[replace(rank, report=_link(rank.source)) for rank in result.ranking],
                earlier_reports=[EarlierReport(source, _link(source)) for source in earlier],
            )
            contents = (page(result, gallery), result.to_json() + "\n", _table(result))
            self.out.finish(dict(zip(_FILES, contents, strict=True)), ranked.union(earlier))
        return pages.for_notebook(result, page, gallery)


def _stamp(result: Comparison, key: str) -> str:
    return fingerprint(f"{key} {result.to_json()}".encode())


def _link(source: str) -> str:
    return f"{checkpoint_folder(source)}/index.html"


def page(result: Batch, gallery: Gallery) -> str:
    ranks = [result.rank_of(checkpoint) for checkpoint in result.checkpoints]
    values: list[float | None] = [rank.frechet_distance for rank in ranks]
    bands: list = [
        [rank.frechet_distance + z * rank.standard_error for z in (-1.96, 1.96)] for rank in ranks
    ]
    curves = [
        (f"{result.protocol.distance_name} at equal counts", values, plots.curve(values, bands))
    ]
    for title, measured in (
        ("Precision", [(each.precision, each.fake.count) for each in result.checkpoints]),
        ("Recall", [(each.recall, each.real.count) for each in result.checkpoints]),
    ):
        values = [value for value, _ in measured]
        if any(value is not None for value in values):
            bands = [interval(value or 0, count or 1).tolist() for value, count in measured]
            curves.append((title, values, plots.curve(values, bands)))
    modes = [
        (t, tiles.plain(t.shown[:6], gallery), plots.curve(t.shares, t.intervals, t.real_share))
        for t in result.modes
    ]
    names = [rank.name for rank in ranks]
    return pages.render("batch.html", result=result, names=names, curves=curves, modes=modes)


def _table(result: Batch) -> str:
    header = ["checkpoint", "count", "rank", "tied", "distance_at_common_count", "standard_error"]
    header += [*_OWN_COLUMNS, "findings", "faults", "recommended", "error"]
    rows: list[list] = []
    for each in result.checkpoints:
        rank, own = result.rank_of(each), (getattr(each, name) for name in _OWN_COLUMNS)
        first = rank.source, each.fake.count, rank.rank, rank.tied, rank.frechet_distance
        faults = " ".join(["copying"] * rank.copying + [fault.kind for fault in each.overall])
        last = len(each.findings), faults, rank.source == result.recommended, None
        rows.append([*first, rank.standard_error, *own, *last])
    rows += [[error.source, *[None] * (len(header) - 2), error.message] for error in result.errors]
    return tables.as_csv(header, rows)
