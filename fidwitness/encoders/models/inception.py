"""Inception-v3, with the published FID weights or with ImageNet's."""

from functools import partial
from typing import Any

from fidwitness.encoders.models import Forward, Model, OnHub


def _build(
    encoder: str, state: Any, width: int, device: Any, number_type: Any, plain: bool = False
) -> Forward:
    from fidwitness.encoders import kernels
    from fidwitness.encoders.inception import Inception

    chosen = kernels.PLAIN if plain else kernels.tuned(device)
    return Inception(encoder, state, width, device, number_type, chosen)


_model = partial(
    Model,
    widths=(64, 192, 768, 2048),
    build=_build,
    plain=partial(_build, plain=True),
    is_inception=True,
)
INCEPTION_FID = _model("inception-fid")
INCEPTION_IMAGENET = _model(
    "inception-imagenet",
    hub=OnHub(
        "timm/inception_v3.tv_in1k",
        "393d84cc85c467d8fbc0dc81a65c04e87a32572c",
        "9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb",
    ),
)
