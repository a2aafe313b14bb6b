"""Which images are the same picture or views of one scene: within a side, and across.

Two searches find them. Perceptual hashes match a picture that was compressed or resized, which
moves its code about as far as a different picture would. `relatives` matches one that was mirrored,
shifted or cropped, which changes its hash.
"""

from dataclasses import dataclass

import numpy as np

from fidwitness.maths import neighbours, relatives
from fidwitness.maths.embedding import unit
from fidwitness.maths.moments import blocks
from fidwitness.maths.pairs import HOST, Backend
from fidwitness.maths.relatives import Likeness

_MAX_BITS = 28  # of 256; unrelated photographs differ in about 100
_MAX_COLOUR_SHIFT = 8  # levels; flat images of different colours have one hash
# Of the squared distance to the fifth neighbour: the hashes of plain objects are all close, and
# bare codes have nothing else to confirm a match.
_HASH_RATIO, _CODE_RATIO = 0.5, 0.01
_SAME_SPECKLE = 0.9  # a cosine that is close enough even in a crowd of copies
# The chance that an image is taken for a stranger's relative, which costs a test one image; and
# for the same picture, which can fail a gate.
_RELATED, _SAME = 1e-2, 1e-5


@dataclass(frozen=True)
class Images:
    codes: np.ndarray
    digests: np.ndarray  # (n, 16) uint8; equal rows are equal files
    order: np.ndarray  # of the rows, at random
    signatures: np.ndarray | None = None  # (n, 32) uint8
    colours: np.ndarray | None = None  # (n, 3) means
    speckles: np.ndarray | None = None
    histograms: np.ndarray | None = None  # the roots of each colour's share

    @property
    def features(self) -> np.ndarray:
        """What copies are matched on: the (n, 256) bits of the signatures, or else the codes."""
        return self.features_of(slice(None))

    def features_of(self, rows: np.ndarray | slice) -> np.ndarray:
        """Return the `features` (r, d) of some rows."""
        if self.signatures is None:
            return self.codes[rows]
        return np.unpackbits(self.signatures[rows], axis=1).astype(np.float32)

    def views(self, rows: np.ndarray) -> list[np.ndarray]:
        """Return what relatives are matched on, each (r, d), for `rows` (r,)."""
        assert self.speckles is not None and self.histograms is not None
        # A further root lets a small patch of an odd colour count.
        colours = np.sqrt(self.histograms[rows], dtype=np.float32)
        return [unit(self.codes[rows]), self.speckles[rows].astype(np.float32), colours]

    def placed(self, likeness: Likeness, rows: np.ndarray) -> relatives.Placed:
        """Return `rows` (r,) in the space of a `likeness`."""
        parts = (likeness.points(self.views(rows[part])) for part in blocks(len(rows)))
        return likeness.place(np.vstack(list(parts)))


@dataclass(frozen=True)
class Duplicates:
    groups: np.ndarray  # for each image, the first row that shows the same picture
    units: np.ndarray  # the first row that shows the same scene
    # The same, where their layouts agree too. A generator makes no crops of its own images, but it
    # can make many different ones of one texture.
    views: np.ndarray
    spacing: np.ndarray  # squared feature distance to the fifth neighbour


def within(
    images: Images, backend: Backend = HOST, known: neighbours.Within | None = None
) -> Duplicates:
    """Return the connected groups (n,) of one set. `known` is a search of the same codes."""
    features, near = images.features, known if images.signatures is None else None
    near = near or neighbours.within(features, backend, kernel=False)
    finite = np.where(np.isfinite(near.squares), near.squares, 0)
    spacing, rows = finite.max(axis=1), np.arange(len(features))
    groups, partners, squares = first_equal(images.digests), near.nearest, finite[:, 0]
    # Nearest neighbours link a crowd of copies only in clumps, so the clumps are matched again.
    while (same := _same(images, rows, images, partners, squares, spacing)).any():
        groups = _joined(groups, rows[same], partners[same])
        rows = one_of_each(groups, images.order)
        if len(rows := rows[np.bincount(groups)[groups[rows]] > 1]) < 2:
            break
        near = neighbours.within(features[rows], backend, kernel=False)
        partners, squares = rows[near.nearest], near.squares[:, 0]

    units, views, rows = groups, groups, one_of_each(groups, images.order)
    if images.speckles is not None and len(rows) >= relatives.MIN_IMAGES:
        likeness = Likeness(images.views(rows[: relatives.ANCHORS]))
        own = images.placed(likeness, rows)
        found = list(likeness.close_pairs(own, own, _RELATED / len(rows), backend))
        links, chances = (np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True))
        units = _joined(groups, *rows[links])
        alike = likeness.alike_in_layout(*own.points[links])
        views = _joined(groups, *rows[links[:, alike]])
        groups = _joined(groups, *rows[links[:, alike & (chances < _SAME / len(rows))]])
    return Duplicates(groups, units, views, spacing)


def _joined(groups: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(starts)), (groups[starts], groups[ends])), (len(groups),) * 2)
    return first_equal(connected_components(links, directed=False)[1][groups])


def first_equal(rows: np.ndarray) -> np.ndarray:
    """Return, for each of the `rows` (n, ...), the number of the first that equals it: (n,)."""
    if not len(rows):
        return np.empty(0, int)
    flat = np.ascontiguousarray(rows).reshape(len(rows), -1)
    whole = flat.view(f"V{flat[0].nbytes}").ravel()
    _, first, places = np.unique(whole, return_index=True, return_inverse=True)
    return first[places]


def one_of_each(groups: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Return the rows of `order` (n,) that are the first in it with their number in `groups`."""
    return order[np.sort(np.unique(groups[order], return_index=True)[1])]


def exact_copies(real_digests: np.ndarray, fake_digests: np.ndarray) -> np.ndarray:
    """Return the real with each fake's digest, or -1: (n,), from (m, 16) and (n, 16)."""
    rows = first_equal(np.vstack([real_digests, fake_digests]))[len(real_digests) :]
    return np.where(rows < len(real_digests), rows, -1)


def copies(
    real: Images,
    fake: Images,
    among: Duplicates,
    backend: Backend = HOST,
    known: tuple[np.ndarray, np.ndarray] | None = None,
) -> np.ndarray:
    """Return the real that each fake copies, or -1: (n,). `known` is `neighbours.nearest`'s."""
    found, every = np.full(len(fake.codes), -1), np.arange(len(fake.codes))
    rows = one_of_each(among.groups, real.order)
    if (
        real.speckles is not None
        and fake.speckles is not None
        and len(rows) >= relatives.MIN_IMAGES
    ):
        likeness = Likeness(real.views(rows[: relatives.ANCHORS]))
        sides = fake.placed(likeness, every), real.placed(likeness, rows)
        for (copy, original), _ in likeness.close_pairs(*sides, _SAME / len(rows), backend):
            same = likeness.alike_in_layout(sides[0].points[copy], sides[1].points[original])
            found[copy[same]] = rows[original[same]]
    partner, distance = known or neighbours.nearest(fake.features, real.features, backend)
    found = np.where(_same(fake, every, real, partner, distance**2, among.spacing), partner, found)
    exact = exact_copies(real.digests, fake.digests)
    return np.where(exact >= 0, exact, found)


def _same(
    queries: Images,
    rows: np.ndarray,
    base: Images,
    partner: np.ndarray,
    squares: np.ndarray,
    spacing: np.ndarray,
) -> np.ndarray:
    """Whether each of the `rows` is its `partner`, at `squares` between their features."""
    if base.colours is None or queries.colours is None:
        return squares <= _CODE_RATIO * spacing[partner]
    shift = np.abs(queries.colours[rows] - base.colours[partner]).max(axis=1)
    alike = (squares <= _MAX_BITS + 0.5) & (shift <= _MAX_COLOUR_SHIFT)
    same = alike & (squares < _HASH_RATIO * spacing[partner])
    # Where the original has many near twins, or the images are so plain that their hashes say
    # little, the ripples of their spectra must agree instead.
    if base.speckles is not None and queries.speckles is not None:
        unsure, usual = np.flatnonzero(alike & ~same), base.speckles.mean(axis=0)
        own, theirs = queries.speckles[rows[unsure]], base.speckles[partner[unsure]]
        same[unsure] = np.sum(unit(own - usual) * unit(theirs - usual), axis=1) >= _SAME_SPECKLE
    return same
