"""The result of `gate`."""

from dataclasses import dataclass, field

from fidwitness.results.base import Shown
from fidwitness.results.change import Change, FaultChange
from fidwitness.results.comparison import Comparison


@dataclass(frozen=True)
class Verdict:
    """One rule of a gate."""

    rule: str
    passed: bool | None  # None if it was not judged
    value: float | None
    limit: float | None
    message: str
    label: str | None = None  # of a kind of image, or the kind of a fault
    real_images: list[str] = field(default_factory=list)
    sheet: str | None = None
    skipped: bool = False  # it was not judged, nobody asked for it, and the gate can still pass
    # A breach has the sheet of its change; or of these rows, by heading; or else that of the best
    # witness on `side`.
    change: Change | FaultChange | None = field(default=None, repr=False, compare=False)
    shown: dict[str, list[Shown]] = field(default_factory=dict, repr=False)
    side: str | None = field(default=None, repr=False)
    number_format: str = field(default=".6g", repr=False)  # of the value and the limit
    detectable_loss: float | None = field(default=None, repr=False)

    @property
    def outcome(self) -> str:
        return (
            "skipped"
            if self.skipped
            else {True: "pass", False: "FAIL", None: "not judged"}[self.passed]
        )


@dataclass(frozen=True, kw_only=True)
class Gate(Comparison):
    passed: bool | None  # None if nothing was breached, but a rule could not be judged
    rules: list[Verdict]
    # The least part of a typical mode whose loss this gate would have caught four times in five.
    detectable_loss: float | None

    @property
    def outcome(self) -> str:
        return {True: "passed", False: "failed", None: "could not judge"}[self.passed]

    @property
    def caveat(self) -> str:
        count = sum(rule.skipped for rule in self.rules)
        return f", with {count} of its rules skipped" if self.passed and count else ""

    @property
    def breaches(self) -> list[Verdict]:
        return [rule for rule in self.rules if rule.passed is False]

    @property
    def shown(self) -> list[Shown]:
        rows = (row for rule in self.breaches for row in rule.shown.values())
        return super().shown + [image for row in rows for image in row]
