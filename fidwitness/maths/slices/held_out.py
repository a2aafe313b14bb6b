"""A p-value and a size for any witness: fit it again on half the images, and test on the rest."""

from collections.abc import Callable

import numpy as np

from fidwitness.maths.candidates import SIDES, Candidates, Pool, halving_shares, tails
from fidwitness.maths.discovery import SHEET, Defect, is_large
from fidwitness.maths.groups import Groups
from fidwitness.maths.scan import Family
from fidwitness.maths.slices.base import Slices


def defects(
    fit: Callable[..., Slices],
    whole: Slices,
    sets: list[np.ndarray],
    pool: Pool,
    rng: np.random.Generator,
) -> list[Defect]:
    """Return each side of `whole`, with its p-value and shares.

    `fit` gave it from `sets`, the real (m, d) and fake (n, d) points, which `pool` splits.
    """
    (fitted, held), owners = pool.halves(rng), (~pool.is_fake, pool.is_fake)
    parts = [points[fitted[rows]] for points, rows in zip(sets, owners, strict=True)]
    if min(map(len, parts)) >= 2:
        half = fit(*parts)
    else:
        half, held = whole, np.zeros_like(held)

    def scores(witness: Slices, side: str) -> np.ndarray:
        return np.concatenate([witness.scores(side, points) for points in sets])

    # The fitted rows are flattered, so only the others set the cuts.
    shares, among = halving_shares(int(held.sum()), 1), held if held.any() else slice(None)
    groups = {side: tails(scores(half, side)[:, None], shares, among) for side in SIDES}
    families = [
        Candidates("encoder", g, Family(g, {side: 1.0}, held)) for side, g in groups.items()
    ]
    tested, remaining = Groups(pool.is_fake, families, rng), np.ones(len(held), dtype=bool)
    counts, found = tuple(max(1, int(np.sum(held & rows))) for rows in owners), []
    for side in dict.fromkeys(
        [*(group.side for group in tested.strongest(SIDES, remaining)), *SIDES]
    ):
        # Once the stronger side's images are set aside, its mere mirror shows nothing.
        best, heavy = next(iter(tested.strongest([side], remaining)), None), pool.heavy(side)
        members, p = (best.members, best.p_value) if best else (groups[side][:, -1], 1.0)
        real, fake = (
            np.sum(members & held & rows) / n for rows, n in zip(owners, counts, strict=True)
        )
        shown, own = whole, scores(whole, side)
        if significant := bool(best and best.significant):
            remaining = remaining & ~members
            # With two defects the two fits can differ, and the pictures must be of what was tested.
            if members[heavy][np.argsort(-own[heavy])[:SHEET]].mean() < 1 / 2:
                shown, own = half, scores(half, side)
        found.append(
            Defect(
                side=side,
                direction=shown.directions[side],
                squared=shown.squared,
                gap=whole.values[side],
                threshold=float(np.quantile(own, 1 - members[among].mean())),
                p_value=p,
                significant=bool(
                    significant and is_large(*((real, fake) if side == "under" else (fake, real)))
                ),
                real_share=float(real),
                fake_share=float(fake),
                counts=counts,
            )
        )
    return found
