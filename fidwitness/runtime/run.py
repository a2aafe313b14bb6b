"""One command's settings, cache and observer, from start to end."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from fidwitness import blas
from fidwitness.maths import progress
from fidwitness.runtime.observer import Observer
from fidwitness.runtime.settings import Settings
from fidwitness.sources.readers import Readers
from fidwitness.store.cache import Cache
from fidwitness.workers import cores

# The command line puts its own here. A call from Python gets one that logs.
OBSERVER: ContextVar[Observer | None] = ContextVar("observer", default=None)


@dataclass(frozen=True)
class Run:
    settings: Settings
    cache: Cache
    observer: Observer
    readers: Readers

    def trim_cache(self) -> None:
        if self.cache.grown:
            self.cache.prune(max_bytes=self.settings.cache_limit)


@contextmanager
def start(arguments: Mapping[str, Any]) -> Iterator[Run]:
    """Begin a run with the shared options among a call's `arguments`."""
    settings, observer = Settings.of(arguments), OBSERVER.get() or Observer()
    readers = Readers(settings.num_workers or cores())
    run = Run(settings, Cache(settings.cache_dir, observer.notice), observer, readers)
    try:
        with blas.on_free_cores(), progress.shown_by(observer.task):
            yield run
    finally:
        readers.close()
        run.trim_cache()
