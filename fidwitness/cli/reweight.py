"""`fidwitness reweight`."""

from pathlib import Path
from typing import Any

import click

from fidwitness.cli.options import KERNEL, SIDES, value


def options() -> list:
    return [
        *SIDES,
        value("out", "FILE.csv", "The weights to write.", Path, required=True),
        value("label", "NAME", "Match only the reals of this class."),
        value("select", "N", "Also list N fakes that stand in for the weights.", int),
        KERNEL,
    ]


def command(json: bool, **given: Any) -> None:
    """Find weights on the fakes that best match the reals.

    \b
    Examples:
      fidwitness reweight real/ fake/ --out weights.csv
      fidwitness reweight real/ fake/ --out trucks.csv --label truck --select 100
    """
    from fidwitness import api
    from fidwitness.cli.terminal import say, say_checks
    from fidwitness.write import words
    from fidwitness.write.reweight import summary

    result = api.reweight(**given)
    if json:
        return click.echo(result.to_json())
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
