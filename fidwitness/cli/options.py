"""The options that commands share, declared once."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

DEFAULT_OUT = Path("fidwitness-report")


class Command(click.Command):
    """Declares its options once it is chosen: they read tables that need NumPy."""

    def __init__(self, name: str, run: Callable[..., None], own: Callable[[], list]) -> None:
        super().__init__(name, callback=run, help=run.__doc__)
        self.short_help = str(run.__doc__).partition("\n")[0]
        self.own = own

    def invoke(self, ctx: click.Context) -> Any:
        from fidwitness.cli.terminal import TerminalObserver
        from fidwitness.runtime.run import OBSERVER

        ctx.call_on_close(partial(OBSERVER.reset, OBSERVER.set(TerminalObserver())))
        return super().invoke(ctx)

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        from fidwitness.sources.kinds import DESCRIPTION

        self.params = self.params or [*self.own(), JSON, *_shared()]
        self.epilog = (
            f"A source is {DESCRIPTION}. Each option from --encoder on also reads "
            "FIDWITNESS_<NAME>, and those left out follow a reference file's protocol."
        )
        return super().get_params(ctx)


def value(name: str, metavar: str, text: str, kind: Any = str, **more: Any) -> click.Option:
    return click.Option(
        [f"--{name}"], metavar=metavar, help=text, type=kind, show_default=True, **more
    )


def flag(name: str, text: str, **more: Any) -> click.Option:
    return click.Option([f"--{name}"], is_flag=True, help=text, **more)


def report(default: Path = DEFAULT_OUT) -> list[click.Option]:
    return [
        value("out", "DIR", "Folder for the report.", Path, default=default),
        flag("no-report", "Write no files."),
    ]


SIDES = [click.Argument(["real"]), click.Argument(["fake"])]
FAKES = click.Argument(["fakes"], metavar="FAKE...", nargs=-1, required=True)
TRAIN = value("train", "SOURCE", "The training set, in which to look for copies. Default: REAL.")
LABELS = value("labels", "FILE", "A table of the reals' labels: CSV, TSV or JSON Lines.", Path)
FAKE_LABELS = value("fake-labels", "FILE", "The same of the fakes, which are then counted.", Path)
METADATA = click.Option(
    ["--metadata/--no-metadata"],
    default=True,
    help="Whether to read a metadata.csv or metadata.jsonl that lies among the images.",
)
JSON = flag("json", "Print the result as JSON, and nothing else.", envvar="FIDWITNESS_JSON")
KERNEL = value("kernel", "NAME", "linear, or gaussian.", default="linear")
CACHE_DIR = value("cache-dir", "DIR", "Where features are kept between runs.", Path)


def _shared() -> list[click.Option]:
    """None means "not given": `Settings` then reads FIDWITNESS_<NAME>, and has the defaults."""
    from fidwitness.encoders.catalogue import ENCODERS
    from fidwitness.protocol import RESIZE_OF, PixelRange

    encoders, ranges = ", ".join(ENCODERS), ", ".join(get_args(PixelRange))
    return [
        value("encoder", "NAME", f"{encoders}. The first is the default, and alone gives FID."),
        value("weights", "FILE", "The encoder's weights, in place of a download.", Path),
        value("preset", "NAME", f"Follow a tool's conventions: {', '.join(RESIZE_OF)}."),
        value("resize", "NAME", "Whose to match: pytorch-fid (default), tensorflow or clean."),
        value("crop", "N", "First crop each image square and scale it to N pixels.", int),
        value("precision", "NAME", "exact (default), or fast for 16-bit arithmetic."),
        value("dims", "N", "Inception layer by its width: 64, 192, 768 or 2048 (default).", int),
        value("pixel-range", "RANGE", f"Of float arrays and 16-bit data: {ranges}."),
        value("count", "N", "Use a seeded subset of N images from each source.", int),
        value("grid", "CELL", "Cut sheets of samples into images of CELL pixels.", int),
        flag("skip-unreadable", "Leave out unreadable images, and list them.", default=None),
        value("device", "NAME", "cpu, cuda, cuda:1 or mps. Default: the fastest here."),
        value("batch-size", "N", "Most images in the network at once.", int),
        value("num-workers", "N", "Cores that decode and encode.", int),
        CACHE_DIR,
        value("cache-limit", "SIZE", "Size at which old cache entries go. Default: 20GB."),
        value("seed", "N", "Seed of every random choice. Default: 0.", int),
    ]
