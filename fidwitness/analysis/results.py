"""What the commands return. Field names are the keys of the JSON output."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np

from fidwitness import __version__
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.protocol import Protocol

SCHEMA = 1
SHOWN = 10  # images in a row of a sheet
PRIVATE = {"json": False}


@dataclass(frozen=True, kw_only=True)
class Record:
    schema: int = SCHEMA
    version: str = __version__
    seed: int
    protocol: Protocol
    # Set by the API to a function that renders this result for a notebook.
    view: Any = field(default=None, repr=False, compare=False, metadata=PRIVATE)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain data. A value that could not be computed is None."""
        return plain(self)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def scalars(self, prefix: str = "") -> dict[str, float]:
        """Return the measured numbers under flat names, for TensorBoard or Weights & Biases."""
        data = self.to_dict()
        for name in ("schema", "seed", "protocol", "real", "fake"):
            data.pop(name, None)
        return dict(_flat(data, prefix))

    def _repr_html_(self) -> str | None:
        view: Callable[[Record], str] | None = self.view
        return view(self) if view else None


def plain(value: Any) -> Any:
    if is_dataclass(value):
        shown = [item.name for item in fields(value) if item.metadata.get("json", True)]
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
    def of(cls, images: CodeSet) -> "Side":
        return cls(images.source, images.count, images.fingerprint, images.skipped)


@dataclass(frozen=True)
class Shown:
    """An image that a report displays."""

    side: str
    row: int


@dataclass(frozen=True)
class Check:
    """Something that can make the comparison mislead."""

    kind: str
    message: str
    count: int | None = None
    pairs: list[tuple[str, str]] = field(default_factory=list)  # original, then its copy
    shown: list[tuple[Shown, Shown]] = field(default_factory=list, repr=False, metadata=PRIVATE)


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


@dataclass(frozen=True)
class BothSides:
    under: float
    over: float


@dataclass(frozen=True)
class Realism:
    median: float | None
    held_out_real_median: float | None


@dataclass(frozen=True, kw_only=True)
class Witness:
    """A direction along which one side has more images than the other."""

    side: str  # "under": too rare in fake; "over": too common

    label: str | None = None
    # "mostly" or "such as" for one of the user's labels, "looks like" for an ImageNet class.
    label_relation: str | None = None
    traits: list[str] = field(default_factory=list)
    gap: float
    p_value: float | None = None
    significant: bool = False
    real_share: float | None = None
    fake_share: float | None = None
    real_share_interval: tuple[float, float] | None = None
    fake_share_interval: tuple[float, float] | None = None
    frechet_share: float | None
    # Whether the estimate of class shares agrees that the labelled class itself is rare or common.
    whole_class: bool = False
    real_images: list[str]
    fake_images: list[str]
    sheet: str | None = None
    threshold: float | None = field(default=None, repr=False, metadata=PRIVATE)
    squared: bool = field(default=False, repr=False, metadata=PRIVATE)  # its scores are squares
    # Among the codes, or with a kernel among its features.
    direction: np.ndarray = field(repr=False, compare=False, metadata=PRIVATE)
    real_scores: np.ndarray = field(repr=False, compare=False, metadata=PRIVATE)
    fake_scores: np.ndarray = field(repr=False, compare=False, metadata=PRIVATE)

    @property
    def description(self) -> str:
        named = self.label and f"{self.label_relation} {self.label}"
        remarks = "; ".join(filter(None, [", ".join(self.traits), named]))
        return f"images like these ({remarks})" if remarks else "images like these"

    @property
    def heavy(self) -> str:
        return "real" if self.side == "under" else "fake"

    def scores(self, side: str) -> np.ndarray:
        return self.real_scores if side == "real" else self.fake_scores


@dataclass(frozen=True)
class ClassRow:
    label: str
    real_count: int
    real_share: float
    estimated_fake_share: float  # from how the fakes look, whatever their labels say
    verdict: str | None  # "rare", "common" or None
    fake_count: int | None  # this and the rest need labels on the fakes too
    precision: float | None
    coverage: float | None
    realism: float | None


@dataclass(frozen=True)
class PerImage:
    """Scores in name order; a score that could not be computed is None."""

    names: list[str]
    labels: list[str | None]
    realism: np.ndarray | None = None
    influence: np.ndarray | None = None  # how much the distance would fall without this image
    nearest: np.ndarray | None = None  # row on the other side
    nearest_distance: np.ndarray | None = None
    remoteness: np.ndarray | None = None  # of a real: nearest fake's distance over its own radius
    duplicate_of: np.ndarray | None = None  # row on the same side, or -1
    copy_of: np.ndarray | None = None  # of a fake: row of the real, or -1


@dataclass(frozen=True, kw_only=True)
class Comparison(Distance):
    standard_error: float | None = None
    noise_floor: float | None = None
    frechet_infinity: float | None = None
    max_sliced_bures: BothSides
    bures_noise_floor: float | None = None
    kid: float | None = None
    precision: float | None = None
    recall: float | None = None
    density: float | None = None
    coverage: float | None = None
    inception_score: float | None = None
    inception_score_std: float | None = None
    realism: Realism = Realism(None, None)
    copies: int | None = None
    witness: str = "bures"
    kernel: str = "linear"
    bandwidth: float | None = None
    witness_distance: float
    witness_bounds: tuple[float, float] | None = None
    witnesses: list[Witness]
    classes: list[ClassRow] = field(default_factory=list)
    raise_distance_most: list[str] = field(default_factory=list)
    least_covered: list[str] = field(default_factory=list)
    real_images: PerImage = field(repr=False, compare=False, metadata=PRIVATE)
    fake_images: PerImage = field(repr=False, compare=False, metadata=PRIVATE)

    @property
    def findings(self) -> list[Witness]:
        return [witness for witness in self.witnesses if witness.significant]

    def images(self, side: str) -> PerImage:
        return self.real_images if side == "real" else self.fake_images

    def scalars(self, prefix: str = "") -> dict[str, float]:
        return {**super().scalars(prefix), f"{prefix}findings": float(len(self.findings))}


@dataclass(frozen=True)
class Verdict:
    """One rule of a gate."""

    rule: str
    passed: bool
    value: float
    limit: float
    message: str
    label: str | None = None  # of a lost mode
    real_images: list[str] = field(default_factory=list)
    sheet: str | None = None
    shown: dict[str, list[Shown]] = field(default_factory=dict, repr=False, metadata=PRIVATE)


def top(scores: np.ndarray | None, count: int = SHOWN) -> list[int]:
    """Return the rows of the highest scores, highest first."""
    if scores is None:
        return []
    rows = np.argsort(-scores, kind="stable")[:count]
    return rows[~np.isnan(scores[rows])].tolist()
