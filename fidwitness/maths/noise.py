"""What two samples of the real images would score against each other, at any sizes.

The reals cannot be split into two samples as large as the ones compared, so smaller splits are
measured and extrapolated.
"""

from dataclasses import dataclass

import numpy as np

from fidwitness.maths import bures
from fidwitness.maths.frechet import Coupling, Gaussian, distance

MIN_REALS = 40
_LARGEST, _SMALL = 2048, 500  # images on the smaller side of the two splits
_PER_SCENE = 8  # images on average; further frames add next to nothing
_LEAST_POWER = 0.65  # as measured from 32 to 256 images, on photographs, clothes and drawings
_BUDGET = 1.5e10  # multiplications to spend on repeats of one split


@dataclass(frozen=True)
class Floor:
    frechet: float
    bures: float
    error: float  # what `first_order_error` would give for such a pair


def floor(
    codes: np.ndarray,
    rows: np.ndarray,
    units: np.ndarray,
    fake_count: int,
    rng: np.random.Generator,
    part: float = 1.0,
) -> Floor:
    """Estimate from real `codes` (n, d), with one of `MIN_REALS` or more `rows` for each scene.

    `units` (n,) numbers the scenes. The reals of a split keep whole scenes, as the real set does,
    and its fakes have one image of each. The Fréchet floor's reciprocal is taken as linear in a
    power of the count; Bures' falls as 1 / sqrt(n). The codes may be a random `part` of the reals.
    """
    width, (fewer, more) = codes.shape[1], sorted((round(len(rows) / part), fake_count))
    ratio = more / fewer
    small = max(2, int(min(fewer, len(rows) / (1 + min(ratio, 4)), _LARGEST)))
    large = int(min(len(rows) - small, ratio * small, 4 * _LARGEST))

    def splits(first: int, second: int) -> list[list[np.ndarray]]:
        cost = (first + second + 12 * min(first, width)) * width * min(first, width)
        reals, fakes = (first, second) if len(rows) / part <= fake_count else (second, first)
        draws = [rng.permutation(rows) for _ in range(int(np.clip(_BUDGET // cost, 1, 12)))]
        return [[whole(draw[:reals]), draw[reals : reals + fakes]] for draw in draws]

    def whole(scenes: np.ndarray) -> np.ndarray:
        found = np.flatnonzero(np.isin(units, units[scenes]))
        return rng.permutation(found)[: _PER_SCENE * len(scenes)]

    near = np.mean(
        [distance(*(Gaussian.of(codes[part]) for part in split)) for split in splits(small, large)]
    )
    shrink = min(0.5, _SMALL / small)
    sizes = max(2, round(small * shrink)), max(2, round(large * shrink))
    far, error = np.mean(
        [_distance_and_error(*(codes[part] for part in split)) for split in splits(*sizes)], axis=0
    )

    target, near_size, far_size = _size(fewer, more), _size(small, large), _size(*sizes)
    if small >= 0.9 * width or not 0 < near < far:
        frechet = near * (1 / fewer + 1 / more) / (1 / small + 1 / large)
    else:
        # With fewer images than dimensions the floor falls slower than 1/n, but its reciprocal
        # is close to a straight line in a power of n, which nears 1 as the counts grow.
        power = min(1, _LEAST_POWER + near_size / (0.7 * width))
        to, high, low = np.power([target, near_size, far_size], power)
        frechet = 1 / (1 / near + (1 / near - 1 / far) * (to - high) / (high - low))

    each = min(fewer, len(rows) // 2, 200)
    gaps = [
        bures.between(codes[a], codes[b], 1e-2)
        for a, b in splits(each, each)[: 3 if width > 256 else None]
    ]
    gap = np.mean(gaps) * np.sqrt((1 / fewer + 1 / more) * each / 2)
    return Floor(float(frechet), float(gap), float(error * (far_size / target) ** 0.9))


def first_order_error(influence: np.ndarray, units: np.ndarray | None = None) -> float:
    """Return one side's part of the standard error: |φ - mean φ| / n, for influences φ (n,).

    Images with one number in `units` (n,) come and go together, so theirs are summed first.
    """
    centred = influence - influence.mean()
    return float(
        np.linalg.norm(centred if units is None else np.bincount(units, centred)) / len(centred)
    )


def standard_error(first_order: float, at_floor: Floor | None) -> float:
    """Return sqrt(e² - min(e, the floor's e)² / 2) for the first-order error e.

    e counts the variance due to pairs of images twice, and at the floor that is all there is.
    """
    excess = min(first_order, at_floor.error) ** 2 / 2 if at_floor else 0.0
    return float(np.sqrt(first_order**2 - excess))


def _distance_and_error(real: np.ndarray, fake: np.ndarray) -> tuple[float, float]:
    coupling = Coupling(Gaussian.of(real), Gaussian.of(fake))
    errors = (
        first_order_error(coupling.influence(real, "real")),
        first_order_error(coupling.influence(fake, "fake")),
    )
    return coupling.distance, float(np.hypot(*errors))


def _size(first: float, second: float) -> float:
    """Return the equal sizes with about the same floor: a little below the harmonic mean."""
    return ((first**-1.3 + second**-1.3) / 2) ** (-1 / 1.3)
