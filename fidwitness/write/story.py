"""A training run in sentences, for the screen and the page."""

from collections.abc import Mapping

from fidwitness.results.base import Check
from fidwitness.results.batch import Batch, Event, Spell, Track
from fidwitness.write import words

STRAYS = "Images that resemble no real"
_VERBS = {
    "rare": "too rare from",
    "common": "too common from",
    "present": "present from",
    "dropped": "dropped at",
    "recovered": "recovered at",
    "swelled": "too common since",
    "settled": "back to normal at",
    "appeared": "appeared at",
    "ended": "gone at",
}
_HOW = dict.fromkeys(("rare", "dropped"), " (too rare)")
_HOW |= dict.fromkeys(("common", "swelled"), " (too common)")


def mode_name(label: str | None, number: int) -> str:
    return label or f"Mode {number}"


def when(kind: str, checkpoint: str) -> str:
    return f"{_VERBS[kind]} {checkpoint}"


def verdict(result: Batch) -> list[str]:
    """Return which checkpoint to keep and why, and where the run stopped improving."""
    names = {rank.source: rank.name for rank in result.ranking}
    copying = [rank.name for rank in result.ranking if rank.copying]
    if result.recommended is None:
        return ["No checkpoint is recommended: every one copies images."]
    kept = next(rank for rank in result.ranking if rank.source == result.recommended)
    name, first = result.protocol.distance_name, result.ranking[0]
    why = f"it has the lowest {name}"
    if kept.rank > first.rank:
        why += " of those that have not collapsed"
    elif copying and kept is first:
        why += " of those that do not copy"
    elif kept is not first:
        why = f"its {name} is within noise of the lowest, and less is wrong with it"
    elif kept.tied:
        why += ", though others are within noise of it"
    lines = [
        f"Keep {kept.name}: {why}." if len(names) > 1 else f"{kept.name} is the only checkpoint."
    ]
    order = [names[each.fake.source] for each in result.checkpoints]
    so_far = order[: order.index(kept.name) + 1]
    if amiss := [
        title + _HOW.get(kind, "")
        for title, each in _followed(result)
        if (kind := each.amiss(so_far))
    ]:
        lines.append(f"Still wrong with it: {words.first_few(amiss)}.")
    if result.stopped_improving:
        lines.append(f"The {name} did not clearly improve after {names[result.stopped_improving]}.")
    elif len(names) > 1:
        lines.append(f"The {name} was still improving at the last checkpoint.")
    if copying:
        lines.append(
            f"Left out for copying, which flatters the {name}: {words.first_few(copying)}."
        )
    return lines


def events(result: Batch, short: Mapping[str, str] = {}) -> list[str]:
    """Return a line for each fault and mode to which anything happened, with any `short` names."""

    def told(event: Event) -> str:
        return when(event.kind, short.get(event.checkpoint, event.checkpoint))

    return [
        f"{title}: {', '.join(map(told, each.events))}."
        for title, each in _followed(result)
        if each.events
    ]


def _followed(result: Batch) -> list[tuple[str, Spell | Track]]:
    found: list[tuple[str, Spell | Track]] = [(spell.kind, spell) for spell in result.faults]
    found += [(STRAYS.lower(), result.strays)] if result.strays else []
    return found + [(mode_name(t.label, n), t) for n, t in enumerate(result.modes, start=1)]


def checks(result: Batch) -> list[Check]:
    """Return the checks that all checkpoints share, and where to read about the others."""
    few = f"At {result.common_count or 0:,} images a checkpoint, small defects may be missed."
    # Each checkpoint's own note on its count gives its own noise floor.
    found = [Check(c.kind, few) if c.kind == "few-images" else c for c in result.common_checks]
    for kind, names in result.other_checks.items():
        where = words.first_few(names)
        own = next(c for each in result.checkpoints for c in each.checks if c.kind == kind)
        more = f": {own.message}" if own.is_grave else "; each one's report says more."
        found.append(Check(kind, f"The {kind} check applies to {where}{more}"))
    return found
