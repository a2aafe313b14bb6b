"""A flat map of a few hundred points, by exact t-SNE (van der Maaten and Hinton, 2008)."""

import numpy as np

_PERPLEXITY = 30
_EARLY, _LATE, _EXAGGERATION = 70, 180, 12  # steps with stronger attraction, and steps without


def layout(points: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Return places (n, 2) in 0..1 for `points` (n, d), whose squared distances are (n, n).

    It descends on KL(P | Q), with Q_ij ∝ 1 / (1 + |y_i - y_j|²), from the principal plane.
    """
    count, centred = len(points), points - points.mean(axis=0)
    wanted = affinities(squares, min(_PERPLEXITY, (count - 1) / 3))
    wanted = ((wanted + wanted.T) / (2 * count)).astype(np.float32)
    plane = centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]
    places = np.zeros((count, 2), np.float32)
    places[:, : plane.shape[1]] = 1e-2 * plane / (plane.std() or 1)
    velocity, ones = np.zeros_like(places), np.ones((count, 1), np.float32)
    for step in range(_EARLY + _LATE):
        strength = _EXAGGERATION if step < _EARLY else 1
        lengths = (places**2).sum(axis=1, keepdims=True)
        weights = np.hstack([-2 * places, lengths + 1, ones]) @ np.hstack([places, ones, lengths]).T
        np.reciprocal(weights, out=weights)
        forces = weights * (-1 / (strength * (weights.sum() - count)))
        forces += wanted
        forces *= weights
        sums = forces @ np.hstack([places, ones])
        velocity = 0.8 * velocity + count / 2 * (sums[:, :2] - sums[:, 2:] * places)
        places += velocity
    places -= places.min(axis=0)
    return places / places.max(axis=0).clip(min=1e-12)


def affinities(squares: np.ndarray, perplexity: float) -> np.ndarray:
    """Return rows p_j|i ∝ exp(-β_i d²_ij) (n, n), each with an entropy of log(perplexity)."""
    near = nearest_others(squares, int(3 * perplexity))
    gaps = np.take_along_axis(squares, near, axis=1).astype(np.float64)
    gaps -= gaps[:, :1]
    gaps /= gaps[:, -1:].clip(min=1e-30)
    log_beta = np.zeros((len(gaps), 1))
    for step in 8 * 0.5 ** np.arange(16):  # bisection
        shares = np.exp(-np.exp(log_beta) * gaps)
        shares /= shares.sum(axis=1, keepdims=True)
        entropy = -(shares * np.log(shares.clip(min=1e-300))).sum(axis=1, keepdims=True)
        log_beta += step * np.sign(entropy - np.log(perplexity))
    found = np.zeros(squares.shape)
    np.put_along_axis(found, near, shares, axis=1)
    return found


def nearest_others(squares: np.ndarray, count: int) -> np.ndarray:
    """Return each row's nearest `count` columns but its own (n, count), nearest first."""
    return np.argsort(squares + np.diag(np.full(len(squares), np.inf)), axis=1)[:, :count]
