"""Which images are the same picture: within a side, and fakes that copy reals.

A pair is a near copy when it is much closer than the original is to its other neighbours. For
images that is judged on perceptual hashes, because re-compression moves a code about as far as
a different picture would.
"""

from dataclasses import dataclass

import numpy as np

from fidwitness.maths import neighbours
from fidwitness.maths.pairs import HOST, Backend

_MAX_BITS = 28  # of 256; unrelated photographs differ in about 100
_HASH_RATIO, _CODE_RATIO = 0.5, 0.1  # of the squared distance to the fifth neighbour
_MAX_COLOUR_SHIFT = 8
_SAME_CODE = 0.02  # of the set's variance: close enough even in a crowd of copies


@dataclass(frozen=True)
class Images:
    codes: np.ndarray
    digests: np.ndarray  # (n, 16) uint8; equal rows are equal files
    signatures: np.ndarray | None = None  # (n, 32) uint8
    colours: np.ndarray | None = None  # (n, 3) means

    @property
    def features(self) -> np.ndarray:
        """What pairs are matched on: the (n, 256) bits of the signatures, or else the codes."""
        if self.signatures is None:
            return self.codes
        return np.unpackbits(self.signatures, axis=1).astype(np.float32)


@dataclass(frozen=True)
class Duplicates:
    groups: np.ndarray  # for each image, the first row that shows the same picture
    spacing: np.ndarray  # squared feature distance to the fifth neighbour


def within(
    images: Images, backend: Backend = HOST, known: neighbours.Within | None = None
) -> Duplicates:
    """Return the connected groups (n,) of near copies. `known` is a search of the same codes."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(images.codes)
    near = known if images.signatures is None else None
    near = near or neighbours.within(images.features, backend, kernel=False)
    finite = np.where(np.isfinite(near.squares), near.squares, 0)
    spacing = finite.max(axis=1)
    same = np.flatnonzero(_same(images, images, near.nearest, finite[:, 0], spacing))
    starts = np.concatenate([same, np.arange(count)])
    ends = np.concatenate([near.nearest[same], first_equal(images.digests)])
    links = coo_array((np.ones(len(starts)), (starts, ends)), shape=(count, count))
    return Duplicates(first_equal(connected_components(links, directed=False)[1]), spacing)


def first_equal(rows: np.ndarray) -> np.ndarray:
    """Return, for each of the `rows` (n, ...), the number of the first that equals it: (n,)."""
    first: dict[bytes, int] = {}
    return np.array([first.setdefault(row.tobytes(), i) for i, row in enumerate(rows)], dtype=int)


def exact_copies(real_digests: np.ndarray, fake_digests: np.ndarray) -> np.ndarray:
    """Return the real with each fake's digest, or -1: (n,), from (m, 16) and (n, 16)."""
    rows = first_equal(np.vstack([real_digests, fake_digests]))[len(real_digests) :]
    return np.where(rows < len(real_digests), rows, -1)


def copies(
    real: Images,
    fake: Images,
    real_duplicates: Duplicates,
    backend: Backend = HOST,
    known: tuple[np.ndarray, np.ndarray] | None = None,
) -> np.ndarray:
    """Return the real that each fake copies, or -1: (n,). `known` is `neighbours.nearest`'s."""
    partner, distance = known or neighbours.nearest(fake.features, real.features, backend)
    found = np.where(_same(fake, real, partner, distance**2, real_duplicates.spacing), partner, -1)
    exact = exact_copies(real.digests, fake.digests)
    return np.where(exact >= 0, exact, found)


def _same(
    queries: Images, base: Images, partner: np.ndarray, squares: np.ndarray, spacing: np.ndarray
) -> np.ndarray:
    if base.colours is None or queries.colours is None:
        return squares <= _CODE_RATIO**2 * spacing[partner]
    alike = (squares <= _MAX_BITS + 0.5) & (
        np.abs(queries.colours - base.colours[partner]).max(axis=1) <= _MAX_COLOUR_SHIFT
    )
    same = alike & (squares < _HASH_RATIO * spacing[partner])
    # Where the original has many near twins, or the images are so plain that their hashes say
    # little, the codes must agree instead.
    if len(unsure := np.flatnonzero(alike & ~same)):
        variance = (
            base.codes[:: max(1, len(base.codes) // 1000)].var(axis=0, dtype=np.float64).sum()
        )
        same[unsure] = (
            neighbours.distances(queries.codes[unsure], base.codes, partner[unsure]) ** 2
            <= _SAME_CODE * variance
        )
    return same
