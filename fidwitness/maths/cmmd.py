"""CMMD (Jayasumana and others, 2024)."""

import numpy as np

from fidwitness.maths.embedding import unit
from fidwitness.maths.pairs import Rows, squared_distances

_SIGMA, _SCALE = 10, 1000


def cmmd(real: np.ndarray, fake: np.ndarray) -> float:
    """Return 1000 times the biased MMD² of the unit rows of (m, d) and (n, d).

    The kernel is exp(-|x - y|² / 2σ²) with σ = 10. It is summed less 1, which keeps its digits.
    """
    centre = (reals := unit(real)).mean(axis=0)
    first, second = Rows(reals, centre), Rows(unit(fake), centre)

    def mean(a: Rows, b: Rows) -> float:
        total = sum(
            np.expm1(squares / (-2 * _SIGMA**2)).sum(dtype=np.float64)
            * (2 if a is b and rows != columns else 1)
            for rows, columns, squares in squared_distances(a, b)
        )
        return total / (len(a.rows) * len(b.rows))

    return max(0.0, _SCALE * (mean(first, first) + mean(second, second) - 2 * mean(first, second)))
