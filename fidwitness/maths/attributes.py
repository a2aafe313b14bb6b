"""The shares of many attributes in a set that has no labels, all estimated at once.

A classifier for eye colour leans on hair colour, so its mean output s moves when either does.
Held-out reals give the linear map s = a C from all attributes a to all outputs. Then u = s C⁻¹ is
an unbiased reading of each image's attributes, however the others are mixed.
"""

from dataclasses import dataclass, replace

import numpy as np

from fidwitness.maths import shares
from fidwitness.maths.candidates import MIN_GROUP, discriminants
from fidwitness.maths.partitions import Folded
from fidwitness.maths.shares import Plane, Shares

# The z-score by which a value must raise its own output, given all others, to be solved for.
# Without that C is mere noise there, which would spread to the rest.
_OWN_EFFECT = 4
# The least part of a reading's variance that the attribute causes. With less, a thousand images
# cannot tell a tenth of them from none, and its noise would widen the others' intervals.
_RELIABLE = 0.1
_SINGULAR = 1e-6  # a column's values sum to 1


@dataclass(frozen=True)
class Reader:
    """Reads g values, each of some column, from points (n, k)."""

    values: np.ndarray  # (g, 2): the column, and the value's number in it
    classifiers: list[Folded]  # by column
    unmixing: np.ndarray  # (outputs, g)
    offset: np.ndarray  # (g,)
    span: np.ndarray  # (2, g): the least and the greatest reading of a real
    # Of the m reals: their values less the mean, and their readings' errors, each (m, g).
    design: np.ndarray
    errors: np.ndarray
    real: np.ndarray  # (g,) their mean
    plane: Plane

    def read(self, points: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Return readings (n, g). Each point meets the classifiers that lack its fold."""
        return _outputs(self.classifiers, points, folds) @ self.unmixing + self.offset

    def scaled(self, readings: np.ndarray, place: int | slice = slice(None)) -> np.ndarray:
        """Return readings (n, g), or one `place`'s (n,), from 0 to 1, as the tests take them."""
        low, high = self.span[:, place]
        return ((readings - low) / (high - low)).clip(0, 1)

    def estimate(self, points: np.ndarray, readings: np.ndarray) -> tuple[Shares, float]:
        """Return the shares among independent images, and their misfit to any mixture of values.

        The reals' errors reach the estimate with the weights 1/m + aᵢ (AᵀA)⁺ (share - real).
        """
        value, count = readings.mean(axis=0), len(readings)
        inverse = np.linalg.pinv(self.design.T @ self.design, _SINGULAR, hermitian=True)
        weights = 1 / len(self.design) + self.design @ (inverse @ (value.clip(0, 1) - self.real))
        misfit, drift = self.plane.distance(points, weights @ weights)
        variance = readings.var(axis=0) * (1 / count + drift**2) + weights**2 @ self.errors**2
        reach = shares.Z_95 * np.sqrt(variance) + 2 / count  # as Wilson's is never empty
        value, scaled = value.clip(0, 1), self.scaled(readings)
        interval = (value + np.array([[-1], [1]]) * reach).clip(0, 1)
        return Shares(value, interval, scaled.mean(axis=0), (scaled**2).mean(axis=0), count), misfit


def fit(points: np.ndarray, cells: np.ndarray, folds: np.ndarray) -> Reader | None:
    """Fit to `points` (m, k) with `cells` (m, columns), -1 where unknown, in `folds` (m,)."""
    values, classifiers, parts = [], [], []
    for column, own in enumerate(cells.T):
        common = np.flatnonzero(np.bincount(own[own >= 0], minlength=1) >= MIN_GROUP)
        has = own[:, None] == common
        if len(common) < 2:
            continue
        known, numbers = has.any(axis=1), has.argmax(axis=1)
        cuts = discriminants(points, numbers, len(common), known, folds)
        prior = np.log(has.sum(axis=0))
        classifiers.append(Folded([replace(cut, offsets=cut.offsets + prior) for cut in cuts]))
        values += [(column, value) for value in common]
        # The rarer values cannot be read, so they are taken to keep their part of the whole.
        part = known.sum() / np.sum(own >= 0)
        parts.append(part * np.where(known[:, None], has, has[known].mean(axis=0)))
    if not values:
        return None
    truth, outputs = np.hstack(parts), _outputs(classifiers, points, folds)
    design, centred = truth - truth.mean(axis=0), outputs - outputs.mean(axis=0)
    inverse = np.linalg.pinv(design.T @ design, _SINGULAR, hermitian=True)
    effects = inverse @ design.T @ centred
    noise = np.sum((centred - design @ effects) ** 2, axis=0) / max(len(truth) - len(values), 1)
    kept = np.flatnonzero(np.diag(effects) > _OWN_EFFECT * np.sqrt(noise * np.diag(inverse)))
    while len(kept):
        solve = np.linalg.pinv(own := design[:, kept], _SINGULAR)
        unmixing = np.zeros((len(values), len(kept)))
        unmixing[kept] = np.linalg.pinv(solve @ centred[:, kept], _SINGULAR)
        readings, real = centred @ unmixing, truth[:, kept].mean(axis=0)
        reliability = own.var(axis=0) / (own.var(axis=0) + (readings - own).var(axis=0))
        if reliability.min() >= _RELIABLE:
            return Reader(
                np.array(values)[kept],
                classifiers,
                unmixing,
                real - outputs.mean(axis=0) @ unmixing,
                real + [readings.min(axis=0), readings.max(axis=0)],
                own,
                readings - own,
                real,
                shares.Plane.of(points, own @ (solve @ points), np.linalg.matrix_rank(own)),
            )
        kept = np.delete(kept, reliability.argmin())
    return None


def _outputs(classifiers: list[Folded], points: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Return posterior probabilities, which keep a rare value's output quiet on other images."""
    return np.hstack([each.probabilities(points, folds, 1) for each in classifiers], dtype=float)
