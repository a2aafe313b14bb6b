"""Examining through the cache, so that a repeat run needs no network."""

import time
from collections.abc import Mapping
from functools import partial

import numpy as np

from fidwitness.codeset import CodeSet, MomentSet, Spoiled
from fidwitness.errors import WeightsUnavailable
from fidwitness.examine import classes, spoiling
from fidwitness.runtime.network import Network
from fidwitness.sources.pictures import ImageSet, report_key

_RETRY_AFTER = 3600  # seconds; behind a firewall, every try waits for a time-out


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
