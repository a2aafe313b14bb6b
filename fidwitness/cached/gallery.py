"""A page's pictures, map and heat maps through the cache, so that a repeat decodes nothing."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from fidwitness.analyse import atlas
from fidwitness.codeset import MomentSet, fingerprint
from fidwitness.examine import heat, pictures
from fidwitness.examine.pictures import Size
from fidwitness.results.atlas import Atlas
from fidwitness.results.base import Record, Shown
from fidwitness.results.batch import Batch, Film
from fidwitness.results.comparison import Comparison
from fidwitness.results.gallery import Gallery, Picture
from fidwitness.runtime.network import Network
from fidwitness.sources.pictures import ImageSet, Selection, report_key
from fidwitness.store.cache import Cache

Sets = Mapping[str, MomentSet]
Pixels = tuple[str, Callable[[], MomentSet | Selection | None]]  # a key, and a getter


def cached_gallery(network: Network, result: Comparison, sets: Sets, room: int) -> Gallery:
    """Return what a page shows, with `room` for so many pictures beyond its rows."""
    cache = network.run.cache
    scores = [own for ranking in result.rankings.values() for own in ranking.scores.values()]
    key = {side: each.key for side, each in sets.items()}, result.shown, fingerprint(*scores), room
    charted = cache.get_or_compute("atlases", key, Atlas, partial(atlas.chart, result, sets, room))
    pixels = {side: _pixels(each) for side, each in sets.items()}
    shown = list(dict.fromkeys(result.shown + charted.shown))
    with network.run.observer.task("Fetching pictures"):
        found = _fetched(cache, pixels, shown, pictures.in_rows(len(shown)))
        found |= _fetched(cache, pixels, charted.more, pictures.further(len(charted.more)))
    return Gallery(found, charted)


def cached_rows(cache: Cache, result: Record, sets: Sets) -> Gallery:
    """Return just the pictures in a result's rows."""
    pixels = {side: _pixels(each) for side, each in sets.items()}
    return Gallery(_fetched(cache, pixels, result.shown, pictures.in_rows(len(result.shown))))


def cached_film(
    cache: Cache, result: Batch, real: MomentSet, checkpoint: Callable[[Comparison], Pixels]
) -> Gallery:
    pixels = {Film.side(at): checkpoint(result.checkpoints[at]) for at in result.film.places}
    pixels["real"] = _pixels(real)
    shown = list(dict.fromkeys(result.shown))
    return Gallery(_fetched(cache, pixels, shown, Size.sharing(8e6, len(shown), 192)))


def cached_heat(
    network: Network, result: Comparison, sets: Sets
) -> dict[str, dict[Shown, np.ndarray]]:
    found = dict[str, dict[Shown, np.ndarray]]()
    wanted = heat.wanted(result, sets) if network.is_inception and result.kernel == "linear" else []
    for side, images in sets.items():
        if (own := [each for each in wanted if each[2].side == side]) and isinstance(
            images, ImageSet
        ):
            pairs = [(witness, image.row) for _, witness, image in own]
            directions = fingerprint(*(witness.direction for witness, _ in pairs))
            key = images.key, result.witness, directions, [row for _, row in pairs]
            compute = partial(heat.heat_maps, network, images, pairs)
            maps = network.run.cache.get_or_compute("maps", key, np.ndarray, compute)
            for (name, _, image), values in zip(own, maps, strict=True):
                found.setdefault(name, {})[image] = values
    return found


def _pixels(images: MomentSet) -> Pixels:
    return report_key(images), lambda: images


def _fetched(
    cache: Cache, pixels: Mapping[str, Pixels], images: list[Shown], size: Size
) -> dict[Shown, Picture]:
    def of_side(side: str, wanted: dict[int, Shown]) -> dict[Shown, Picture]:
        key, get = pixels[side]
        found = cache.get_or_compute(
            "pictures",
            (key, list(wanted), size),
            dict[int, Picture],
            lambda: pictures.fetch(get(), wanted, size),
        )
        return {wanted[row]: found[row] for row in wanted if row in found}

    sides = (of_side(*pair) for pair in pictures.by_side(images).items())
    return {image: picture for side in sides for image, picture in side.items()}
