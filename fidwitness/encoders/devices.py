"""Choosing a device, and what it offers."""

import platform
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.nn import functional

from fidwitness.encoders.cpu_kernels import onednn_computes
from fidwitness.encoders.host import Host
from fidwitness.errors import InputError, OutOfDeviceMemory, cause, option
from fidwitness.maths.pairs import Backend

CPU = torch.device("cpu")
_BYTES_AN_IMAGE = 2**24  # on its way through a network
# Only torch's own allocator has an exception type. The driver, MPS, cuDNN and cuBLAS have words.
_NO_MEMORY = re.compile(r"out of memory|CU(DNN|BLAS)_STATUS_\w*ALLOC(ATION)?_FAILED")


def choose(name: str, host: Host) -> torch.device:
    """Return the device called `name`; "auto" is CUDA, else Apple's MPS, else the CPU."""
    wanted = name
    if name == "auto":
        has = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
        wanted = next((kind for kind in has if has[kind]), "cpu")
    try:
        return _tried(torch.device(wanted), host.local_rank)
    except (RuntimeError, AssertionError, ValueError, torch.cuda.DeferredCudaCallError) as error:
        if name == "auto":
            host.notice(f"The GPU cannot be used ({cause(error)}), so the CPU is.")
            return CPU
        raise InputError(
            f"{option('device', name)}: no such device can be used here ({cause(error)}). "
            f"Use {option('device', 'cpu')}, or leave the option out."
        ) from error


def _tried(device: torch.device, local_rank: int | None) -> torch.device:
    if device.type == "cpu":
        return device
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise ValueError("this is not a Mac with a usable GPU")
    if device.type == "cuda" and device.index is None:
        if local_rank is None:
            device = torch.device("cuda", torch.cuda.current_device())
        else:
            device = torch.device("cuda", local_rank % max(1, torch.cuda.device_count()))
    # A GPU that this build of torch has no kernels for fails only when one is run.
    x = torch.zeros(1, 1, 3, 3, device=device)
    functional.conv2d(x, x).cpu()
    return device


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{device} ({torch.cuda.get_device_name(device)})"
    if device.type == "cpu":
        return f"cpu ({platform.machine()}, {torch.backends.cpu.get_cpu_capability()})"
    return str(device)


def usual_batch(device: torch.device) -> int:
    """Return a batch size that leaves most of a GPU's free memory to others.

    To launch a batch takes as long whatever its size, and a large GPU gets through 128 sooner.
    """
    free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else 0
    return next((size for size in (512, 256) if 4 * size * _BYTES_AN_IMAGE <= free), 128)


def sender(device: torch.device) -> Callable[[list[Tensor]], list[Tensor]]:
    """Return what copies tensors to `device`. CUDA does so while it works on earlier ones."""
    if device.type != "cuda":
        return lambda parts: [part.to(device) for part in parts]
    copies = torch.cuda.Stream(device)

    def send(parts: list[Tensor]) -> list[Tensor]:
        # To pin them first saves no time, and would lock a gigabyte of memory.
        with torch.cuda.stream(copies):
            sent = [part.to(device, non_blocking=True) for part in parts]
        (work := torch.cuda.current_stream(device)).wait_stream(copies)
        for part in sent:
            part.record_stream(work)
        return sent

    return send


def fast_number_type(device: torch.device) -> str:
    """Return the 16-bit type that the device computes in faster than in float32."""
    if device.type == "cpu":
        if onednn_computes(torch.bfloat16):
            return "bfloat16"
    elif device.type == "mps" or torch.cuda.get_device_capability(device) >= (7, 0):
        return "float16"
    raise InputError(
        f"{option('precision', 'fast')}: this {device.type.upper()} has no fast 16-bit "
        f"arithmetic, so it would gain nothing. Use {option('precision', 'exact')}."
    )


def neighbour_backend(device: torch.device, block: int = 4096) -> Backend:
    """Return the operations that run a neighbour search on `device`."""
    return Backend(
        put=lambda array: torch.tensor(array, device=device),
        get=lambda tensor: tensor.cpu().numpy(),
        smallest=lambda rows, k, _: rows.topk(k, dim=1, largest=False, sorted=False).values,
        least=lambda rows: rows.amin(1),
        block=block,
        keeps=True,
    )


@contextmanager
def memory_errors() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not (isinstance(error, torch.cuda.OutOfMemoryError) or _NO_MEMORY.search(str(error))):
            raise
        raise OutOfDeviceMemory(
            f"The GPU is out of memory. Free it, or use {option('device', 'cpu')}; finished work "
            "is kept."
        ) from error
