"""`fidwitness gate`."""

import argparse
import os
from pathlib import Path
from typing import Any

import click

from fidwitness.cli.options import (
    DEFAULT_OUT,
    FAKE_LABELS,
    LABELS,
    METADATA,
    SIDES,
    TRAIN,
    report,
    value,
)
from fidwitness.errors import InputError, cause

BREACHED = 1


def withdraw_verdict(arguments: list[str]) -> None:
    """Withdraw the old verdict of a gate's command line, which may yet prove to be unusable."""
    if "gate" not in [word for word in arguments if not word.startswith("-")][:1]:
        return
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--out", nargs="?", type=Path, default=DEFAULT_OUT, const=DEFAULT_OUT)
    if {"-h", "--help", "--version", "--no-report"}.isdisjoint(arguments):
        from fidwitness.write import output

        output.withdraw_verdict(parser.parse_known_args(arguments)[0].out)


def options() -> list:
    from fidwitness.analyse.rules import BASELINE_RULES, LIMITS

    baseline = f"An earlier checkpoint. Fail on: {', '.join(r.fails_on for r in BASELINE_RULES)}."
    tolerance = "Share by which FID may exceed the baseline's, beyond noise. Default: 0.02."
    config = "Rules under [tool.fidwitness]. Default: the nearest pyproject.toml."
    return [
        *SIDES,
        value("baseline", "SOURCE", baseline),
        TRAIN,
        LABELS,
        FAKE_LABELS,
        METADATA,
        value("tolerance", "X", tolerance, float),
        *(value(rule.name, "X", rule.help, float) for rule in LIMITS.values()),
        value("config", "FILE", config, Path),
        *report(),
    ]


def command(config: Path | None, out: Path, no_report: bool, json: bool, **given: Any) -> None:
    """Pass (exit 0) or fail (exit 1) a checkpoint in CI.

    \b
    Examples:
      fidwitness gate real.npz samples/ --max-fid 12
      fidwitness gate real.npz samples/ --baseline last-release.npz

    A gate that cannot judge exits with 2, as with fewer than 50 images in a set.
    Besides the report it writes junit.xml and summary.md, and adds to $GITHUB_STEP_SUMMARY.
    """
    from fidwitness import api
    from fidwitness.analyse.rules import LIMITS
    from fidwitness.cli.terminal import say, say_checks
    from fidwitness.load.config import nearest_config
    from fidwitness.write import words
    from fidwitness.write.gate import markdown

    limits, config = {name: given.pop(name) for name in LIMITS}, config or nearest_config()
    result = api.gate(limits=limits, config=config, out=None if no_report else out, **given)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(summary, "a", encoding="utf-8") as file:
                file.write("\n" + markdown(result))
        except OSError as error:  # the verdict is written, and the exit code must agree with it
            say(f"{summary}: cannot add to GITHUB_STEP_SUMMARY ({cause(error)}).", err=True)
    if json:
        click.echo(result.to_json())
    else:
        for verdict in result.rules:
            sheet = f" See {out / verdict.sheet}" if verdict.sheet else ""
            line = f"{verdict.outcome}  {verdict.rule}: {verdict.message}{sheet}"
            say(words.visible(line), colour=None if verdict.passed or verdict.skipped else "red")
        if lines := result.change_summary or (result.summary if result.overall else []):
            say("\n".join(["", *map(words.visible, lines)]))
        say_checks(result.checks)
        link = "" if no_report else f" Report: {out / 'index.html'}"
        say(f"\nGate {result.outcome}{result.caveat}.{link}", bold=True)
    if result.passed is None:
        reasons = (rule.message for rule in result.rules if rule.outcome == "not judged")
        raise InputError("\n".join(map(words.visible, dict.fromkeys(reasons))))
    if not result.passed:
        raise click.exceptions.Exit(BREACHED)
