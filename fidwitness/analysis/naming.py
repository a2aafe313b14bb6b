"""Names for findings that no label of the user's explains."""

from collections import Counter
from dataclasses import replace

import numpy as np

from fidwitness.analysis.findings import enriched
from fidwitness.analysis.results import Comparison, Witness, top
from fidwitness.pipeline import explaining
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.pipeline.loader import Loader

_BACKGROUND = 30  # random images that tell whether a name fits the finding or just the data set


def add_names(result: Comparison, real: CodeSet, fake: CodeSet, loader: Loader) -> Comparison:
    witnesses = list(result.witnesses)
    for side, images in (("real", real), ("fake", fake)):
        wanted = [
            i for i, w in enumerate(witnesses) if w.heavy == side and w.significant and not w.label
        ]
        if not wanted or any(real.labels) or any(images.labels):
            continue
        background = (
            np.random.default_rng(result.seed).permutation(len(images.names))[:_BACKGROUND].tolist()
        )
        shown = {i: top(witnesses[i].scores(side)) for i in wanted}
        rows = sorted({*background, *(row for part in shown.values() for row in part)})
        if (labels := explaining.imagenet_labels(loader, images, rows)) is None:
            continue
        label_at = dict(zip(rows, labels, strict=True))
        for i, part in shown.items():
            # ImageNet's classes are narrow, so first guesses agree less than the top three.
            votes = Counter(
                name
                for row in part
                for place, name in enumerate(label_at[row])
                for _ in range(3 - place)
            )
            best = max(votes, key=votes.__getitem__, default=None)
            inside, usual = (
                [best if best in label_at[row] else None for row in some]
                for some in (part, background)
            )
            if label := enriched(inside, usual):
                witnesses[i] = replace(witnesses[i], label=label, label_relation="looks like")
    return replace(result, witnesses=[_by_realism(witness, result) for witness in witnesses])


def _by_realism(witness: Witness, result: Comparison) -> Witness:
    fakes, reals = result.fake_images.realism, result.real_images.realism
    if witness.label or witness.side == "under" or fakes is None or reals is None:
        return witness
    if np.median(fakes[top(witness.fake_scores)]) < np.quantile(reals, 0.1):
        return replace(witness, traits=[*witness.traits[:1], "low realism"])
    return witness
