"""The search for kinds of image that are too rare or too common."""

from dataclasses import dataclass

import numpy as np

from fidwitness.analyse import traits
from fidwitness.analyse.labels import class_numbers
from fidwitness.analyse.pair import Pair, fixed
from fidwitness.maths import candidates, discovery, kernels
from fidwitness.maths.candidates import SIDES, Pool
from fidwitness.maths.discovery import Defect
from fidwitness.maths.embedding import Embedding
from fidwitness.maths.groups import Groups
from fidwitness.maths.slices import held_out
from fidwitness.maths.slices.base import Slices, WitnessMethod
from fidwitness.maths.slices.bures_raw import BURES

EXAMPLES = 2  # untested directions a side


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
        found = []
        for defect in held_out.defects(method.fit, slices, own, pool, rng):
            along = np.concatenate([side @ defect.direction for side in codes])
            found.append(Found(defect, along**2 if defect.squared else along, defect.direction))
    else:
        views = {"encoder": (points, traits.amounts(pair) if pixels else {})}
        if pixels and not slices and any(side["saturation"].any() for side in pair.summaries):
            histograms = [side["colours"].astype(np.float32) for side in pair.summaries]
            views["colour"] = pair.embed(histograms)[1], traits.hues(pair)
        found = [
            _placed(defect, views.get(defect.view, views["encoder"])[0], embedding)
            for defect in _discovered(pair, views, probabilities, rng)
        ]
    predicted: list[str | None] = [None] * len(pair.fake.names)
    if probabilities is not None and not pair.all_differ:
        for row, cell in zip(pair.rows[1], probabilities[pool.is_fake].argmax(axis=1), strict=True):
            predicted[row] = names[cell]
    return Search(pair, found, predicted, slices, bandwidth)


def _discovered(
    pair: Pair,
    views: dict[str, tuple[np.ndarray, dict[str, np.ndarray]]],
    probabilities: np.ndarray | None,
    rng: np.random.Generator,
) -> list[Defect]:
    """`views` holds every image's points and traits; `probabilities` are of the reals' classes."""
    pools, proposed = dict[str, Pool](), []
    for view, (points, amounts) in views.items():
        pools[view] = pair.pool(points)
        columns = np.reshape(list(amounts.values()), (-1, len(points))).T[pair.pooled_rows]
        proposed += candidates.of_view(view, pools[view], columns, fixed())
    if probabilities is not None:
        pools["labels"] = pools["encoder"]
        proposed.append(candidates.of_classes(probabilities))
    groups = Groups(pools["encoder"].is_fake, proposed, rng)
    return discovery.discover(pools, groups, pair.all_differ)


def examples(pair: Pair) -> Search:
    """Return untested directions, for sets so far apart that every group would pass a test."""
    embedding, points = pair.embedded
    pool = pair.pool(points[:, : candidates.CLUSTER_WIDTH])
    narrow = Embedding(embedding.axes[:, : candidates.CLUSTER_WIDTH])
    defects = (d for side in SIDES for d in discovery.examples(pool, side, EXAMPLES))
    return Search(pair, [_placed(d, points[:, : len(d.direction)], narrow) for d in defects], [])


def _placed(defect: Defect, points: np.ndarray, embedding: Embedding) -> Found:
    direction = np.empty(0) if defect.view == "colour" else embedding.axes @ defect.direction
    return Found(defect, points @ defect.direction, direction)
