"""What breached a gate and what changed from a baseline, as sections for the page and as sheets."""

from collections.abc import Iterator
from dataclasses import dataclass

from fidwitness.results.base import Shown
from fidwitness.results.change import Change, FaultChange
from fidwitness.results.comparison import Comparison
from fidwitness.results.gallery import Gallery
from fidwitness.results.gate import Gate, Verdict
from fidwitness.write import sheets, tiles, words
from fidwitness.write.tiles import Tile

_WHOSE = {"real": "Real images", "baseline": "The baseline's", "fake": "The fakes"}


@dataclass(frozen=True)
class Section:
    name: str  # of its anchor and its sheet
    group: str
    title: str
    detail: str
    rows: dict[str, list[Tile]]  # by heading

    def sheet(self) -> bytes:
        return sheets.draw(self.title, self.detail, self.rows)


def rule_name(number: int, rule: Verdict) -> str:
    return f"rule-{number}-{rule.rule}"


def sections(result: Comparison, gallery: Gallery) -> Iterator[Section]:
    def rows(shown: dict[str, list[Shown]], notes: dict[str, str]) -> dict[str, list[Tile]]:
        return {_WHOSE[s] + notes.get(s, ""): tiles.plain(row, gallery) for s, row in shown.items()}

    for number, rule in enumerate(result.rules if isinstance(result, Gate) else [], start=1):
        if rule.passed is False and rule.shown:
            own = {heading: tiles.plain(row, gallery) for heading, row in rule.shown.items()}
            yield Section(
                rule_name(number, rule), "Breached", f"Gate failed: {rule.rule}", rule.message, own
            )
    for name, change in result.named_changes():
        group = change.change.capitalize()
        title, detail, notes = _words(change)
        yield Section(name, group, f"{group}: {title}", detail, rows(change.shown, notes))
    if result.changed_pairs:
        detail = "Images of one name in the two checkpoints, whose features moved furthest."
        yield Section(
            "changed-most", "Seed by seed", "Changed most", detail, rows(result.changed_pairs, {})
        )


def _words(change: Change | FaultChange) -> tuple[str, str, dict[str, str]]:
    """Return a title, a line under it, and what each side's row shows."""
    if isinstance(change, FaultChange):
        return change.kind, f"{change.message} {change.values}", dict.fromkeys(_WHOSE, ", typical")
    notes = dict.fromkeys(_WHOSE, ", closest to this kind")
    if change.view == "neighbours":
        notes = dict.fromkeys(("baseline", "fake"), ", each the nearest to the real above it")
    elif change.view in ("repeats", "strays"):
        notes = dict.fromkeys(
            _WHOSE, ", repeated" if change.view == "repeats" else ", furthest out"
        )
    how = "too rare" if change.side == "under" else "too common"
    title = f"{change.description}, {'now' if change.change == 'worse' else 'were'} {how}"
    return title, f"{change.message[:-1]} ({words.p_phrase(change.p_value)}).", notes
