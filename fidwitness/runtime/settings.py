"""The options that every command shares."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, get_args, get_type_hints

import msgspec

from fidwitness.encoders.catalogue import ENCODERS
from fidwitness.errors import InputError, check_choice, option
from fidwitness.protocol import PixelRange, Precision, Preset, Resize
from fidwitness.store.cache import DEFAULT_LIMIT

_SWITCH = {"yes": "1", "on": "1", "no": "0", "off": "0"}
_WHOLE_NUMBERS = {
    "crop": (1, 8192),
    "count": (2, 2**31),
    "grid": (1, 8192),
    "dims": (1, 2**14),
    "batch_size": (1, 2**16),
    "num_workers": (0, 1024),
    "seed": (0, 2**63 - 1),
}


@dataclass(frozen=True)
class Settings:
    """Options left as None follow a reference file's protocol, or else the default."""

    encoder: str | None = None
    weights: Path | None = None
    preset: str | None = None
    resize: str | None = None
    crop: int | None = None
    precision: str | None = None
    dims: int | None = None
    pixel_range: str | None = None
    count: int | None = None
    grid: int | None = None
    skip_unreadable: bool = False
    device: str = "auto"
    batch_size: int | None = None
    num_workers: int | None = None
    cache_dir: Path | None = None
    cache_limit: int = DEFAULT_LIMIT  # bytes
    seed: int = 0

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Settings:
        """Pick the settings from a call's `arguments`, or else from FIDWITNESS_<NAME>."""
        kinds = get_type_hints(cls)
        values = {name: arguments[name] for name in kinds if arguments.get(name) is not None}
        for name, kind in kinds.items():
            variable = f"FIDWITNESS_{name.upper()}"
            if name not in values and (text := os.environ.get(variable)):
                if kind is bool:
                    text = _SWITCH.get(text.lower(), text)
                try:
                    as_is = name == "cache_limit" or Path in get_args(kind)
                    values[name] = text if as_is else msgspec.convert(text, kind, strict=False)
                except msgspec.ValidationError as error:
                    wanted = "yes or no" if kind is bool else "a whole number"
                    raise InputError(f"{variable}={text}: write {wanted}, or unset it.") from error
        for name in ("weights", "cache_dir"):
            if name in values:
                values[name] = path_of(name, values[name]).expanduser()
        if "device" in values:
            values["device"] = str(values["device"])
        if "cache_limit" in values:
            values["cache_limit"] = byte_count("cache_limit", values["cache_limit"])
        for name in _WHOLE_NUMBERS:
            if isinstance(values.get(name), Integral):  # NumPy's would not go into JSON
                values[name] = int(values[name])
        return cls(**values)

    def __post_init__(self) -> None:
        choices = {
            "encoder": tuple(ENCODERS),
            "preset": get_args(Preset),
            "resize": get_args(Resize),
            "precision": get_args(Precision),
            "pixel_range": get_args(PixelRange),
        }
        for name, allowed in choices.items():
            if (value := getattr(self, name)) is not None:
                check_choice(name, value, allowed)
        if not re.fullmatch(r"auto|(cpu|cuda|mps)(:\d+)?", self.device):
            raise InputError(
                f"{option('device', self.device)}: no such device. "
                f"Use {option('device', 'cpu')}, cuda, cuda:N or mps."
            )
        for name, (least, most) in _WHOLE_NUMBERS.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and least <= value <= most):
                raise InputError(
                    f"{option(name, value)}: use a whole number from {least} to {most}."
                )


def path_of(keyword: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise InputError(f"{option(keyword, value)}: this is not a path.")
    return Path(value)


def byte_count(keyword: str, size: str | float) -> int:
    """Return the bytes in a size such as "500MB" or "2 GiB"."""
    prefixes = list(enumerate("kmgt", start=1))
    units = {"": 1} | {p: 1000**n for n, p in prefixes} | {f"{p}i": 1024**n for n, p in prefixes}
    complaint = f"{option(keyword, size)}: write a size as 500MB or 20GB."
    return int(_quantity(str(size).lower().removesuffix("b"), units, complaint))


def seconds(keyword: str, age: str) -> float:
    """Return the seconds in an age such as "12h" or "30d". A bare number is days."""
    units = {"s": 1, "m": 60, "h": 3600, "w": 604800} | dict.fromkeys(
        ("", "d", "day", "days"), 86400
    )
    complaint = f"{option(keyword, age)}: write an age as 12h, 30d or 2w."
    return _quantity(str(age).lower(), units, complaint)


def _quantity(text: str, units: Mapping[str, int], complaint: str) -> float:
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*", text)
    if not match or match[2] not in units:
        raise InputError(complaint)
    return float(match[1]) * units[match[2]]
