"""What all results share, and the two smallest."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np

from fidwitness import __version__
from fidwitness.codeset import FEW_IMAGES, MomentSet
from fidwitness.protocol import Protocol
from fidwitness.table import TableRead

SCHEMA = 1
SHOWN = 10  # images in a row of a sheet
ORIGINALS = {"real": "real", "train": "training"}  # the sides that can be copied, in words
_GRAVE = (
    "same-images",
    "same-as-baseline",
    "near-black",
    "grids",
    "range-mismatch",
    "channel-swap",
    "colour-mismatch",
)


def percent(share: float | None) -> str:
    """With a second decimal for a share that would else read as nothing."""
    return "n/a" if share is None else format(share, ".2%" if 5e-5 <= share < 5e-4 else ".1%")


@dataclass(frozen=True, kw_only=True)
class Record:
    schema: int = SCHEMA
    version: str = __version__
    seed: int
    protocol: Protocol

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain data. A value that could not be computed is None."""
        return plain(self)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def scalars(self, prefix: str = "") -> dict[str, float]:
        """Return the measured numbers under flat names, for TensorBoard or Weights & Biases."""
        data = self.to_dict()
        for name in ("schema", "seed", "protocol", "real", "fake", "baseline", "train"):
            data.pop(name, None)
        return dict(_flat(data, prefix))

    @property
    def shown(self) -> list[Shown]:
        """The images that its report displays."""
        return []

    def _repr_html_(self) -> str | None:
        """Give a notebook the page that `write.pages.for_notebook` left, if it did."""
        page = vars(self).get("_page")
        return page(self) if page else None


def plain(value: Any) -> Any:
    if is_dataclass(value):
        shown = [item.name for item in fields(value) if item.repr]
        return {name: plain(getattr(value, name)) for name in shown}
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _flat(data: dict[str, Any], prefix: str) -> Iterator[tuple[str, float]]:
    for name, value in data.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}/")
        elif isinstance(value, int | float):
            yield prefix + name, float(value)


@dataclass(frozen=True)
class Side:
    source: str
    count: int | None
    fingerprint: str
    skipped: list[str]

    @classmethod
    def of(cls, images: MomentSet) -> Side:
        return cls(images.source, images.count, images.fingerprint, images.skipped)


@dataclass(frozen=True)
class Shown:
    """An image that a report displays."""

    side: str
    row: int
    name: str

    @classmethod
    def rows(cls, side: str, names: Sequence[str], rows: Iterable[int]) -> list[Shown]:
        return [cls(side, int(row), names[row]) for row in rows]


@dataclass(frozen=True)
class Check:
    """Something that can make the comparison mislead."""

    kind: str
    message: str
    count: int | None = None
    pairs: list[tuple[str, str]] = field(default_factory=list)  # original, then its copy
    shown: list[tuple[Shown, Shown]] = field(default_factory=list, repr=False)

    @property
    def is_grave(self) -> bool:
        """Whether the distance then says nothing of the generator."""
        too_few = self.kind == "few-images" and (self.count or 0) < FEW_IMAGES
        return too_few or self.kind in _GRAVE


@dataclass(frozen=True, kw_only=True)
class Distance(Record):
    real: Side
    fake: Side
    fid: float | None  # None unless the weights are the published FID ones
    frechet_distance: float
    checks: list[Check]


@dataclass(frozen=True, kw_only=True)
class Reference(Record):
    source: Side
    out: str
    codes: str | None
    per_image: list[str]  # what the file holds of each image
    categories: list[str]  # the columns of a table of labels that it holds
    table: TableRead | None
    adm_images: int | None = None  # how many it holds for ADM's evaluator, if it was made for that


def top(scores: np.ndarray, count: int = SHOWN) -> list[int]:
    """Return the rows of the highest scores, highest first, passing over NaN."""
    rows = np.argsort(-scores, kind="stable")[:count]
    return rows[~np.isnan(scores[rows])].tolist()


def listed(items: Sequence[str]) -> str:
    joint = ", and " if len(items) > 2 or "," in items[0] else " and "
    return joint.join(filter(None, [", ".join(items[:-1]), items[-1]]))
