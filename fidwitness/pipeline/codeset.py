"""One side of a comparison, whatever it came from."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fidwitness.errors import InputError, option
from fidwitness.maths.frechet import Gaussian
from fidwitness.maths.moments import Moments, factor
from fidwitness.protocol import Protocol

if TYPE_CHECKING:
    from fidwitness.pipeline.pictures import Pictures


@dataclass(frozen=True, eq=False)
class CodeSet:
    """Codes in name order. A set that holds only moments has no names, codes or facts."""

    source: str
    protocol: Protocol
    count: int | None
    fingerprint: str  # of the content, whatever the names and their order
    find_moments: Callable[[], Moments]
    names: list[str] = field(default_factory=list)
    labels: list[str | None] = field(default_factory=list)
    codes: np.ndarray | None = None
    digests: np.ndarray | None = None
    facts: np.ndarray | None = None
    pictures: "Pictures | None" = None
    skipped: list[str] = field(default_factory=list)
    # The moments come from a peer's file, with no record of how they were made. Where there are
    # codes too (an ADM reference), they are a sample of the set that the moments describe.
    foreign_moments: bool = False
    inception_score: tuple[float, float] | None = None  # as stored in a reference file
    adm: bool = False  # the foreign moments are ADM's

    @cached_property
    def moments(self) -> Moments:
        return self.find_moments()

    @property
    def is_thin(self) -> bool:
        """Whether there are too few images for the covariance to have full rank."""
        return not self.foreign_moments and (self.count or 0) <= self.protocol.width

    @cached_property
    def gaussian(self) -> Gaussian:
        if self.is_thin and self.codes is not None:
            return Gaussian.of(self.codes)
        return Gaussian(self.moments.mean, factor(self.moments.covariance))

    @cached_property
    def key(self) -> str:
        """Identifies everything that an analysis can read from this set, except its source."""
        described = (
            self.protocol,
            self.fingerprint,
            self.names,
            self.labels,
            self.skipped,
            self.facts is None,
            self.adm,
        )
        order = b"" if self.digests is None else self.digests.tobytes()
        return hashlib.sha256(repr(described).encode() + order).hexdigest()

    @property
    def mark(self) -> str:
        """Identifies everything that a report can show of this set."""
        return f"{self.key} {type(self.pictures).__name__}"

    def need_codes(self, purpose: str) -> np.ndarray:
        if self.codes is None:
            raise only_moments(self.source, purpose)
        return self.codes


def only_moments(source: str, purpose: str) -> InputError:
    return InputError(
        f"{source}: this file holds only moments, and {purpose} needs each image's code. "
        f"Use the images, or a file that `stats` made without {option('moments_only')}."
    )


def fingerprint(*parts: bytes | np.ndarray) -> str:
    mark = hashlib.sha256()
    for part in parts:
        mark.update(part if isinstance(part, bytes) else np.ascontiguousarray(part).data)
    return mark.hexdigest()[:32]
