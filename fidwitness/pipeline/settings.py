"""The options that every command shares, and how a run reports its progress."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from fidwitness.errors import InputError
from fidwitness.protocol import EncoderName, PixelRange, Precision, Resize


@dataclass(frozen=True)
class Settings:
    """Options left as None follow a reference file's protocol, or else the default."""

    encoder: str | None = None
    weights: Path | None = None
    resize: str | None = None
    crop: int | None = None
    precision: str | None = None
    dims: int | None = None
    pixel_range: str | None = None
    skip_unreadable: bool = False
    device: str = "auto"
    batch_size: int | None = None
    num_workers: int | None = None
    cache_dir: Path | None = None
    cache_limit: int | None = None  # bytes
    seed: int = 0

    def __post_init__(self) -> None:
        choices = {
            "encoder": EncoderName,
            "resize": Resize,
            "precision": Precision,
            "pixel_range": PixelRange,
        }
        for name, kind in choices.items():
            if (value := getattr(self, name)) not in (None, *get_args(kind)):
                raise InputError(
                    f"{option(name)} {value}: choose from {', '.join(get_args(kind))}."
                )
        ranges = {
            "crop": (1, 8192),
            "batch_size": (1, 2**16),
            "num_workers": (0, 1024),
            "seed": (0, 2**63 - 1),
        }
        for name, (least, most) in ranges.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise InputError(f"{option(name)} {value}: use a number from {least} to {most}.")


def option(field: str) -> str:
    return "--" + field.replace("_", "-")


class Observer:
    """Hears what a run is doing. This one logs notices; the command line draws bars."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def notice(self, text: str) -> None:
        """Tell the user something, once."""
        if text not in self._said:
            self._said.add(text)
            self.say(text)

    def say(self, text: str) -> None:
        logging.getLogger("fidwitness").warning(text)

    @contextmanager
    def task(self, description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        """Yield a function to call with each number of images done."""
        yield lambda done: None
