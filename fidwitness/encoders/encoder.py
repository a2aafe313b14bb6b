"""Batches of pixels become codes, on any device. Safe to call from many threads."""

import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from fidwitness.encoders import cpu_kernels, devices, networks, resize, torch_state
from fidwitness.encoders.catalogue import ENCODERS
from fidwitness.encoders.host import Host
from fidwitness.encoders.inception import Inception
from fidwitness.encoders.models import Forward
from fidwitness.errors import InputError, OutOfDeviceMemory, option
from fidwitness.protocol import Protocol

# Above this many pixels an image is smaller as network input than as bytes, so the thread that
# decoded it resizes it, and a batch of photographs takes no more memory than any other.
LARGE = 600 * 600
MAX_FAST_ERROR, MIN_FAST_GAIN = 0.03, 1.1


class Encoder:
    def __init__(
        self,
        protocol: Protocol,
        weights: Path,
        device: str,
        batch_size: int | None,
        host: Host | None = None,
    ) -> None:
        self.protocol, self.weights, self.host = protocol, weights, host or Host()
        self.device = devices.choose(device, self.host)
        try:
            self.network = self._build(protocol)
        except OutOfDeviceMemory:
            if device != "auto":
                raise
            self.host.notice("The GPU has no room for the network, so the CPU is used.")
            self.device = devices.CPU
            self.network = self._build(protocol)
        if device == "auto":
            self.host.remark(f"Using {devices.describe(self.device)}.")
        self.on_cpu = self.device.type == "cpu"
        # On a CPU larger batches fall out of the cache, and on a GPU out of 32-bit addresses.
        wanted = batch_size or devices.usual_batch(self.device)
        self.batch_size = min(wanted, 4 if self.on_cpu else 1024)
        self._lock, self._tried = threading.Lock(), False
        self._send = devices.sender(self.device)

    def _build(self, protocol: Protocol) -> Forward:
        # In a new thread, which has none of the caller's modes, such as a default device.
        with self.running(), ThreadPoolExecutor(1) as apart:
            return apart.submit(
                networks.build, protocol, self.weights, self.device, self.host
            ).result()

    @contextmanager
    def running(self) -> Iterator[None]:
        with torch_state.exact(self.device), devices.memory_errors():
            yield

    def in_streams[A, B](
        self, work: Callable[[A], B], tasks: Iterable[A], threads: int
    ) -> Generator[B]:
        """Map work that uses the encoder over threads of our own, leaving the caller's as it is."""
        return torch_state.in_streams(self.device, self.running(), work, tasks, threads)

    def try_kernels(self) -> None:
        """Spend about two batches' time, once, on finding this CPU's quickest kernels."""

        def one_batch(pixels: np.ndarray) -> None:
            with cpu_kernels.trial():
                self.codes([self.stage(pixels)])

        if not self._tried and isinstance(self.network, Inception):
            self._tried = True
            list(self.in_streams(one_batch, [np.zeros((self.batch_size, 8, 8, 3), np.uint8)], 1))

    def stage(self, images: Any) -> Tensor:
        """Return a list or an array of uint8 images of one size, ready to be sent to the device."""
        if own := ENCODERS[self.protocol.encoder].own_resize:
            images = list(map(own.apply, images))
        staged = torch.from_numpy(np.asarray(images))
        # MPS shares its memory with the CPU, so it gains nothing from bytes.
        if staged.shape[1] * staged.shape[2] > LARGE or self.device.type == "mps":
            staged = resize.network_input(staged, str(self.protocol.resize))
        return staged

    @torch.inference_mode()
    def codes(self, staged: list[Tensor], spatial: bool = False) -> np.ndarray:
        """Return float32 codes of shape (n, width), followed by any `spatial` features."""
        if self.on_cpu:  # each thread is a stream on a core of its own
            codes = self._pooled(self._input(staged), spatial)
        elif self.device.type == "cuda":
            with torch.cuda.device(self.device):
                with self._lock:
                    codes = self._backing_off(staged, spatial).to("cpu", non_blocking=True)
                    done = torch.cuda.Event(blocking=True)
                    done.record()
                done.synchronize()  # outside the lock, so the next batch queues up behind this one
        else:
            with self._lock:
                codes = self._backing_off(staged, spatial).cpu()
        if not np.isfinite(values := codes.numpy()).all():
            raise InputError(
                f"{self.weights}: the network gives NaN or infinity with these weights in "
                f"{self.protocol.number_type}. Check the file, and use "
                f"{option('precision', 'exact')}."
            )
        return values

    @torch.inference_mode()
    def maps(self, staged: list[Tensor], directions: np.ndarray) -> np.ndarray:
        """Return each image's feature map along its own direction: (n, rows, columns)."""
        with nullcontext() if self.on_cpu else self._lock:
            features = torch.cat(
                [self.network(part).cpu() for part in self._input(staged).split(8)]
            )
        return np.einsum("ndhw,nd->nhw", features.numpy(), directions.astype(np.float32))

    @torch.inference_mode()
    def check_fast(self, staged: list[Tensor]) -> float:
        """Return the codes' mean relative error against float32; refuse if it is not worth it."""
        exact = self._build(replace(self.protocol, number_type="float32"))
        images, seconds, codes = self._input(staged), [], []
        for network in (exact, self.network):
            times = []
            for _ in range(3 if self.on_cpu else 1):
                start = time.perf_counter()
                result = network(images).mean((2, 3)).cpu()
                times.append(time.perf_counter() - start)
            seconds.append(min(times))
            codes.append(result)
        error = float(networks.relative_errors(codes[1], codes[0]).mean())
        fast, remedy = option("precision", "fast"), f"Use {option('precision', 'exact')}."
        if not error <= MAX_FAST_ERROR:
            raise InputError(
                f"{fast}: codes of these images would be off by {error:.1%}, and the limit is "
                f"{MAX_FAST_ERROR:.0%}. {remedy}"
            )
        if self.on_cpu and seconds[0] < MIN_FAST_GAIN * seconds[1]:
            raise InputError(
                f"{fast}: this CPU is no faster in {self.protocol.number_type}, so it would gain "
                f"nothing. {remedy}"
            )
        return error

    def _input(self, staged: list[Tensor]) -> Tensor:
        parts, preset = self._send(staged), str(self.protocol.resize)
        runs = [_joined(list(run)) for _, run in groupby(parts, lambda x: (x.shape[1:], x.dtype))]
        return _joined(
            [x if x.is_floating_point() else resize.network_input(x, preset) for x in runs]
        )

    def _pooled(self, images: Tensor, spatial: bool) -> Tensor:
        if not spatial:
            return self.network(images).mean((2, 3))
        last, middle = cast(Inception, self.network).with_spatial(images)
        return torch.cat([last.mean((2, 3)), middle], dim=1)

    def _backing_off(self, staged: list[Tensor], spatial: bool) -> Tensor:
        """Encode on an accelerator, halving the batch size for as long as memory runs out."""
        while True:
            try:
                with devices.memory_errors():
                    parts = _regroup(staged, self.batch_size)
                    return torch.cat([self._pooled(self._input(part), spatial) for part in parts])
            except OutOfDeviceMemory:
                if self.batch_size == 1:
                    raise
            self.batch_size //= 2
            (torch.mps if self.device.type == "mps" else torch.cuda).empty_cache()


def _joined(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)


def _regroup(staged: list[Tensor], size: int) -> list[list[Tensor]]:
    """Split staged images into batches of at most `size`, in order."""
    batches: list[list[Tensor]] = [[]]
    for piece in (piece for part in staged for piece in part.split(size)):
        if sum(map(len, batches[-1])) + len(piece) > size:
            batches.append([])
        batches[-1].append(piece)
    return batches
