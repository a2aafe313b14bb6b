"""Which operators a network is made of: torch's plain ones, or the quickest on a device."""

import os
import shutil
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

import torch
from torch import Tensor

from fidwitness.encoders import cpu_kernels
from fidwitness.encoders.convolution import Direct, Layer, Pair, Pooling


@dataclass(frozen=True)
class Kernels:
    # Takes the weight, the bias, the stride, the padding and the shape of the inputs.
    convolution: Callable[[Tensor, Tensor | None, Pair, Pair, torch.Size], Layer]
    pool: Callable[[Pooling, Tensor], Tensor] = lambda how, x: how(x)


PLAIN = Kernels(lambda *layer: Direct(*layer[:-1]))


def tuned(device: torch.device) -> Kernels:
    if device.type == "cpu":
        return Kernels(cpu_kernels.convolution)
    if not has_triton(device):
        return PLAIN
    from fidwitness.encoders import tensor_cores

    return Kernels(lambda *layer: tensor_cores.Convolution(*layer[:-1]), tensor_cores.pool)


def wake_triton() -> None:
    """Before its first launch Triton hashes all its own files, which takes half a second."""
    import triton  # from the top, as other threads do, or their import locks could cross

    triton.runtime.cache.triton_key()


def has_triton(device: torch.device) -> bool:
    """Whether Triton can run here. It comes with torch on Linux, and builds a C extension."""
    if device.type != "cuda" or torch.version.hip or find_spec("triton") is None:
        return False
    compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")
    headers = os.path.exists(f"{sysconfig.get_config_var('INCLUDEPY')}/Python.h")
    return bool(compiler) and headers and torch.cuda.get_device_capability(device) >= (8, 0)
