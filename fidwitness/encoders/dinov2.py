"""DINOv2's class token after the last LayerNorm, as FD-DINOv2 uses it."""

import re

import torch
from torch import Tensor
from torch.nn import functional

from fidwitness.encoders.catalogue import require_packages

_LAYERS = {"dinov2-small": 12, "dinov2-large": 24}
_PATCHES = 16  # along each side of a 224-pixel image


class Dinov2:
    """Maps normalised (n, 3, 224, 224) images to codes, shaped as a 1 x 1 feature map."""

    def __init__(
        self,
        encoder: str,
        state: dict[str, Tensor],
        width: int,
        device: torch.device,
        number_type: torch.dtype,
    ) -> None:
        require_packages(encoder)
        from transformers import Dinov2Config, Dinov2Model

        config = Dinov2Config(
            hidden_size=width,
            num_hidden_layers=_LAYERS[encoder],
            num_attention_heads=width // 64,
            image_size=224,
            patch_size=14,
        )
        name = "embeddings.position_embeddings"
        state = {**state, name: _positions(state[name].float())}
        # Not `from_pretrained`, which patches parts of torch for every thread while it loads.
        with torch.device("meta"):
            model: torch.nn.Module = Dinov2Model(config)
        state = {_spelling(name): value for name, value in state.items()}
        own = {name: state[_spelling(name)] for name in model.state_dict()}
        model.load_state_dict(own, assign=True)
        self.model, self.number_type = model.to(device, number_type).eval(), number_type

    def __call__(self, images: Tensor) -> Tensor:
        return self.model(images.to(self.number_type)).pooler_output.float()[:, :, None, None]


def _spelling(name: str) -> str:
    """Return a weight's name as later versions of transformers have it, such as `q_proj`."""
    name = re.sub(r"attention\.attention\.([qkv])\w+", r"attention.\1_proj", name)
    return name.removeprefix("dinov2.").replace("attention.output.dense", "attention.o_proj")


def _positions(table: Tensor) -> Tensor:
    """Shrink the position table as Meta's code does. transformers leaves out its offset of 0.1."""
    side = round((table.shape[1] - 1) ** 0.5)
    grid = table[:, 1:].unflatten(1, (side, side)).permute(0, 3, 1, 2)
    grid = functional.interpolate(grid, scale_factor=(_PATCHES + 0.1) / side, mode="bicubic")
    return torch.cat([table[:, :1], grid.flatten(2).transpose(1, 2)], dim=1)
