"""Everything that can change a code. Codes from two protocols are never mixed."""

import hashlib
from dataclasses import asdict, dataclass
from typing import Literal

Resize = Literal["pytorch-fid", "tensorflow", "clean"]
Precision = Literal["exact", "fast"]
PixelRange = Literal["0..1", "-1..1", "0..255", "0..1023", "0..4095", "0..16383", "0..65535"]
Preset = Literal["pytorch-fid", "torch-fidelity", "clean-fid", "adm"]
Crop = tuple[int, str | None]  # the side, and the style

RESIZE_OF = {"pytorch-fid": "pytorch-fid", "clean-fid": "clean"}
RESIZE_OF |= dict.fromkeys(("torch-fidelity", "adm"), "tensorflow")
SPATIAL_WIDTH = 17 * 17 * 7  # of sFID's features

FID_SHA256 = "6726825d0af5f729cebd5821db510b11b1cfad8faad88a03f1befd49fb9129b2"

# Raise this when content with the same digest would decode to other pixels or facts.
DECODING_RULES = 1


@dataclass(frozen=True)
class Protocol:
    """How images became codes. Device, batch size and rank count only move the last digits."""

    encoder: str
    weights_sha256: str | None = None
    resize: str | None = None
    crop: int | None = None
    precision: str = "exact"
    number_type: str = "float32"
    width: int = 2048
    decoding: int = DECODING_RULES
    crop_style: str | None = None  # "adm", if the crop is that tool's

    @property
    def cropping(self) -> Crop | None:
        return None if self.crop is None else (self.crop, self.crop_style)

    @property
    def pixels_key(self) -> str:
        """Identifies the pixels that an encoder is given, whichever it is."""
        return f"{self.decoding}-{self.crop or 0}{self.crop_style or ''}"

    @property
    def has_fid_weights(self) -> bool:
        return self.encoder == "inception-fid" and self.weights_sha256 == FID_SHA256

    @property
    def is_fid(self) -> bool:
        """Whether the Fréchet distance between such codes may be called FID."""
        return self.has_fid_weights and self.width == 2048

    @property
    def distance_name(self) -> str:
        return "FID" if self.is_fid else "Fréchet distance"

    @property
    def key(self) -> str:
        """Names a folder in users' caches, so a field that is not in use must not move it."""
        used = {k: v for k, v in asdict(self).items() if k != "crop_style" or v}
        return hashlib.sha256(repr(used).encode()).hexdigest()[:16]

    def differences(self, other: Protocol) -> str:
        """Return the fields that differ, as in "resize clean against tensorflow"."""
        theirs = asdict(other)
        return ", ".join(
            f"{field} {str(ours)[:20]} against {str(theirs[field])[:20]}"
            for field, ours in asdict(self).items()
            if ours != theirs[field]
        )
