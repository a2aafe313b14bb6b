"""The images of a very large set among which copies are sought exactly."""

import numpy as np

from fidwitness.analyse.neighbours import images_of
from fidwitness.codeset import CodeSet
from fidwitness.maths.duplicates import exact_copies
from fidwitness.maths.moments import shown_blocks
from fidwitness.maths.sketches import Suspects


def suspects(sample: CodeSet, fake: CodeSet) -> np.ndarray:
    """Return the rows of the `sample`'s whole set that a fake might copy."""
    whole = sample.whole or sample
    search = Suspects(images_of(sample), images_of(fake))
    for rows in shown_blocks(f"Sifting {whole.source} for copies", len(whole.names)):
        search.see(images_of(whole.take(range(rows.start, rows.stop))), rows.start)
    exact = exact_copies(whole.digests, fake.digests)
    return np.union1d(search.rows, exact[exact >= 0])


def with_suspects(sample: CodeSet, found: list[np.ndarray]) -> CodeSet:
    """The sample stays, to show how near strangers come."""
    whole = sample.whole or sample
    return whole.take(np.unique(np.concatenate([whole.sampled_rows, *found])))
