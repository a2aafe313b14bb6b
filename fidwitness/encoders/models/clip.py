"""CLIP's image embeddings, as CMMD and CLIP-FID use them."""

from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from fidwitness.encoders.models import Forward, Model, OnHub, OwnResize, normalising

_MEAN_AND_SPREAD = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
_SIDES = {"clip-b32": 224, "clip-l14-336": 336}


def _crop_first(pixels: np.ndarray, side: int = 336) -> np.ndarray:
    """As CMMD's own code does."""
    least = min(pixels.shape[:2])
    top, left = ((length - least) // 2 for length in pixels.shape[:2])
    square = Image.fromarray(pixels[top : top + least, left : left + least])
    return np.asarray(square.resize((side, side), Image.Resampling.BICUBIC))


def _resize_first(pixels: np.ndarray, side: int = 224) -> np.ndarray:
    """As clean-fid does, through torchvision."""
    height, width = (int(side * length / min(pixels.shape[:2])) for length in pixels.shape[:2])
    scaled = np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.BICUBIC))
    top, left = (round((length - side) / 2) for length in (height, width))
    return scaled[top : top + side, left : left + side]


def _build(
    encoder: str, state: dict[str, Any], width: int, device: Any, number_type: Any
) -> Forward:
    import torch
    from transformers import CLIPVisionConfig, CLIPVisionModelWithProjection

    hidden, _, patch, _ = state["vision_model.embeddings.patch_embedding.weight"].shape
    layers = [n for n in state if n.startswith("vision_model.") and n.endswith("fc1.weight")]
    config = CLIPVisionConfig(
        hidden_size=hidden,
        intermediate_size=len(state["vision_model.encoder.layers.0.mlp.fc1.weight"]),
        num_hidden_layers=len(layers),
        num_attention_heads=hidden // 64,
        image_size=_SIDES[encoder],
        patch_size=patch,
        projection_dim=width,
    )
    with torch.device("meta"):
        model: Any = CLIPVisionModelWithProjection(config)
    model.load_state_dict({name: state[name] for name in model.state_dict()}, assign=True)
    embeddings = model.vision_model.embeddings  # its one buffer is in no file
    embeddings.position_ids = torch.arange(embeddings.num_positions)[None]
    model.to(device, number_type).eval()
    normalised = normalising(_MEAN_AND_SPREAD, device, number_type)
    return lambda images: model(normalised(images)).image_embeds.float()[:, :, None, None]


_model = partial(Model, build=_build, needs="transformers")
# Neither is pinned, as we have had no copy to take a checksum of. A result records the file's.
_file = partial(OnHub, revision="main", sha256=None, file="pytorch_model.bin")
CLIP_B32 = _model(
    "clip-b32",
    (512,),
    hub=_file("openai/clip-vit-base-patch32"),
    own_resize=OwnResize("clip-fid", _resize_first),
)
CLIP_L14 = _model(
    "clip-l14-336",
    (768,),
    hub=_file("openai/clip-vit-large-patch14-336"),
    own_resize=OwnResize("cmmd", _crop_first),
)
