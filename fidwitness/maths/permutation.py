"""Permutation tests: of any statistic, and of groups of images, allowing for a search."""

from collections.abc import Iterator

import numpy as np

from fidwitness.maths.moments import blocks

PERMUTATIONS = 999


def shuffles(
    sides: np.ndarray, rng: np.random.Generator, count: int = PERMUTATIONS
) -> Iterator[np.ndarray]:
    """Yield `count` permutations of 0/1 `sides` as float32 rows, a few at a time."""
    for part in blocks(count, max(1, 2**23 // len(sides))):
        rows = np.tile(sides.astype(np.float32), (part.stop - part.start, 1))
        yield rng.permuted(rows, axis=1, out=rows)


def p_value(observed: np.ndarray | float, null: np.ndarray) -> np.ndarray:
    """Return the share of permutations that do as well. The observed split counts as one."""
    reached = len(null) - np.searchsorted(np.sort(null), np.asarray(observed) - 1e-6)
    return (1 + reached) / (1 + len(null))


def assignments(sides: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the observed 0/1 `sides` and then their shuffles, fewer where each costs much."""
    count = PERMUTATIONS if len(sides) <= 5000 else 199
    return np.vstack([sides.astype(np.float32), *shuffles(sides, rng, count)])


def of_first(statistics: np.ndarray) -> float:
    """Return the p-value of a statistic that was computed for each row of `assignments`."""
    scale = 100 * float(statistics[1:].std()) or 1.0  # float32 rounding must not break a tie
    return float(p_value(statistics[0] / scale, statistics[1:] / scale))


def evidence(
    first: np.ndarray, second: np.ndarray, first_total: float, second_total: float
) -> np.ndarray:
    """Return the signed root of the likelihood ratio for unequal shares, close to a z-score.

    `first` of `first_total` and `second` of `second_total` images are in a group. The sign is
    positive where the first share is larger. Unlike a plain z-score it is as well scaled for
    small groups and unequal totals as for large ones.
    """

    def likelihood(inside: np.ndarray, total: float) -> np.ndarray:
        inside = np.asarray(inside, dtype=np.float64)
        return sum(
            part * np.log(np.maximum(part, 1e-9) / max(total, 1))
            for part in (inside, total - inside)
        )  # type: ignore[return-value]

    gain = likelihood(first, first_total) + likelihood(second, second_total)
    gain -= likelihood(first + second, first_total + second_total)
    return np.sign(first * float(second_total) - second * float(first_total)) * np.sqrt(
        2 * gain.clip(min=0)
    )


def group_evidence(members: np.ndarray, is_second: np.ndarray) -> np.ndarray:
    """Return `evidence` for each column of `members` (n, groups): booleans, or soft in 0..1."""
    first, second = (
        members.sum(axis=0, where=side[:, None], dtype=np.float64)
        for side in (~is_second, is_second)
    )
    return evidence(first, second, np.sum(~is_second), np.sum(is_second))


def null_evidence(
    members: np.ndarray, is_second: np.ndarray, rng: np.random.Generator, count: int = PERMUTATIONS
) -> np.ndarray:
    """Return `group_evidence` under random sides: shape (count, groups)."""
    sizes, total = members.sum(axis=0, dtype=np.float64), int(is_second.sum())
    second = np.vstack(
        [
            sum(
                rows[:, part] @ members[part].astype(np.float32)
                for part in blocks(len(members), 8192)
            )
            for rows in shuffles(is_second, rng, count)
        ]
    )
    return evidence(sizes - second, second, len(members) - total, total)


def spread(null: np.ndarray) -> np.ndarray:
    """Return each column's spread. Dividing by it puts soft groups on the scale of a z-score."""
    return np.sqrt(np.mean(null**2, axis=0)).clip(min=0.05)


def wilson(share: float, count: float) -> tuple[float, float]:
    """Return Wilson's 95% interval for a share of `count` independent images."""
    pad = 1.96**2 / count
    half = np.sqrt(pad * share * (1 - share) + pad**2 / 4)
    low, high = ((share + pad / 2 + sign * half) / (1 + pad) for sign in (-1, 1))
    return max(0.0, min(float(low), share)), min(1.0, max(float(high), share))
