"""How small a loss of a mode the search between two checkpoints would see."""

from statistics import NormalDist

import numpy as np

from fidwitness.analyse.baseline.case import Case, critical_z
from fidwitness.analyse.modes import MIN_LOSS, SHORT_Z
from fidwitness.maths.shares import z_score

_MARGIN = NormalDist().inv_cdf(0.9)  # on each bar, so that all are cleared four times in five
# What an image is worth to a cluster's test. The search draws its own clusters, which hold only a
# part of any one of the reals'.
_CLUSTER_WORTH = 0.5


def detectable_loss(case: Case) -> tuple[float, float | None]:
    """Return a typical mode's share of the reals, and the least loss of it that would breach."""
    if not (modes := case.modes) or not (followed := modes.followed):
        return 0.0, None
    worth, tests = _CLUSTER_WORTH, len(modes.modes)
    if modes.confusion and modes.modes[followed[0]].is_class:  # mistakes cost images
        worth, tests = float(np.median(modes.confusion.informedness[followed] ** 2)), len(followed)
    reals = modes.real.shares.value[followed]
    share, had = np.median(
        [reals, np.minimum(reals, case.mode_shares["baseline"].value[followed])], axis=1
    )
    old, new, real = (worth * len(rows) for rows in (*case.pair.rows, case.fake.pair.rows[0]))
    loss = np.linspace(0, 1, 101)
    before, now = had * old, had * new * (1 - loss)
    error = (1 - loss) * np.sqrt(1 / max(before, 1) + 1 / now.clip(min=1))
    seen = z_score(before, now, old, new) >= critical_z("kinds", 2 * tests) + _MARGIN
    seen &= z_score(share * real, now, real, new) >= SHORT_Z + _MARGIN
    if not case.classified["fake"]:  # a loss then reads as that of a look, which others share
        now, error = had * new * (1 - worth**0.5 * loss), error * worth**0.5
    seen &= now / max(had * new, 1e-12) + _MARGIN * error <= 1 - MIN_LOSS
    return float(share), float(loss[seen][0]) if seen.any() else None
