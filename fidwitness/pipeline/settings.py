"""The options that every command shares."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args, get_type_hints

import msgspec

from fidwitness import methods
from fidwitness.errors import InputError
from fidwitness.protocol import EncoderName, PixelRange, Precision, Resize


@dataclass(frozen=True)
class Settings:
    """Options left as None follow a reference file's protocol, or else the default."""

    encoder: str | None = None
    weights: Path | None = None
    resize: str | None = None
    crop: int | None = None
    precision: str | None = None
    dims: int | None = None
    pixel_range: str | None = None
    skip_unreadable: bool = False
    device: str = "auto"
    batch_size: int | None = None
    num_workers: int | None = None
    cache_dir: Path | None = None
    cache_limit: int | None = None  # bytes
    seed: int = 0

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Settings":
        """Return the settings from `options`, and for those not given from FIDWITNESS_<NAME>."""
        values = {name: value for name, value in options.items() if value is not None}
        for name, kind in get_type_hints(cls).items():
            variable = f"FIDWITNESS_{name.upper()}"
            if name not in values and (text := os.environ.get(variable)):
                try:
                    values[name] = (
                        text
                        if name == "cache_limit" or Path in get_args(kind)
                        else msgspec.convert(text, kind, strict=False)
                    )
                except msgspec.ValidationError as error:
                    raise InputError(f"{variable}={text}: {error}. Correct or unset it.") from error
        for name, convert in (
            ("weights", _path),
            ("cache_dir", _path),
            ("device", str),
            ("cache_limit", byte_count),
        ):
            if name in values:
                values[name] = convert(values[name])  # type: ignore[operator]
        return cls(**values)

    def __post_init__(self) -> None:
        choices = {
            "encoder": EncoderName,
            "resize": Resize,
            "precision": Precision,
            "pixel_range": PixelRange,
        }
        for name, kind in choices.items():
            if (value := getattr(self, name)) is not None:
                methods.check(option(name), value, get_args(kind))
        if not re.fullmatch(r"auto|(cpu|cuda|mps)(:\d+)?", self.device):
            raise InputError(
                f"--device {self.device}: no such device. Use --device cpu, cuda, cuda:N or mps."
            )
        ranges = {
            "crop": (1, 8192),
            "batch_size": (1, 2**16),
            "num_workers": (0, 1024),
            "seed": (0, 2**63 - 1),
        }
        for name, (least, most) in ranges.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise InputError(f"{option(name)} {value}: use a number from {least} to {most}.")


def option(field: str) -> str:
    return "--" + field.replace("_", "-")


def byte_count(size: str | float) -> int:
    """Return the bytes in a size such as "500MB" or "2 GiB"."""
    units = {
        "": 1,
        "k": 10**3,
        "m": 10**6,
        "g": 10**9,
        "t": 10**12,
        "ki": 2**10,
        "mi": 2**20,
        "gi": 2**30,
        "ti": 2**40,
    }
    return int(
        _quantity(
            str(size).lower().removesuffix("b"), units, f"{size}: write a size as 500MB or 20GB."
        )
    )


def seconds(age: str) -> float:
    """Return the seconds in an age such as "12h" or "30d". A bare number is days."""
    units = {
        "": 86400,
        "s": 1,
        "m": 60,
        "h": 3600,
        "d": 86400,
        "day": 86400,
        "days": 86400,
        "w": 604800,
    }
    return _quantity(str(age).lower(), units, f"{age}: write an age as 12h, 30d or 2w.")


def _quantity(text: str, units: Mapping[str, int], complaint: str) -> float:
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*", text)
    if not match or match[2] not in units:
        raise InputError(complaint)
    return float(match[1]) * units[match[2]]


def _path(path: str | Path) -> Path:
    return Path(path).expanduser()
