"""How often does `batch` report a change in a run of unchanged checkpoints, or miss a slow drift?

Each checkpoint is drawn afresh from the pool, so checkpoints share a few of their images.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks import draws
from fidwitness.analyse import Checkpoint, modes, neighbours
from fidwitness.analyse.faults.overall import diagnose
from fidwitness.analyse.pair import Pair
from fidwitness.analyse.run import spells, tracks


def story(draw, labelled, checkpoints, with_faults=False):
    """Return the later events of a run, with the label of each. Faults take most of the time."""
    real = draw.codeset(draw.take(1000), labelled)
    found, run = modes.find_modes(real, neighbours.duplicates_in(real).units), []
    for images in checkpoints():
        pair = Pair(real, images, np.arange(real.count + images.count))
        overall = diagnose(pair, draw.seed) if with_faults else None
        result = replace(draws.bare_result(real, images), overall=overall.faults if overall else [])
        run.append(Checkpoint.of(result, images, overall, found))
    names = list(map(str, range(len(run))))
    followed = [
        *tracks.Following(real, run, names, draw.seed).modes(found),
        tracks.of_strays(found, run, names),
    ]
    events = [(t, event) for t in (*followed, *spells.of_run(run, names)) for event in t.events]
    return [(each, event) for each, event in events if not event.at_start]


def drawn(draw, count, keeps):
    for keep in keeps:
        free = draw.free.copy()
        yield draw.codeset(draw.take(count, keep={draw.classes[0]: keep}))
        draw.free = free


def unchanged(draw, labelled, keep=1):
    events = story(draw, labelled, partial(drawn, draw, 300, [keep] * 50))
    return {"a change is reported": bool(events)}


def unchanged_ddim(draw, labelled):
    """A real generator, with faults that are near their least effect."""
    checkpoints = (draw.whole("ddim-20", rows=draw.rng.permutation(1000)[:100]) for _ in range(50))
    return {"a change is reported": bool(story(draw, labelled, lambda: checkpoints, True))}


def drift(draw, labelled, steps):
    events = story(draw, labelled, partial(drawn, draw, 1000, 0.95 ** np.arange(steps)))
    dropped = [track for track, event in events if event.kind == "dropped"]
    right = [t for t in dropped if draws.share_of(t.real_images, label=draw.classes[0]) >= 0.8]
    return {"caught": bool(right), "other events": len(events) > len(right)}


CASES = {
    "unchanged": unchanged,
    "rare-from-the-start": partial(unchanged, keep=0.4),
    "unchanged-ddim": unchanged_ddim,
    **{f"drift-{steps}": partial(drift, steps=steps) for steps in (10, 20)},
}

if __name__ == "__main__":
    draws.run(CASES, __doc__)
