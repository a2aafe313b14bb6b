"""`fidwitness compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fidwitness.cli.options import (
    FAKE_LABELS,
    KERNEL,
    LABELS,
    METADATA,
    SIDES,
    TRAIN,
    flag,
    report,
    value,
)

if TYPE_CHECKING:
    from fidwitness.results.comparison import Comparison

_ATTRIBUTES = 10  # on the screen; the report has all


def options() -> list:
    from fidwitness.methods import WITNESSES

    witness = value("witness", "NAME", f"One of {', '.join(WITNESSES)}.", default="bures")
    baseline = value("baseline", "SOURCE", "An earlier checkpoint: say what got better and worse.")
    words = [
        flag("words", "Name findings with a text-image model. It needs fidwitness[words]."),
        value("vocabulary", "FILE", "Your own phrases for --words, one a line.", Path),
        value("ask", "TEXT", "Test which side has more of this. Repeatable.", multiple=True),
    ]
    return [
        *SIDES,
        baseline,
        TRAIN,
        LABELS,
        FAKE_LABELS,
        METADATA,
        *words,
        witness,
        KERNEL,
        *report(),
    ]


def command(out: Path, no_report: bool, json: bool, **given: Any) -> None:
    """Give FID, and show what the generator makes too rarely and too often.

    \b
    Examples:
      fidwitness compare real/ fake/
      fidwitness compare real/ new/ --baseline old/
      fidwitness compare real/ fake/ --labels attributes.csv
      fidwitness compare real/ fake/ --words --ask "a person wearing glasses"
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


def _summarise(result: Comparison) -> None:
    from fidwitness.cli.terminal import say, say_checks
    from fidwitness.write import glossary, words

    if result.baseline:
        say("\n".join(map(words.visible, result.change_summary)), bold=True)
        _list_changes(result)
        say("The fakes against the reals:")
    say("\n".join(map(words.visible, result.summary)) + "\n", bold=not result.baseline)
    say(
        f"{words.distance_name(result)} {words.headline(result)}     {words.floor(result)}".rstrip()
    )
    if line := words.other_witness(result):
        say(line)
    if result.overall:
        _list_faults(result)
    if line := words.about_witnesses(result):
        say(f"\n{line}")
    _list_witnesses(result)
    say("\n" + "\n".join(glossary.on_screen(*["explains"] * bool(result.overall), "share", "p")))
    if line := words.how_to_name(result):
        say(line)
    if result.questions:
        _list_questions(result)
    if result.attributes:
        _list_attributes(result)
    if remarks := words.class_verdicts(result):
        say("\n" + "\n".join(map(words.visible, remarks)))
    if result.classes and result.classes[0].estimated_fake_share is None:
        say(f"\n{words.WITHHELD}")
    if result.checks:
        say()
        say_checks(result.checks)


def _list_changes(result: Comparison) -> None:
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
            rows.append((f"{name:<9} {c.kind}: {c.measure}", values))
        else:
            values = list(map(words.percent, (c.real_share, c.baseline_share, c.fake_share)))
            rows.append((f"{name:<9} {c.description}", values))
    if rows:
        _table("Changes", ["real", "baseline", "fake"], rows)
    say()


def _list_faults(result: Comparison) -> None:
    from fidwitness.write import words

    rows = [
        (
            f"{fault.kind}: {fault.measure}",
            [
                *words.fault_values(fault),
                "n/a" if fault.explained is None else f"{fault.explained:.0%}",
                words.p_value(fault.p_value),
            ],
        )
        for fault in result.overall
    ]
    _table("Throughout", ["real", "fake", "explains", "p"], rows)


def _list_witnesses(result: Comparison) -> None:
    from fidwitness.write import words

    names = {
        id(w): f"{words.pin(name)} {w.description}" + (f", {w.standing}" if w.standing else "")
        for name, w in result.named_witnesses()
    }
    width = max(len(words.visible(name)) + 2 for name in names.values())
    width = max(width, *map(len, words.SIDE_TITLES.values()))
    for side, title in words.SIDE_TITLES.items():
        rows = [
            (
                names[id(w)],
                [
                    *(f"{words.percent(s):>6}" for s in (w.real_share, w.fake_share)),
                    words.percent(w.frechet_share),
                    f"{words.p_value(w.p_value):>6}",
                ],
            )
            for w in result.witnesses
            if w.side == side
        ]
        _table(title.ljust(width), ["real", "fake", words.share_title(result), "p"], rows)


def _list_questions(result: Comparison) -> None:
    from fidwitness.cli.terminal import say
    from fidwitness.write import asked, words

    rows = [
        (
            f'"{q.text}": {asked.answer(q)}',
            [words.percent(q.real_share), words.percent(q.fake_share), words.p_value(q.p_value)],
        )
        for q in result.questions
    ]
    _table("Questions", ["real", "fake", "p"], rows)
    say(asked.NO_COUNT)


def _list_attributes(result: Comparison) -> None:
    from fidwitness.cli.terminal import say
    from fidwitness.write import asked, words

    off = sorted(
        (row for row in result.attributes if row.significant),
        key=lambda row: -abs(row.real_share - (row.fake_share or 0)),
    )
    rows = [
        (
            f"{row.title}, too {row.verdict}",
            [
                *map(words.percent, (row.real_share, row.fake_share)),
                asked.interval(row),
                words.p_value(row.p_value),
            ],
        )
        for row in off[:_ATTRIBUTES]
    ]
    tested = sum(row.p_value is not None for row in result.attributes)
    if rows:
        _table(
            f"Attributes: {len(off)} of {tested} tested values differ",
            ["real", "fake", "95% interval", "p"],
            rows,
        )
    else:
        say(f"\nNone of {tested} attributes differs clearly." if tested else "")
    say(words.visible(" ".join(asked.about_attributes(result))))


def _table(title: str, headings: list[str], rows: list[tuple[str, list[str]]]) -> None:
    from fidwitness.cli.terminal import say
    from fidwitness.write.tables import as_text

    table = as_text([title, *headings], ([f"  {name}", *cells] for name, cells in rows))
    top, *body = table.removesuffix("\n").split("\n")
    say(f"\n{top}", bold=True)
    say("\n".join(body))
