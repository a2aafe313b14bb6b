"""Encoding on many processes under torchrun.

Rank 0 runs the command and owns the cache. The other ranks only serve: they are sent rows to
encode and send back codes, so they need the images and the weights but no shared cache.
Messages are MessagePack over gloo; nothing is pickled.
"""

import os
import queue
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from torch import distributed

from fidwitness.encoders import weights as weight_files
from fidwitness.encoders.encoder import Encoder
from fidwitness.encoders.host import Host
from fidwitness.errors import InputError, cause
from fidwitness.load import encoding
from fidwitness.load.encoding import Encoded
from fidwitness.load.opening import opened
from fidwitness.protocol import SPATIAL_WIDTH, Protocol
from fidwitness.runtime.network import Network
from fidwitness.runtime.settings import Settings
from fidwitness.sources.facts import FACTS
from fidwitness.sources.pictures import Selection
from fidwitness.sources.readers import Readers
from fidwitness.sources.source import Given
from fidwitness.sources.summaries import SUMMARIES
from fidwitness.workers import cores

# A serving rank waits through rank 0's whole analysis. A dead peer is noticed at once anyway.
_PATIENCE = timedelta(hours=24)


@dataclass(frozen=True)
class _Order:
    source: str
    names: list[str]
    digests: bytes
    protocol: Protocol
    settings: Settings
    sixteen_bit_range: str  # as rank 0 settled it
    extras: list[str]
    role: str


@dataclass(frozen=True)
class _Reply:
    places: list[int]  # in the order's names
    arrays: dict[str, bytes]
    failures: dict[int, str]


class Ranks:
    """This process's place among those that torchrun started."""

    def __init__(self) -> None:
        distributed.init_process_group("gloo", timeout=_PATIENCE)
        self.rank, self.size = distributed.get_rank(), distributed.get_world_size()
        self._unread: Callable[..., Iterator[Encoded]] | None = None  # of a job cut short

    def share(self, job: Selection, network: Network, extras: list[str]) -> Generator[Encoded]:
        """On rank 0: deal the rows out, encode one share, and yield all codes as they arrive."""
        protocol, settings = network.protocol, network.run.settings
        if self._unread:
            for _ in self._unread(wait=True):
                pass
        arrived: queue.SimpleQueue[Encoded | InputError | None] = queue.SimpleQueue()
        for rank in range(1, self.size):
            rows = job.rows[rank :: self.size]
            names, digests = [job.source.names[row] for row in rows], job.digests[rows].tobytes()
            order = _Order(
                job.source.name,
                names,
                digests,
                protocol,
                settings,
                job.pixel_range,
                extras,
                job.source.given.role,
            )
            _send(order, rank)
            threading.Thread(
                target=_collect, args=(rank, rows, protocol.width, arrived), daemon=True
            ).start()
        serving = self.size - 1

        def others(wait: bool) -> Iterator[Encoded]:
            nonlocal serving
            while serving and (wait or not arrived.empty()):
                message = arrived.get()
                if isinstance(message, InputError):
                    serving -= 1
                    raise message
                if message is None:
                    serving -= 1
                else:
                    yield message

        self._unread = others
        own = replace(job, rows=job.rows[:: self.size])
        with closing(_encode(own, network.encoder, settings, extras)) as chunks:
            for chunk in chunks:
                yield chunk
                yield from others(wait=False)
        yield from others(wait=True)
        self._unread = None

    def serve(self) -> None:
        """On the other ranks: fill orders until rank 0 is done."""
        with suppress(InputError, KeyboardInterrupt):  # rank 0 has stopped, and says why
            while (order := _receive(_Order | None, 0)) is not None:
                try:
                    for reply in _fill(order):
                        _send(reply, 0)
                    _send(None, 0)
                except InputError as error:
                    _send(str(error), 0)

    def dismiss(self) -> None:
        """On rank 0: let the others go. After an interrupted job, torchrun ends them."""
        if not self._unread:
            for rank in range(1, self.size):
                with suppress(InputError):
                    _send(None, rank)


def _fill(order: _Order) -> Iterator[_Reply]:
    given = Given(order.source, order.role, order.settings.pixel_range)
    source = opened(given, order.settings, lambda text: None).images
    row_of = {name: row for row, name in enumerate(source.names)} if source else {}
    if source is None or not row_of.keys() >= set(order.names):
        raise InputError(f"{order.source}: it holds other images here. Give every node the same.")
    place_of = {row_of[name]: place for place, name in enumerate(order.names)}
    digests = np.zeros((len(row_of), 16), np.uint8)
    digests[list(place_of)] = np.frombuffer(order.digests, np.uint8).reshape(-1, 16)
    job = Selection(
        source, sorted(place_of), digests, order.protocol.cropping, order.sixteen_bit_range
    )

    encoder = partial(_encoder, order.protocol, order.settings)
    for chunk in _encode(job, encoder, order.settings, order.extras):
        failures = {place_of[row]: why for row, why in chunk.failures.items()}
        places = [place_of[row] for row in chunk.rows]
        yield _Reply(places, {name: a.tobytes() for name, a in chunk.arrays.items()}, failures)


@cache
def _encoder(protocol: Protocol, settings: Settings) -> Encoder:
    weights = weight_files.find(protocol.encoder, settings.weights, lambda text: None)
    if weights.sha256 != protocol.weights_sha256:
        raise InputError(
            f"{weights.path}: these weights differ from rank 0's. Copy that file here."
        )
    host = Host(local_rank=int(os.environ.get("LOCAL_RANK", 0)))
    return Encoder(protocol, weights.path, settings.device, settings.batch_size, host)


def _encode(
    job: Selection, encoder: Callable[[], Encoder], settings: Settings, extras: list[str]
) -> Generator[Encoded]:
    """Encode on this rank's share of the machine's cores."""
    share = max(1, cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
    with closing(Readers(settings.num_workers or share)) as readers:
        yield from encoding.encode(job, encoder, readers, extras)


def _collect(rank: int, rows: list[int], width: int, arrived: queue.SimpleQueue) -> None:
    kinds = {"codes": np.dtype((np.float32, (width,))), "facts": FACTS, "summaries": SUMMARIES}
    kinds["spatial"] = np.dtype((np.float32, (SPATIAL_WIDTH,)))
    try:
        while (reply := _receive(_Reply | str | None, rank)) is not None:
            if isinstance(reply, str):
                raise InputError(f"Rank {rank}: {reply}")
            failures = {rows[place]: why for place, why in reply.failures.items()}
            done = [rows[place] for place in reply.places]
            arrays = {name: np.frombuffer(data, kinds[name]) for name, data in reply.arrays.items()}
            arrived.put(Encoded(failures, done, arrays))
        arrived.put(None)
    except InputError as error:
        arrived.put(error)


@contextmanager
def _talking_to(rank: int) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise InputError(
            f"Rank {rank} has stopped ({cause(error)[-80:]}). Run the same command again: "
            "the images encoded so far are kept."
        ) from error


def _send(message: object, rank: int) -> None:
    data = torch.frombuffer(
        bytearray(msgspec.msgpack.encode(message, enc_hook=str)), dtype=torch.uint8
    )
    with _talking_to(rank):
        distributed.send(torch.tensor([len(data)]), rank)
        distributed.send(data, rank)


def _receive(kind: Any, rank: int) -> Any:
    with _talking_to(rank):
        distributed.recv(length := torch.zeros(1, dtype=torch.int64), rank)
        distributed.recv(data := torch.empty(int(length), dtype=torch.uint8), rank)
    return msgspec.msgpack.decode(
        data.numpy().tobytes(), type=kind, dec_hook=lambda _, path: Path(path)
    )
