"""How a long calculation says how far it has come, without knowing who listens."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar

# Takes a title, a total and what that counts, and yields a function to tell of each number done.
Task = Callable[[str, int, str], AbstractContextManager[Callable[[int], None]]]

_SLOW = 1.0  # seconds
_listener: ContextVar[Task | None] = ContextVar("listener", default=None)


@contextmanager
def shown_by(task: Task) -> Iterator[None]:
    """Have each slow `step` in this block report to `task`."""
    token = _listener.set(task)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def step(title: str, total: int, unit: str = "images") -> Iterator[Callable[[int], None]]:
    """Yield a function to tell of each number done. The step is shown once it proves slow."""
    task, started, untold = _listener.get(), time.monotonic(), 0
    tell: Callable[[int], None] | None = None

    def advance(done: int) -> None:
        nonlocal tell, untold
        untold += done
        if task and time.monotonic() - started > _SLOW:
            tell = tell or stack.enter_context(task(title, total, unit))
            tell(untold)
            untold = 0

    with ExitStack() as stack:
        yield advance


def through[T](title: str, items: Collection[T], unit: str) -> Iterator[T]:
    """Yield the items of a `step`, each of which takes about as long."""
    with step(title, len(items), unit) as advance:
        for item in items:
            yield item
            advance(1)
