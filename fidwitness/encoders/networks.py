"""A weights file becomes a network. Files are never unpickled beyond tensors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from fidwitness.encoders import devices, kernels
from fidwitness.encoders.catalogue import ENCODERS
from fidwitness.encoders.host import Host
from fidwitness.encoders.models import Builder, Forward
from fidwitness.errors import InputError, OutOfDeviceMemory, cause, option, reading
from fidwitness.protocol import Protocol
from fidwitness.store import torch_files

# How far a code may be from the plain network's, as a share of its length. In 16 bits this only
# catches a broken kernel; the rounding is measured on the user's own images.
_TOLERANCE, _FAST_TOLERANCE = 1e-4, 0.2


def build(protocol: Protocol, path: Path, device: torch.device, host: Host) -> Forward:
    """Return the tuned network if it gives the plain one's codes here, and else the plain one."""
    model, state = ENCODERS[protocol.encoder], read_state(path)
    model.require_package()

    @contextmanager
    def fitting() -> Iterator[None]:
        try:
            with devices.memory_errors():
                yield
        except (RuntimeError, KeyError) as error:
            raise InputError(
                f"{path}: these weights do not fit the network of {protocol.encoder}. "
                f"Name their encoder with {option('encoder')}, or pass another file."
            ) from error

    @fitting()
    def make(builder: Builder, number_type: str = protocol.number_type) -> Forward:
        kind = getattr(torch, number_type)
        return builder(protocol.encoder, state, protocol.width, device, kind)

    tuned = cache(partial(make, model.build))
    if (plain := model.plain) is None:
        return tuned()
    tolerance = _TOLERANCE if protocol.number_type == "float32" else _FAST_TOLERANCE
    made_by = (protocol.encoder, protocol.weights_sha256, protocol.width, protocol.number_type)
    fault = host.remember(
        (made_by, devices.describe(device), str(torch.__version__), kernels.has_triton(device)),
        lambda: _fault(tuned, fitting()(make(plain, "float32")), device, tolerance),
    )
    if not fault:
        return tuned()
    host.notice(
        f"On {devices.describe(device)} with torch {torch.__version__}, the tuned network "
        f"{fault}. Using the plain network, which is slower. Please report this."
    )
    return make(plain)


@torch.inference_mode()
def _fault(
    tuned: Callable[[], Forward], plain: Forward, device: torch.device, tolerance: float
) -> str:
    """Return how the tuned network fails on a coarse image and a fine one, or nothing."""
    rng = np.random.default_rng(0)
    noise = (rng.uniform(-1, 1, (1, 3, side, side)).astype(np.float32) for side in (8, 256))
    images = torch.cat(
        [functional.interpolate(torch.from_numpy(x), (299, 299), mode="bilinear") for x in noise]
    ).to(device)
    expected = torch.cat([plain(image).mean((2, 3)) for image in images.split(1)])
    try:
        with devices.memory_errors():
            error = float(relative_errors(tuned()(images).mean((2, 3)), expected).max())
    except OutOfDeviceMemory, MemoryError:
        raise
    except Exception as failure:  # a private operator may have gone, or changed in any way
        return f"fails ({cause(failure)})"
    return "" if error <= tolerance else f"gives codes that are off by {error:.2g} of their length"


def relative_errors(codes: Tensor, expected: Tensor) -> Tensor:
    """Return how far each code is from the expected one, as a share of that one's length."""
    return (codes - expected).norm(dim=1) / expected.norm(dim=1)


def classifier(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights and bias of Inception's last layer."""
    state = read_state(path)
    return state["fc.weight"].float().numpy(), state["fc.bias"].float().numpy()


def read_state(path: Path) -> dict[str, Tensor]:
    remedy = f"Delete the file and download it again; {option('weights')} takes a state dict."
    with reading(path, "the weights", remedy):
        if path.suffix == ".safetensors":
            state = load_file(path)
        else:
            try:
                state = dict(torch_files.load(path))
            except Exception as error:  # torch's own message advises turning the safety off
                raise ValueError("it is damaged, or is not a plain state dict") from error
        if not all(value.sum().isfinite() for value in state.values()):
            raise ValueError("they hold NaN or infinity")
    return state
