"""The text-image model's vectors for phrases and for a bounded number of images."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from fidwitness.encoders import weights
from fidwitness.encoders.host import Host
from fidwitness.encoders.models import OnHub
from fidwitness.errors import InputError, option
from fidwitness.examine.pictures import as_if_stored
from fidwitness.runtime.run import Run
from fidwitness.sources.pictures import ImageSet, ThumbnailSet
from fidwitness.sources.source import chunks
from fidwitness.workers import collector_paused, cores

if TYPE_CHECKING:
    from fidwitness.encoders.siglip import Siglip

WIDTH = 768
_REPOSITORY = "google/siglip-base-patch16-224"
_REVISION = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
VERSION = 1  # of the vectors; a change to the model, or to how it is fed, needs another
_FILES = {
    "model.safetensors": "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
    "tokenizer.json": "c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920",
}
_BATCH = 8


class TextImageModel:
    """It is downloaded and built when it is first asked for a vector."""

    def __init__(self, run: Run) -> None:
        self.run = run

    @cached_property
    def _network(self) -> Siglip:
        asking, observer = f"{option('words')} and {option('ask')}", self.run.observer
        if find_spec("transformers") is None:
            raise InputError(
                f"{asking} need the extra fidwitness[words]. Run `pip install transformers`."
            )
        remedy = f"Fetch it elsewhere into Hugging Face's cache, or go without {asking}."
        model, tokenizer = (
            weights.from_hub(
                OnHub(_REPOSITORY, _REVISION, sha256, file), observer.notice, remedy
            ).path
            for file, sha256 in _FILES.items()
        )
        with observer.task(f"Loading {_REPOSITORY}"), collector_paused():
            from fidwitness.encoders.siglip import Siglip

            return Siglip(model, tokenizer, self.run.settings.device, Host(observer.notice))

    def phrases(
        self, sentences: Sequence[str], rows: list[int]
    ) -> Iterator[tuple[list[int], np.ndarray]]:
        """Yield some `rows` of the `sentences` with their vectors, a few at a time."""
        network = self._network
        tasks = (rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH))
        return network.in_streams(
            lambda own: (own, network.phrases([sentences[row] for row in own])), tasks, cores()
        )

    def images(
        self, images: ImageSet | ThumbnailSet, small: bool, rows: list[int]
    ) -> Iterator[tuple[list[int], np.ndarray]]:
        """The same for images. They are made `small` to meet a reference file's thumbnails."""
        network = self._network

        def work(chunk: list[tuple[int, Any]]) -> tuple[list[int], np.ndarray]:
            own, pixels = zip(*chunk, strict=True)
            shrink = small and isinstance(images, ImageSet)
            return list(own), network.images(list(map(as_if_stored, pixels)) if shrink else pixels)

        return network.in_streams(work, chunks(images.pixels(rows), _BATCH), cores())
