"""Settings of the whole process, which belong to the training script that calls us."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import wraps


def shared_by_threads(
    change: Callable[[], Iterator[None]],
) -> Callable[[], AbstractContextManager[None]]:
    """Like `contextmanager`, but the first thread in makes the change and the last out undoes it.

    Otherwise the later of two overlapping calls would take our value for the user's, and keep it.
    """
    lock, stack, inside = threading.Lock(), ExitStack(), 0

    @contextmanager
    @wraps(change)
    def enter() -> Iterator[None]:
        nonlocal inside
        with lock:
            if not inside:
                stack.enter_context(contextmanager(change)())
            inside += 1
        try:
            yield
        finally:
            with lock:
                inside -= 1
                if not inside:
                    stack.close()

    return enter
