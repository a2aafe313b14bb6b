"""Telling a change in every image, such as blur throughout, from a change in the mix."""

import numpy as np

from fidwitness.maths import shares
from fidwitness.maths.candidates import FOLDS, Pool
from fidwitness.maths.partitions import discriminant

# The most distinctive part of a side, and the part of its expected share that the other may have.
# A lost class and a few bad fakes empty both tenths, but not both halves. Losing most of the
# classes empties both halves, but not the fakes' tenth.
_ENDS = {0.1: 0.3, 0.5: 0.5}


def differ_as_a_whole(pool: Pool) -> bool:
    """Whether nearly all of the pool's points (n, k) differ by side, and not just some groups.

    A held-out discriminant scores every image from real to fake. If only some fakes have a
    defect, the others still fill the most real-looking end; if all differ alike, few do.
    """
    scores = np.zeros(len(pool.points))
    for fold in range(FOLDS):
        held = pool.folds == fold
        rows = pool.independent & ~held
        if len(np.unique(pool.is_fake[rows])) < 2:
            return False
        both = discriminant(pool.points[rows], pool.is_fake[rows].astype(int), 2).scores(
            pool.points[held]
        )
        scores[held] = both[:, 1] - both[:, 0]
    real, fake = (scores[pool.independent & side] for side in (~pool.is_fake, pool.is_fake))
    return all(
        shares.interval(np.mean(other <= np.quantile(own, part)), len(other))[1] < expected * part
        for own, other in ((real, fake), (-fake, -real))
        for part, expected in _ENDS.items()
    )
