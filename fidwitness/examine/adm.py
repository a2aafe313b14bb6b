"""The arrays that ADM's evaluator wants in a reference batch, besides mu and sigma."""

import numpy as np

from fidwitness.codeset import MomentSet
from fidwitness.errors import InputError, option
from fidwitness.maths.moments import moments_of
from fidwitness.sources.pictures import ImageSet
from fidwitness.store.files import Streamed


def for_adm(images: MomentSet, count: int) -> dict[str, np.ndarray | Streamed]:
    """Return the spatial moments, and up to `count` of the images if they are at hand."""
    moments = images.spatial_moments or moments_of(
        (images.whole or images.with_codes("sFID")).spatial
    )
    arrays = {"mu_s": moments.mean, "sigma_s": moments.covariance}
    if not count or not isinstance(images, ImageSet) or images.facts is None:
        return arrays
    sizes = (
        {(side, side)}
        if (side := images.protocol.crop)
        else set(images.facts[["height", "width"]].tolist())
    )
    if len(sizes) > 1:
        raise InputError(
            f"{images.source}: its images differ in size, and ADM's file holds them in one array. "
            f"Give the size of your samples, as in {option('crop', 256)}."
        )
    rows = images.order[:count].tolist()
    pixels = (each for _, each in images.pixels(rows))
    return arrays | {"arr_0": Streamed((len(rows), *sizes.pop(), 3), np.dtype(np.uint8), pixels)}
