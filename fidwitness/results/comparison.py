"""The result of `compare`."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from fidwitness.maths.candidates import SIDES
from fidwitness.maths.discovery import is_large
from fidwitness.maths.scan import LEVEL
from fidwitness.results.base import Distance, Shown, top
from fidwitness.results.fault import Fault, Variety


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
    view: str = "encoder"  # where it was found; or "colour", "labels" or "repeats"
    label: str | None = None
    # "mostly" or "such as" for one of the user's labels, "looks like" for an ImageNet class.
    label_relation: str | None = None
    traits: list[str] = field(default_factory=list)
    gap: float | None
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
    consequence: bool = field(default=False, repr=False)  # of a fault of the whole set
    rows: dict[str, list[int]] = field(repr=False)  # on its sheet, by side
    ranked: list[int] = field(default_factory=list, repr=False)  # the rows that can name it
    threshold: float | None = field(default=None, repr=False)
    squared: bool = field(default=False, repr=False)  # its scores are squares
    # Among the codes, or with a kernel among its features; empty if it was not found there.
    direction: np.ndarray = field(repr=False, compare=False)
    # NaN for the reals that a second pass did not use.
    real_scores: np.ndarray = field(repr=False, compare=False)
    fake_scores: np.ndarray = field(repr=False, compare=False)

    @property
    def remarks(self) -> str:
        named = self.label and f"{self.label_relation} {self.label}"
        return "; ".join(filter(None, [", ".join(self.traits), named]))

    @property
    def description(self) -> str:
        subject = "repeated images" if self.view == "repeats" else "images like these"
        return f"{subject} ({self.remarks})" if self.remarks else subject

    @property
    def standing(self) -> str:
        """Why it is no finding, or nothing if it is one."""
        if self.significant:
            return ""
        if self.p_value is None:
            return "untested"
        if self.consequence:
            return "due to a fault throughout"
        if self.p_value > LEVEL:
            return "within noise"
        shares = self.real_share or 0, self.fake_share or 0
        more, fewer = shares if self.side == "under" else shares[::-1]
        return "part of another finding" if is_large(more, fewer) else "too slight to count"

    @property
    def difference(self) -> float:
        return abs((self.real_share or 0) - (self.fake_share or 0))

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
    # From the fakes' labels, or else from how they look. None if that cannot be trusted.
    estimated_fake_share: float | None
    estimated_fake_share_interval: tuple[float, float] | None  # 95%, for all classes at once
    verdict: str | None  # "rare", "common" or None
    fake_count: int | None  # this and the rest need labels on the fakes too
    precision: float | None
    coverage: float | None
    realism: float | None
    counted: bool  # its share is that of the fakes' labels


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
    summary: list[str] = field(default_factory=list)
    overall: list[Fault] = field(default_factory=list)
    unexplained: float | None = None  # the share of KID that no simulated fault removes
    unexplained_error: float = field(default=0.0, repr=False)  # its standard deviation by chance
    variety: Variety | None = None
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
    # The kinds of fault that were applied to the reals before the witnesses were sought.
    witnesses_beyond: list[str] = field(default_factory=list)
    classes: list[ClassRow] = field(default_factory=list)
    raise_distance_most: list[str] = field(default_factory=list)
    least_covered: list[str] = field(default_factory=list)
    # For the summary: whether nearly all images differ, whether a classifier tells the sides
    # apart, and whether more fakes copy a real than reals copy each other.
    all_differ: bool = field(default=False, repr=False)
    told_apart: bool = field(default=False, repr=False)
    copying: bool = field(default=False, repr=False)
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
        return {s: Shown.rows(s, self.images(s).names, rows) for s, rows in witness.rows.items()}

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
        typical = (row for fault in self.overall for row in fault.shown.values())
        return [
            image for row in (*typical, *sheets, *self.extremes.values(), *pairs) for image in row
        ]

    def scalars(self, prefix: str = "") -> dict[str, float]:
        return {**super().scalars(prefix), f"{prefix}findings": float(len(self.findings))}
