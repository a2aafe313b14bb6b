"""Where a source's arrays go: into memory, or for a very large set onto the disk."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from fidwitness import codeset
from fidwitness.maths.moments import blocks
from fidwitness.runtime.run import Run
from fidwitness.sources.source import Source
from fidwitness.store.on_disk import OnDisk


@dataclass(frozen=True)
class Space:
    run: Run
    source: Source
    is_large: bool

    @classmethod
    def of(cls, run: Run, source: Source, per_image: bool) -> Space:
        """Samples are judged one by one, so they stay whole unless only moments are wanted."""
        may_be_sampled = not per_image or source.given.role in ("real", "train", "source")
        return cls(run, source, may_be_sampled and len(source.names) > codeset.LARGE_SET)

    def zeros(self, shape: tuple[int, ...], dtype: Any) -> Any:
        # Not in the temporary folder, which is often memory.
        return (
            OnDisk(self.run.cache.root, shape, dtype) if self.is_large else np.zeros(shape, dtype)
        )

    def filled(self, shape: tuple[int, ...], dtype: Any, rows: Iterator[np.ndarray]) -> Any:
        array, reading = (
            self.zeros(shape, dtype),
            self.run.observer.task(f"Reading {self.source.name}", shape[0]),
        )
        with reading if self.is_large else nullcontext(lambda done: None) as advance:
            for part in blocks(shape[0]):
                array[part] = np.array(list(islice(rows, count := part.stop - part.start)), dtype)
                advance(count)
        return array


def only(array: Any, rows: list[int]) -> Any:
    return array.view(rows) if isinstance(array, OnDisk) else array[rows]
