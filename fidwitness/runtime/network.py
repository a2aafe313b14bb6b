"""A run's network. It is built, and torch is imported, only when the cache cannot answer."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fidwitness.encoders.catalogue import ENCODERS
from fidwitness.encoders.host import Host
from fidwitness.encoders.weights import Weights
from fidwitness.maths.pairs import HOST, Backend
from fidwitness.protocol import Protocol
from fidwitness.runtime.run import Run
from fidwitness.workers import collector_paused

if TYPE_CHECKING:
    from fidwitness.encoders.encoder import Encoder


@dataclass(frozen=True)
class Classifier:
    weight: np.ndarray
    bias: np.ndarray
    imagenet_classes: list[str]  # in the order of inception-imagenet; the FID weights differ


class Network:
    def __init__(self, run: Run, protocol: Protocol, weights: Weights | None) -> None:
        """There are no `weights` when no source has images to encode."""
        self.run, self.protocol, self.weights = run, protocol, weights
        self.is_inception = protocol.encoder in ENCODERS and ENCODERS[protocol.encoder].is_inception
        self.built: Encoder | None = None
        self._building = threading.Lock()

    def encoder(self) -> "Encoder":
        settings, observer = self.run.settings, self.run.observer

        def remember(key: object, compute: Callable[[], str]) -> str:
            return self.run.cache.get_or_compute("parity", key, str, compute)

        with self._building:
            if self.built is None:
                assert self.weights is not None
                host = Host(observer.notice, observer.remark, remember)
                with collector_paused():
                    from fidwitness.encoders.encoder import Encoder

                    self.built = Encoder(
                        self.protocol, self.weights.path, settings.device, settings.batch_size, host
                    )
            return self.built

    def classifier(self) -> Classifier | None:
        """Return the layer that takes the codes, if there is one and its weights are at hand."""
        if not self.is_inception or self.protocol.width != 2048:
            return None
        cache, key = self.run.cache, self.protocol.weights_sha256
        found = cache.load("classifiers", key, Classifier)
        if found is None and self.weights is not None:
            from fidwitness.encoders import networks

            found = Classifier(*networks.classifier(self.weights.path), networks.imagenet_classes())
            cache.save("classifiers", key, found)
        return found

    @contextmanager
    def backend(self) -> Iterator[Backend]:
        """Yield where neighbour searches should run: on the GPU, if the encoder already is."""
        if self.built is None or self.built.device.type != "cuda":
            yield HOST
        else:
            from fidwitness.encoders.devices import neighbour_backend

            with self.built.running():
                yield neighbour_backend(self.built.device)
