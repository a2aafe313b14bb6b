"""DINOv2's class token after the last LayerNorm, as FD-DINOv2 uses it."""

import re
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from fidwitness.encoders.models import Forward, Model, OnHub, OwnResize, normalising

_LAYERS = {"dinov2-small": 12, "dinov2-large": 24}
_SIDE, _PATCH = 224, 14
_MEAN_AND_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def _resize(pixels: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(pixels).resize((_SIDE, _SIDE), Image.Resampling.BICUBIC))


def _build(
    encoder: str, state: dict[str, Any], width: int, device: Any, number_type: Any
) -> Forward:
    import torch
    from transformers import Dinov2Config, Dinov2Model

    config = Dinov2Config(
        hidden_size=width,
        num_hidden_layers=_LAYERS[encoder],
        num_attention_heads=width // 64,
        image_size=_SIDE,
        patch_size=_PATCH,
    )
    # Shrink the position table as Meta's code does. transformers leaves out its offset of 0.1.
    table = state[name := "embeddings.position_embeddings"].float()
    side = round((table.shape[1] - 1) ** 0.5)
    grid = table[:, 1:].unflatten(1, (side, side)).permute(0, 3, 1, 2)
    scale = (_SIDE // _PATCH + 0.1) / side
    grid = torch.nn.functional.interpolate(grid, scale_factor=scale, mode="bicubic")
    state = {**state, name: torch.cat([table[:, :1], grid.flatten(2).transpose(1, 2)], dim=1)}
    # Not `from_pretrained`, which patches parts of torch for every thread while it loads.
    with torch.device("meta"):
        model: torch.nn.Module = Dinov2Model(config)
    state = {_spelling(name): value for name, value in state.items()}
    own = {name: state[_spelling(name)] for name in model.state_dict()}
    model.load_state_dict(own, assign=True)
    model.to(device, number_type).eval()
    normalised = normalising(_MEAN_AND_SPREAD, device, number_type)
    return lambda images: model(normalised(images)).pooler_output.float()[:, :, None, None]


def _spelling(name: str) -> str:
    """Return a weight's name as later versions of transformers have it, such as `q_proj`."""
    name = re.sub(r"attention\.attention\.([qkv])\w+", r"attention.\1_proj", name)
    return name.removeprefix("dinov2.").replace("attention.output.dense", "attention.o_proj")


_model = partial(Model, build=_build, own_resize=OwnResize("dinov2", _resize), needs="transformers")
DINOV2_SMALL = _model(
    "dinov2-small",
    (384,),
    hub=OnHub(
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
)
DINOV2_LARGE = _model(
    "dinov2-large",
    (1024,),
    hub=OnHub(
        "facebook/dinov2-large",
        "47b73eefe95e8d44ec3623f8890bd894b6ea2d6c",
        "399fba97a95f22c36834418bc69373364a99af3a1153da1c0fb31db567c92e23",
    ),
)
