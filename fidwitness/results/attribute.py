"""What the user asked about in their own terms: the values of a table, and questions."""

from dataclasses import dataclass, field

from fidwitness.results.base import Shown
from fidwitness.table import TableRead


@dataclass(frozen=True, kw_only=True)
class Attribute:
    """One value of one column of the reals' table."""

    column: str
    value: str
    real_share: float  # among the reals that have any value in the column
    fake_share: float | None = None
    fake_share_interval: tuple[float, float] | None = None  # 95%, for this value alone
    p_value: float | None = None  # after allowing for all the values
    significant: bool = False
    # "counted" in the fakes' table or "estimated" from their looks; or else why there is no share:
    # the encoder leaves it "unseen", or it is "withheld" since the fakes are too unlike the reals.
    basis: str
    title: str = field(repr=False)

    @property
    def side(self) -> str:
        return "under" if (self.fake_share or 0) < self.real_share else "over"

    @property
    def verdict(self) -> str | None:
        return {"under": "rare", "over": "common"}[self.side] if self.significant else None


@dataclass(frozen=True)
class TableUsed(TableRead):
    side: str
    columns: list[str]


@dataclass(frozen=True, kw_only=True)
class Question:
    text: str
    side: str  # "under" if the fakes have less of it than the reals, else "over"
    p_value: float  # after allowing for all the questions
    significant: bool
    rather: str | None  # a phrase that better describes the difference, which is then not this
    real_share: float  # that are among its closest matches; no count of the thing itself
    fake_share: float
    real_images: list[str]  # the best matches
    fake_images: list[str]
    sheet: str | None = None
    shown: dict[str, list[Shown]] = field(repr=False, compare=False)  # by side
