"""DINOv2's class token after the last LayerNorm, as FD-DINOv2 uses it."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from fidwitness.errors import InputError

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
        try:
            from transformers import Dinov2Config, Dinov2Model
            from transformers.utils import logging
        except ImportError as error:
            raise InputError(
                f"--encoder {encoder} needs the transformers package. Install fidwitness with its "
                "dinov2 extra, or run `pip install transformers`."
            ) from error
        logging.disable_progress_bar()
        config = Dinov2Config(
            hidden_size=width,
            num_hidden_layers=_LAYERS[encoder],
            num_attention_heads=width // 64,
            image_size=224,
            patch_size=14,
        )
        name = "embeddings.position_embeddings"
        state = {**state, name: _positions(state[name].float())}
        loaded: Any = Dinov2Model.from_pretrained(
            None, config=config, state_dict=state, output_loading_info=True
        )
        model, loading = loaded
        if loading["missing_keys"]:
            raise KeyError(loading["missing_keys"])
        self.model, self.number_type = model.to(device, number_type).eval(), number_type

    def __call__(self, images: Tensor) -> Tensor:
        return self.model(images.to(self.number_type)).pooler_output.float()[:, :, None, None]


def _positions(table: Tensor) -> Tensor:
    """Shrink the position table as Meta's code does. transformers leaves out its offset of 0.1."""
    side = round((table.shape[1] - 1) ** 0.5)
    grid = table[:, 1:].unflatten(1, (side, side)).permute(0, 3, 1, 2)
    grid = functional.interpolate(grid, scale_factor=(_PATCHES + 0.1) / side, mode="bicubic")
    return torch.cat([table[:, :1], grid.flatten(2).transpose(1, 2)], dim=1)
