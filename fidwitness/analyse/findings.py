"""The search for defects, and their witnesses: with images, sizes, and any name that is earned."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fidwitness.analyse import traits
from fidwitness.analyse.labels import class_numbers, enriched
from fidwitness.codeset import CodeSet, MomentSet
from fidwitness.maths import candidates, discovery, kernels, shares, shift
from fidwitness.maths.candidates import Pool
from fidwitness.maths.discovery import Defect
from fidwitness.maths.embedding import Embedding
from fidwitness.maths.slices import held_out
from fidwitness.maths.slices.base import Slices, WitnessMethod
from fidwitness.maths.slices.bures_raw import BURES
from fidwitness.maths.witnesses import deflated
from fidwitness.results.base import SHOWN, top
from fidwitness.results.comparison import Witness

WIDTH = 128
FrechetShare = Callable[[np.ndarray], float | None]  # the part of the distance along a direction


@dataclass(frozen=True)
class Search:
    real: CodeSet
    fake: CodeSet
    defects: list[Defect]
    all_differ: bool
    labels: list[tuple[str | None, bool]]  # of each defect, and whether most of it has that
    slices: Slices | None  # the witness method's own, unless it is the default
    bandwidth: float | None


def search(
    real: CodeSet,
    fake: CodeSet,
    groups: np.ndarray,
    seed: int,
    method: WitnessMethod = BURES,
    kernel: str = "linear",
) -> Search:
    """Find the defects of two sets. `groups` numbers their pictures, reals first."""
    codes, bandwidth, rng = [real.codes, fake.codes], None, np.random.default_rng(seed)
    if kernel == "gaussian":
        features = kernels.Features.fit(codes, np.random.default_rng(seed))
        codes, bandwidth = list(map(features, codes)), features.bandwidth
    slices = None if (method, kernel) == (BURES, "linear") else method.fit(*codes)
    embedding = Embedding.fit(codes, WIDTH, rng)
    names, classes = class_numbers(real.labels)
    pool = Pool.of(embedding(codes[0]), embedding(codes[1]), classes, groups, rng)
    probabilities, all_differ = candidates.held_out_classes(pool), shift.differ_as_a_whole(pool)
    if slices and not method.searches:
        defects = held_out.defects(method.fit, slices, codes, pool, rng)
    else:
        families = candidates.families(pool, probabilities, traits.of_both(real, fake), rng)
        defects = [
            replace(found, direction=embedding.axes @ found.direction)
            for found in discovery.discover(pool, families, all_differ, rng)
        ]
    cells = [] if probabilities is None else probabilities[pool.is_fake].argmax(axis=1)
    predicted = [names[cell] for cell in cells]
    labels = [_name(defect, real, fake, predicted) for defect in defects]
    return Search(real, fake, defects, all_differ, labels, slices, bandwidth)


def witnesses(
    found: Search,
    whole_classes: Collection[tuple[str, str]] = (),
    frechet_share: FrechetShare | None = None,
) -> list[Witness]:
    """Describe each defect. `whole_classes` holds the (side, label) of rare and common classes."""
    real, fake, described = found.real, found.fake, []
    values = traits.of_both(real, fake)
    for defect, (label, mostly) in zip(found.defects, found.labels, strict=True):
        heavy = (np.arange(len(defect.scores)) >= len(real.names)) == (defect.side == "over")
        witness = _witness(
            real,
            fake,
            np.split(defect.scores, [len(real.names)]),
            side=defect.side,
            label=label,
            label_relation=label and ("mostly" if mostly else "such as"),
            traits=traits.words(values, heavy, top(defect.scores[heavy])),
            gap=defect.gap,
            p_value=defect.p_value,
            significant=defect.significant,
            real_share=defect.real_share,
            fake_share=defect.fake_share,
            real_share_interval=tuple(
                shares.interval(defect.real_share, defect.counts[0]).tolist()
            ),
            fake_share_interval=tuple(
                shares.interval(defect.fake_share, defect.counts[1]).tolist()
            ),
            frechet_share=frechet_share and frechet_share(defect.direction),
            whole_class=defect.significant and (defect.side, label) in whole_classes,
            threshold=defect.threshold,
            squared=defect.squared,
            direction=defect.direction,
        )
        described.append(witness)
    described.sort(
        key=lambda w: (w.side != "under", -abs((w.real_share or 0) - (w.fake_share or 0)))
    )
    # When all differ, groups that share their leading trait are one defect, seen in two places.
    firsts = [(w.side, *w.traits[:1]) for w in described]
    again = [found.all_differ and first in firsts[:i] for i, first in enumerate(firsts)]
    return [w for i, w in enumerate(described) if not (again[i] and w.traits and not w.whole_class)]


def from_moments(real: MomentSet, fake: MomentSet, frechet_share: FrechetShare) -> list[Witness]:
    """Return two untested directions a side, for when a side has no images to permute."""
    second = [images.moments.second() for images in (real, fake)]
    # The rows of the pooled moment span the same leading axes as the images behind it would.
    axes = Embedding.of_rows(
        second[0] + second[1], candidates.CLUSTER_WIDTH, np.random.default_rng(0)
    ).axes
    a, b = (axes.T @ moment @ axes for moment in second)
    found = []
    for side, heavy, light, images in (("under", a, b, real), ("over", b, a, fake)):
        for row in deflated(heavy, light, 2):
            direction = axes @ row * (1 if images.moments.mean @ axes @ row >= 0 else -1)
            along = Embedding(direction[:, None])
            scores = [
                along(s.codes)[:, 0] if isinstance(s, CodeSet) else np.empty(0)
                for s in (real, fake)
            ]
            gap = np.sqrt(max(row @ heavy @ row, 0)) - np.sqrt(max(row @ light @ row, 0))
            length = np.sqrt(np.trace(second[0] + second[1]) / 2) or 1  # as if on unit codes
            sizes = {"gap": float(gap / length), "frechet_share": frechet_share(direction)}
            found.append(_witness(real, fake, scores, side=side, direction=direction, **sizes))
    return found


def _witness(real: MomentSet, fake: MomentSet, scores: list[np.ndarray], **fields: Any) -> Witness:
    return Witness(
        real_images=[real.names[row] for row in top(scores[0])],
        fake_images=[fake.names[row] for row in top(scores[1])],
        real_scores=scores[0].astype(np.float32),
        fake_scores=scores[1].astype(np.float32),
        **fields,
    )


def _name(
    defect: Defect, real: CodeSet, fake: CodeSet, predicted: list[str]
) -> tuple[str | None, bool]:
    """Return the label of a defect's images, and whether most of them have it."""
    scores = np.split(defect.scores, [len(real.names)])
    if defect.side == "over" and any(fake.labels):
        return _label_of(scores[1], defect.threshold, fake.labels)
    label, mostly = _label_of(scores[0], defect.threshold, real.labels)
    # The nearest reals to a blurred fake can be of any class, so both sides must agree, and there
    # must be reals like these at all.
    if defect.side == "over" and (
        defect.real_share < 0.1 * defect.fake_share
        or label != _label_of(scores[1], defect.threshold, predicted)[0]
    ):
        return None, False
    return label, mostly


def _label_of(
    scores: np.ndarray, threshold: float, labels: Sequence[str | None]
) -> tuple[str | None, bool]:
    """As `_name`, on one side. Most of the images shown must have the label in any case."""
    if not labels:
        return None, False
    inside = [labels[row] for row in top(scores, max(int(np.sum(scores > threshold)), SHOWN))]
    label = enriched(inside, labels, least=0.2)
    if inside[:SHOWN].count(label) < 0.6 * len(inside[:SHOWN]):
        return None, False
    return label, 2 * inside.count(label) >= len(inside)
