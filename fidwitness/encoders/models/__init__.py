"""A file per family of encoders, listed in `catalogue.py`. torch loads only when one is built."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from fidwitness.errors import InputError, option

if TYPE_CHECKING:
    import torch

# Maps images (n, 3, side, side) to a feature map (n, width, rows, columns), whose mean is the code.
Forward = Callable[["torch.Tensor"], "torch.Tensor"]
# Takes the encoder's name, its weights, the width, the device and the number type.
Builder = Callable[[str, dict[str, "torch.Tensor"], int, "torch.device", "torch.dtype"], Forward]


@dataclass(frozen=True)
class OnHub:
    """A file on Hugging Face, pinned so that its codes never change."""

    repository: str
    revision: str
    sha256: str | None
    file: str = "model.safetensors"


@dataclass(frozen=True)
class OwnResize:
    """A model's one way to fit uint8 pixels to its input. Its network then gets them in 0..1."""

    name: str  # in the protocol
    apply: Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Model:
    name: str  # as `--encoder` takes it
    widths: tuple[int, ...]  # the last is the default
    build: Builder
    hub: OnHub | None = None
    plain: Builder | None = None  # a slower network that `build`'s is checked against
    own_resize: OwnResize | None = None  # without one it takes Inception's input, by `--resize`
    is_inception: bool = False  # so it has heat maps, and a classifier on its widest codes
    needs: str | None = None  # an optional package

    def require_package(self) -> None:
        if self.needs and find_spec(self.needs) is None:
            raise InputError(
                f"{option('encoder', self.name)} needs the {self.needs} package. "
                f"Run `pip install {self.needs}`."
            )


def normalising(mean_and_spread: Any, device: Any, number_type: Any) -> Forward:
    import torch

    mean, spread = torch.tensor(mean_and_spread, dtype=torch.float32, device=device)[
        ..., None, None
    ]
    return lambda images: ((images - mean) / spread).to(number_type)
