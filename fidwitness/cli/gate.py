"""`fidwitness gate`."""

import argparse
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from fidwitness.cli.options import DEFAULT_OUT, Fake, Json, NoReport, Out, Real, shared
from fidwitness.errors import cause

BREACHED = 1


def withdraw_verdict(arguments: list[str]) -> None:
    """Withdraw the old verdict of a gate's command line, which may yet prove to be unusable."""
    if "gate" not in [word for word in arguments if not word.startswith("-")][:1]:
        return
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--out", nargs="?", type=Path, default=DEFAULT_OUT, const=DEFAULT_OUT)
    if {"-h", "--help", "--version", "--no-report"}.isdisjoint(arguments):
        from fidwitness.store import output

        output.withdraw_verdict(parser.parse_known_args(arguments)[0].out)


def _limit(text: str) -> Any:
    return typer.Option(metavar="X", help=text)


@shared
def command(
    real: Real,
    fake: Fake,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="SOURCE",
            help="An earlier checkpoint. Fail on a worse FID, a lost mode or more copies.",
        ),
    ] = None,
    tolerance: Annotated[
        float | None,
        _limit("Share by which FID may exceed the baseline's, beyond noise. Default: 0.02."),
    ] = None,
    max_fid: Annotated[
        float | None, _limit("Limit on the Frechet distance under the encoder in use.")
    ] = None,
    max_bures: Annotated[float | None, _limit("Limit on max-sliced Bures, on either side.")] = None,
    max_kid: Annotated[float | None, _limit("Limit on KID.")] = None,
    min_precision: Annotated[float | None, _limit("Least precision, 0 to 1.")] = None,
    min_recall: Annotated[float | None, _limit("Least recall, 0 to 1.")] = None,
    min_realism: Annotated[float | None, _limit("Least median realism.")] = None,
    max_copies: Annotated[
        float | None, _limit("Most fakes that copy a real: a count, or below 1 a share.")
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Rules under [tool.fidwitness]. Default: the nearest pyproject.toml.",
        ),
    ] = None,
    out: Out = DEFAULT_OUT,
    no_report: NoReport = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Pass (exit 0) or fail (exit 1) a checkpoint in CI.

    \b
    Examples:
      fidwitness gate real.npz samples/ --max-fid 12
      fidwitness gate real.npz samples/ --baseline last-release.npz

    Besides the report it writes junit.xml and summary.md, and adds to $GITHUB_STEP_SUMMARY.
    """
    from fidwitness import api
    from fidwitness.analysis import rules
    from fidwitness.cli.terminal import say, say_checks
    from fidwitness.report import gate as report
    from fidwitness.report import words

    result = api.gate(
        real,
        fake,
        baseline=baseline,
        tolerance=tolerance,
        max_fid=max_fid,
        max_bures=max_bures,
        max_kid=max_kid,
        min_precision=min_precision,
        min_recall=min_recall,
        min_realism=min_realism,
        max_copies=max_copies,
        config=config or rules.nearest_config(),
        out=None if no_report else out,
        **options,
    )

    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(summary, "a", encoding="utf-8") as file:
                file.write("\n" + report.markdown(result))
        except OSError as error:  # the verdict is written, and the exit code must agree with it
            say(f"{summary}: cannot add to GITHUB_STEP_SUMMARY ({cause(error)}).", err=True)
    if json:
        typer.echo(result.to_json())
    else:
        for verdict in result.rules:
            sheet = f" See {out / verdict.sheet}" if verdict.sheet else ""
            line = (
                f"{'pass' if verdict.passed else 'FAIL'}  {verdict.rule}: {verdict.message}{sheet}"
            )
            say(words.visible(line), colour=None if verdict.passed else "red")
        say_checks(result.checks)
        say(
            f"\nGate {'passed' if result.passed else 'failed'}."
            + ("" if no_report else f" Report: {out / 'index.html'}"),
            bold=True,
        )
    if not result.passed:
        raise typer.Exit(BREACHED)
