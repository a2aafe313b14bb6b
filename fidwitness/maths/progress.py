"""How a long calculation says how far it has come, without knowing who listens."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

# Takes a title, a total and what that counts, and yields a function to tell of each number done.
Task = Callable[[str, int, str], AbstractContextManager[Callable[[int], None]]]

_SLOW = 2e11  # products, which take a few seconds
_listener: ContextVar[Task | None] = ContextVar("listener", default=None)


@contextmanager
def shown_by(task: Task) -> Iterator[None]:
    """Have each slow `step` in this block report to `task`."""
    token = _listener.set(task)
    try:
        yield
    finally:
        _listener.reset(token)


def step(
    title: str, total: int, unit: str, products: float
) -> AbstractContextManager[Callable[[int], None]]:
    """Begin a step that takes about as long as that many `products`. A quick one is not shown."""
    task = _listener.get()
    return task(title, total, unit) if task and products > _SLOW else nullcontext(lambda done: None)
