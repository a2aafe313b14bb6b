"""A fault of the whole set of fakes."""

from dataclasses import dataclass, field

import numpy as np

from fidwitness.results.base import Shown


@dataclass(frozen=True)
class Curves:
    """A line for each side over one axis."""

    along: str  # what the two axes measure
    up: str
    ticks: list[str]  # the values at evenly spaced places, from end to end
    real: np.ndarray  # shares, or parts of the reals', evenly spaced
    fake: np.ndarray

    @classmethod
    def histograms(cls, along: str, real: np.ndarray, fake: np.ndarray, form: str) -> Curves:
        """`form` formats the values on the axis."""
        low, high = np.quantile(np.concatenate([real, fake]).astype(float), (0.005, 0.995))
        edges = np.linspace(low, high, 31)
        shares = [np.histogram(s.clip(low, high), edges)[0] / len(s) for s in (real, fake)]
        ticks = [format(value, form) for value in np.linspace(low, high, 5)]
        return cls(along, "Share of images", ticks, *shares)


@dataclass(frozen=True, kw_only=True)
class Fault:
    kind: str
    message: str
    measure: str  # what `real` and `fake` are
    real: float
    fake: float
    p_value: float = 1.0
    explained: float | None = None  # the share of KID that simulating it removes
    period: float | None = None  # of a pattern, in pixels
    cause: str  # the usual one
    sheet: str | None = None
    phrase: str = field(repr=False)  # completes "The fakes ..."
    size: float = field(repr=False)  # in least effects; negative if the fakes err the other way
    error: float = field(repr=False)  # of that size, over fresh fakes
    absorbs: tuple[str, ...] = field(default=(), repr=False)  # the kinds that it brings about
    number_format: str = field(default=".3g", repr=False)
    # Typical images of each side, and the picture of its evidence.
    shown: dict[str, list[Shown]] = field(repr=False, compare=False)
    curves: Curves | None = field(default=None, repr=False, compare=False)
    spectra: np.ndarray | None = field(default=None, repr=False, compare=False)  # (2, h, w), 0 to 1


@dataclass(frozen=True)
class Variety:
    """The effective number of different images, at equal counts."""

    real: float
    fake: float
