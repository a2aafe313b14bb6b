"""The search for kinds of image that are too rare or too common."""

from dataclasses import dataclass

import numpy as np

from fidwitness.analyse import traits
from fidwitness.analyse.labels import class_numbers
from fidwitness.analyse.pair import Pair, fixed
from fidwitness.codeset import CodeSet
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
    """A defect, with every image's score, and its direction among the features of its view."""

    defect: Defect
    scores: np.ndarray
    along: np.ndarray

    @property
    def direction(self) -> np.ndarray:
        """Among the codes; empty if it was not found there."""
        return np.empty(0) if self.defect.view == "colour" else self.along

    def scores_of(self, images: CodeSet) -> np.ndarray:
        """Score a third set, if the search was linear."""
        features = histograms(images) if self.defect.view == "colour" else images.codes
        return Embedding(self.along[:, None])(features)[:, 0]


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
    embedded = pair.embedded if kernel == "linear" else pair.embed(codes)
    pool = pair.pool(embedded[1])
    names = class_numbers(pair.real.labels)[0]
    probabilities = candidates.held_out_classes(pool, len(names))
    if slices and not method.searches:
        own = [side[rows] for side, rows in zip(codes, pair.rows, strict=True)]
        found = []
        for defect in held_out.defects(method.fit, slices, own, pool, rng):
            along = np.concatenate([side @ defect.direction for side in codes])
            found.append(Found(defect, along**2 if defect.squared else along, defect.direction))
    else:
        found = discovered(pair, embedded, probabilities, rng, pixels, pixels and not slices)
    predicted: list[str | None] = [None] * len(pair.fake.names)
    if probabilities is not None and not pair.all_differ:
        for row, cell in zip(pair.rows[1], probabilities[pool.is_fake].argmax(axis=1), strict=True):
            predicted[row] = names[cell]
    return Search(pair, found, predicted, slices, bandwidth)


def discovered(
    pair: Pair,
    embedded: tuple[Embedding, np.ndarray],
    probabilities: np.ndarray | None,
    rng: np.random.Generator,
    of_traits: bool,
    of_colour: bool,
) -> list[Found]:
    """Search the `embedded` codes, and any classes, of which the scenes have `probabilities`."""
    views = {"encoder": (embedded, traits.amounts(pair) if of_traits else {})}
    if of_colour and any(side["saturation"].any() for side in pair.summaries):
        views["colour"] = pair.embed(list(map(histograms, pair.sets))), traits.hues(pair)
    pools, proposed = dict[str, Pool](), []
    for view, ((_, points), amounts) in views.items():
        pools[view] = pair.pool(points)
        columns = np.reshape(list(amounts.values()), (-1, len(points))).T[pair.pooled_rows]
        proposed += candidates.of_view(view, pools[view], columns, fixed())
    if probabilities is not None:
        pools["labels"], views["labels"] = pools["encoder"], views["encoder"]
        proposed.append(candidates.of_classes(probabilities))
    groups = Groups(pools["encoder"].is_fake, proposed, rng)
    return [
        _placed(d, *views[d.view][0]) for d in discovery.discover(pools, groups, pair.all_differ)
    ]


def histograms(images: CodeSet) -> np.ndarray:
    assert images.summaries is not None
    return images.summaries["colours"].astype(np.float32)


def examples(pair: Pair) -> Search:
    """Return untested directions, for sets so far apart that every group would pass a test."""
    embedding, points = pair.embedded
    pool = pair.pool(points[:, : candidates.CLUSTER_WIDTH])
    narrow = Embedding(embedding.axes[:, : candidates.CLUSTER_WIDTH])
    defects = (d for side in SIDES for d in discovery.examples(pool, side, EXAMPLES))
    return Search(pair, [_placed(d, narrow, points[:, : len(d.direction)]) for d in defects], [])


def _placed(defect: Defect, embedding: Embedding, points: np.ndarray) -> Found:
    return Found(defect, points @ defect.direction, embedding.axes @ defect.direction)
