"""Convolution and pooling on a GPU, as Triton kernels over maps with their channels last.

cuDNN must choose between float32 without tensor cores and TF32, which moves codes by 0.3%. Here
each float32 is split into two float16s, and three of their four products give its accuracy back.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn import functional

from fidwitness.encoders.convolution import Pair, Pooling

_PIXELS, _TERMS = 128, 32  # of a block: the quickest of ten shapes on an H100
_LARGEST_WEIGHT = 2**10  # so that the small halves of the others are not subnormal
_SIZES = ["pixels", "height", "width", "rows", "columns", "stride"]  # one kernel serves all layers


class Convolution:
    """relu(conv(x) + bias); without a bias, the convolution alone."""

    def __init__(self, weight: Tensor, bias: Tensor | None, stride: Pair, padding: Pair) -> None:
        self.outputs, _, *self.taps = weight.shape
        self.stride, self.padding, self.relu = stride[0], padding, int(bias is not None)
        self.block = 32 if self.outputs <= 32 else 64
        spare = -self.outputs % self.block
        # One row of a kernel meets one run of memory, so its taps and channels are one axis.
        runs = weight.float().permute(0, 2, 3, 1).flatten(2)
        runs = functional.pad(runs, (0, -runs.shape[2] % _TERMS, 0, 0, 0, spare))
        self.scale = runs.abs().amax((1, 2)).clamp_(min=1e-30) / _LARGEST_WEIGHT
        runs = (runs / self.scale[:, None, None]).contiguous()
        self.large = runs.half()
        self.small = (runs - self.large).half()
        self.bias = 0 * self.scale if bias is None else functional.pad(bias.float(), (0, spare))

    def __call__(self, x: Tensor) -> Tensor:
        x, y, sizes = _maps(x, self.outputs, self.taps, self.stride, self.padding)
        _convolve[(triton.cdiv(sizes[0], _PIXELS) * triton.cdiv(self.outputs, self.block),)](
            *(x, y, self.large, self.small, self.scale, self.bias, x.shape[1], self.outputs),
            *(*sizes, *self.taps, *self.padding, self.relu),
            PIXELS=_PIXELS,
            OUTPUTS=self.block,
            TERMS=_TERMS,
        )
        return y


def pool(how: Pooling, x: Tensor) -> Tensor:
    x, y, sizes = _maps(x, x.shape[1], [3, 3], how.stride, (how.padding, how.padding))
    _pool[(triton.cdiv(sizes[0], 16) * triton.cdiv(x.shape[1], 64),)](
        *(x, y, x.shape[1], *sizes, how.padding, int(how.mean), int(how.counts_padding)),
        PIXELS=16,
        CHANNELS=64,
    )
    return y


def _maps(
    x: Tensor, outputs: int, taps: list[int], stride: int, padding: Pair
) -> tuple[Tensor, Tensor, tuple[int, ...]]:
    """Return the input, room for the output, and the `_SIZES`."""
    count, _, *size = x.shape
    rows, columns = ((size[i] + 2 * padding[i] - taps[i]) // stride + 1 for i in (0, 1))
    y = x.new_empty(count, rows, columns, outputs).permute(0, 3, 1, 2)
    sizes = count * rows * columns, *size, rows, columns, stride
    return x.contiguous(memory_format=torch.channels_last), y, sizes


@triton.jit(do_not_specialize=[*_SIZES, "down", "across", "above", "before", "relu"])
def _convolve(  # type: ignore[no-untyped-def]  # Triton reads annotations as types of its own
    x, y, large, small, scale, bias, channels, outputs,
    pixels, height, width, rows, columns, stride, down, across, above, before, relu,
    PIXELS: tl.constexpr, OUTPUTS: tl.constexpr, TERMS: tl.constexpr,
):  # fmt: skip
    blocks = tl.cdiv(outputs, OUTPUTS)
    pixel = tl.program_id(0) // blocks * PIXELS + tl.arange(0, PIXELS)
    output = tl.program_id(0) % blocks * OUTPUTS + tl.arange(0, OUTPUTS)
    top = pixel // columns % rows * stride - above
    left = (pixel % columns * stride - before) * channels
    line, term = width * channels, tl.arange(0, TERMS)
    corner = (pixel // (rows * columns) * height + top) * line + left
    top = tl.where(pixel < pixels, top, height)
    steps = tl.cdiv(across * channels, TERMS)
    weights = output[None, :] * (down * steps * TERMS) + term[:, None]

    total = tl.zeros((PIXELS, OUTPUTS), tl.float32)
    for step in range(down * steps):
        row, start = step // steps, step % steps * TERMS
        along = (start + term)[None, :]
        inside = ((top + row >= 0) & (top + row < height))[:, None] & (along < across * channels)
        inside &= (along >= -left[:, None]) & (along < line - left[:, None])
        values = tl.load(x + row * line + (corner[:, None] + along), inside, 0.0)
        main = tl.load(large + step * TERMS + weights)
        if values.dtype == tl.float16:
            total = tl.dot(values, main, total)
        else:
            most = values.to(tl.float16)
            rest = tl.dot((values - most.to(tl.float32)).to(tl.float16), main)
            rest = tl.dot(most, tl.load(small + step * TERMS + weights), rest)
            # Tensor cores round sums towards zero. Adding outside them gives 40 times less error.
            total += tl.dot(most, main, rest)

    total = total * tl.load(scale + output)[None, :] + tl.load(bias + output)[None, :]
    total = tl.where((total < 0) & (relu != 0), 0.0, total)  # an overflow stays in sight
    wanted = (pixel < pixels)[:, None] & (output < outputs)[None, :]
    tl.store(y + pixel[:, None] * outputs + output[None, :], total.to(y.dtype.element_ty), wanted)


@triton.jit(do_not_specialize=[*_SIZES, "padding", "mean", "counts_padding"])
def _pool(  # type: ignore[no-untyped-def]
    x, y, channels, pixels, height, width, rows, columns, stride, padding, mean, counts_padding,
    PIXELS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    blocks = tl.cdiv(channels, CHANNELS)
    pixel = (tl.program_id(0) // blocks * PIXELS + tl.arange(0, PIXELS))[:, None]
    channel = (tl.program_id(0) % blocks * CHANNELS + tl.arange(0, CHANNELS))[None, :]
    wanted = (pixel < pixels) & (channel < channels)
    top, left = pixel // columns % rows * stride - padding, pixel % columns * stride - padding
    corner = ((pixel // (rows * columns) * height + top) * width + left) * channels + channel

    total, count = tl.zeros((PIXELS, CHANNELS), tl.float32), tl.zeros((PIXELS, 1), tl.float32)
    most = total - float("inf")
    for row in tl.static_range(3):
        for column in tl.static_range(3):
            inside = (top + row >= 0) & (top + row < height)
            inside &= (left + column >= 0) & (left + column < width)
            values = tl.load(x + corner + (row * width + column) * channels, wanted & inside, 0.0)
            total += values
            count += inside | (counts_padding != 0)
            most = tl.where(inside & ((values > most) | (values != values)), values, most)
    found = tl.where(mean != 0, total / count, most)
    tl.store(y + pixel * channels + channel, found.to(y.dtype.element_ty), wanted)
