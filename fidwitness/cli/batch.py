"""`fidwitness batch`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fidwitness.cli.options import FAKES, LABELS, METADATA, SIDES, TRAIN, report
from fidwitness.errors import InputError

if TYPE_CHECKING:
    from fidwitness.results.batch import Batch


def options() -> list:
    return [SIDES[0], FAKES, TRAIN, LABELS, METADATA, *report()]


def command(out: Path, no_report: bool, json: bool, **given: Any) -> None:
    """Say which checkpoint to keep, and when modes and faults came and went. Each FAKE is one.

    \b
    Examples:
      fidwitness batch real/ runs/step-*/
      fidwitness batch real.npz samples-*.npz --out run-report/
    """
    from fidwitness import api
    from fidwitness.cli.terminal import say
    from fidwitness.write.words import first_few

    result = api.batch(out=None if no_report else out, **given)
    if json:
        click.echo(result.to_json())
    elif result.ranking:
        _summarise(result)
        if kept := [each.source for each in result.earlier_reports]:
            say(f"\nKept from an earlier run, and not ranked: {first_few(kept)}.")
        if not no_report:
            say(f"\nReport: {out / 'index.html'}")
    if result.errors:
        count = len(result.errors)
        heading = f"{count} of {count + len(result.checkpoints)} checkpoints could not be used."
        raise InputError("\n".join([heading, *(error.message for error in result.errors)]))


def _summarise(result: Batch) -> None:
    from fidwitness.cli.terminal import say, say_checks
    from fidwitness.write import story, words

    say("\n".join(map(words.visible, story.verdict(result))) + "\n", bold=True)
    say(
        f"{words.distance_name(result)} at {result.common_count:,} images each (= marks a tie)",
        bold=True,
    )
    width = max(len(words.visible(rank.name)) for rank in result.ranking)
    for rank in result.ranking:
        value = f"{words.number(rank.frechet_distance):>8} ± {words.number(rank.standard_error):<5}"
        name, note = words.visible(rank.name), "  copies" * rank.copying
        say(f"{rank.rank:>3}{'=' if rank.tied else ' '} {name:<{width}} {value}{note}")
    if floor := words.floor(result):
        say(f"     {floor}")
    if lines := story.events(result):
        say("\n" + "\n".join(map(words.visible, lines)))
    if checks := story.checks(result):
        say()
        say_checks(checks)
