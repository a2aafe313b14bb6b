"""The result of `gate`."""

from dataclasses import dataclass, field

from fidwitness.results.base import Shown, Side
from fidwitness.results.comparison import Comparison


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
    # A breach gets a sheet of these rows, by heading, or else that of the best witness on `side`.
    shown: dict[str, list[Shown]] = field(default_factory=dict, repr=False)
    side: str | None = field(default=None, repr=False)
    number_format: str = field(default=".6g", repr=False)  # of the value and the limit
    detectable_loss: float | None = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class Gate(Comparison):
    passed: bool
    rules: list[Verdict]
    baseline: Side | None
    # The least part of a typical mode whose loss this gate would have caught four times in five.
    detectable_loss: float | None

    @property
    def shown(self) -> list[Shown]:
        rows = (row for rule in self.rules if not rule.passed for row in rule.shown.values())
        return super().shown + [image for row in rows for image in row]
