"""The files of a training run's report."""

from dataclasses import replace
from pathlib import Path

from fidwitness.codeset import fingerprint
from fidwitness.ordering import natural_key
from fidwitness.results.batch import Batch, EarlierReport
from fidwitness.results.comparison import Comparison
from fidwitness.results.gallery import Gallery
from fidwitness.write import comparison, output, pages, tables
from fidwitness.write.output import checkpoint_folder
from fidwitness.write.run_page import RunPage, page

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
            drawn = RunPage(result, gallery)
            texts = (drawn.html(), result.to_json() + "\n", _table(result))
            order = [rank.source for rank in result.ranks]
            order = sorted(order + earlier, key=natural_key) if earlier else order
            contents = drawn.figures() | dict(zip(_FILES, texts, strict=True))
            self.out.finish(contents, _neighbours(order))
        return pages.for_notebook(result, page, gallery)


def _stamp(result: Comparison, key: str) -> str:
    return fingerprint(f"{key} {result.to_json()}".encode())


def _link(source: str) -> str:
    return f"{checkpoint_folder(source)}/index.html"


def _neighbours(sources: list[str]) -> dict[str, str]:
    """Return, for each checkpoint's page, its links to those before and after it."""
    links = [None, *map(_link, sources), None]
    return {
        source: pages.render("run.html", before=links[at], after=links[at + 2])
        for at, source in enumerate(sources)
    }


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
