"""`fidwitness batch`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from fidwitness.cli.options import DEFAULT_OUT, Json, NoReport, Out, Real, shared
from fidwitness.errors import InputError

if TYPE_CHECKING:
    from fidwitness.analysis.batch import Batch


@shared
def command(
    real: Real,
    fakes: Annotated[
        list[str],
        typer.Argument(metavar="FAKE...", help="One source per checkpoint.", show_default=False),
    ],
    out: Out = DEFAULT_OUT,
    no_report: NoReport = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Rank a run's checkpoints, and follow each mode through them.

    \b
    Examples:
      fidwitness batch real/ runs/step-*/
      fidwitness batch real.npz samples-*.npz --out run-report/
    """
    from fidwitness import api
    from fidwitness.cli.terminal import say
    from fidwitness.report.words import first_few

    result = api.batch(real, fakes, out=None if no_report else out, **options)
    if json:
        typer.echo(result.to_json())
    elif result.ranking:
        _summarise(result)
        if kept := [report.source for report in result.earlier_reports]:
            say(f"\nKept from an earlier run, and not ranked: {first_few(kept)}.")
        if not no_report:
            say(f"\nReport: {out / 'index.html'}")
    if result.errors:
        count = len(result.errors)
        heading = f"{count} of {count + len(result.checkpoints)} checkpoints could not be used."
        raise InputError("\n".join([heading, *(error.message for error in result.errors)]))


def _summarise(result: "Batch") -> None:
    from fidwitness.cli.terminal import say, say_checks
    from fidwitness.report import words

    say(
        f"{words.distance_name(result)} at {result.common_count:,} images each (= marks a tie)",
        bold=True,
    )
    width = max(len(words.visible(rank.name)) for rank in result.ranking)
    for rank in result.ranking:
        value = f"{words.number(rank.frechet_distance):>8} ± {words.number(rank.standard_error):<5}"
        say(
            f"{rank.rank:>3}{'=' if rank.tied else ' '} {words.visible(rank.name):<{width}} {value}"
        )
    if floor := words.floor(result):
        say(f"     {floor}")
    if story := words.story(result):
        say("\n" + "\n".join(map(words.visible, story)))
    if checks := words.batch_checks(result):
        say()
        say_checks(checks)
