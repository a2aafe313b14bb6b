"""How a run reports its progress."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Observer:
    """Hears what a run is doing. This one logs notices; the command line draws bars."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def notice(self, text: str) -> None:
        """Tell the user something, once."""
        if text not in self._said:
            self._said.add(text)
            self.say(text)

    def remark(self, text: str) -> None:
        """Mention something that needs no action."""
        logging.getLogger("fidwitness").info(text)

    def say(self, text: str) -> None:
        logging.getLogger("fidwitness").warning(text)

    @contextmanager
    def task(
        self, description: str, total: int | None = None, unit: str = "images"
    ) -> Iterator[Callable[[int], None]]:
        """Yield a function to call with each number done."""
        yield lambda done: None
