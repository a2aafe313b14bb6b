"""The options that commands share, declared once."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

_SOURCE = "a folder, zip, tar, .npy or .npz of images, a .npy of codes, or a reference file"
Real = Annotated[
    str, typer.Argument(metavar="REAL", help=f"The real images: {_SOURCE}.", show_default=False)
]
Fake = Annotated[
    str, typer.Argument(metavar="FAKE", help="The generated images, likewise.", show_default=False)
]
Single = Annotated[
    str, typer.Argument(metavar="SOURCE", help=f"The images: {_SOURCE}.", show_default=False)
]
Json = Annotated[
    bool,
    typer.Option(
        "--json",
        envvar="FIDWITNESS_JSON",
        show_envvar=False,
        help="Print the result as JSON, and nothing else.",
    ),
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Folder for the report.")]
NoReport = Annotated[bool, typer.Option("--no-report", help="Write no files.")]
Kernel = Annotated[str, typer.Option(metavar="NAME", help="linear, or gaussian.")]
CacheDir = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where codes are kept between runs.")
]
DEFAULT_OUT = Path("fidwitness-report")


def _option(kind: Any, text: str, *names: str, metavar: str | None = None) -> Any:
    return Annotated[
        kind | None, typer.Option(*names, help=text, metavar=metavar, show_default=False)
    ]


# None means "not given": `Settings` then reads FIDWITNESS_<NAME>, and has the defaults.
_SHARED = {
    "encoder": _option(
        str,
        "inception-fid (default, the only one that gives FID), inception-imagenet, dinov2-large "
        "or dinov2-small.",
        metavar="NAME",
    ),
    "weights": _option(Path, "The encoder's weights, in place of a download.", metavar="FILE"),
    "resize": _option(
        str,
        "Whose resizing to match: pytorch-fid (default), tensorflow or clean.",
        metavar="NAME",
    ),
    "crop": _option(int, "First crop each image square and scale it to N pixels.", metavar="N"),
    "precision": _option(str, "exact (default), or fast for 16-bit arithmetic.", metavar="NAME"),
    "dims": _option(
        int, "Inception layer by its width: 64, 192, 768 or 2048 (default).", metavar="N"
    ),
    "pixel_range": _option(
        str,
        "Of float arrays and 16-bit data: 0..1, -1..1, 0..255, 0..1023, 0..4095, 0..16383 or "
        "0..65535.",
        metavar="RANGE",
    ),
    "skip_unreadable": _option(
        bool, "Leave out images that cannot be read, and list them.", "--skip-unreadable"
    ),
    "device": _option(str, "cpu, cuda, cuda:1 or mps. Default: the fastest here.", metavar="NAME"),
    "batch_size": _option(int, "Most images in the network at once.", metavar="N"),
    "num_workers": _option(int, "Threads that decode and encode.", metavar="N"),
    "cache_dir": CacheDir,
    "cache_limit": _option(
        str, "Size at which old cache entries go. Default: 20GB.", metavar="SIZE"
    ),
    "seed": _option(int, "Seed of every random choice. Default: 0.", metavar="N"),
}


def shared(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the shared options in place of its `**options`, and an observer."""

    @wraps(command)
    def run(context: typer.Context, **arguments: Any) -> None:
        from fidwitness.cli.terminal import TerminalObserver

        command(**arguments, observer=TerminalObserver(), ranks=context.obj)

    keyword = inspect.Parameter.KEYWORD_ONLY
    own = [
        item.replace(kind=keyword)
        for item in inspect.signature(command).parameters.values()
        if item.kind != item.VAR_KEYWORD
    ]
    added = [
        inspect.Parameter(name, keyword, default=None, annotation=kind)
        for name, kind in _SHARED.items()
    ]
    parameters = [inspect.Parameter("context", keyword, annotation=typer.Context), *own, *added]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {item.name: item.annotation for item in parameters}
    return run
