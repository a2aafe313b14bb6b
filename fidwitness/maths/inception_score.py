"""The Inception Score, as torch-fidelity and as ADM compute it."""

import numpy as np

from fidwitness.maths.moments import blocks

_SPLITS, _GROUP = 10, 5000
FEWEST = 2 * _SPLITS  # images


def inception_score(codes: np.ndarray, weight: np.ndarray) -> tuple[float, float] | None:
    """Return the mean and spread over ten splits of exp(mean KL(p(y|x) || p(y))), if they fill.

    The logits are `codes` (n, d) times `weight` (classes, d), without the bias, as in the original.
    The shuffle is torch-fidelity's, so that the two tools agree.
    """
    if (count := len(codes)) < FEWEST:
        return None
    order = np.random.RandomState(2020).permutation(count)
    splits = np.split(order, [split * count // _SPLITS for split in range(1, _SPLITS)])
    scores = [_of_split(codes[rows], weight) for rows in splits]
    return float(np.mean(scores)), float(np.std(scores))


def in_groups(codes: np.ndarray, weight: np.ndarray) -> float:
    """Return the mean of that score over unshuffled groups of 5,000 of the `codes` (n, d)."""
    return float(np.mean([_of_split(codes[rows], weight) for rows in blocks(len(codes), _GROUP)]))


def _of_split(codes: np.ndarray, weight: np.ndarray) -> float:
    logits = (codes @ weight.T).astype(np.float64)
    logits -= logits.max(axis=1, keepdims=True)
    logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
    probabilities = np.exp(logits)
    overall = np.log(probabilities.mean(axis=0).clip(min=1e-300))
    return np.exp(np.sum(probabilities * (logits - overall), axis=1).mean())
