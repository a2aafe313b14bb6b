"""The second pass: names for findings that no label of the user's explains."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fidwitness.analyse.labels import enriched
from fidwitness.results.base import top
from fidwitness.results.comparison import Comparison, Witness

_BACKGROUND = 30  # random images that tell whether a name fits the finding or just the data set
Classes = Mapping[int, list[str]]  # the likely ImageNet classes of some rows of a side


def images_to_classify(result: Comparison) -> dict[str, list[int]]:
    """Return, by side, the rows whose ImageNet classes might name a finding."""
    wanted = dict[str, set[int]]()
    for witness in filter(lambda witness: _is_nameless(witness, result), result.findings):
        side = witness.heavy
        wanted.setdefault(side, set(_background(result, side))).update(top(witness.scores(side)))
    return {side: sorted(rows) for side, rows in wanted.items()}


def add_names(result: Comparison, classes: Mapping[str, Classes]) -> Comparison:
    """`classes` are those of the `images_to_classify`, on the sides where they could be had."""

    def named(w: Witness) -> Witness:
        if (
            w.significant
            and w.heavy in classes
            and (label := _looks_like(w, result, classes[w.heavy]))
        ):
            return replace(w, label=label, label_relation="looks like")
        if not w.label and w.side == "over" and _is_unrealistic(w, result):
            return replace(w, traits=[*w.traits[:1], "low realism"])
        return w

    return replace(result, witnesses=list(map(named, result.witnesses)))


def _is_nameless(witness: Witness, result: Comparison) -> bool:
    return not any(result.real_images.labels) and not any(result.images(witness.heavy).labels)


def _background(result: Comparison, side: str) -> list[int]:
    count = len(result.images(side).names)
    return np.random.default_rng(result.seed).permutation(count)[:_BACKGROUND].tolist()


def _looks_like(witness: Witness, result: Comparison, classes: Classes) -> str | None:
    shown = top(witness.scores(witness.heavy))
    # ImageNet's classes are narrow, so first guesses agree less than the top three.
    votes = Counter(
        name for row in shown for place, name in enumerate(classes[row]) for _ in range(3 - place)
    )
    best = max(votes, key=votes.__getitem__, default=None)
    inside, usual = (
        [best if best in classes[row] else None for row in rows]
        for rows in (shown, _background(result, witness.heavy))
    )
    return enriched(inside, usual)


def _is_unrealistic(witness: Witness, result: Comparison) -> bool:
    fakes, reals = result.fake_images.realism[top(witness.fake_scores)], result.real_images.realism
    return bool(len(fakes) and len(reals) and np.median(fakes) < np.quantile(reals, 0.1))
