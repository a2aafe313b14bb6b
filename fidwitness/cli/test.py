"""`fidwitness test`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fidwitness import methods
from fidwitness.cli.options import Fake, Json, NoReport, Out, Real, shared


@shared
def command(
    real: Real,
    fake: Fake,
    method: Annotated[
        str, typer.Option(metavar="NAME", help=f"One of {', '.join(methods.TESTS)}.")
    ] = "bures",
    gauss_wasserstein: Annotated[
        bool,
        typer.Option(
            "--gauss-wasserstein", help="Also give the kernel Gauss-Wasserstein distance."
        ),
    ] = False,
    sinkhorn: Annotated[
        bool, typer.Option("--sinkhorn", help="Also give the Sinkhorn divergence. Needs POT.")
    ] = False,
    out: Out = Path("fidwitness-test"),
    no_report: NoReport = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Test whether two sets can be told apart, and show by what.

    \b
    Examples:
      fidwitness test real/ fake/
      fidwitness test old-samples/ new-samples/ --method mmd-fuse

    It exits with 0 whatever the answer. To fail a build, use gate.
    """
    from fidwitness import api
    from fidwitness.cli.terminal import say, say_checks
    from fidwitness.report import two_sample as report
    from fidwitness.report import words

    result = api.test(
        real,
        fake,
        method=method,
        gauss_wasserstein=gauss_wasserstein,
        sinkhorn=sinkhorn,
        out=None if no_report else out,
        **options,
    )
    if json:
        return typer.echo(result.to_json())
    say(report.verdict(result), bold=True)
    if "accuracy" in result.details:
        accuracy, p = result.details["accuracy"], result.details["accuracy_p_value"]
        say(
            f"Balanced accuracy on held-out images: {words.percent(accuracy)} ({words.p_phrase(p)})"
        )
    for name, value in (
        ("Kernel Gauss-Wasserstein distance", result.kernel_gauss_wasserstein),
        ("Sinkhorn divergence", result.sinkhorn_divergence),
    ):
        if value is not None:
            say(f"{name}: {value:.4g}")
    for side in ("real", "fake"):
        say("\n" + words.visible(report.heading(result, side)))
        say("  " + words.visible(", ".join(result.telling(side).images[:5])))
    if result.checks:
        say()
        say_checks(result.checks)
    if result.sheet:
        say(f"\nSheet: {out / result.sheet}")
