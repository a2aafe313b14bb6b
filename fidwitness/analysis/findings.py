"""Defects become witnesses: with images, sizes, and a name where the labels earn one."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fidwitness.analysis import sets, traits
from fidwitness.analysis.results import SHOWN, Witness, top
from fidwitness.maths import (
    candidates,
    discovery,
    partitions,
    permutation,
    shift,
    witnesses,
)
from fidwitness.maths.candidates import Pool
from fidwitness.maths.discovery import Defect
from fidwitness.maths.embedding import Embedding
from fidwitness.pipeline.codeset import CodeSet

WIDTH = 128
# How far a class's estimated share must move to be called rare or common. Blur alone takes a
# third off the class that needs most detail, so when all fakes differ the bar is higher.
_CLASS_RATIO, _SHIFTED_CLASS_RATIO = 0.75, 0.35


@dataclass(frozen=True)
class ClassShare:
    label: str
    real: float
    fake: float
    verdict: str | None


@dataclass(frozen=True)
class Findings:
    witnesses: list[Witness]
    classes: list[ClassShare]
    all_differ: bool


def find(
    real: CodeSet,
    fake: CodeSet,
    groups: np.ndarray,
    seed: int,
    features: list[np.ndarray] | None = None,
    search: Callable[[Pool, np.random.Generator], list[Defect]] | None = None,
) -> Findings:
    """Return the witnesses of two sets. `groups` numbers their pictures, reals first.

    Kernel `features` take the place of the codes, and another `search` that of ours.
    """
    rng = np.random.default_rng(seed)
    codes = features or [images.need_codes("finding witnesses") for images in (real, fake)]
    embedding = Embedding.fit(codes, WIDTH, rng)
    names, classes = sets.class_numbers(real)
    pool = Pool.of(embedding(codes[0]), embedding(codes[1]), classes, groups, rng)
    chances = candidates.held_out_classes(pool)
    predicted = None if chances is None else chances.argmax(axis=1)
    all_differ = shift.differ_as_a_whole(pool)
    looks = traits.of_both(real, fake)
    if search:
        defects = search(pool, rng)
    else:
        families = candidates.families(pool, chances, looks, rng)
        defects = [
            replace(found, direction=embedding.axes @ found.direction)
            for found in discovery.discover(pool, families, all_differ, rng)
        ]
    shares = [] if predicted is None else _class_shares(pool, predicted, names, all_differ)
    guessed = [] if predicted is None else [names[number] for number in predicted[pool.is_fake]]

    found = [
        _named(_tested(defect, real, fake, pool, looks), real, fake, guessed, shares)
        for defect in defects
    ]
    found.sort(key=lambda w: (w.side != "under", -abs((w.real_share or 0) - (w.fake_share or 0))))
    if all_differ:  # groups that share their most telling trait are one defect, seen in two places
        firsts = [(w.side, *w.traits[:1]) for w in found]
        found = [
            w
            for i, w in enumerate(found)
            if not w.traits or w.whole_class or firsts[i] not in firsts[:i]
        ]
    called = {witness.label for witness in found if witness.whole_class}
    shares = [share if share.label in called else replace(share, verdict=None) for share in shares]
    return Findings(found, shares, all_differ)


def _tested(
    defect: Defect, real: CodeSet, fake: CodeSet, pool: Pool, looks: np.ndarray | None
) -> Witness:
    """Return a witness with its evidence and size, and the traits of its images."""
    heavy, scores = pool.heavy(defect.side), np.split(defect.scores, [len(real.names)])
    shown = top(defect.scores[heavy])
    return replace(
        _witness(defect.side, defect.direction, defect.gap, real, fake, *scores),
        p_value=defect.p_value,
        significant=defect.significant,
        real_share=defect.real_share,
        fake_share=defect.fake_share,
        real_share_interval=permutation.wilson(defect.real_share, defect.counts[0]),
        fake_share_interval=permutation.wilson(defect.fake_share, defect.counts[1]),
        threshold=defect.threshold,
        squared=defect.squared,
        traits=[] if looks is None else traits.words(looks[heavy][shown], looks[~heavy]),
    )


def from_moments(real: CodeSet, fake: CodeSet) -> list[Witness]:
    """Return two untested directions a side, for when a side has no images to permute."""
    second = [images.moments.second() for images in (real, fake)]
    # The rows of the pooled moment span the same leading axes as the images behind it would.
    axes = Embedding.of_rows(
        second[0] + second[1], candidates.CLUSTER_WIDTH, np.random.default_rng(0)
    ).axes
    a, b = (axes.T @ moment @ axes for moment in second)
    found = []
    for side, heavy, light, images in (("under", a, b, real), ("over", b, a, fake)):
        for row in witnesses.deflated(heavy, light, 2):
            direction = axes @ row * (1 if images.moments.mean @ axes @ row >= 0 else -1)
            scores = [
                np.empty(0) if s.codes is None else Embedding(direction[:, None])(s.codes)[:, 0]
                for s in (real, fake)
            ]
            gap = np.sqrt(max(row @ heavy @ row, 0)) - np.sqrt(max(row @ light @ row, 0))
            length = np.sqrt(np.trace(second[0] + second[1]) / 2) or 1  # as if on unit codes
            found.append(_witness(side, direction, float(gap / length), real, fake, *scores))
    return found


def _witness(
    side: str,
    direction: np.ndarray,
    gap: float,
    real: CodeSet,
    fake: CodeSet,
    real_scores: np.ndarray,
    fake_scores: np.ndarray,
) -> Witness:
    """Return a witness with its images, and as yet no evidence, size or name."""
    return Witness(
        side=side,
        gap=gap,
        frechet_share=None,
        real_images=[real.names[row] for row in top(real_scores)],
        fake_images=[fake.names[row] for row in top(fake_scores)],
        direction=direction,
        real_scores=real_scores.astype(np.float32),
        fake_scores=fake_scores.astype(np.float32),
    )


def enriched(
    inside: Sequence[str | None], everywhere: Sequence[str | None], least: float = 0.5
) -> str | None:
    """Return the commonest label `inside`, if it has `least` of them, well above the usual."""
    if not inside or not everywhere:
        return None
    label, count = Counter(inside).most_common(1)[0]
    base = everywhere.count(label)
    share, usual = count / len(inside), base / len(everywhere)
    clear = permutation.evidence(np.array(count), np.array(base), len(inside), len(everywhere)) > 3
    return label if share >= least and share >= min(2 * usual, (1 + usual) / 2) and clear else None


def _label_of(witness: Witness, side: str, labels: Sequence[str | None]) -> tuple[str | None, bool]:
    """Return the label of a witness's images on one side, and whether most of them have it.

    Most of the images shown must have it in any case.
    """
    scores = witness.scores(side)
    if not len(scores) or not labels:
        return None, False
    count = 0 if witness.threshold is None else int(np.sum(scores > witness.threshold))
    inside = [labels[row] for row in top(scores, max(count, SHOWN))]
    label = enriched(inside, labels, least=0.2)
    if inside[:SHOWN].count(label) < 0.6 * len(inside[:SHOWN]):
        return None, False
    return label, 2 * inside.count(label) >= len(inside)


def _named(
    witness: Witness, real: CodeSet, fake: CodeSet, guessed: list[str], shares: list[ClassShare]
) -> Witness:
    label, mostly = _label_of(witness, "real", real.labels)
    if witness.side == "over" and any(fake.labels):
        label, mostly = _label_of(witness, "fake", fake.labels)
    elif witness.side == "over":
        # The nearest reals to a blurred fake can be of any class, so both sides must agree, and
        # there must be reals like these at all.
        alone = (witness.real_share or 0) < 0.1 * (witness.fake_share or 0)
        label = None if alone or label != _label_of(witness, "fake", guessed)[0] else label
    if label is None:
        return witness
    verdict = "rare" if witness.side == "under" else "common"
    agrees = witness.significant and any(
        (share.label, share.verdict) == (label, verdict) for share in shares
    )
    return replace(
        witness, label=label, label_relation="mostly" if mostly else "such as", whole_class=agrees
    )


def _class_shares(
    pool: Pool, predicted: np.ndarray, names: list[str], all_differ: bool
) -> list[ClassShare]:
    labelled, count = pool.classes >= 0, len(names)
    real = np.bincount(pool.classes[labelled], minlength=count) / labelled.sum()
    confused = partitions.confusion(pool.classes[labelled], predicted[labelled], count)
    fake = partitions.class_shares(confused, predicted[pool.is_fake])
    rows = pool.distinct
    strengths = permutation.group_evidence(
        predicted[rows, None] == np.arange(count), pool.is_fake[rows]
    )
    ratio = _SHIFTED_CLASS_RATIO if all_differ else _CLASS_RATIO
    shares = []
    for name, real_share, fake_share, strength in zip(names, real, fake, strengths, strict=True):
        rare = strength > 2 and fake_share <= ratio * real_share
        common = strength < -2 and real_share <= ratio * fake_share
        shares.append(
            ClassShare(
                name,
                float(real_share),
                float(fake_share),
                "rare" if rare else "common" if common else None,
            )
        )
    return shares
