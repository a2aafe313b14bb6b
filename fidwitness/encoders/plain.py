"""Inception-v3 as pytorch-fid and torchvision run it, from their own classes."""

import torch
from pytorch_fid import inception as fid_blocks
from torch import Tensor, nn
from torchvision.models.inception import Inception3

from fidwitness.encoders.inception import DEPTHS, STEM_DEPTH, stem_type


class Plain:
    """Takes and gives what `inception.Inception` does."""

    def __init__(
        self,
        encoder: str,
        state: dict[str, Tensor],
        width: int,
        device: torch.device,
        number_type: torch.dtype,
    ) -> None:
        with torch.device("meta"):
            model = architecture(encoder)
        used = {name: value for name, value in state.items() if not name.startswith("AuxLogits.")}
        model.load_state_dict(used, assign=True)
        layers = list(model.eval().requires_grad_(False).children())[: DEPTHS[width]]
        self.number_type = number_type
        self.stem = nn.Sequential(*layers[:STEM_DEPTH]).to(device, stem_type(number_type))
        self.body = nn.Sequential(*layers[STEM_DEPTH:]).to(device, number_type)

    def __call__(self, images: Tensor) -> Tensor:
        x = self.stem(images.to(stem_type(self.number_type)).contiguous())
        return self.body(x.to(self.number_type)).float()


def architecture(encoder: str) -> nn.Module:
    """Return the network without its weights."""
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
    return model
