"""Inception-v3, arranged to run faster than pytorch-fid's and torchvision's.

The mathematics are the same: batch norm is folded into the weights, and average pooling moves
behind its 1x1 convolution, where there are fewer channels.
"""

import threading
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from fidwitness.encoders.convolution import Layer, Pooling
from fidwitness.encoders.kernels import Kernels
from fidwitness.encoders.rounding import weights_in

# How many of the layers come before pytorch-fid's codes of each width.
DEPTHS = {64: 4, 192: 7, 768: 15, 2048: 18}

# A block's branches, as chains of units. Units joined by + share their input and end the branch.
_A = ("1x1", "5x5_1 5x5_2", "3x3dbl_1 3x3dbl_2 3x3dbl_3")
_B = ("3x3", "3x3dbl_1 3x3dbl_2 3x3dbl_3")
_C = ("1x1", "7x7_1 7x7_2 7x7_3", "7x7dbl_1 7x7dbl_2 7x7dbl_3 7x7dbl_4 7x7dbl_5")
_D = ("3x3_1 3x3_2", "7x7x3_1 7x7x3_2 7x7x3_3 7x7x3_4")
_E = ("1x1", "3x3_1 3x3_2a+3x3_2b", "3x3dbl_1 3x3dbl_2 3x3dbl_3a+3x3dbl_3b")
_BLOCKS = {
    **dict.fromkeys(("5b", "5c", "5d"), _A),
    "6a": _B,
    **dict.fromkeys(("6b", "6c", "6d", "6e"), _C),
    "7a": _D,
    **dict.fromkeys(("7b", "7c"), _E),
}
_HALVE = Pooling(stride=2, padding=0)


class Inception:
    """Maps (n, 3, 299, 299) images in -1..1 to the last feature map, whose mean is the code."""

    def __init__(
        self,
        encoder: str,
        state: dict[str, Tensor],
        width: int,
        device: torch.device,
        number_type: torch.dtype,
        kernels: Kernels,
    ) -> None:
        as_in_fid = encoder == "inception-fid"
        if state["fc.weight"].shape != (1008 if as_in_fid else 1000, 2048):
            raise RuntimeError("the classifier is another network's")
        self.on_cpu = device.type == "cpu"
        # bfloat16 has too few digits for the first maps, of which small differences are taken.
        self.input_type = torch.float32 if number_type == torch.bfloat16 else number_type
        early = partial(_Unit, kernels, state, device, self.input_type)
        unit = partial(_Unit, kernels, state, device, number_type)
        halve = partial(kernels.pool, _HALVE)
        self.stem: list[Layer] = [
            early("Conv2d_1a_3x3", stride=2, padded=False),
            early("Conv2d_2a_3x3", padded=False),
            unit("Conv2d_2b_3x3"),
            halve,
            unit("Conv2d_3b_1x1"),
            unit("Conv2d_4a_3x3", padded=False),
            halve,
        ]
        del self.stem[DEPTHS[width] :]
        self.body: list[Layer] = [
            _Block(unit, kernels, name, as_in_fid)
            for name in list(_BLOCKS)[: DEPTHS[width] - len(self.stem)]
        ]

    def __call__(self, images: Tensor) -> Tensor:
        return _chain(self.body, self._after_stem(images)).float()

    def with_spatial(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return the last map, and sFID's features: the start of block 6d's 1x1 branch."""
        place = list(_BLOCKS).index("6d") + 1
        middle = _chain(self.body[:place], self._after_stem(images))
        spatial = middle[:, :7].permute(0, 2, 3, 1).flatten(1).float()
        return _chain(self.body[place:], middle).float(), spatial

    def _after_stem(self, images: Tensor) -> Tensor:
        images = images.to(self.input_type, memory_format=torch.channels_last)
        # One image's stem fills a core's cache; the body needs several to repay its weights.
        parts = [_chain(self.stem, x) for x in images.split(1 if self.on_cpu else len(images))]
        return parts[0] if len(parts) == 1 else torch.cat(parts)


class _Unit:
    """Convolution, batch norm and ReLU, by a method picked once the input's size is known.

    `between` is a linear step that commutes with the convolution, taken before the bias.
    """

    def __init__(
        self,
        kernels: Kernels,
        state: dict[str, Tensor],
        device: torch.device,
        number_type: torch.dtype,
        name: str,
        stride: int = 1,
        padded: bool = True,
        between: Layer | None = None,
    ) -> None:
        gain, shift, mean, variance = (
            state[f"{name}.bn.{part}"].float()
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / (variance + 0.001).sqrt()
        weight = state[f"{name}.conv.weight"].float() * scale[:, None, None, None]
        self.weight, self.number_type = weights_in(number_type, weight).to(device), number_type
        self.bias = (shift - mean * scale).to(device)
        self.make, self.stride, self.between = kernels.convolution, (stride, stride), between
        self.padding = (weight.shape[2] // 2, weight.shape[3] // 2) if padded else (0, 0)
        self.method: Layer | None = None
        self.lock = threading.Lock()

    def __call__(self, x: Tensor) -> Tensor:
        with self.lock:
            if self.method is None:
                bias = None if self.between else self.bias
                self.method = self.make(self.weight, bias, self.stride, self.padding, x.shape)
                del self.weight
        y = self.method(x.to(self.number_type))
        return self.between(y).add_(self.bias[:, None, None]).relu_() if self.between else y


class _Block:
    """Branches side by side, and one that pools. Blocks 6a and 7a halve the map."""

    def __init__(
        self, unit: Callable[..., Layer], kernels: Kernels, name: str, as_in_fid: bool
    ) -> None:
        def named(branch: str, **options: object) -> Layer:
            return unit(f"Mixed_{name}.branch{branch}", **options)

        halves = name.endswith("a")
        last = {"stride": 2, "padded": False} if halves else {}
        self.branches = [
            ([named(step) for step in steps], [named(end, **last) for end in ends.split("+")])
            for *steps, ends in map(str.split, _BLOCKS[name])
        ]
        pooling: list[Layer]
        if halves:
            pooling = [partial(kernels.pool, _HALVE)]
        # The FID network leaves padding out of its means, and takes a maximum in its last block.
        elif as_in_fid and name == "7c":
            pooling = [partial(kernels.pool, Pooling()), named("_pool")]
        else:
            mean = partial(kernels.pool, Pooling(mean=True, counts_padding=not as_in_fid))
            pooling = [named("_pool", between=mean)]
        self.branches.append((pooling[:-1], pooling[-1:]))

    def __call__(self, x: Tensor) -> Tensor:
        parts = []
        for steps, ends in self.branches:
            y = _chain(steps, x)
            parts += [end(y) for end in ends]
        return torch.cat(parts, dim=1)


def _chain(layers: list[Layer], x: Tensor) -> Tensor:
    for layer in layers:
        x = layer(x)
    return x
