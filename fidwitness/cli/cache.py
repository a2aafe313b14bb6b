"""`fidwitness cache info` and `fidwitness cache prune`."""

import json as json_text
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fidwitness.cli.options import CACHE_DIR, JSON, value

if TYPE_CHECKING:
    from fidwitness.api import CacheInfo

group = click.Group(help="See and trim the cache of codes.")
_SIZE = value("max-size", "SIZE", "Drop the least recently used down to this size.")
_AGE = value("older-than", "AGE", "Drop what was last used longer ago than this.")


@group.command(params=[CACHE_DIR, JSON])
def info(cache_dir: Path | None, json: bool) -> None:
    """Show where the cache is and what it holds."""
    from fidwitness import api

    _show(api.cache_info(cache_dir), json)


@group.command(params=[_SIZE, _AGE, CACHE_DIR, JSON])
def prune(json: bool, **given: Any) -> None:
    """Drop old entries. With no option, trim the cache to its limit.

    \b
    Examples:
      fidwitness cache prune --older-than 30d
      fidwitness cache prune --max-size 5GB
      fidwitness cache prune --max-size 0
    """
    from fidwitness import api

    _show(api.cache_prune(**given), json, pruned=True)


def _show(state: CacheInfo, json: bool, pruned: bool = False) -> None:
    from rich.filesize import decimal

    from fidwitness.cli.terminal import say

    if json:
        return click.echo(json_text.dumps(asdict(state), indent=2))
    if pruned:
        hint = "" if state.freed_bytes else " To drop more, pass --max-size or --older-than."
        say(f"Freed {decimal(state.freed_bytes)}.{hint}")
    say(
        f"{state.path}: {decimal(state.bytes)} in {state.files:,} files, of at most "
        f"{decimal(state.limit)}"
    )
    for kind, size in state.bytes_by_kind.items():
        say(f"  {kind:<12}{decimal(size):>10}")
