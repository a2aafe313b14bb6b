"""`fidwitness fid`."""

from typing import Any

import click

from fidwitness.cli import stats
from fidwitness.cli.options import SIDES, flag


def options() -> list:
    return [*SIDES, flag("save-stats", "As in pytorch-fid: write REAL's moments to FAKE.")]


def command(real: str, fake: str, save_stats: bool, json: bool, **given: Any) -> None:
    """Give the number alone. Takes pytorch-fid's command line.

    \b
    Examples:
      fidwitness fid real/ fake/
      fidwitness fid real.npz fake/ --device cuda:0
      fidwitness fid --save-stats real/ real.npz
    """
    from fidwitness import api
    from fidwitness.cli.terminal import say, say_checks
    from fidwitness.runtime.settings import Settings

    if save_stats:  # NumPy adds the ending for pytorch-fid
        out = fake if fake.lower().endswith(".npz") else f"{fake}.npz"
        return stats.announce(api.save_moments(real, out, given), json)
    result = api.fid(real, fake, **given)
    if json:
        return click.echo(result.to_json())
    say_checks(result.checks, err=True)
    protocol = result.protocol
    name = "FID" if protocol.is_fid else f"Frechet distance ({protocol.encoder})"
    if protocol.has_fid_weights and not protocol.is_fid and Settings.of(given).dims:
        name = "FID"  # scripts written for pytorch-fid read this line
        say(f"Note: at --dims {protocol.width} this is not the FID that papers report.", err=True)
    value = result.frechet_distance
    say(f"{name}:  {value:.4f}" if value >= 1 or value == 0 else f"{name}:  {value:.8f}")
