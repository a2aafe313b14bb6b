"""Two-sample tests. Each, here and in `learned`, has `run(pool: Pool, rng) -> Outcome`."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Outcome:
    statistic: float
    p_value: float
    tested: np.ndarray  # marks the rows of the pool that the test saw
    scores: np.ndarray  # of those rows; high is typical of the reals, and low of the fakes
    details: dict[str, float] = field(default_factory=dict)
    side_p_values: tuple[float, float] | None = None  # where reals and fakes are tested apart
