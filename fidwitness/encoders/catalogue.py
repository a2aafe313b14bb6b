"""The encoders on offer, and where their published weights are."""

from dataclasses import dataclass
from importlib.util import find_spec

from fidwitness import protocol
from fidwitness.errors import InputError, option


@dataclass(frozen=True)
class OnHub:
    """A `model.safetensors` on Hugging Face, pinned so that its codes never change."""

    repository: str
    revision: str
    sha256: str


@dataclass(frozen=True)
class Entry:
    family: str
    widths: tuple[int, ...]  # the last is the default
    hub: OnHub | None = None


ENCODERS = {
    "inception-fid": Entry("inception", (64, 192, 768, 2048)),
    "inception-imagenet": Entry(
        "inception",
        (64, 192, 768, 2048),
        OnHub(
            "timm/inception_v3.tv_in1k",
            "393d84cc85c467d8fbc0dc81a65c04e87a32572c",
            "9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb",
        ),
    ),
    "dinov2-small": Entry(
        "dinov2",
        (384,),
        OnHub(
            "facebook/dinov2-small",
            "ed25f3a31f01632728cabb09d1542f84ab7b0056",
            "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        ),
    ),
    "dinov2-large": Entry(
        "dinov2",
        (1024,),
        OnHub(
            "facebook/dinov2-large",
            "47b73eefe95e8d44ec3623f8890bd894b6ea2d6c",
            "399fba97a95f22c36834418bc69373364a99af3a1153da1c0fb31db567c92e23",
        ),
    ),
}


def require_packages(encoder: str) -> None:
    if ENCODERS[encoder].family == "dinov2" and find_spec("transformers") is None:
        raise InputError(
            f"{option('encoder', encoder)} needs the transformers package. Install fidwitness with "
            "its dinov2 extra, or run `pip install transformers`."
        )


def has_classifier(used: protocol.Protocol) -> bool:
    """Whether the codes are the input of Inception's last layer."""
    return used.encoder.startswith("inception") and used.width == 2048
