"""A results table in each format, and the sentences on its method."""

from collections.abc import Iterator
from dataclasses import replace

from fidwitness.results.base import listed
from fidwitness.results.scores import METRICS, Score, Scores
from fidwitness.write import paper, tables

FORMATS = ("text", "markdown", "latex", "csv")
_ARROWS = {True: " ↑", False: " ↓"}
_NOT_FID = {"fid": "Fréchet distance", "sfid": "Spatial distance"}
_IN_PROSE = {"Fréchet distance": "the Fréchet distance", "Spatial distance": "its spatial form"}
_IN_PROSE |= {name.capitalize(): name for name in ("precision", "recall", "density", "coverage")}


def scores_report(result: Scores, form: str) -> Scores:
    method = " ".join(_method(result))
    if form == "csv":
        keys = [k for n in result.metrics for k in (METRICS[n].key, METRICS[n].error) if k]
        header = ["source", "count", *keys]
        table = tables.as_csv(header, ([getattr(r, k) for k in header] for r in result.scores), 9)
    else:
        arrow = {} if form == "text" else _ARROWS
        titles = [
            _title(n, result) + arrow.get(METRICS[n].higher_is_better, "") for n in result.metrics
        ]
        rows = [
            [
                row.source,
                f"{row.count:,}" if row.count else "n/a",
                *(_cell(row, n) for n in result.metrics),
            ]
            for row in result.scores
        ]
        write = {"text": tables.as_text, "markdown": tables.as_markdown, "latex": tables.as_latex}
        table = write[form](["Samples", "Images", *titles], rows)
    return replace(result, method=method, table=table)


def _title(name: str, result: Scores) -> str:
    return (
        METRICS[name].title if result.protocol.is_fid else _NOT_FID.get(name, METRICS[name].title)
    )


def _cell(row: Score, name: str) -> str:
    metric, digits = METRICS[name], 2 if METRICS[name].error else 3
    digits = 5 if name == "kid" else digits
    if (value := getattr(row, metric.key)) is None:
        return "n/a"
    error = getattr(row, metric.error) if metric.error else None
    return f"{value:.{digits}f}" + ("" if error is None else f" ± {error:.{digits}f}")


def _method(result: Scores) -> Iterator[str]:
    names, preset = result.metrics, result.preset
    counts = sorted({row.count for row in result.scores if row.count})
    fakes = paper.generated(counts) + " for each row" * (len(result.scores) > 1)
    titles = [_IN_PROSE.get(title, title) for title in (_title(name, result) for name in names)]
    yield paper.computed(result, listed(titles), result.real, fakes)
    if own := [name for name in names if name not in result.protocols]:
        yield paper.features(result.protocol, "The", any(n in _NOT_FID for n in own))
    for name, protocol in result.protocols.items():
        yield paper.features(protocol, f"{METRICS[name].title}'s", False)
    if "sfid" in names:
        yield "The spatial features are the first 7 channels of Mixed_6d."
    if "is" in names:
        adm = "IS is the mean over unshuffled groups of 5,000, as in ADM."
        yield adm if preset == "adm" else "IS is the mean ± the deviation over 10 shuffled splits."
    if "kid" in names and result.scores[0].kid_std is not None:
        yield "KID is the mean ± the deviation over 100 subsets of up to 1,000 images."
    elif "kid" in names:
        yield "KID is the unbiased estimate over all pairs."
    reals = ", against at most 10,000 real images" * (preset == "adm")
    for pair, k in ((("precision", "recall"), 3), (("density", "coverage"), 5)):
        if used := [name for name in pair if name in names]:
            verb = "use" if len(used) > 1 else "uses"
            yield f"{listed(used).capitalize()} {verb} {k} neighbours{reals}."
    if any(str(METRICS[name].error).endswith("standard_error") for name in names):
        yield "After a Fréchet distance, ± is its standard error."
