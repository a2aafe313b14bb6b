"""Threads, and the cores that they may use."""

import gc
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache

from fidwitness.borrowing import shared_by_threads


@cache
def cores() -> int:
    """Return the cores that this process may use, within its affinity and container quota."""
    from joblib import cpu_count

    return cpu_count()


def picture_threads() -> int:
    """Return how many threads decode or shrink pictures. More would wait for the interpreter."""
    return min(cores(), 8)


@shared_by_threads
def collector_paused() -> Iterator[None]:
    """Importing torch makes millions of lasting objects, which the collector would scan anew."""
    running = gc.isenabled()
    gc.disable()
    yield
    if running:
        gc.enable()


def in_background(work: Callable[[], object]) -> None:
    """Start work whose result is remembered. The call that needs it will meet any error again."""

    def quietly() -> None:
        with suppress(Exception):
            work()

    threading.Thread(target=quietly).start()


def ordered_map[A, B](
    work: Callable[[A], B],
    tasks: Iterable[A],
    threads: int,
    start: Callable[[], None] | None = None,
) -> Generator[B]:
    """Like `Executor.map`, but it takes tasks only as fast as they finish.

    Each thread calls `start` before its first task.
    """
    pending: deque[Future[B]] = deque()
    pool = ThreadPoolExecutor(threads, initializer=start)
    try:
        for task in tasks:
            pending.append(pool.submit(work, task))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
