"""Examining through the cache, so that a repeat run needs no network."""

import time
from collections.abc import Mapping
from functools import partial

import numpy as np

from fidwitness.codeset import CodeSet, MomentSet, Spoiled, fingerprint
from fidwitness.errors import WeightsUnavailable
from fidwitness.examine import classes, pictures, spoiling
from fidwitness.results.comparison import Comparison
from fidwitness.results.gallery import Gallery
from fidwitness.runtime.network import Network
from fidwitness.sources.pictures import ImageSet, report_key

_RETRY_AFTER = 3600  # seconds; behind a firewall, every try waits for a time-out


def cached_gallery(
    network: Network, result: Comparison, sets: Mapping[str, MomentSet], heat: bool
) -> Gallery:
    """Return a comparison's thumbnails, and with `heat` its heat maps where there can be any."""
    maps, heat = {}, heat and network.is_inception and result.kernel == "linear"
    heat = heat and any(len(witness.direction) for witness in result.witnesses)
    # A second pass scored spoiled reals, and the sheets show them unspoiled.
    for side in ("fake",) if result.witnesses_beyond else ("real", "fake"):
        if heat and isinstance(images := sets[side], ImageSet):
            key = (
                images.key,
                result.witness,
                fingerprint(*(w.direction for w in result.witnesses)),
                [w.rows for w in result.witnesses],
            )
            compute = partial(pictures.heat_maps, network, result, side, images)
            maps[side] = network.run.cache.get_or_compute("maps", key, np.ndarray, compute)
    return pictures.gallery(result, sets, maps)


def cached_spoiled(
    network: Network, real: ImageSet, fake: CodeSet, kinds: list[str], rows: np.ndarray
) -> Spoiled:
    compute = partial(spoiling.spoil, network, real, fake, kinds, rows)
    return network.run.cache.get_or_compute(
        "spoiled", (real.key, fake.key, kinds), Spoiled, compute
    )


def cached_classes(
    network: Network, sets: Mapping[str, MomentSet], wanted: Mapping[str, list[int]]
) -> dict[str, dict[int, list[str]]]:
    """Return the classes of the `wanted` rows, on each side where they can be had."""
    cache, found = network.run.cache, {}
    for side, rows in wanted.items():
        failed_at = cache.load("offline", classes.NAMER, float) or 0
        may_download = time.time() - failed_at > _RETRY_AFTER
        images = sets[side].with_codes("naming")
        compute = partial(classes.imagenet_classes, network, images, rows, may_download)
        try:
            key = report_key(images), rows
            if labels := cache.get_or_compute("labels", key, dict[int, list[str]], compute):
                found[side] = labels
        except WeightsUnavailable:
            if may_download:
                cache.save("offline", classes.NAMER, time.time())
            network.run.observer.notice(
                f"Findings go without 'looks like' names: {classes.NAMER} cannot be downloaded."
            )
    return found
