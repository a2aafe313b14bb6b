"""The result of `compare`."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from fidwitness.maths.candidates import SIDES
from fidwitness.results.atlas import Ranking
from fidwitness.results.attribute import Attribute, Question, TableUsed
from fidwitness.results.base import ORIGINALS, Distance, Shown, Side, top
from fidwitness.results.change import Change, CopiesChange, DistanceChange, FaultChange
from fidwitness.results.fault import Fault, Variety
from fidwitness.results.witness import Witness


@dataclass(frozen=True)
class BothSides:
    under: float
    over: float


@dataclass(frozen=True)
class Realism:
    median: float | None
    held_out_real_median: float | None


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
    copy_of: np.ndarray  # of a fake: row among `Comparison.originals`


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
    attributes: list[Attribute] = field(default_factory=list)
    tables: list[TableUsed] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    # With words or questions: how many images of each side the text-image model saw for its tests.
    words_sample: dict[str, int] | None = None
    named_in_words: bool = field(default=False, repr=False)  # whether names were sought there
    raise_distance_most: list[str] = field(default_factory=list)
    least_covered: list[str] = field(default_factory=list)
    train: Side | None = None  # where copies were sought, if not among the reals
    train_names: list[str] = field(default_factory=list, repr=False, compare=False)
    # With a baseline: what changed from it to the fakes.
    baseline: Side | None = None
    change_summary: list[str] = field(default_factory=list)
    distance_change: DistanceChange | None = None
    copies_change: CopiesChange | None = None
    overall_changes: list[FaultChange] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    changed_most: list[str] = field(default_factory=list)  # names that both checkpoints have
    changed_pairs: dict[str, list[Shown]] = field(default_factory=dict, repr=False)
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

    @property
    def main_findings(self) -> list[Witness]:
        """The largest finding, and then the named ones, as a name says more than a size."""
        collapsed = any(fault.kind == "collapse" for fault in self.overall)
        found = sorted(self.findings, key=lambda w: -w.difference)
        found = [w for w in found if not (collapsed and w.view == "repeats")]
        return found[:1] + sorted(found[1:], key=lambda w: not w.remarks)

    @property
    def reconstructs(self) -> bool:
        """Whether each fake is meant to resemble the real of its name."""
        return any(check.kind == "reconstructions" for check in self.checks)

    @property
    def has_examples(self) -> bool:
        """Whether the sides have too little in common for their parts to be tested."""
        broken = any(fault.kind in ("collapse", "no-overlap") for fault in self.overall)
        return broken and self.witnesses[0].p_value is None

    @property
    def originals(self) -> tuple[str, list[str]]:
        """The side in which copies were sought, and its names."""
        return ("train", self.train_names) if self.train_names else ("real", self.real_images.names)

    @property
    def original(self) -> str:
        return ORIGINALS["train" if self.train else "real"]

    def images(self, side: str) -> PerImage:
        return self.real_images if side == "real" else self.fake_images

    def numbered(self) -> Iterator[tuple[int, Witness]]:
        """Yield each witness with its rank on its own side."""
        for side in SIDES:
            yield from enumerate((w for w in self.witnesses if w.side == side), start=1)

    def named_witnesses(self) -> Iterator[tuple[str, Witness]]:
        """Yield each witness, named as in "under-1"."""
        return ((f"{witness.side}-{rank}", witness) for rank, witness in self.numbered())

    @property
    def rankings(self) -> dict[str, Ranking]:
        """Those of the changes and the witnesses, by name."""
        every = (*self.named_changes(), *self.named_witnesses())
        return {name: w.ranking for name, w in every if isinstance(w, Witness) and w.ranking}

    def named_changes(self) -> Iterator[tuple[str, Change | FaultChange]]:
        """Yield those for the worse and then those for the better, named as in "worse-1"."""
        every: list[Change | FaultChange] = [*self.overall_changes, *self.changes]
        for change in ("worse", "better"):
            own = (each for each in every if each.change == change)
            yield from ((f"{change}-{n}", each) for n, each in enumerate(own, start=1))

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
        changed = [
            *(row for _, c in self.named_changes() for row in c.shown.values()),
            *self.changed_pairs.values(),
        ]
        asked = (row for question in self.questions for row in question.shown.values())
        rows = (*typical, *sheets, *asked, *self.extremes.values(), *pairs, *changed)
        return [image for row in rows for image in row]

    def scalars(self, prefix: str = "") -> dict[str, float]:
        return {**super().scalars(prefix), f"{prefix}findings": float(len(self.findings))}
