"""Progress on stderr and results on stdout. No user's text is ever read as markup."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import click

from fidwitness.results.base import Check
from fidwitness.runtime.observer import Observer
from fidwitness.write.words import visible

_LOG_EVERY = 15  # seconds between progress lines where there is no terminal


def say(
    text: str = "", *, err: bool = False, bold: bool = False, colour: str | None = None
) -> None:
    plain = "\n".join(map(visible, text.split("\n")))
    styled = (bold or colour) and not os.environ.get("NO_COLOR")
    click.echo(click.style(plain, bold=bold, fg=colour) if styled else plain, err=err)


def say_checks(checks: Iterable[Check], err: bool = False) -> None:
    for check in checks:
        say(f"Note: {visible(check.message)}", err=err, colour="yellow")


class TerminalObserver(Observer):
    def say(self, text: str) -> None:
        say(text, err=True)

    def remark(self, text: str) -> None:
        self.notice(text)

    @contextmanager
    def task(
        self, description: str, total: int | None = None, unit: str = "images"
    ) -> Iterator[Callable[[int], None]]:
        with (_bar if sys.stderr.isatty() else _log)(visible(description), total, unit) as advance:
            yield advance


def _rate(per_second: float) -> str:
    return format(per_second, ",.0f" if per_second >= 1 else ".1g")


@contextmanager
def _bar(description: str, total: int | None, unit: str) -> Iterator[Callable[[int], None]]:
    from rich import progress
    from rich.console import Console

    columns = [progress.TextColumn("{task.description}", markup=False), progress.BarColumn()]
    if total:
        rate = progress.TextColumn("{task.fields[rate]}")
        columns += [progress.MofNCompleteColumn(), rate, progress.TimeRemainingColumn()]
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=4
    ) as bar:
        task = bar.add_task(description, total=total, rate="")

        def advance(done: int) -> None:
            speed = bar.tasks[0].speed
            bar.update(task, advance=done, rate=f"{_rate(speed)} {unit}/s" if speed else "")

        yield advance


@contextmanager
def _log(description: str, total: int | None, unit: str) -> Iterator[Callable[[int], None]]:
    started, count, ended = time.monotonic(), 0, threading.Event()

    def advance(done: int) -> None:
        nonlocal count
        count += done

    def keep_talking() -> None:
        while not ended.wait(_LOG_EVERY):
            elapsed = time.monotonic() - started
            state = f"{elapsed:.0f} s so far"
            if total and count:
                rate = count / elapsed
                state = (
                    f"{count:,} of {total:,}, {_rate(rate)} {unit}/s, "
                    f"{(total - count) / rate:,.0f} s left"
                )
            say(f"{description}: {state}", err=True)

    threading.Thread(target=keep_talking, daemon=True).start()
    try:
        yield advance
    finally:
        ended.set()
