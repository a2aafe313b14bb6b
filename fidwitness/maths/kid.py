"""KID between sets that are small enough to hold every pair, with its error by chance."""

import numpy as np


def with_error(real: np.ndarray, fake: np.ndarray) -> tuple[float, float]:
    """Return the unbiased MMD² of codes (m, d) and (n, d) under (x·y / d + 1)³.

    Its standard deviation between two samples of one source is sqrt(2 E k̃²) (1/m + 1/n), for the
    centred kernel k̃.
    """
    codes, m, n = np.vstack([real, fake]), len(real), len(fake)
    kernel = (codes @ codes.T).astype(np.float64) / codes.shape[1] + 1
    kernel *= kernel * kernel
    means = kernel.mean(axis=1)
    kernel -= means[:, None] + means - means.mean()
    np.fill_diagonal(kernel, 0)
    within = kernel[:m, :m].sum() / (m * (m - 1)) + kernel[m:, m:].sum() / (n * (n - 1))
    error = np.sqrt(2 * np.mean(kernel**2)) * (1 / m + 1 / n)
    return float(within - 2 * kernel[:m, m:].mean()), float(error)
