"""A run's network. It is built, and torch is imported, only when the cache cannot answer."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fidwitness.encoders.catalogue import ENCODERS
from fidwitness.encoders.host import Host
from fidwitness.encoders.weights import Weights
from fidwitness.errors import InputError
from fidwitness.maths.pairs import HOST, Backend
from fidwitness.protocol import Protocol
from fidwitness.runtime.run import Run
from fidwitness.workers import collector_paused, cores, in_background

if TYPE_CHECKING:
    from fidwitness.encoders.encoder import Encoder

# Products that a core gets through in a search while torch and CUDA would still be loading.
_WORTH_A_GPU = 10**10


@dataclass(frozen=True)
class Classifier:
    weight: np.ndarray
    bias: np.ndarray


class Network:
    def __init__(self, run: Run, protocol: Protocol, weights: Weights | None) -> None:
        """There are no `weights` when no source has images to encode."""
        self.run, self.protocol, self.weights = run, protocol, weights
        self.is_inception = protocol.encoder in ENCODERS and ENCODERS[protocol.encoder].is_inception
        self.built: Encoder | None = None
        self._building = threading.Lock()

    def encoder(self) -> Encoder:
        settings, observer = self.run.settings, self.run.observer

        def remember(key: object, compute: Callable[[], str]) -> str:
            return self.run.cache.get_or_compute("parity", key, str, compute)

        with self._building:
            if self.built is None:
                assert self.weights is not None
                host = Host(observer.notice, observer.remark, remember)
                driver = _cuda_driver(settings.device)
                if driver and "torch" not in sys.modules:  # it wakes while torch loads
                    in_background(lambda: driver.cuInit(0))
                with collector_paused():
                    from fidwitness.encoders import kernels
                    from fidwitness.encoders.encoder import Encoder

                    if driver and self.is_inception:
                        in_background(kernels.wake_triton)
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

            found = Classifier(*networks.classifier(self.weights.path))
            cache.save("classifiers", key, found)
        return found

    @contextmanager
    def backend(self, pairs: int) -> Iterator[Backend]:
        """Yield where a search over that many `pairs` of images should run."""
        wanted, device = self.run.settings.device, self.built.device if self.built else None
        long = pairs * self.protocol.width > _WORTH_A_GPU * cores()
        if device is None and long and _cuda_driver(wanted):
            with collector_paused():
                from fidwitness.encoders import devices

            with suppress(InputError):  # nothing here needs the device that was named
                device = devices.choose(wanted, Host())
        if device is None or device.type != "cuda":
            yield HOST
        else:
            from fidwitness.encoders import devices, torch_state

            with torch_state.exact(device), devices.memory_errors():
                yield devices.neighbour_backend(device)


def _cuda_driver(device: str) -> ctypes.CDLL | None:
    """Return the driver, if there is one and `device` may mean it. To ask torch takes seconds."""
    with suppress(OSError):
        if device.startswith(("auto", "cuda")):
            return ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    return None
