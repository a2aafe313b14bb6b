"""KID between sets that are small enough to hold every pair, and what a change to one removes."""

from typing import Any

import numpy as np


def kernel(products: Any) -> Any:
    """Return (t + 1)³ - 1 for t = x·y / d, on any backend. Without the 1, float32 is enough."""
    terms = products + 3
    terms *= products
    terms += 3
    terms *= products
    return terms


def with_error(real: np.ndarray, fake: np.ndarray) -> tuple[float, float]:
    """Return the unbiased MMD² of codes (m, d) and (n, d).

    Its standard deviation between two samples of one source is sqrt(2 E k̃²) (1/m + 1/n), for the
    centred kernel k̃.
    """
    codes, m, n = np.vstack([real, fake]), len(real), len(fake)
    values = _matrix(codes, codes)
    means = values.mean(axis=1)
    values -= means[:, None] + means - means.mean()
    error = np.sqrt(2 * _mean_of_others(values**2)) * (1 / m + 1 / n)
    within = _mean_of_others(values[:m, :m]) + _mean_of_others(values[m:, m:])
    return float(within - 2 * values[:m, m:].mean()), float(error)


def over_subsets(
    real: np.ndarray, fake: np.ndarray, rng: np.random.RandomState
) -> tuple[float, float | None]:
    """Return the mean and spread of KID over 100 subsets of up to 1,000 of (m, d) and (n, d).

    The fakes are drawn first, as torch-fidelity and clean-fid draw them.
    """
    size, values = min(len(real), len(fake), 1000), []
    for _ in range(100 if max(len(real), len(fake)) > size else 1):  # or all would be the same
        a, b = (codes[rng.choice(len(codes), size, replace=False)] for codes in (fake, real))
        within = _mean_of_others(_matrix(a, a)) + _mean_of_others(_matrix(b, b))
        values.append(within - 2 * _matrix(a, b).mean())
    return float(np.mean(values)), float(np.std(values)) if len(values) > 1 else None


def removed(real: np.ndarray, fake: np.ndarray, changed: np.ndarray) -> float:
    """Return how far KID would fall if all reals (m, d) were changed as their first (c, d) were.

    That is -2 <δ, real - fake> - |δ|² for the mean step δ among the kernel's features, without
    bias. Steps vary less than images do, so this beats measuring KID again on the few.
    """
    count, before = len(changed), real[: len(changed)]
    to_real, to_fake, to_changed = (
        _matrix(changed, side) - _matrix(before, side) for side in (real, fake, changed)
    )
    along = _mean_of_others(to_real) - to_fake.mean()
    return float(-2 * along - _mean_of_others(to_changed - to_real[:, :count]))


def _matrix(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return kernel((first @ second.T).astype(np.float64) / first.shape[1])


def _mean_of_others(values: np.ndarray) -> float:
    """The mean of (m, n) without its diagonal, where an image meets itself."""
    return float((values.sum() - np.trace(values)) / (values.size - len(values)))
