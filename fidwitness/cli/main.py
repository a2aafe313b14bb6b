"""The `fidwitness` program. Commands import what they need, so that --help answers at once."""

import atexit
import os
import signal
import sys
import traceback
import warnings
from typing import Any

import click

from fidwitness import __version__
from fidwitness.cli import batch, cache, compare, fid, gate, reweight, score, stats, streams, test
from fidwitness.cli.options import Command
from fidwitness.errors import InputError, command_line

BAD_INPUT, FAULT, INTERRUPTED = 2, 3, 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="fidwitness %(version)s", help="Print the version.")
def app() -> None:
    """FID, exactly and fast, with pictures of what a generator makes too rarely and too often.

    \b
    Examples:
      fidwitness compare real/ fake/
      fidwitness fid real/ fake/

    Exit codes: 0 done or passed, 1 gate breached, 2 bad input or usage, 3 internal fault,
    130 interrupted.
    """


for module in (compare, fid, score, stats, gate, batch, test, reweight):
    app.add_command(Command(module.__name__.rpartition(".")[2], module.command, module.options))
app.add_command(cache.group, "cache")
app.list_commands = lambda ctx: list(app.commands)  # type: ignore[method-assign]  # not sorted


def main(under_torchrun: bool = False) -> None:
    """Run, and end the process without taking torch's objects apart, which can take a second."""
    code: Any = None  # stays so if a stray exception ends the run

    @atexit.register  # first, so that it comes after the threads' end and all other handlers
    def leave() -> None:
        if code is not None:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(code)

    try:
        run(under_torchrun)
    except SystemExit as end:
        code = end.code or 0
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # or Ctrl-C would land in another's handler
        raise


def run(under_torchrun: bool = False) -> None:
    streams.prepare()
    # Pillow warns of damaged metadata, which we pass over, and of sizes below our own limit.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    if under_torchrun and os.environ.get("RANK") == "0" and os.getenv("OMP_NUM_THREADS") == "1":
        # torchrun sets it so that ranks share the cores, but rank 0 analyses alone. NumPy and
        # torch read it when they load, and encoding keeps to a rank's share regardless.
        del os.environ["OMP_NUM_THREADS"]
    # NumPy and SciPy each bring a BLAS, whose idle threads spin on the cores that the other needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")  # 2^18 cycles, then they sleep
    ranks = None
    try:
        with command_line():
            gate.withdraw_verdict(sys.argv[1:])
            if under_torchrun:
                from fidwitness.load.loader import RANKS
                from fidwitness.load.ranks import Ranks

                RANKS.set(ranks := Ranks())
                if ranks.rank:
                    return ranks.serve()
            # On its own click would exit with 1 after Ctrl-C, which CI reads as a breach.
            sys.exit(app(prog_name="fidwitness", standalone_mode=False))
    except click.Abort:
        click.echo("Stopped. Finished work is kept, so the same command resumes.", err=True)
        sys.exit(INTERRUPTED)
    except click.ClickException as error:
        error.show()
        sys.exit(BAD_INPUT)
    except InputError as error:
        from fidwitness.cli.terminal import say

        say(f"Error: {error}", err=True)
        sys.exit(BAD_INPUT)
    except Exception:
        traceback.print_exc()
        click.echo(
            "This is a fault in fidwitness. Please report it with the lines above.", err=True
        )
        sys.exit(FAULT)
    finally:
        if ranks and not ranks.rank:
            ranks.dismiss()
