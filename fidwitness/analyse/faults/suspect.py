"""A fault that may be there, before its test."""

from dataclasses import dataclass

import numpy as np

from fidwitness.results.fault import Fault


@dataclass(frozen=True)
class Suspect:
    fault: Fault
    # For each row of the sample, (n, tests). The fakes score higher if the fault is there.
    scores: np.ndarray
    test: int = 0  # the column of `scores` that it rests on
    testable: np.ndarray | None = None  # unless all rows are
