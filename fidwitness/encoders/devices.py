"""Choosing a device, and the torch settings that keep float32 exact on it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from fidwitness.encoders.convolution import onednn_computes
from fidwitness.errors import InputError, OutOfDeviceMemory, cause
from fidwitness.maths.pairs import Backend


def choose(name: str) -> torch.device:
    """Return the device called `name`; "auto" is CUDA, else Apple's MPS, else the CPU."""
    if name == "auto":
        name = (
            "cuda"
            if torch.cuda.is_available()
            else "mps"
            if torch.backends.mps.is_available()
            else "cpu"
        )
    try:
        device = torch.device(name)
        if device.type == "mps" and not torch.backends.mps.is_available():
            raise ValueError("this is not a Mac with a usable GPU")
        if device.type == "cuda" and device.index is None:
            rank = int(os.environ.get("LOCAL_RANK", 0))
            device = torch.device("cuda", rank % max(1, torch.cuda.device_count()))
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError, ValueError) as error:
        raise InputError(
            f"--device {name}: no such device here ({cause(error)}). "
            "Use --device cpu, or leave the option out."
        ) from error
    return device


def fast_number_type(device: torch.device) -> str:
    """Return the 16-bit type that the device computes in faster than in float32."""
    if device.type == "cpu":
        if onednn_computes(torch.bfloat16):
            return "bfloat16"
    elif device.type == "mps" or torch.cuda.get_device_capability(device) >= (7, 0):
        return "float16"
    raise InputError(
        f"--precision fast: this {device.type.upper()} has no fast 16-bit arithmetic, so it would "
        "gain nothing. Use --precision exact."
    )


def neighbour_backend(device: torch.device, block: int = 4096) -> Backend:
    """Return the operations that run a neighbour search on `device`."""
    return Backend(
        put=lambda array: torch.tensor(array, device=device),
        get=lambda tensor: tensor.cpu().numpy(),
        smallest=lambda rows, k, _: rows.topk(k, dim=1, largest=False, sorted=False).values,
        least=lambda rows: rows.amin(1),
        block=block,
    )


@contextmanager
def exact_streams() -> Iterator[None]:
    """Turn TF32 and autocast off and give each thread one core, for a while.

    The settings are global, and a training loop that calls us has its own.
    """
    backends: Any = torch.backends
    with ExitStack() as stack:
        if hasattr(backends, "fp32_precision"):  # torch 2.9 on, which forbids mixing the two ways
            for owner in (
                backends.cudnn.conv,
                backends.cuda.matmul,
                backends.mkldnn.conv,
                backends.mkldnn.matmul,
            ):
                stack.callback(setattr, owner, "fp32_precision", owner.fp32_precision)
                owner.fp32_precision = "ieee"
        else:
            stack.callback(setattr, backends.cudnn, "allow_tf32", backends.cudnn.allow_tf32)
            stack.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
            backends.cudnn.allow_tf32 = False
            torch.set_float32_matmul_precision("highest")
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        for kind in ("cpu", "cuda")[: 1 + torch.cuda.is_available()]:
            stack.enter_context(torch.autocast(kind, enabled=False))
        with memory_errors():
            yield


@contextmanager
def memory_errors() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if "out of memory" not in str(error):  # MPS has no exception type for it
            raise
        raise OutOfDeviceMemory(
            "The GPU is out of memory. Free it, or use --device cpu; finished work is kept."
        ) from error
