"""What a two-sample test takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from fidwitness.maths.candidates import Pool


@dataclass(frozen=True)
class Outcome:
    statistic: float
    p_value: float
    tested: np.ndarray  # marks the rows of the pool that the test saw
    scores: np.ndarray  # of those rows; high is typical of the reals, and low of the fakes
    details: dict[str, float] = field(default_factory=dict)
    side_p_values: tuple[float, float] | None = None  # where reals and fakes are tested apart


@dataclass(frozen=True)
class TestMethod:
    name: str  # as `--method` takes it
    # None stands for the search that `compare` runs, which reads labels and traits too.
    run: Callable[[Pool, np.random.Generator], Outcome] | None = field(repr=False)
