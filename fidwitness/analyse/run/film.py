"""Which images show a run's modes, and its file names, from checkpoint to checkpoint."""

from collections import Counter

import numpy as np

from fidwitness.ordering import natural_key
from fidwitness.results.base import Shown
from fidwitness.results.batch import Batch, Film

TYPICAL = 3  # images of a mode at each checkpoint, where there is room
_CHECKPOINTS, _FILES = 40, 24
_PICTURES = 800  # of modes, before each checkpoint gets only one


def film(result: Batch) -> Film:
    places = _places(result)
    names = [result.checkpoints[at].fake_images.names for at in places]
    width = TYPICAL if TYPICAL * len(places) * len(result.modes) <= _PICTURES else 1
    modes = [
        [
            Shown.rows(Film.side(at), own, track.typical[at][:width])
            for at, own in zip(places, names, strict=True)
        ]
        for track in result.modes
    ]
    counts = Counter(name for own in names for name in own)
    most = max([2, *counts.values()])
    shared = sorted((name for name, count in counts.items() if count == most), key=natural_key)
    # From all along the list, as names are often in order of class.
    files = {name: list[list[Shown]]() for name in shared[:: -(-len(shared) // _FILES) or 1]}
    for at, own in zip(places, names, strict=True):
        rows = {name: row for row, name in enumerate(own) if name in files}
        for name, frames in files.items():
            frames.append([Shown(Film.side(at), rows[name], name)] if name in rows else [])
    return Film(places, modes, files)


def _places(result: Batch) -> list[int]:
    """Of a long run: the one to keep, those around each event, and others evenly spaced."""
    if (count := len(result.checkpoints)) <= _CHECKPOINTS:
        return list(range(count))
    ranks = result.ranks
    at = {rank.name: place for place, rank in enumerate(ranks)}
    events = [at[e.checkpoint] for each in (*result.modes, *result.faults) for e in each.events]
    telling = [place for place, rank in enumerate(ranks) if rank.source == result.recommended]
    telling += [max(0, place - step) for place in events for step in (1, 0)]
    telling = list(dict.fromkeys(telling))[: _CHECKPOINTS // 2]
    even = np.linspace(0, count - 1, _CHECKPOINTS - len(telling)).round().astype(int)
    return sorted({*telling, *even.tolist()})
