"""The encoders on offer, and where their published weights are."""

from dataclasses import dataclass

from fidwitness import protocol


@dataclass(frozen=True)
class Entry:
    family: str
    widths: tuple[int, ...]  # the last is the default
    repository: str | None = None  # on Hugging Face


ENCODERS = {
    "inception-fid": Entry("inception", (64, 192, 768, 2048)),
    "inception-imagenet": Entry("inception", (64, 192, 768, 2048), "timm/inception_v3.tv_in1k"),
    "dinov2-small": Entry("dinov2", (384,), "facebook/dinov2-small"),
    "dinov2-large": Entry("dinov2", (1024,), "facebook/dinov2-large"),
}


def has_classifier(used: protocol.Protocol) -> bool:
    """Whether the codes are the input of Inception's last layer."""
    return used.encoder.startswith("inception") and used.width == 2048
