"""The result of `compare`."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from fidwitness.maths.candidates import SIDES
from fidwitness.maths.discovery import is_large
from fidwitness.maths.scan import LEVEL
from fidwitness.results.base import Distance, Shown, top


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
    threshold: float | None = field(default=None, repr=False)
    squared: bool = field(default=False, repr=False)  # its scores are squares
    # Among the codes, or with a kernel among its features.
    direction: np.ndarray = field(repr=False, compare=False)
    real_scores: np.ndarray = field(repr=False, compare=False)
    fake_scores: np.ndarray = field(repr=False, compare=False)

    @property
    def description(self) -> str:
        named = self.label and f"{self.label_relation} {self.label}"
        remarks = "; ".join(filter(None, [", ".join(self.traits), named]))
        return f"images like these ({remarks})" if remarks else "images like these"

    @property
    def standing(self) -> str:
        """Why it is no finding, or nothing if it is one."""
        if self.significant:
            return ""
        if self.p_value is None:
            return "untested"
        if self.p_value > LEVEL:
            return "within noise"
        shares = self.real_share or 0, self.fake_share or 0
        more, fewer = shares if self.side == "under" else shares[::-1]
        return "part of another finding" if is_large(more, fewer) else "too slight to count"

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
    """Each image's scores, in name order: NaN, or -1 for a row, where there is none."""

    names: list[str]
    labels: list[str | None]
    realism: np.ndarray
    influence: np.ndarray  # how much the distance would fall without this image
    nearest: np.ndarray  # row on the other side
    nearest_distance: np.ndarray
    remoteness: np.ndarray  # of a real: nearest fake's distance over its own radius
    duplicate_of: np.ndarray  # row on the same side
    copy_of: np.ndarray  # of a fake: row of the real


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
    witness_title: str = field(default="", repr=False)  # of that distance, unless it is the default
    witness_bounds: tuple[float, float] | None = None
    witnesses: list[Witness]
    classes: list[ClassRow] = field(default_factory=list)
    raise_distance_most: list[str] = field(default_factory=list)
    least_covered: list[str] = field(default_factory=list)
    real_images: PerImage = field(repr=False, compare=False)
    fake_images: PerImage = field(repr=False, compare=False)

    @property
    def findings(self) -> list[Witness]:
        return [witness for witness in self.witnesses if witness.significant]

    def images(self, side: str) -> PerImage:
        return self.real_images if side == "real" else self.fake_images

    def numbered(self) -> Iterator[tuple[int, Witness]]:
        """Yield each witness with its rank on its own side."""
        for side in SIDES:
            yield from enumerate((w for w in self.witnesses if w.side == side), start=1)

    def highest(self, side: str, scores: np.ndarray) -> list[Shown]:
        return Shown.rows(side, self.images(side).names, top(scores))

    def sheet_rows(self, witness: Witness) -> dict[str, list[Shown]]:
        return {side: self.highest(side, witness.scores(side)) for side in ("real", "fake")}

    @property
    def extremes(self) -> dict[str, list[Shown]]:
        """The rows of images that a report shows besides the witnesses'."""
        return {
            "influence": self.highest("fake", self.fake_images.influence),
            "remote": self.highest("real", self.real_images.remoteness),
            "least": self.highest("fake", -self.fake_images.realism),
            "most": self.highest("fake", self.fake_images.realism),
        }

    @property
    def shown(self) -> list[Shown]:
        sheets = (row for w in self.witnesses for row in self.sheet_rows(w).values())
        pairs = (pair for check in self.checks for pair in check.shown)
        return [image for row in (*sheets, *self.extremes.values(), *pairs) for image in row]

    def scalars(self, prefix: str = "") -> dict[str, float]:
        return {**super().scalars(prefix), f"{prefix}findings": float(len(self.findings))}
