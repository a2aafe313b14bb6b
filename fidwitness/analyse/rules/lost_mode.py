"""Has a checkpoint lost a mode of the reals that its baseline covered?"""

from functools import partial
from statistics import NormalDist

import numpy as np

from fidwitness.analyse.modes import MIN_LOSS, SHORT_Z, Mode, Modes, differ_as_a_whole, losses
from fidwitness.analyse.rules.base import AgainstBaseline, BaselineRule
from fidwitness.maths.shares import interval, z_score
from fidwitness.results.base import Shown, top
from fidwitness.results.gate import Verdict

_HEADINGS = {"baseline": "The baseline's closest", "fake": "The fakes' closest"}


def _judge(case: AgainstBaseline) -> list[Verdict]:
    """Return a verdict per lost mode, or one pass."""
    modes, sides = case.modes, {"baseline": case.baseline.images, "fake": case.fake.images}
    old, new = map(modes.measure, sides.values())
    fall = losses(modes, old.shares, new.shares, differ_as_a_whole(old, new, case.seed))
    share, detectable = _detectable(modes, fall.limit, old.shares.count, new.shares.count)
    verdict = partial(Verdict, "lost-mode", number_format=".0%", detectable_loss=detectable)
    if not fall.lost.any():
        message = f"No mode was lost. For a mode with {share:.0%} of the reals, " + (
            "even a complete loss might have gone unseen: use more images."
            if detectable is None
            else f"a loss of {detectable:.0%} or more would very likely have been seen."
        )
        largest = float(fall.size[fall.significant].max(initial=0))
        return [verdict(True, largest, fall.limit, message)]

    points = {side: modes.embedding(images.codes) for side, images in sides.items()}
    lost = np.flatnonzero(fall.lost).tolist()
    lost.sort(key=lambda i: (not modes.modes[i].is_class, -fall.z_score[i]))
    verdicts = []
    for i in modes.separate(lost):
        mode, real = modes.modes[i], modes.real.shares.value[i]
        message = (
            f"{_name(mode)} fell from an estimated {old.shares.value[i]:.1%} of the baseline to "
            f"{new.shares.value[i]:.1%} of the fakes; it is {real:.1%} of the "
            f"reals. That is a loss of {fall.size[i]:.0%}, and the limit is {fall.limit:.0%}."
        )
        shown = {"Real images": Shown.rows("real", case.real.names, mode.rows)}
        for side, heading in _HEADINGS.items():
            shown[heading] = Shown.rows(
                side, sides[side].names, top(modes.margins(i, points[side]))
            )
        size, names = float(fall.size[i]), [case.real.names[row] for row in mode.rows]
        verdicts.append(verdict(False, size, fall.limit, message, mode.label, names, shown=shown))
    return verdicts


def _detectable(modes: Modes, limit: float, *counts: int) -> tuple[float, float | None]:
    """Return a typical mode's share, and the least loss that clears each bar four times in five."""
    followed, worth = modes.followed, 1.0
    if modes.confusion and modes.modes[followed[0]].is_class:  # mistakes cost images
        worth = float(np.median(modes.confusion.informedness[followed] ** 2))
    share = float(np.median(modes.real.shares.value[followed]))
    old, new, real = (worth * count for count in (*counts, modes.real.shares.count))
    loss, margin = np.linspace(0, 1, 101), NormalDist().inv_cdf(0.8)
    before, now = share * old, share * new * (1 - loss)
    error = (1 - loss) * np.sqrt(1 / before + 1 / now.clip(min=1))
    seen = z_score(before, now, old, new) >= modes.critical_z()[followed[0]] + margin
    seen &= z_score(share * real, now, real, new) >= SHORT_Z + margin
    highest = interval(now / new, new)[1] / share if limit > MIN_LOSS else 1 - loss
    seen &= highest + margin * error <= 1 - limit
    return share, float(loss[seen][0]) if seen.any() else None


def _name(mode: Mode) -> str:
    if mode.is_class:
        return f"The class {mode.label}"
    return f"A mode (mostly {mode.label})" if mode.label else "A mode"


LOST_MODE = BaselineRule("a lost mode", _judge)
