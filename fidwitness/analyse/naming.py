"""A later pass: names for findings that no label of the user's explains."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fidwitness.analyse.labels import holds
from fidwitness.codeset import MomentSet
from fidwitness.results.comparison import Comparison
from fidwitness.results.witness import Witness

_BACKGROUND = 30  # random images that tell whether a name fits the finding or just the data set
Classes = Mapping[int, list[str]]  # the likely ImageNet classes of some rows of a side


def images_to_classify(result: Comparison, sets: Mapping[str, MomentSet]) -> dict[str, list[int]]:
    """Return, by side, the rows whose ImageNet classes might name a finding or a change."""
    wanted = dict[str, set[int]]()
    for witness in (w for w in (*result.witnesses, *result.changes) if _is_nameless(w, sets)):
        background = sets[witness.heavy].with_codes("naming").order[:_BACKGROUND].tolist()
        wanted.setdefault(witness.heavy, set(background)).update(witness.ranked)
    return {side: sorted(rows) for side, rows in wanted.items()}


def add_names(
    result: Comparison, sets: Mapping[str, MomentSet], classes: Mapping[str, Classes]
) -> Comparison:
    """`classes` are those of the `images_to_classify`, on the sides where they could be had."""

    def named[W: Witness](w: W) -> W:
        wanted = w.heavy in classes and _is_nameless(w, sets)
        if wanted and (label := _looks_like(w.ranked, classes[w.heavy])):
            return replace(w, label=label, label_relation="looks like")
        return w

    witnesses, changes = [named(w) for w in result.witnesses], [named(c) for c in result.changes]
    return replace(result, witnesses=witnesses, changes=changes)


def _is_nameless(witness: Witness, sets: Mapping[str, MomentSet]) -> bool:
    labelled = any(sets["real"].labels) or any(sets[witness.heavy].labels)
    return witness.significant and len(witness.direction) > 0 and not (labelled or witness.has_name)


def _looks_like(ranked: list[int], classes: Classes) -> str | None:
    # ImageNet's classes are narrow, so first guesses agree less than the top three.
    votes = Counter(
        name
        for row in ranked[::2]
        for place, name in enumerate(classes[row])
        for _ in range(3 - place)
    )
    best = max(votes, key=votes.__getitem__, default=None)
    inside, outside = (
        np.array([best in classes[row] for row in rows])
        for rows in (ranked, classes.keys() - ranked)
    )
    return best if holds(inside, outside) else None
