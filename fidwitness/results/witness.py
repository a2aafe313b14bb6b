"""A kind of image that one side has more of."""

from dataclasses import dataclass, field

import numpy as np

from fidwitness.maths.discovery import is_large
from fidwitness.maths.scan import LEVEL
from fidwitness.results.atlas import Ranking
from fidwitness.results.attribute import Attribute

_SUBJECTS = {
    "repeats": "repeated images",
    "strays": "images that resemble no real",
    "neighbours": "scattered real images",
}


@dataclass(frozen=True, kw_only=True)
class Witness:
    """A direction along which one side has more images than the other."""

    side: str  # "under": too rare in fake; "over": too common
    view: str = (
        "encoder"  # where it was found; or "colour", "labels", "words", or a key of `_SUBJECTS`
    )
    label: str | None = None
    # "mostly" or "such as" for one of the user's labels, "looks like" for an ImageNet class.
    label_relation: str | None = None
    traits: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)  # confirmed phrases, best first
    gap: float | None = None
    p_value: float | None = None
    significant: bool = False
    real_share: float | None = None
    fake_share: float | None = None
    real_share_interval: tuple[float, float] | None = None
    fake_share_interval: tuple[float, float] | None = None
    frechet_share: float | None = None
    # Whether the estimate of class shares agrees that the labelled class itself is rare or common.
    whole_class: bool = False
    attribute: Attribute | None = field(default=None, repr=False)  # the same, of a table's value
    real_images: list[str]
    fake_images: list[str]
    sheet: str | None = None
    consequence: bool = field(default=False, repr=False)  # of a fault of the whole set
    mirrors: bool = field(default=False, repr=False)  # its shares plainly differ beside findings
    spoiled: bool = field(default=False, repr=False)  # its reals were given the fakes' faults
    rows: dict[str, list[int]] = field(repr=False)  # on its sheet, by side
    ranked: list[int] = field(default_factory=list, repr=False)  # the rows that can name it
    threshold: float | None = field(default=None, repr=False)
    squared: bool = field(default=False, repr=False)  # its scores are squares
    # Among the codes, or with a kernel among its features; empty if it was not found there.
    direction: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False, compare=False)
    # NaN for the images that its pass did not use.
    real_scores: np.ndarray = field(repr=False, compare=False)
    fake_scores: np.ndarray = field(repr=False, compare=False)

    @property
    def is_attribute(self) -> bool:
        """Whether its shares are those of a table's value, and not of a look."""
        return self.attribute is not None and self.view == "labels" and not len(self.direction)

    @property
    def has_name(self) -> bool:
        """In the user's terms, which ImageNet's classes are not."""
        return bool(self.words or (self.label and self.label_relation != "looks like"))

    @property
    def remarks(self) -> str:
        named = self.label and f"{self.label_relation} {self.label}"
        words = ", ".join(f'"{phrase}"' for phrase in self.words)
        return "; ".join(filter(None, [", ".join(self.traits), named, words]))

    @property
    def description(self) -> str:
        subject = _SUBJECTS.get(self.view, "images like these")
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
            return "part of another finding" if self.mirrors else "within noise"
        shares = self.real_share or 0, self.fake_share or 0
        more, fewer = shares if self.side == "under" else shares[::-1]
        return "part of another finding" if is_large(more, fewer) else "too slight to count"

    @property
    def difference(self) -> float:
        return abs((self.real_share or 0) - (self.fake_share or 0))

    @property
    def heavy(self) -> str:
        return "real" if self.side == "under" else "fake"

    @property
    def ranking(self) -> Ranking | None:
        known = {side: own for side, own in self._all_scores().items() if not np.isnan(own).all()}
        heavy = self.heavy if self.heavy in known else next(iter(known), None)
        return Ranking(known, self.threshold, heavy) if heavy else None

    def _all_scores(self) -> dict[str, np.ndarray]:
        return {"real": self.real_scores, "fake": self.fake_scores}

    def scores(self, side: str) -> np.ndarray:
        return self.real_scores if side == "real" else self.fake_scores
