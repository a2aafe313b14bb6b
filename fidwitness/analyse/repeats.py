"""Whether the fakes repeat each other, or the reals, more than the reals do."""

from dataclasses import dataclass

import numpy as np

from fidwitness.analyse.pair import Pair
from fidwitness.maths.scan import LEVEL, PARTS
from fidwitness.maths.shares import exact_p

# The least that a unit must hold to count, each a test: the large show above the reals' bursts.
_SIZES = (2, 4, 8, 16, 64)
# The least effect. Up to about 2% of any set are related by nature or by chance.
_MIN_RATIO, _MIN_DIFFERENCE = 1.5, 0.01
_MOST = 0.75  # if large units hold this much of the excess, the odd pair of twins is no part of it
_TESTS = len(_SIZES) + 1  # with that of copying


@dataclass(frozen=True)
class Repeats:
    sizes: list[np.ndarray]  # for each image of each side, how many its unit has there
    least: int  # the size from which a unit counts as repeated
    p_value: float

    @property
    def shares(self) -> list[float]:
        return [float(np.mean(side >= self.least)) for side in self.sizes]


def among_fakes(pair: Pair) -> Repeats | None:
    """Count the images that repeat an earlier one, in equal samples: larger ones repeat more."""
    count, units = min(len(images.names) for images in pair.sets), pair.units_by_side
    sampled = [np.bincount(own[s.order[:count]]) for own, s in zip(units, pair.sets, strict=True)]

    surplus = {n: [int(np.sum(sizes[sizes >= n] - 1)) for sizes in sampled] for n in _SIZES}
    tests = {n: _p_value(real, fake, count, count) for n, (real, fake) in surplus.items()}
    excess = {n: fake - real for n, (real, fake) in surplus.items() if tests[n] <= LEVEL}
    if not excess:
        return None
    least = max(n for n in excess if excess[n] >= _MOST * max(excess.values()))
    return Repeats(list(map(unit_sizes, units)), least, tests[least])


def unit_sizes(units: np.ndarray) -> np.ndarray:
    return np.bincount(units)[units]


def copying(real_groups: np.ndarray, fake_groups: np.ndarray, copy_of: np.ndarray) -> bool:
    """Whether more fakes copy a real than there are reals with a twin among the others.

    A set that holds every image twice says nothing of how often strangers match. So the reals'
    twins count only as far as the other fakes have twins too, as a sample of their source would.
    """
    reals, others = (np.sum(unit_sizes(own) > 1) for own in (real_groups, fake_groups[copy_of < 0]))
    natural = 2 * max(others / len(copy_of), _MIN_DIFFERENCE)  # twice, as it is an estimate
    twins = min(int(reals), round(natural * len(real_groups)))
    return _p_value(twins, int(np.sum(copy_of >= 0)), len(real_groups), len(copy_of)) <= LEVEL


def _p_value(real: int, fake: int, real_count: int, fake_count: int) -> float:
    """Fisher's exact test, allowing for the others here. It is 1 below the least effect."""
    ours, theirs = real / real_count, fake / fake_count
    if theirs < max(_MIN_RATIO * ours, ours + _MIN_DIFFERENCE):
        return 1.0
    p = exact_p(fake, real, fake_count, real_count)
    return float(np.clip(p * _TESTS / PARTS["repeats"], 1e-300, 1))
