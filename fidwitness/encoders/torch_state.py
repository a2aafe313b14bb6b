"""The torch settings that we need, in a process where a training loop may have its own."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from functools import partial
from typing import Any

import torch

from fidwitness import blas
from fidwitness.borrowing import shared_by_threads
from fidwitness.workers import ordered_map

_backends: Any = torch.backends
_thread_count = threading.Lock()


@contextmanager
def exact(device: torch.device) -> Iterator[None]:
    """Turn off TF32 and autocast, which would cost float32 half of its digits."""
    cuda = device.type == "cuda"
    with (
        _exact_products(),
        _exact_cudnn() if cuda else _exact_onednn(),
        torch.autocast("cpu", enabled=False),
        torch.autocast("cuda", enabled=False) if cuda else nullcontext(),
    ):
        yield


def in_streams[A, B](
    device: torch.device,
    within: AbstractContextManager,
    work: Callable[[A], B],
    tasks: Iterable[A],
    threads: int,
) -> Generator[B]:
    results = ordered_map(work, tasks, threads, partial(_start_stream, device))
    with within, blas.unshared() if device.type == "cpu" else nullcontext(), closing(results):
        yield from results


def _start_stream(device: torch.device) -> None:
    """Give the calling thread, which must be one of ours, one core and this device.

    Each thread has its own count, but setting it also sets the one that new threads start with.
    Another thread puts that back.
    """
    with _thread_count:
        usual = torch.get_num_threads()
        torch.set_num_threads(1)
        (restorer := threading.Thread(target=torch.set_num_threads, args=(usual,))).start()
        restorer.join()
    if device.type == "cuda":  # or the thread would take room on the first GPU
        torch.cuda.set_device(device)


@shared_by_threads
def _exact_products() -> Iterator[None]:
    owners = [_backends.cuda.matmul, _backends.mkldnn.matmul]
    get, put = torch.get_float32_matmul_precision, torch.set_float32_matmul_precision
    with _ieee(owners, (get, put, "highest")):
        yield


@shared_by_threads
def _exact_cudnn() -> Iterator[None]:
    cudnn = _backends.cudnn
    get, put = (partial(access, cudnn, "allow_tf32") for access in (getattr, setattr))
    with _ieee([cudnn.conv, cudnn.rnn], (get, put, False)):
        yield


@shared_by_threads
def _exact_onednn() -> Iterator[None]:
    with _ieee([_backends.mkldnn.conv]):
        yield


@contextmanager
def _ieee(
    owners: list[Any], older: tuple[Callable, Callable, object] | None = None
) -> Iterator[None]:
    """Change a precision where it is not yet exact, and put it back.

    `older` is the getter, setter and exact value of torch's older name for the setting. Its
    getter raises when the two ways disagree, so both are kept in step for other threads' sake.
    """
    with ExitStack() as stack:
        before = [(owner, owner.fp32_precision) for owner in owners]
        stack.callback(_put_back, before)
        with suppress(RuntimeError):  # the user has set it the newer way
            if older and (value := older[0]()) != older[2]:
                stack.callback(older[1], value)
                older[1](older[2])
        for owner in owners:
            if owner.fp32_precision not in ("none", "ieee"):
                owner.fp32_precision = "ieee"
        yield


def _put_back(precisions: list[tuple[Any, str]]) -> None:
    for owner, precision in precisions:
        if owner.fp32_precision != precision:
            owner.fp32_precision = precision
