"""`fidwitness test`."""

from pathlib import Path
from typing import Any

import click

from fidwitness.cli.options import SIDES, flag, report, value


def options() -> list:
    from fidwitness.methods import TESTS

    return [
        *SIDES,
        value("method", "NAME", f"One of {', '.join(TESTS)}.", default="bures"),
        flag("gauss-wasserstein", "Also give the kernel Gauss-Wasserstein distance."),
        flag("sinkhorn", "Also give the Sinkhorn divergence. Needs POT."),
        *report(Path("fidwitness-test")),
    ]


def command(out: Path, no_report: bool, json: bool, **given: Any) -> None:
    """Test whether two sets can be told apart, and show by what.

    \b
    Examples:
      fidwitness test real/ fake/
      fidwitness test old-samples/ new-samples/ --method mmd-fuse

    It exits with 0 whatever the answer. To fail a build, use gate.
    """
    from fidwitness import api
    from fidwitness.cli.terminal import say, say_checks
    from fidwitness.write import words
    from fidwitness.write.two_sample import heading, verdict

    result = api.test(out=None if no_report else out, **given)
    if json:
        return click.echo(result.to_json())
    say(verdict(result), bold=True)
    if "accuracy" in result.details:
        accuracy, p = result.details["accuracy"], result.details["accuracy_p_value"]
        say(
            f"Balanced accuracy on held-out images: {words.percent(accuracy)} ({words.p_phrase(p)})"
        )
    for name, number in (
        ("Kernel Gauss-Wasserstein distance", result.kernel_gauss_wasserstein),
        ("Sinkhorn divergence", result.sinkhorn_divergence),
    ):
        if number is not None:
            say(f"{name}: {number:.4g}")
    for side in ("real", "fake"):
        say("\n" + words.visible(heading(result, side)))
        say("  " + words.visible(", ".join(result.telling(side).images[:5])))
    if result.checks:
        say()
        say_checks(result.checks)
    if result.sheet:
        say(f"\nSheet: {out / result.sheet}")
