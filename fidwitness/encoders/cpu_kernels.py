"""The quickest way to run each convolution on a CPU: by a rule, until a trial shows a better one.

`Transformed` multiplies less but moves more memory, and its products are MKL's where `Packed` is
oneDNN's. Which of them wins depends on how well each library suits the CPU at hand.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial

import torch
from torch import Tensor

from fidwitness.encoders.convolution import Direct, Layer, Packed, Pair, Transformed

_ROUNDS = 3
_CLEAR_WIN = 0.9  # of the time, so that noise seldom decides
# During a trial: whether the rival won, by the kind of layer.
_verdicts: ContextVar[dict[object, bool] | None] = ContextVar("verdicts", default=None)


def convolution(
    weight: Tensor, bias: Tensor | None, stride: Pair, padding: Pair, shape: torch.Size
) -> Layer:
    """Return relu(conv(x) + bias) for inputs of `shape`."""
    direct = partial(Packed, shape=shape) if onednn_computes(weight.dtype) else Direct
    untiled = partial(direct, weight, bias, stride, padding)
    # Thin layers spend the saving on moving memory, and only float32 can afford the rounding.
    wide = stride == (1, 1) and weight.shape[2:] != (1, 1) and weight.shape[1] >= 48
    if not wide or bias is None or weight.dtype != torch.float32:
        return untiled()
    kind = weight.shape[:2], weight[0, 0].numel(), shape[2:]
    return Rivals(Transformed(weight, bias, (shape[2], shape[3]), padding), untiled, kind)


def onednn_computes(number_type: torch.dtype) -> bool:
    """Whether this is an x86 build of torch, on a CPU where oneDNN takes `number_type`."""
    if not (torch.backends.mkldnn.is_available() and torch.backends.mkl.is_available()):
        return False
    if number_type == torch.bfloat16:
        return getattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", lambda: False)()
    return number_type == torch.float32


@contextmanager
def trial() -> Iterator[None]:
    """Have the layers that this thread runs time both of their ways, and keep the quicker."""
    token = _verdicts.set({})
    try:
        yield
    finally:
        _verdicts.reset(token)


class Rivals:
    """A layer that can be computed in a second way. Those of one `kind` share a trial."""

    def __init__(self, way: Layer, make_rival: Callable[[], Layer], kind: object) -> None:
        self.way, self.make_rival, self.kind = way, make_rival, kind

    def __call__(self, x: Tensor) -> Tensor:
        if (verdicts := _verdicts.get()) is not None:
            rival = cache(self.make_rival)
            if self.kind not in verdicts:
                verdicts[self.kind] = _beats(rival(), self.way, x)
            if verdicts[self.kind]:
                self.way = rival()
        return self.way(x)


def _beats(rival: Layer, holder: Layer, x: Tensor) -> bool:
    def seconds(layer: Layer) -> float:
        start = time.perf_counter()
        layer(x)
        return time.perf_counter() - start

    rivals, holders = zip(*[(seconds(rival), seconds(holder)) for _ in range(_ROUNDS)], strict=True)
    return min(rivals) < _CLEAR_WIN * min(holders)
