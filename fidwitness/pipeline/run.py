"""What one command holds from start to end: its settings, cache, observer and ranks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from fidwitness.pipeline.loader import Loader
from fidwitness.pipeline.observer import Observer
from fidwitness.pipeline.opening import Opened, as_path, open_source
from fidwitness.pipeline.settings import Settings
from fidwitness.pipeline.workers import within_quota
from fidwitness.protocol import EncoderName, PixelRange, Precision, Resize
from fidwitness.store.cache import DEFAULT_LIMIT, Cache

if TYPE_CHECKING:
    from fidwitness.pipeline.ranks import Ranks


class Options(TypedDict, total=False):
    """The keyword arguments that every function takes: `Settings`, and who hears of progress."""

    encoder: EncoderName | None
    weights: str | Path | None
    resize: Resize | None
    crop: int | None
    precision: Precision | None
    dims: int | None
    pixel_range: PixelRange | None
    skip_unreadable: bool
    device: Any  # a name or a torch.device
    batch_size: int | None
    num_workers: int | None
    cache_dir: str | Path | None
    cache_limit: str | int | None
    seed: int
    observer: Observer
    ranks: "Ranks | None"


@dataclass(frozen=True)
class Run:
    settings: Settings
    cache: Cache
    observer: Observer
    ranks: "Ranks | None"
    paths: list[Path]  # of every source, so that one inside another is not counted twice

    def open(self, given: Any, role: str) -> Opened:
        return open_source(given, role, self.settings.pixel_range, self.paths)

    def loader(self, sources: Sequence[Opened], may_switch: bool = False) -> Loader:
        return Loader(sources, self.settings, self.cache, self.observer, may_switch, self.ranks)

    def trim_cache(self) -> None:
        if self.cache.grown:
            limit = self.settings.cache_limit
            self.cache.prune(max_bytes=DEFAULT_LIMIT if limit is None else limit)


@contextmanager
def start(*sources: Any, **options: Unpack[Options]) -> Iterator[Run]:
    observer, ranks = options.pop("observer", None) or Observer(), options.pop("ranks", None)
    settings = Settings.of(options)
    paths = [path for source in sources if (path := as_path(source))]
    run = Run(settings, Cache(settings.cache_dir, observer.notice), observer, ranks, paths)
    try:
        with within_quota():
            yield run
    finally:
        run.trim_cache()
