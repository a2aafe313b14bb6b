"""What breached a gate and what changed from a baseline, as sections."""

from collections.abc import Iterator
from dataclasses import replace

from fidwitness.results.base import Shown
from fidwitness.results.change import Change, FaultChange
from fidwitness.results.comparison import Comparison
from fidwitness.results.gallery import Gallery
from fidwitness.results.gate import Gate, Verdict
from fidwitness.write import plots, words
from fidwitness.write.section import Row, Section


def breaches(result: Comparison, gallery: Gallery) -> Iterator[Section]:
    for number, rule in enumerate(result.rules if isinstance(result, Gate) else [], start=1):
        if rule.passed is False and rule.shown:
            rows = [Row.of(heading, row, gallery) for heading, row in rule.shown.items()]
            yield Section(_own(number, rule), f"Gate failed: {rule.rule}", rule.message, rows)


def explaining(result: Gate) -> Iterator[tuple[Verdict, str | None, str]]:
    """Yield each rule and, for a breach, the name of the section that shows why, and any caveat."""
    for number, rule in enumerate(result.rules, start=1):
        if rule.passed is not False:
            yield rule, None, ""
        elif rule.shown or rule.change:
            own = (
                n for n, each in result.named_changes() if replace(each, sheet=None) == rule.change
            )
            yield rule, next(own, _own(number, rule)), ""
        else:
            name, best = max(
                (pair for pair in result.named_witnesses() if rule.side in (None, pair[1].side)),
                key=lambda pair: (pair[1].significant, pair[1].frechet_share or 0),
            )
            caveat = f" No finding explains it; the strongest direction is {best.standing}."
            yield rule, name, caveat if best.standing else ""


def _own(number: int, rule: Verdict) -> str:
    return f"rule-{number}-{rule.rule}"


def sections(result: Comparison, gallery: Gallery) -> Iterator[Section]:
    def rows(shown: dict[str, list[Shown]], notes: dict[str, str]) -> list[Row]:
        return [Row.of(words.WHOSE[s] + notes.get(s, ""), row, gallery) for s, row in shown.items()]

    for name, change in result.named_changes():
        title, detail, notes = _words(change)
        plot = ranking = None
        if isinstance(change, Change) and (ranking := change.ranking):
            plot = plots.of_scores(ranking, change.view)
        title = f"{change.change.capitalize()}: {title}"
        yield Section(name, title, detail, rows(change.shown, notes), plot=plot, ranking=ranking)
    if result.changed_pairs:
        detail = "Images of one name in the two checkpoints, whose features moved furthest."
        yield Section("changed-most", "Changed most", detail, rows(result.changed_pairs, {}))


def _words(change: Change | FaultChange) -> tuple[str, str, dict[str, str]]:
    """Return a title, a line under it, and what each side's row shows."""
    if isinstance(change, FaultChange):
        typical = dict.fromkeys(words.WHOSE, ", typical")
        return change.kind, f"{change.message} {change.values}", typical
    notes = dict.fromkeys(words.WHOSE, ", closest to this kind")
    if change.view == "neighbours":
        notes = dict.fromkeys(("baseline", "fake"), ", each the nearest to the real above it")
    elif change.view in ("repeats", "strays"):
        note = ", repeated" if change.view == "repeats" else ", furthest out"
        notes = dict.fromkeys(words.WHOSE, note)
    how = "too rare" if change.side == "under" else "too common"
    title = f"{change.description}, {'now' if change.change == 'worse' else 'were'} {how}"
    return title, f"{change.message[:-1]} ({words.p_phrase(change.p_value)}).", notes
