"""One side of a comparison as arrays, whatever it came from: what loading hands to analysis."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from fidwitness.errors import only_moments
from fidwitness.maths.frechet import Gaussian
from fidwitness.maths.moments import Moments, factor, moments_of
from fidwitness.protocol import Protocol
from fidwitness.table import Table

FEW_IMAGES = 50  # in a set, below which the tests can show next to nothing
# A larger set of reals stays on disk, and all but its moments and its copies come from a sample.
LARGE_SET, SAMPLE = 100_000, 50_000


@dataclass(frozen=True, eq=False, kw_only=True)
class MomentSet:
    """A set without codes. `fid` still reads a reference file's names, digests and facts."""

    source: str
    protocol: Protocol
    count: int | None  # a peer's file does not record it
    fingerprint: str  # of the content, whatever the names and their order
    stored_moments: Moments | None = None
    # A peer's file has no record of how its moments were made. ADM's may hold images too, which
    # are then a sample of the set that the moments describe.
    moments_by: Literal["fidwitness", "peer", "adm"] = "fidwitness"
    inception_score: tuple[float, float] | None = None  # as stored in a reference file
    skipped: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    labels: list[str | None] = field(default_factory=list)
    digests: np.ndarray = field(default_factory=lambda: np.empty((0, 16), np.uint8))
    facts: np.ndarray | None = None  # see `sources.facts`; bare codes have none
    summaries: np.ndarray | None = None  # see `sources.summaries`; nor have older reference files
    table: Table | None = None
    spatial_moments: Moments | None = None  # of sFID's features, as a file stored them
    # Sheets of samples among its images: a name, the cell, and how many images have that size.
    sheets: list[tuple[str, int, int]] = field(default_factory=list)
    whole: CodeSet | None = None  # if what it has of each image is only a sample of this

    @cached_property
    def moments(self) -> Moments:
        return self.stored_moments or moments_of(
            (self.whole or self.with_codes("a distance")).codes
        )

    @property
    def own_moments(self) -> bool:
        """Whether the moments are of just these images."""
        return self.moments_by == "fidwitness"

    @property
    def sampled_part(self) -> float:
        return len(self.names) / len(self.whole.names) if self.whole else 1.0

    @property
    def is_thin(self) -> bool:
        """Whether there are too few images for the covariance to have full rank."""
        return self.own_moments and (self.count or 0) <= self.protocol.width

    @cached_property
    def gaussian(self) -> Gaussian:
        if self.is_thin and isinstance(self, CodeSet):
            return Gaussian.of(self.codes)
        return Gaussian(self.moments.mean, factor(self.moments.covariance))

    @cached_property
    def key(self) -> str:
        """Identifies everything that an analysis can read from this set, except its source."""
        content = (
            self.protocol,
            self.fingerprint,
            self.moments_by,
            self.facts is None,
            self.summaries is None,
        )
        listing = self.names, self.labels, self.skipped, self.sheets
        table = self.table.key if self.table else b""
        digests = (self.whole or self).digests
        return fingerprint(repr((content, listing)).encode(), digests.tobytes(), table)

    def with_codes(self, purpose: str) -> CodeSet:
        if not isinstance(self, CodeSet):
            raise only_moments(self.source, purpose)
        return self


@dataclass(frozen=True, eq=False, kw_only=True)
class CodeSet(MomentSet):
    codes: np.ndarray  # (n, width), in name order
    spatial: np.ndarray | None = None  # sFID's features, if they were asked for
    of_the_reals: bool = False  # it is no training set, but those of the reals that may be copied

    @cached_property
    def order(self) -> np.ndarray:
        """The rows in a random order that their content fixes, whatever names and seed."""
        by_content = np.lexsort(self.digests.T)
        return by_content[np.random.default_rng(0).permutation(len(by_content))]

    @property
    def sampled_rows(self) -> np.ndarray:
        return np.sort(self.order[:SAMPLE])

    def sampled(self) -> Self:
        return replace(self.take(self.sampled_rows), whole=self)

    def take(self, rows: Sequence[int]) -> Self:
        """Return some of its images, in memory. The count and the fingerprint stay the set's."""
        arrays = {
            name: getattr(self, name)
            for name in ("codes", "digests", "facts", "summaries", "spatial")
        }
        return replace(
            self,
            names=[self.names[row] for row in rows],
            labels=[self.labels[row] for row in rows],
            table=self.table and self.table.of_rows(list(rows)),
            **{
                name: array[np.asarray(rows)] for name, array in arrays.items() if array is not None
            },
        )


@dataclass(frozen=True)
class Spoiled:
    """Some reals, encoded again with the fakes' faults."""

    kinds: list[str]
    rows: np.ndarray
    codes: list[np.ndarray]  # with the first fault, then with the first two
    facts: np.ndarray  # these two are with all of them
    summaries: np.ndarray


def fingerprint(*parts: bytes | np.ndarray) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else np.ascontiguousarray(part).data)
    return digest.hexdigest()[:32]
