"""When faults of the whole set, repeats and copying came and went.

A fault near its least effect comes and goes from one checkpoint's report to the next by chance. So
it changes here only where its measure does, at the level of the whole run.
"""

from collections.abc import Iterator

import numpy as np

from fidwitness.analyse.faults import spread
from fidwitness.analyse.run.checkpoint import LEVELS, Checkpoint
from fidwitness.maths.segments import Series, steady
from fidwitness.results.batch import Event, Spell


def of_run(run: list[Checkpoint], names: list[str]) -> list[Spell]:
    followed, found = list(_followed(run)), []
    for kind, places, there, series in followed:
        present, events, before = list[bool | None]([None] * len(run)), [], False
        for part in steady(series, LEVELS["faults"] / len(followed)):
            if (now := bool(np.mean(there[part]) > 1 / 2)) != before:
                event = "ended" if before else "appeared" if part.start else "present"
                events.append(Event(event, names[places[part.start]]))
            for place in places[part]:
                present[place] = before = now
        if events:
            found.append(Spell(kind, present, events))
    return found


def _followed(run: list[Checkpoint]) -> Iterator[tuple[str, list[int], list[bool], Series]]:
    """Yield each kind that a report lists: where it was measured, where it is, and how much."""
    results, counts = [each.result for each in run], np.array([each.count for each in run])
    for kind in dict.fromkeys(fault.kind for result in results for fault in result.overall):
        places = [
            place
            for place, each in enumerate(run)
            if kind in each.levels
            and (kind in spread.KINDS or not each.has("collapse") or each.has(kind))
        ]
        levels = [run[place].levels[kind] for place in places]
        variance = np.median(counts[places] * [level.error**2 for level in levels])
        series = Series(
            np.array([level.size for level in levels]), counts[places] / max(variance, 1e-12)
        )
        yield kind, places, [level.present for level in levels], series
    counted = {
        "repeats": [
            (any(w.view == "repeats" for w in r.findings), np.mean(r.fake_images.duplicate_of >= 0))
            for r in results
        ],
        "copying": [(r.copying, np.mean(r.fake_images.copy_of >= 0)) for r in results],
    }
    for kind, pairs in counted.items():
        there, shares = [pair[0] for pair in pairs], np.array([pair[1] for pair in pairs])
        if any(there):
            yield kind, list(range(len(run))), there, Series(shares, counts, shares)
