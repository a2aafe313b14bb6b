"""`fidwitness compare`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from fidwitness import methods
from fidwitness.cli.options import DEFAULT_OUT, Fake, Json, Kernel, NoReport, Out, Real, shared

if TYPE_CHECKING:
    from fidwitness.analysis.results import Comparison


@shared
def command(
    real: Real,
    fake: Fake,
    witness: Annotated[
        str, typer.Option(metavar="NAME", help=f"One of {', '.join(methods.WITNESSES)}.")
    ] = "bures",
    kernel: Kernel = "linear",
    out: Out = DEFAULT_OUT,
    no_report: NoReport = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Give FID, and show what the generator makes too rarely and too often.

    \b
    Examples:
      fidwitness compare real/ fake/
      fidwitness compare real.npz samples.npz --out step-9000/
      fidwitness compare real/ fake/ --json --no-report
      fidwitness compare real/ fake/ --witness w2 --kernel gaussian

    Each option from --encoder on also reads FIDWITNESS_<NAME>. Those left out follow a reference
    file's protocol.
    """
    from fidwitness import api
    from fidwitness.cli.terminal import say

    result = api.compare(
        real, fake, witness=witness, kernel=kernel, out=None if no_report else out, **options
    )
    if json:
        return typer.echo(result.to_json())
    _summarise(result)
    if not no_report:
        say(f"\nReport: {out / 'index.html'}")


def _summarise(result: "Comparison") -> None:
    from fidwitness.cli.terminal import say, say_checks
    from fidwitness.report import words

    say(
        (
            f"{words.distance_name(result)} {words.headline(result)}     {words.floor(result)}"
        ).rstrip(),
        bold=True,
    )
    if line := words.other_witness(result):
        say(line)
    say()
    if not result.findings:
        say(words.verdict(result) + "\n")
    names = [
        f"  {rank}  {words.visible(w.description)}"
        + (f", {words.standing(w)}" if not w.significant else "")
        for rank, w in words.numbered(result)
    ]
    width = max(map(len, [*names, *words.SIDE_TITLES.values()])) + 2
    header = (
        f"{'real':>7} {'fake':>7} {'of FID' if result.protocol.is_fid else 'of dist.':>9} {'p':>6}"
    )
    for name, (rank, w) in zip(names, words.numbered(result), strict=True):
        if rank == 1:
            say(
                (
                    f"{words.SIDE_TITLES[w.side]:<{width}}{header if w.side == 'under' else ''}"
                ).rstrip(),
                bold=True,
            )
        shares = (
            f"{words.percent(w.real_share):>7} {words.percent(w.fake_share):>7} "
            f"{words.percent(w.frechet_share):>9}"
        )
        say(f"{name:<{width}}{shares} {words.p_value(w.p_value):>6}")
    if remarks := dict.fromkeys(
        words.whole_class(w, result) for w in result.findings if w.whole_class
    ):
        say("\n" + "\n".join(map(words.visible, remarks)))
    if result.checks:
        say()
        say_checks(result.checks)
