"""Telling a change in every image, such as blur throughout, from a change in the mix."""

import numpy as np

from fidwitness.maths import permutation
from fidwitness.maths.candidates import FOLDS, Pool
from fidwitness.maths.partitions import discriminant

_END = 0.1  # of a side: its most distinctive images
_UNCHANGED = 0.3  # how much of its due the other side may have there


def differ_as_a_whole(pool: Pool) -> bool:
    """Whether nearly all images differ between the sides, and not just some groups of them.

    A held-out discriminant scores every image from real to fake. If only some fakes have a
    defect, the others still fill the most real-looking end; if all differ alike, few do.
    """
    scores = np.zeros(len(pool.points))
    for fold in range(FOLDS):
        held = pool.folds == fold
        rows = pool.distinct & ~held
        if len(np.unique(pool.is_fake[rows])) < 2:
            return False
        both = discriminant(pool.points[rows], pool.is_fake[rows].astype(int), 2).scores(
            pool.points[held]
        )
        scores[held] = both[:, 1] - both[:, 0]
    real, fake = (scores[pool.distinct & side] for side in (~pool.is_fake, pool.is_fake))
    fakes_among_reals = permutation.wilson(np.mean(fake <= np.quantile(real, _END)), len(fake))[1]
    reals_among_fakes = permutation.wilson(np.mean(real >= np.quantile(fake, 1 - _END)), len(real))[
        1
    ]
    return max(fakes_among_reals, reals_among_fakes) < _UNCHANGED * _END
