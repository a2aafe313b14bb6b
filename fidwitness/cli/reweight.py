"""`fidwitness reweight`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fidwitness.cli.options import Fake, Json, Kernel, Real, shared


@shared
def command(
    real: Real,
    fake: Fake,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The weights to write.")],
    label: Annotated[
        str | None, typer.Option(metavar="NAME", help="Match only the reals of this class.")
    ] = None,
    select: Annotated[
        int | None,
        typer.Option(metavar="N", help="Also list N fakes that stand in for the weights."),
    ] = None,
    kernel: Kernel = "linear",
    json: Json = False,
    **options: Any,
) -> None:
    """Find weights on the fakes that best match the reals.

    \b
    Examples:
      fidwitness reweight real/ fake/ --out weights.csv
      fidwitness reweight real/ fake/ --out trucks.csv --label truck --select 100
    """
    from fidwitness import api
    from fidwitness.cli.terminal import say, say_checks
    from fidwitness.report import words
    from fidwitness.report.reweight import summary

    result = api.reweight(real, fake, label=label, kernel=kernel, select=select, out=out, **options)
    if json:
        return typer.echo(result.to_json())
    distances, size = summary(result)
    say(words.visible(distances), bold=True)
    say(size)
    if result.selected:
        say(
            f"The {len(result.selected):,} selected, equally weighted: "
            f"{result.selected_distance:.3g}"
        )
    say("The weights were fitted to these reals, so they do not score the generator.\n")
    if result.checks:
        say_checks(result.checks)
        say()
    for name, path in (
        ("Weights", result.out),
        ("Sheet", result.sheet),
        ("Selected", result.selection),
    ):
        if path:
            say(f"{name}: {path}")
