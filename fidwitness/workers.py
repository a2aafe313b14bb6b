"""Threads, and the cores that they may use."""

import gc
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cache

from fidwitness.borrowing import shared_by_threads


@cache
def cores() -> int:
    """Return the cores that this process may use, within its affinity and container quota."""
    from joblib import cpu_count

    return cpu_count()


@shared_by_threads
def within_quota() -> Iterator[None]:
    """Keep matrix work to `cores`. BLAS sees all the host's, and a container throttles it."""
    if not sys.platform.startswith("linux") or (os.cpu_count() or 1) <= 2:
        yield
        return
    import scipy.linalg  # noqa: F401 - SciPy has a BLAS of its own, which must be loaded to be set

    with _blas_threads(cores()):
        yield


@shared_by_threads
def blas_unshared() -> Iterator[None]:
    """Keep each product on its caller's core, while all cores have images of their own.

    After even a small shared product, BLAS's helpers spin on the other cores for a while.
    """
    with _blas_threads(1):
        yield


def _blas_threads(most: int) -> AbstractContextManager:
    from threadpoolctl import ThreadpoolController

    blas = ThreadpoolController().select(user_api="blas")
    return blas.limit(limits=min([most, *(info["num_threads"] for info in blas.info())]))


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
