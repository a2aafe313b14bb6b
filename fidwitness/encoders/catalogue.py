"""The encoders on offer. A new one is an import here."""

# ruff: noqa: F401, I001
from fidwitness.encoders.models import Model

from fidwitness.encoders.models.inception import INCEPTION_FID, INCEPTION_IMAGENET
from fidwitness.encoders.models.dinov2 import DINOV2_SMALL, DINOV2_LARGE
from fidwitness.encoders.models.clip import CLIP_B32, CLIP_L14

ENCODERS = {model.name: model for model in list(globals().values()) if isinstance(model, Model)}
