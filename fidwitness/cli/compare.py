"""`fidwitness compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fidwitness.cli.options import KERNEL, SIDES, TRAIN, report, value

if TYPE_CHECKING:
    from fidwitness.results.comparison import Comparison


def options() -> list:
    from fidwitness.methods import WITNESSES

    witness = value("witness", "NAME", f"One of {', '.join(WITNESSES)}.", default="bures")
    baseline = value("baseline", "SOURCE", "An earlier checkpoint: say what got better and worse.")
    return [*SIDES, baseline, TRAIN, witness, KERNEL, *report()]


def command(out: Path, no_report: bool, json: bool, **given: Any) -> None:
    """Give FID, and show what the generator makes too rarely and too often.

    \b
    Examples:
      fidwitness compare real/ fake/
      fidwitness compare real/ new/ --baseline old/
      fidwitness compare real.npz samples.npz --out step-9000/
      fidwitness compare real/ fake/ --json --no-report
      fidwitness compare real/ fake/ --witness w2 --kernel gaussian
    """
    from fidwitness import api
    from fidwitness.cli.terminal import say

    result = api.compare(out=None if no_report else out, **given)
    if json:
        return click.echo(result.to_json())
    _summarise(result)
    if not no_report:
        say(f"\nReport: {out / 'index.html'}")


def _summarise(result: "Comparison") -> None:
    from fidwitness.cli.terminal import say, say_checks
    from fidwitness.write import words

    if result.baseline:
        say("\n".join(map(words.visible, result.change_summary)) + "\n", bold=True)
        _list_changes(result)
        say("The fakes against the reals:")
    say("\n".join(map(words.visible, result.summary)) + "\n", bold=not result.baseline)
    say(
        f"{words.distance_name(result)} {words.headline(result)}     {words.floor(result)}".rstrip()
    )
    if line := words.other_witness(result):
        say(line)
    say()
    if result.overall:
        _list_faults(result)
    if line := words.about_witnesses(result):
        say(line)
    names = [
        f"  {rank}  {words.visible(w.description)}"
        + (f", {w.standing}" if not w.significant else "")
        for rank, w in result.numbered()
    ]
    width = max(map(len, [*names, *words.SIDE_TITLES.values()])) + 2
    header = (
        f"{'real':>7} {'fake':>7} {'of FID' if result.protocol.is_fid else 'of dist.':>9} {'p':>6}"
    )
    for name, (rank, w) in zip(names, result.numbered(), strict=True):
        if rank == 1:
            title = words.SIDE_TITLES[w.side]
            say(f"{title:<{width}}{header}" if w.side == "under" else title, bold=True)
        shares = (
            f"{words.percent(w.real_share):>7} {words.percent(w.fake_share):>7} "
            f"{words.percent(w.frechet_share):>9}"
        )
        say(f"{name:<{width}}{shares} {words.p_value(w.p_value):>6}")
    if remarks := words.class_verdicts(result):
        say("\n" + "\n".join(map(words.visible, remarks)))
    if result.classes and result.classes[0].estimated_fake_share is None:
        say(f"\n{words.WITHHELD}")
    if result.checks:
        say()
        say_checks(result.checks)


def _list_changes(result: "Comparison") -> None:
    from fidwitness.cli.terminal import say
    from fidwitness.results.change import FaultChange
    from fidwitness.write import words

    rows = []
    for name, c in result.named_changes():
        if isinstance(c, FaultChange):
            values = [
                "n/a" if v is None else format(v, c.number_format)
                for v in (c.real, c.baseline, c.fake)
            ]
            rows.append((f"  {name:<9} {c.kind}: {c.measure}", values))
        else:
            values = list(map(words.percent, (c.real_share, c.baseline_share, c.fake_share)))
            rows.append((f"  {name:<9} {words.visible(c.description)}", values))
    if rows:
        width = max(len(title) for title, _ in rows)
        for number, (title, values) in enumerate(
            [("Changes", ["real", "baseline", "fake"]), *rows]
        ):
            say(f"{title:<{width}}" + "".join(f"{value:>10}" for value in values), bold=not number)
        say()


def _list_faults(result: "Comparison") -> None:
    from fidwitness.cli.terminal import say
    from fidwitness.write import words

    names = [f"  {fault.kind}: {fault.measure}" for fault in result.overall]
    width = max(map(len, names)) + 2
    say(f"{'Throughout':<{width}}{'real':>7} {'fake':>7} {'of KID':>9} {'p':>6}", bold=True)
    for name, fault in zip(names, result.overall, strict=True):
        real, fake = words.fault_values(fault)
        share = "n/a" if fault.explained is None else f"{fault.explained:.0%}"
        say(f"{name:<{width}}{real:>7} {fake:>7} {share:>9} {words.p_value(fault.p_value):>6}")
    say()
