"""`fidwitness cache info` and `fidwitness cache prune`."""

import json as json_text
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from fidwitness.cli.options import CacheDir, Json

if TYPE_CHECKING:
    from fidwitness.api import CacheInfo

app = typer.Typer(
    help="See and trim the cache of codes.", no_args_is_help=True, rich_markup_mode=None
)


@app.command()
def info(cache_dir: CacheDir = None, json: Json = False) -> None:
    """Show where the cache is and what it holds."""
    from fidwitness import api

    _show(api.cache_info(cache_dir), json)


@app.command()
def prune(
    max_size: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="Drop the least recently used down to this size."),
    ] = None,
    older_than: Annotated[
        str | None,
        typer.Option(metavar="AGE", help="Drop what was last used longer ago than this."),
    ] = None,
    cache_dir: CacheDir = None,
    json: Json = False,
) -> None:
    """Drop old entries. With no option, trim the cache to its limit.

    \b
    Examples:
      fidwitness cache prune --older-than 30d
      fidwitness cache prune --max-size 5GB
      fidwitness cache prune --max-size 0
    """
    from fidwitness import api

    _show(api.cache_prune(cache_dir, max_size=max_size, older_than=older_than), json, pruned=True)


def _show(state: "CacheInfo", json: bool, pruned: bool = False) -> None:
    from rich.filesize import decimal

    from fidwitness.cli.terminal import say

    if json:
        return typer.echo(json_text.dumps(asdict(state), indent=2))
    if pruned:
        hint = "" if state.freed_bytes else " To drop more, pass --max-size or --older-than."
        say(f"Freed {decimal(state.freed_bytes)}.{hint}")
    say(
        f"{state.path}: {decimal(state.bytes)} in {state.files:,} files, of at most "
        f"{decimal(state.limit)}"
    )
    for kind, size in state.bytes_by_kind.items():
        say(f"  {kind:<12}{decimal(size):>10}")
