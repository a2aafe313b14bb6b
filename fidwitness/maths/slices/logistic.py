"""Logistic regression between the sides, each given half the weight.

Its distance is log 2 less the penalised loss: in nats, the part of the Jensen-Shannon divergence
between the two samples that a linear classifier reaches.
"""

import numpy as np

from fidwitness.maths.slices.base import Sample, Slices, WitnessMethod


def fit(real: Sample, fake: Sample) -> Slices:
    """Minimise mean log(1 + exp(∓(wᵀx + b))) + |w|² / 2n over w (d,) and b."""
    from scipy.optimize import minimize
    from scipy.special import expit

    centre, count = (real.mean + fake.mean) / 2, len(real.points) + len(fake.points)
    # On this scale a ridge of 1 / n means the same for any codes.
    squares = [np.sum((s.points[:: 1 + count // 2000] - centre) ** 2, axis=1) for s in (real, fake)]
    scale = np.sqrt(np.concatenate(squares).mean()) or 1.0

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, offset = parameters[:-1], parameters[-1]
        total, slope = weights @ weights / (2 * count), np.append(weights / count, 0)
        for sign, side in ((1, real), (-1, fake)):
            margins = sign * ((side.along(weights) - centre @ weights) / scale + offset)
            total += np.logaddexp(0, -margins).mean() / 2
            pull = -sign * expit(-margins) / (2 * len(margins))
            slope += np.append((side.total(pull) - pull.sum() * centre) / scale, pull.sum())
        return total, slope

    start = np.zeros(len(centre) + 1)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxfun": 200, "gtol": 1e-7})
    return Slices.opposite(best.x[:-1], max(0.0, float(np.log(2) - best.fun)))


LOGISTIC = WitnessMethod("logistic", "Jensen-Shannon divergence by logistic regression", fit)
