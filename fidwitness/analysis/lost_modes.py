"""Has a checkpoint lost a mode of the reals that its baseline covered?"""

from statistics import NormalDist

import numpy as np

from fidwitness.analysis import sets
from fidwitness.analysis.modes import Census, Mode, Modes
from fidwitness.analysis.results import Shown, Verdict
from fidwitness.maths import permutation, shift
from fidwitness.maths.candidates import Pool
from fidwitness.pipeline.codeset import CodeSet

# The chances of failing an unchanged generator. Classes are what users mean by modes.
_CLASS_LEVEL, _CLUSTER_LEVEL = 0.011, 0.004
_PERMUTATIONS = 2999
MIN_LOSS = 1 / 3
# When every image has changed, blur alone moves images between modes, by up to half of one.
_MIN_LOSS_IF_SHIFTED = 0.6
# A lost mode must have had this much of its real share in the baseline, and have clearly less
# than that much now. So ceasing to make something too often is no loss.
_COVERED, _SHORT, _SHORT_EVIDENCE = 0.4, 0.8, 2.0


def judge(
    modes: Modes, real: CodeSet, fake: CodeSet, baseline: CodeSet, seed: int
) -> tuple[list[Verdict], float | None]:
    """Return a verdict per lost mode, or one pass, and the least loss that could have been seen."""
    rng, sides = np.random.default_rng(seed), {"baseline": baseline, "fake": fake}
    old, new = (
        modes.census(images.need_codes("a gate with a baseline")) for images in sides.values()
    )
    groups = np.concatenate(
        [sets.exact_groups(baseline), len(old.points) + sets.exact_groups(fake)]
    )
    pool = Pool.of(old.points, new.points, np.full(len(old.points), -1), groups, rng)
    is_class = np.array([mode.is_class for mode in modes.modes])
    strength, needed = _evidence(pool, old, new, is_class, rng)

    real_share = np.array([mode.real_share for mode in modes.modes])
    shifted = shift.differ_as_a_whole(pool)
    limit = _MIN_LOSS_IF_SHIFTED if shifted else MIN_LOSS
    had = np.minimum(old.shares, real_share) if shifted else old.shares
    loss = 1 - new.shares / had.clip(min=1e-12)
    fell = (
        (strength > needed)
        & (old.shares >= _COVERED * real_share)
        & _short(modes, len(real.names), new)
    )

    verdicts, taken = [], np.zeros(len(old.points), dtype=bool)
    for index in sorted(
        np.flatnonzero(fell & (loss >= limit)), key=lambda i: (not is_class[i], -strength[i])
    ):
        if np.sum(taken & old.members[:, index]) > 0.3 * np.sum(old.members[:, index]):
            continue  # the same images, cut another way
        taken |= old.members[:, index]
        mode = modes.modes[index]
        message = (
            f"{_name(mode)} fell from an estimated {old.shares[index]:.1%} of the baseline to "
            f"{new.shares[index]:.1%} of the fakes; "
            f"it is {mode.real_share:.1%} of the reals. That is a loss of {loss[index]:.0%}, and "
            f"the limit is {limit:.0%}."
        )
        rows = {
            "real": mode.rows,
            "baseline": modes.typical(mode, old),
            "fake": modes.typical(mode, new),
        }
        shown = {role: [Shown(role, row) for row in some] for role, some in rows.items()}
        names = [real.names[row] for row in mode.rows]
        verdicts.append(
            Verdict(
                "lost-mode",
                False,
                float(loss[index]),
                limit,
                message,
                mode.label,
                names,
                shown=shown,
            )
        )

    followed = [modes.modes[index] for index in modes.followed]
    share, reliability = np.median(
        [(mode.real_share, mode.reliability) for mode in followed], axis=0
    )
    before, now = (
        reliability * np.sum(pool.distinct & side) for side in (~pool.is_fake, pool.is_fake)
    )
    detectable = _detectable(share, needed[0], limit, before, now, reliability * len(real.names))
    message = f"No mode was lost. For a mode with {share:.0%} of the reals, " + (
        "even a complete loss might have gone unseen: use more images."
        if detectable is None
        else f"a loss of {detectable:.0%} or more would very likely have been seen."
    )
    return verdicts or [
        Verdict("lost-mode", True, float(loss[fell].max(initial=0)), limit, message)
    ], detectable


def _evidence(
    pool: Pool, old: Census, new: Census, is_class: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return each mode's evidence of a fall, and how much it needs, allowing for the search."""
    chances, is_new = (
        np.vstack([old.chances, new.chances])[pool.distinct],
        pool.is_fake[pool.distinct],
    )
    null = permutation.null_evidence(chances, is_new, rng, _PERMUTATIONS)
    spread, needed = permutation.spread(null), np.empty(len(is_class))
    whole = _CLASS_LEVEL + _CLUSTER_LEVEL
    for family, level in ((is_class, _CLASS_LEVEL), (~is_class, _CLUSTER_LEVEL)):
        if family.any():
            strongest = (null / spread)[:, family].max(axis=1)
            needed[family] = np.quantile(
                strongest, 1 - (whole if family.all() else level), method="higher"
            )
    return permutation.group_evidence(chances, is_new) / spread, needed + 1e-6


def _short(modes: Modes, real_count: int, new: Census) -> np.ndarray:
    """Return the modes that the checkpoint clearly has less of than the reals do."""
    real_share, reliability = np.array(
        [(mode.real_share, mode.reliability) for mode in modes.modes]
    ).T
    count = len(new.points)
    strength = permutation.evidence(real_share * real_count, new.shares * count, real_count, count)
    return (new.shares < _SHORT * real_share) & (strength * np.sqrt(reliability) > _SHORT_EVIDENCE)


def _detectable(
    share: float,
    needed: float,
    limit: float,
    before_count: float,
    now_count: float,
    real_count: float,
) -> float | None:
    """Return the least loss of a mode that clears each of the bars four times in five."""
    losses, margin = np.linspace(0, 1, 101), NormalDist().inv_cdf(0.8)
    before, now = np.full(101, share * before_count), share * now_count * (1 - losses)
    strength = permutation.evidence(before, now, before_count, now_count)
    error = (1 - losses) * np.sqrt(1 / before + 1 / now.clip(min=1))
    seen = (strength >= needed + margin) & (losses - margin * error >= limit)
    short = permutation.evidence(np.full(101, share * real_count), now, real_count, now_count)
    seen &= short >= _SHORT_EVIDENCE + margin
    return float(losses[seen][0]) if seen.any() else None


def _name(mode: Mode) -> str:
    if mode.is_class:
        return f"The class {mode.label}"
    return f"A mode (mostly {mode.label})" if mode.label else "A mode"
