"""A p-value and a size for any witness: fit it again on half the images, and test on the rest."""

from collections.abc import Callable

import numpy as np

from fidwitness.maths.candidates import SIDES, Family, Pool, halving_shares, tails
from fidwitness.maths.discovery import Defect, is_large
from fidwitness.maths.scan import LEVEL, Scan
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
    scans = {
        side: Scan(pool, [Family(groups[side], held, {side: 0.5})], 1.0, rng) for side in SIDES
    }
    remaining = np.ones(len(held), dtype=bool)
    candidates = {side: scans[side].best(remaining, [side]) for side in SIDES}
    counts, found = [max(1, int(np.sum(held & rows))) for rows in owners], []
    for side in sorted(SIDES, key=lambda side: -getattr(candidates[side], "z_score", 0)):
        # Once the stronger side's images are set aside, its mere mirror shows nothing.
        candidate, heavy = scans[side].best(remaining, [side]), pool.heavy(side)
        members, p = (
            (candidate.members, candidate.p_value) if candidate else (groups[side][:, -1], 1.0)
        )
        real, fake = (
            np.sum(members & held & rows) / n for rows, n in zip(owners, counts, strict=True)
        )
        shown, own = whole, scores(whole, side)
        if p <= LEVEL:
            remaining = remaining & ~members
            # With two defects the two fits can differ, and the pictures must be of what was tested.
            if members[heavy][np.argsort(-own[heavy])[:10]].mean() < 0.5:
                shown, own = half, scores(half, side)
        found.append(
            Defect(
                side=side,
                direction=shown.directions[side],
                scores=own,
                squared=shown.squared,
                gap=whole.values[side],
                threshold=float(np.quantile(own, 1 - members[among].mean())),
                p_value=p,
                significant=bool(
                    p <= LEVEL and is_large(*((real, fake) if side == "under" else (fake, real)))
                ),
                real_share=float(real),
                fake_share=float(fake),
                counts=counts,
            )
        )
    return found
