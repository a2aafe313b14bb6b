"""`fidwitness score`."""

from typing import Any

import click

from fidwitness.cli.options import FAKES, SIDES, value


def options() -> list:
    from fidwitness.results.scores import METRICS

    usual = "Default: the preset's, or else fid,sfid,is,precision,recall."
    return [
        SIDES[0],
        FAKES,
        value("metrics", "NAMES", f"Any of {', '.join(METRICS)}, with commas between. {usual}"),
        value("format", "NAME", "text, markdown, latex or csv.", default="text"),
        value(
            "metric-weights",
            "METRIC=FILE",
            "Weights for cmmd, clip-fid or fd-dinov2, in place of a download. Repeatable.",
            multiple=True,
        ),
    ]


def command(json: bool, metric_weights: tuple[str, ...], **given: Any) -> None:
    """Give a table of metrics, with a row for each FAKE.

    \b
    Examples:
      fidwitness score real/ ours/ theirs/
      fidwitness score imagenet256.npz samples.npz --preset adm --format latex
      fidwitness score real/ runs/*.npz --metrics fid,kid,cmmd --count 10000 --format csv
    """
    from fidwitness import api
    from fidwitness.cli.terminal import say, say_checks

    files = {name.lower(): file for name, _, file in (e.partition("=") for e in metric_weights)}
    result = api.score(metric_weights=files, **given)
    if json:
        return click.echo(result.to_json())
    say_checks(result.checks, err=True)
    say(result.table.rstrip("\n"))
    # What is piped to a file stays valid in its format.
    say(f"\n{'% ' * (given['format'] == 'latex')}{result.method}", err=given["format"] == "csv")
