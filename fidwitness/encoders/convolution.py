"""Convolution, bias and ReLU as one layer, computed directly or with fewer multiplications."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fidwitness.encoders.bilinear import Algorithm, fourier, toom_cook

Pair = tuple[int, int]
Layer = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Pooling:
    """The greatest or the mean of each 3 x 3 window."""

    stride: int = 1
    padding: int = 1
    mean: bool = False
    counts_padding: bool = False

    def __call__(self, x: Tensor) -> Tensor:
        window = x, 3, self.stride, self.padding
        if self.mean:
            return functional.avg_pool2d(*window, count_include_pad=self.counts_padding)
        return functional.max_pool2d(*window)


class Direct(nn.Module):
    """relu(conv(x) + bias) by the device's own kernel; without a bias, the convolution alone."""

    def __init__(self, weight: Tensor, bias: Tensor | None, stride: Pair, padding: Pair) -> None:
        super().__init__()
        # In float32 cuDNN has only kernels with the channels first, and would convert each map.
        first = weight.is_cuda and weight.dtype == torch.float32
        self.layout = torch.contiguous_format if first else torch.channels_last
        self.weight = weight.contiguous(memory_format=self.layout)
        self.bias = None if bias is None else bias.to(weight.dtype)
        self.stride, self.padding = stride, padding

    def forward(self, x: Tensor) -> Tensor:
        x = x.contiguous(memory_format=self.layout)
        y = functional.conv2d(x, self.weight, self.bias, self.stride, self.padding)
        return y if self.bias is None else y.relu_()


class Packed(nn.Module):
    """`Direct` on a CPU, with the weights kept in oneDNN's layout and the ReLU fused.

    The bias stays in float32, which saves a third of bfloat16's error.
    Both operators are private to torch, so `networks.build` checks them before their first use.
    """

    def __init__(
        self, weight: Tensor, bias: Tensor | None, stride: Pair, padding: Pair, shape: torch.Size
    ) -> None:
        super().__init__()
        self.bias, self.layout = bias, (list(padding), list(stride), [1, 1], 1)
        self.weight = torch.ops.mkldnn._reorder_convolution_weight(weight, *self.layout, shape)

    def forward(self, x: Tensor) -> Tensor:
        x = x.contiguous(memory_format=torch.channels_last)
        activation = "none" if self.bias is None else "relu"
        return torch.ops.mkldnn._convolution_pointwise(
            x, self.weight, self.bias, *self.layout, activation, [], ""
        )


class Transformed(nn.Module):
    """relu(conv(x) + bias) at stride 1 on a CPU, by an `Algorithm` down the rows and one across.

    Tiles are gathered with the transformed axes first, so every step is a dense matrix product.
    """

    def __init__(self, weight: Tensor, bias: Tensor, size: Pair, padding: Pair) -> None:
        super().__init__()
        taps = weight.shape[2:]
        self.size = [size[i] + 2 * padding[i] - taps[i] + 1 for i in (0, 1)]
        axes = [_algorithm(size[i], taps[i], padding[i]) for i in (0, 1)]
        self.window = [axis.spread.shape[1] for axis in axes]
        self.step = [len(axis.restore) for axis in axes]
        self.tiles = [math.ceil(self.size[i] / self.step[i]) for i in (0, 1)]
        self.pad: list[int] = []
        for i in (1, 0):
            needed = (self.tiles[i] - 1) * self.step[i] + self.window[i]
            self.pad += [axes[i].padding, needed - size[i] - axes[i].padding]

        def tensor(matrix: np.ndarray) -> Tensor:
            return torch.from_numpy(np.ascontiguousarray(matrix)).to(weight)

        self.spread = [tensor(axis.spread) for axis in axes]
        self.restore = [tensor(axis.restore) for axis in axes]
        kernel = tensor(np.kron(axes[0].kernel, axes[1].kernel))
        self.weight = torch.tensordot(kernel, weight.permute(2, 3, 1, 0).flatten(0, 1), dims=1)
        self.bias = bias

    def forward(self, x: Tensor) -> Tensor:
        (rows, columns), channels = self.tiles, len(self.bias)
        y = x.new_empty(len(x), rows, self.step[0], columns, self.step[1], channels)
        # One large map fills a core's cache; small ones go together, to repay fetching the weights.
        together = 1 if min(self.size) > 32 else len(x)
        for images, out in zip(x.split(together), y.split(together), strict=True):
            self._convolve(images, out)
        y = y.view(len(x), rows * self.step[0], columns * self.step[1], channels)
        return y[:, : self.size[0], : self.size[1]].permute(0, 3, 1, 2)

    def _convolve(self, x: Tensor, out: Tensor) -> None:
        shape = (len(x), *self.tiles, len(self.bias))
        if any(self.pad):
            x = functional.pad(x, self.pad)
        x = x.unfold(2, self.window[0], self.step[0]).unfold(3, self.window[1], self.step[1])
        x = x.permute(4, 5, 0, 2, 3, 1)
        x = _along_both(self.spread, _scratch.take(x, *x.shape).copy_(x))
        x = _product(x.view(len(self.weight), math.prod(shape[:3]), -1), self.weight)
        x = _along_both(self.restore, x).view(*self.step, *shape)
        torch.add(x.permute(2, 3, 0, 4, 1, 5), self.bias, out=out).relu_()


class _Scratch(threading.local):
    """Two buffers a thread, used in turn, so that a chain of steps stays in the CPU's cache."""

    def __init__(self) -> None:
        self.buffers = [torch.empty(0, device="cpu")] * 2

    def take(self, like: Tensor, *shape: int) -> Tensor:
        """Return room that stays valid until the next call but one."""
        self.buffers.reverse()
        if len(self.buffers[0]) < (size := math.prod(shape)):
            with torch.inference_mode(False):  # it outlives the mode of this call
                self.buffers[0] = like.new_empty(size)
        return self.buffers[0][:size].view(shape)


_scratch = _Scratch()


def _algorithm(length: int, taps: int, padding: int) -> Algorithm:
    if taps == 7:
        return fourier(length, taps)
    if taps == 1:
        return toom_cook(1, 1, 0)
    # Tiles of more than eight points lose too many digits.
    outputs = min(range(2, 10 - taps), key=lambda m: math.ceil(length / m) * (m + taps - 1))
    return toom_cook(outputs, taps, padding)


def _along_both(matrices: list[Tensor], x: Tensor) -> Tensor:
    """Multiply the first axis of `x` by the first matrix, and the second by the second."""
    down, across = matrices
    if down.numel() > 1:
        x = _product(down[None], x.view(1, down.shape[1], -1))
    if across.numel() > 1:
        x = _product(across.expand(len(down), -1, -1), x.view(len(down), across.shape[1], -1))
    return x


def _product(left: Tensor, right: Tensor) -> Tensor:
    return torch.bmm(left, right, out=_scratch.take(left, *left.shape[:2], right.shape[2]))
