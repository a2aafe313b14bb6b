"""How many threads NumPy's and SciPy's matrix products may use.

BLAS's threads wait for each other by spinning. If one of them has no core, as beside a training
run or under a container's quota, a product can take a hundred times as long as on one thread.
"""

import ctypes
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from threadpoolctl import LibController, OpenBLASController, ThreadpoolController

from fidwitness.borrowing import shared_by_threads
from fidwitness.workers import cores

_LOOK_EVERY = 0.25  # seconds
_NEARLY_FREE = 0.3  # of a core, which other programs may use without its counting as taken
_lock, _limits, _usual = threading.Lock(), dict[str, int](), list[int]()


@shared_by_threads
def on_free_cores() -> Iterator[None]:
    """Keep to the cores that our quota allows and that other programs leave free."""
    _limit("quota", cores())
    ended = threading.Event()
    (follower := threading.Thread(target=_follow_the_load, args=(ended,), daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        follower.join()
        _limit("load", None)
        _limit("quota", None)


@shared_by_threads
def unshared() -> Iterator[None]:
    """Keep each product on its caller's core, while all cores have images of their own."""
    _limit("streams", 1)
    try:
        yield
    finally:
        _limit("streams", None)


def _follow_the_load(ended: threading.Event) -> None:
    if not sys.platform.startswith("linux") or not os.access("/proc/stat", os.R_OK):
        return
    cpus = os.sched_getaffinity(0)
    then, before = time.monotonic(), _used_by_others(cpus)
    while not ended.wait(_LOOK_EVERY):
        now, used = time.monotonic(), _used_by_others(cpus)
        free = len(cpus) - (used - before) / (now - then)
        _limit("load", max(1, int(free + _NEARLY_FREE)))
        then, before = now, used


def _used_by_others(cpus: set[int]) -> float:
    """Return the seconds that other processes have run on `cpus`, give or take a constant."""
    names, lines = {f"cpu{number}" for number in cpus}, Path("/proc/stat").read_text().splitlines()
    rows = (row for row in map(str.split, lines) if row and row[0] in names)
    ticks = sum(int(field) for row in rows for field in row[1:4])  # user, nice and system
    return ticks / os.sysconf("SC_CLK_TCK") - time.process_time()


def _limit(reason: str, most: int | None) -> None:
    """Set or lift one limit. The least of them holds, and never more than the user had."""
    with _lock:
        if not _limits:
            _usual[:] = [library.num_threads for library in _libraries()]
        _limits.pop(reason, None)
        if most is not None:
            _limits[reason] = most
        for library, usual in zip(_libraries(), _usual, strict=True):
            library.set_num_threads(min([usual, *_limits.values()]))
        OpenBLASController.clear_controlling_thread()  # or it would ignore our other threads


@cache
def _libraries() -> list[LibController]:
    """Found once, since to look for them can deadlock with another thread's import."""
    import scipy

    # SciPy has a BLAS of its own, which must be loaded to be set. To import it takes 0.4 s.
    for path in Path(scipy.__file__).parent.glob(f"linalg/cython_blas{EXTENSION_SUFFIXES[0]}"):
        with suppress(OSError):  # it then only goes unlimited
            ctypes.CDLL(str(path))
    return ThreadpoolController().select(user_api="blas").lib_controllers
