"""Which images a page carries besides its sheets', where they lie, and what is near them."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice, zip_longest

import numpy as np

from fidwitness.analyse.pair import fixed
from fidwitness.codeset import CodeSet, MomentSet
from fidwitness.maths import layout, pairs
from fidwitness.maths.embedding import Embedding
from fidwitness.results.atlas import MAP_NEIGHBOURS, Atlas, Map, Nearest, Ranking
from fidwitness.results.base import SHOWN, Shown
from fidwitness.results.comparison import Comparison

BRIEF, FULL = 480, 1600  # further pictures on a page
_PIXELS_PER_IMAGE = 50_000  # decoding so many takes a hundredth of the time to encode an image
_ON_THE_MAP = 5 / 16  # of the room, for each side; the rest is for findings and neighbours
_MAP_WIDTH, _NEAREST, _LEVELS = 50, 4, 16


def room_for(sets: Mapping[str, MomentSet]) -> int:
    """Return how many further pictures to fetch: fewer, if a few large images make up the run."""
    facts = [each.facts for each in sets.values() if each.facts is not None]
    area = max((np.mean(f["width"] * f["height"].astype(float)) for f in facts), default=1)
    count = sum(len(each.names) for each in sets.values())
    return int(np.clip(count * _PIXELS_PER_IMAGE / area, BRIEF, FULL))


def chart(result: Comparison, every: Mapping[str, MomentSet], room: int) -> Atlas:
    """Choose at most `room` further images."""
    sets = {side: images for side, images in every.items() if isinstance(images, CodeSet)}
    compared: list[str] = [side for side in ("real", "baseline", "fake") if side in sets]

    def first(side: str, count: int) -> list[Shown]:
        return Shown.rows(side, sets[side].names, sets[side].order[:count])

    sample = {side: first(side, 2 * SHOWN) for side in compared}
    leading = list(dict.fromkeys(chain(result.shown, *sample.values())))
    count = min(int(room * _ON_THE_MAP), *(len(every[s].names) for s in ("real", "fake")))
    drawn = None
    if count > MAP_NEIGHBOURS and {"real", "fake"} <= sets.keys():
        drawn = _map(first("real", count), first("fake", count), sets)

    exact = _nearest(leading if room else [], sets, None)
    rankings = result.rankings.values()
    steps = max(SHOWN, room // 8 // max(1, len(rankings)))
    ladders = [
        Shown.rows(side, sets[side].names, _ladder(ranking, side, steps))
        for ranking in rankings
        for side in ranking.scores
    ]
    wanted = chain(
        drawn.images if drawn else [],
        _in_turn([_in_turn(ladders), chain.from_iterable(exact.values())]),
        _in_turn([first(side, room) for side in compared]),
    )
    known = set(leading)
    more = list(islice((image for image in dict.fromkeys(wanted) if image not in known), room))
    known.update(more)
    whole = {s for s in sets if sum(image.side == s for image in known) == len(sets[s].names)}
    nearest = [
        Nearest(image, others, exact.get(image) == others or others[0].side in whole)
        for image, others in _nearest(leading + more, sets, leading + more).items()
    ]
    return Atlas(sample, more, nearest, drawn, {side: sets[side].names for side in compared})


def _in_turn(lists: list) -> Iterator[Shown]:
    return filter(None, chain.from_iterable(zip_longest(*lists)))


def _ladder(ranking: Ranking, side: str, steps: int) -> np.ndarray:
    """Return rows from all along the scores, from all through the group, and from its top."""
    rows = np.array(ranking.rows(side))
    scores, end = ranking.scores[side][rows], 1.25 * (ranking.inside(side) or len(rows) / 10)
    places = [np.searchsorted(-scores, -np.linspace(scores[-1], scores[0], _LEVELS))]
    if side == ranking.heavy:
        places += [np.arange(2 * SHOWN), np.linspace(0, end, steps).astype(int)]
    return rows[np.concatenate(places).clip(max=len(rows) - 1)]


def _map(reals: list[Shown], fakes: list[Shown], sets: Mapping[str, CodeSet]) -> Map:
    codes = np.array([sets[image.side].codes[image.row] for image in reals + fakes])
    points = Embedding.fit([codes], _MAP_WIDTH, fixed())(codes)
    squares, is_fake = pairs.matrix(points, points), np.arange(len(codes)) >= len(reals)
    alone = (is_fake[layout.nearest_others(squares, MAP_NEIGHBOURS)] == is_fake[:, None]).all(1)
    return Map(reals + fakes, layout.layout(points, squares), alone)


def _nearest(
    images: list[Shown], sets: Mapping[str, CodeSet], among: list[Shown] | None
) -> dict[Shown, list[Shown]]:
    """Return each image's nearest on the other side, of all or of those `among` some."""
    found = {}
    for side, own in sets.items():
        other = "fake" if side in ("real", "train") else "real"
        if other not in sets or not (asked := [image for image in images if image.side == side]):
            continue
        codes, rows = sets[other].codes, np.arange(len(sets[other].names))
        if among is not None:
            codes = codes[rows := np.unique([each.row for each in among if each.side == other])]
        squares = pairs.matrix(own.codes[[image.row for image in asked]], codes)
        for image, row in zip(asked, squares, strict=True):
            best = np.argpartition(row, np.arange(min(_NEAREST, len(row))))[:_NEAREST]
            found[image] = Shown.rows(other, sets[other].names, rows[best])
    return {image: found[image] for image in images if image in found}
