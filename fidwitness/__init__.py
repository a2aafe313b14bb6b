"""FID, exactly and fast, with pictures of what a generator makes too rarely and too often.

A source is a path, an array or tensor of images or codes, or an iterable of batches. Nothing is
written, except to the cache, unless `out` is given. Bad input raises `InputError`.

The options from `encoder` on are those of `fidwitness compare --help`. One left as None is read
from FIDWITNESS_<NAME>, or follows a reference file's protocol, or has the default given there.
"""

from typing import TYPE_CHECKING

from fidwitness.errors import InputError

if TYPE_CHECKING:
    from fidwitness.api import (
        batch,
        cache_info,
        cache_prune,
        compare,
        fid,
        gate,
        reweight,
        score,
        stats,
        test,
    )
    from fidwitness.metric import Metric

__version__ = "0.8.5"
__all__ = [
    "InputError",
    "Metric",
    "batch",
    "cache_info",
    "cache_prune",
    "compare",
    "fid",
    "gate",
    "reweight",
    "score",
    "stats",
    "test",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Imported on first use, so that `fidwitness --help` need not load NumPy.
        if name not in __all__:
            raise AttributeError(f"module 'fidwitness' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"fidwitness.{'metric' if name == 'Metric' else 'api'}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
