"""The Inception Score, as torch-fidelity computes it."""

import numpy as np

SPLITS = 10


def inception_score(codes: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """Return the mean and spread over ten splits of exp(mean KL(p(y|x) || p(y))).

    The logits are `codes` (n, d) times `weight` (classes, d), without the bias, as in the original.
    The shuffle is torch-fidelity's, so that the two tools agree.
    """
    order = np.random.RandomState(2020).permutation(len(codes))
    scores = []
    for split in range(SPLITS):
        rows = order[split * len(codes) // SPLITS : (split + 1) * len(codes) // SPLITS]
        logits = (codes[rows] @ weight.T).astype(np.float64)
        logits -= logits.max(axis=1, keepdims=True)
        logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        probabilities = np.exp(logits)
        overall = np.log(probabilities.mean(axis=0).clip(min=1e-300))
        scores.append(np.exp(np.sum(probabilities * (logits - overall), axis=1).mean()))
    return float(np.mean(scores)), float(np.std(scores))
