"""A weights file becomes a network. Files are never unpickled beyond tensors."""

import pickle
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from fidwitness.encoders import legacy
from fidwitness.encoders.catalogue import ENCODERS
from fidwitness.errors import InputError, reading
from fidwitness.protocol import Protocol

# Maps network input to a feature map (n, width, rows, columns), whose mean is the code.
Network = Callable[[Tensor], Tensor]


def build(protocol: Protocol, path: Path, device: torch.device) -> Network:
    if ENCODERS[protocol.encoder].family == "dinov2":
        from fidwitness.encoders.dinov2 import Dinov2 as Family
    else:
        from fidwitness.encoders.inception import Inception as Family  # type: ignore[assignment]
    state = _state(path)
    try:
        return Family(
            protocol.encoder, state, protocol.width, device, getattr(torch, protocol.number_type)
        )
    except torch.cuda.OutOfMemoryError:
        raise
    except (RuntimeError, KeyError) as error:
        raise InputError(
            f"{path}: these weights do not fit the network of {protocol.encoder}. "
            "Name their encoder with --encoder, or pass another file."
        ) from error


def classifier(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights and bias of Inception's last layer."""
    state = _state(path)
    return state["fc.weight"].float().numpy(), state["fc.bias"].float().numpy()


def imagenet_classes() -> list[str]:
    from torchvision.models import Inception_V3_Weights

    return list(Inception_V3_Weights.IMAGENET1K_V1.meta["categories"])


def _state(path: Path) -> dict[str, Tensor]:
    remedy = "Delete the file and download it again; --weights takes a state dict."
    with reading(path, "the weights", remedy):
        if path.suffix == ".safetensors":
            state = load_file(path)
        else:
            try:
                state = dict(_load(path))
            except Exception as error:  # torch's own message advises turning the safety off
                raise ValueError("it is damaged, or is not a plain state dict") from error
        if not all(value.sum().isfinite() for value in state.values()):
            raise ValueError("they hold NaN or infinity")
    return state


def _load(path: Path) -> Any:
    load = partial(torch.load, map_location="cpu", weights_only=True)
    try:
        return load(path)
    except pickle.UnpicklingError:
        return load(legacy.as_zip(path))
