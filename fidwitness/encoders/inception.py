"""Inception-v3 from pytorch-fid's and torchvision's own classes, rewritten to run faster.

The rewrite changes no mathematics: batch norm is folded into the weights, average pooling
moves behind its 1x1 convolution where there are fewer channels, and the wide kernels use
fewer multiplications.
"""

import threading
from typing import Any

import torch
from pytorch_fid import inception as fid_blocks
from torch import Tensor, fx, nn
from torch.nn import functional
from torchvision.models.inception import BasicConv2d, Inception3

from fidwitness.encoders.convolution import fastest

# The layer after which pytorch-fid takes codes of each width.
_LAST_LAYER = {64: "maxpool1", 192: "maxpool2", 768: "Mixed_6e", 2048: "Mixed_7c"}


class Inception:
    """Maps (n, 3, 299, 299) images in -1..1 to the last feature map, whose mean is the code."""

    def __init__(
        self,
        encoder: str,
        state: dict[str, Tensor],
        width: int,
        device: torch.device,
        number_type: torch.dtype,
    ) -> None:
        self.number_type = number_type
        self.on_cpu = device.type == "cpu"
        self.stem, self.body = nn.Sequential(), nn.Sequential()
        for name, layer in _published(encoder, state).to(device).named_children():
            if name.startswith("Mixed"):
                self.body.append(_tuned(layer, number_type))
            else:
                # bfloat16 has too few digits for raw pixels: 8% error against 1.4%.
                self.stem.append(_tuned(layer, self.stem_type))
            if name == _LAST_LAYER[width]:
                break

    @property
    def stem_type(self) -> torch.dtype:
        return torch.float32 if self.number_type == torch.bfloat16 else self.number_type

    def __call__(self, images: Tensor) -> Tensor:
        images = images.to(self.stem_type, memory_format=torch.channels_last)
        # One image's stem fills a core's cache; the body needs several to repay its weights.
        parts = [self.stem(part) for part in images.split(1 if self.on_cpu else len(images))]
        return self.body(torch.cat(parts).to(self.number_type)).float()


def _published(encoder: str, state: dict[str, Tensor]) -> nn.Module:
    with torch.device("meta"):
        classes = 1008 if encoder == "inception-fid" else 1000
        model = Inception3(num_classes=classes, aux_logits=False, init_weights=False)
        if encoder == "inception-fid":
            # pytorch-fid's own constructor insists on its download, so we place its blocks.
            for name, width, pooled in (("5b", 192, 32), ("5c", 256, 64), ("5d", 288, 64)):
                setattr(model, f"Mixed_{name}", fid_blocks.FIDInceptionA(width, pooled))
            for name, width in (("6b", 128), ("6c", 160), ("6d", 160), ("6e", 192)):
                setattr(model, f"Mixed_{name}", fid_blocks.FIDInceptionC(768, width))
            model.Mixed_7b = fid_blocks.FIDInceptionE_1(1280)
            model.Mixed_7c = fid_blocks.FIDInceptionE_2(2048)
    used = {name: value for name, value in state.items() if not name.startswith("AuxLogits.")}
    model.load_state_dict(used, assign=True)
    return model.float().eval().requires_grad_(False)


class _Unit(nn.Module):
    """A folded convolution that picks its method once it has seen the size of its input."""

    def __init__(self, unit: BasicConv2d, number_type: torch.dtype) -> None:
        super().__init__()
        scale = unit.bn.weight / (unit.bn.running_var + unit.bn.eps).sqrt()
        self.weight = (unit.conv.weight * scale[:, None, None, None]).to(number_type)
        self.bias = (unit.bn.bias - unit.bn.running_mean * scale).to(number_type)
        self.stride, self.padding = unit.conv.stride, unit.conv.padding
        self.method: nn.Module | None = None
        self.lock = threading.Lock()

    def forward(self, x: Tensor, pooling: dict[str, Any] | None = None) -> Tensor:
        with self.lock:
            if self.method is None:
                bias = self.bias if pooling is None else None
                self.method = fastest(self.weight, bias, self.stride, self.padding, x.shape)
                del self.weight
        y = self.method(x)
        if pooling is not None:
            y = functional.avg_pool2d(y, **pooling).add_(self.bias[:, None, None]).relu_()
        return y


class _UnitsAreLeaves(fx.Tracer):
    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        return isinstance(module, _Unit)


def _tuned(layer: nn.Module, number_type: torch.dtype) -> nn.Module:
    if isinstance(layer, BasicConv2d):
        return _Unit(layer, number_type)
    if isinstance(layer, nn.MaxPool2d):
        return layer
    for name, child in list(layer.named_children()):
        setattr(layer, name, _Unit(child, number_type))
    graph = _UnitsAreLeaves().trace(layer)
    for node in list(graph.nodes):
        if node.target is functional.avg_pool2d:
            (unit,) = node.users
            unit.args = (node.args[0], dict(node.kwargs))
            graph.erase_node(node)
    return fx.GraphModule(layer, graph)
