"""What an encoder asks of the run that uses it."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Host:
    notice: Callable[[str], None] = lambda text: None  # of something amiss
    remark: Callable[[str], None] = lambda text: None
    # Takes a key and a function, and returns what that gives or once gave.
    remember: Callable[[object, Callable[[], str]], str] = lambda key, compute: compute()
    local_rank: int | None = None  # among our own ranks under torchrun
