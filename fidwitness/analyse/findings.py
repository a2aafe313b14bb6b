"""The search for kinds of image that are too rare or too common, and their witnesses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fidwitness.analyse import repeats, traits
from fidwitness.analyse.labels import NAMED, class_numbers, label_of
from fidwitness.analyse.pair import Pair, fixed
from fidwitness.codeset import CodeSet, MomentSet
from fidwitness.maths import candidates, discovery, kernels, shares
from fidwitness.maths.candidates import SIDES
from fidwitness.maths.discovery import Defect
from fidwitness.maths.embedding import Embedding
from fidwitness.maths.groups import Groups
from fidwitness.maths.slices import held_out
from fidwitness.maths.slices.base import Slices, WitnessMethod
from fidwitness.maths.slices.bures_raw import BURES
from fidwitness.maths.witnesses import deflated
from fidwitness.results.base import SHOWN, top
from fidwitness.results.comparison import Witness

FrechetShare = Callable[[np.ndarray], float | None]  # the part of the distance along a direction
_EXAMPLES = 2  # untested directions a side


@dataclass(frozen=True)
class Found:
    """A defect, with every image's score and its direction among the codes, if it has one."""

    defect: Defect
    scores: np.ndarray
    direction: np.ndarray


@dataclass(frozen=True)
class Search:
    pair: Pair
    found: list[Found]
    predicted: list[str | None]  # each fake's class by its looks, where those can be trusted
    slices: Slices | None = None  # the witness method's own, unless it is the default
    bandwidth: float | None = None


def search(
    pair: Pair,
    seed: int,
    method: WitnessMethod = BURES,
    kernel: str = "linear",
    pixels: bool = True,
) -> Search:
    """Find the defects of two sets. Without `pixels`, only the codes propose groups."""
    codes, bandwidth, rng = [pair.real.codes, pair.fake.codes], None, np.random.default_rng(seed)
    if kernel == "gaussian":
        features = kernels.Features.fit([s.codes[s.order] for s in pair.sets], fixed())
        codes, bandwidth = list(map(features, codes)), features.bandwidth
    slices = None if (method, kernel) == (BURES, "linear") else method.fit(*codes)
    embedding, points = pair.embedded if kernel == "linear" else pair.embed(codes)
    pool = pair.pool(points)
    names = class_numbers(pair.real.labels)[0]
    probabilities = candidates.held_out_classes(pool, len(names))
    if slices and not method.searches:
        own = [side[rows] for side, rows in zip(codes, pair.rows, strict=True)]
        found = [
            Found(
                d,
                np.concatenate([side @ d.direction for side in codes]) ** (1 + d.squared),
                d.direction,
            )
            for d in held_out.defects(method.fit, slices, own, pool, rng)
        ]
    else:
        spaces, proposing = {"encoder": points}, {"encoder": traits.amounts(pair) if pixels else {}}
        if pixels and not slices and any(side["saturation"].any() for side in pair.summaries):
            spaces["colour"] = pair.embed(
                [s["colours"].astype(np.float32) for s in pair.summaries]
            )[1]
            proposing["colour"] = traits.hues(pair)
        pools, proposed = {view: pair.pool(space) for view, space in spaces.items()}, []
        for view, amounts in proposing.items():
            columns = np.reshape(list(amounts.values()), (-1, len(points))).T[pair.pooled_rows]
            proposed += candidates.of_view(view, pools[view], columns, fixed())
        if probabilities is not None:
            proposed.append(candidates.of_classes(probabilities))
            spaces["labels"], pools["labels"] = points, pool
        defects = discovery.discover(pools, Groups(pool.is_fake, proposed, rng), pair.all_differ)
        found = [_placed(defect, spaces[defect.view], embedding) for defect in defects]
    predicted: list[str | None] = [None] * len(pair.fake.names)
    if probabilities is not None and not pair.all_differ:
        for row, cell in zip(pair.rows[1], probabilities[pool.is_fake].argmax(axis=1), strict=True):
            predicted[row] = names[cell]
    return Search(pair, found, predicted, slices, bandwidth)


def examples(pair: Pair) -> Search:
    """Return untested directions, for sets so far apart that every group would pass a test."""
    embedding, points = pair.embedded
    pool = pair.pool(points[:, : candidates.CLUSTER_WIDTH])
    narrow = Embedding(embedding.axes[:, : candidates.CLUSTER_WIDTH])
    defects = (d for side in SIDES for d in discovery.examples(pool, side, _EXAMPLES))
    return Search(pair, [_placed(d, points[:, : len(d.direction)], narrow) for d in defects], [])


def _placed(defect: Defect, points: np.ndarray, embedding: Embedding) -> Found:
    direction = np.empty(0) if defect.view == "colour" else embedding.axes @ defect.direction
    return Found(defect, points @ defect.direction, direction)


def witnesses(search: Search, frechet_share: FrechetShare | None = None) -> list[Witness]:
    """Describe each defect: under and then over, the largest first."""
    return _in_order([_described(search, each, frechet_share) for each in search.found])


def with_repeats(found: list[Witness], pair: Pair) -> list[Witness]:
    """Add the fakes' repeats, if they are a finding. The search counted each picture once."""
    if not (repeated := _repeated(pair)):
        return found
    return _in_order([repeated, *(w for w in found if w.side == "under" or w.significant)])


def _in_order(found: list[Witness]) -> list[Witness]:
    return sorted(found, key=lambda w: (w.side != "under", -w.difference))


def _described(search: Search, found: Found, frechet_share: FrechetShare | None) -> Witness:
    pair, defect = search.pair, found.defect
    scores, heavy = np.split(found.scores, [len(pair.real.names)]), SIDES.index(defect.side)
    # A scene is shown once, and counts once towards a name.
    ranked = [
        rows[np.argsort(-own[rows], kind="stable")]
        for own, rows in zip(scores, pair.rows, strict=True)
    ]
    above = [
        0 if defect.threshold is None else int(np.sum(own[rows] > defect.threshold))
        for own, rows in zip(scores, ranked, strict=True)
    ]
    members = [rows[: max(count, SHOWN)] for rows, count in zip(ranked, above, strict=True)]

    def label(side: int, labels: list[str | None]) -> str | None:
        inside, outside = np.split(ranked[side], [len(members[side])])
        return label_of([labels[row] for row in inside], [labels[row] for row in outside])

    labels = pair.sets[heavy].labels
    if heavy and not any(labels) and any(search.predicted):
        # A classifier puts any blot into some class, so there must be reals like these, of it.
        labels = search.predicted
        backed = above[0] >= SHOWN and label(0, pair.real.labels) == label(1, labels)
        name = label(1, labels) if backed else None
    else:
        name = label(heavy, labels)
    mostly = 2 * sum(labels[row] == name for row in members[heavy]) >= len(members[heavy])
    sizes = {}
    if defect.real_share is not None and defect.fake_share is not None:
        sizes = _sizes([defect.real_share, defect.fake_share], defect.counts)
    return _witness(
        pair.real,
        pair.fake,
        scores,
        [rows[:SHOWN].tolist() for rows in ranked],
        side=defect.side,
        view=defect.view,
        label=name,
        label_relation=name and ("mostly" if mostly else "such as"),
        traits=traits.words(pair, ("real", "fake")[heavy], members[heavy]),
        gap=defect.gap,
        p_value=defect.p_value,
        significant=defect.significant,
        frechet_share=frechet_share(found.direction)
        if frechet_share and len(found.direction)
        else None,
        threshold=defect.threshold,
        squared=defect.squared,
        direction=found.direction,
        ranked=members[heavy][:NAMED].tolist(),
        **sizes,
    )


def _repeated(pair: Pair) -> Witness | None:
    if not (found := repeats.among_fakes(pair)):
        return None
    sides = zip(found.sizes, pair.sets, strict=True)
    real, fake = (images.order[sizes[images.order] >= found.least] for sizes, images in sides)
    # Two of each of the commonest pictures, to show both the repeats and their range.
    units = pair.units_by_side[1][fake]
    shown = fake[np.lexsort((units, -found.sizes[1][fake], candidates.repeats(units) // 2))][:SHOWN]
    return _witness(
        pair.real,
        pair.fake,
        found.sizes,
        [real[np.argsort(pair.units[real], kind="stable")][:SHOWN].tolist(), shown.tolist()],
        side="over",
        view="repeats",
        traits=traits.words(pair, "fake", fake, only_blank=True),
        gap=None,
        p_value=found.p_value,
        significant=True,
        frechet_share=None,
        direction=np.empty(0),
        **_sizes(found.shares, tuple(map(len, found.sizes))),
    )


def _sizes(values: list[float], counts: tuple[int, ...]) -> dict[str, Any]:
    sides = list(zip(("real", "fake"), values, counts, strict=True))
    intervals = {
        f"{side}_share_interval": tuple(shares.interval(v, n).tolist()) for side, v, n in sides
    }
    return {f"{side}_share": value for side, value, _ in sides} | intervals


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
        for row in deflated(heavy, light, _EXAMPLES):
            direction = axes @ row * (1 if images.moments.mean @ axes @ row >= 0 else -1)
            along = Embedding(direction[:, None])
            scores = [
                along(s.codes)[:, 0] if isinstance(s, CodeSet) else np.empty(0)
                for s in (real, fake)
            ]
            gap = np.sqrt(max(row @ heavy @ row, 0)) - np.sqrt(max(row @ light @ row, 0))
            length = np.sqrt(np.trace(second[0] + second[1]) / 2) or 1  # as if on unit codes
            sizes = {"gap": float(gap / length), "frechet_share": frechet_share(direction)}
            found.append(
                _witness(
                    real,
                    fake,
                    scores,
                    list(map(top, scores)),
                    side=side,
                    direction=direction,
                    **sizes,
                )
            )
    return found


def _witness(
    real: MomentSet,
    fake: MomentSet,
    scores: list[np.ndarray],
    shown: list[list[int]],
    **fields: Any,
) -> Witness:
    return Witness(
        real_images=[real.names[row] for row in shown[0]],
        fake_images=[fake.names[row] for row in shown[1]],
        rows=dict(zip(("real", "fake"), shown, strict=True)),
        real_scores=scores[0].astype(np.float32),
        fake_scores=scores[1].astype(np.float32),
        **fields,
    )
