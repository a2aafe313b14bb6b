"""Bounds on the numbers of a comparison."""

import math

from fidwitness.analyse.checks import copied
from fidwitness.analyse.rules.base import Limit
from fidwitness.results.base import SHOWN

MAX_FID = Limit(
    "max-fid",
    "{distance}",
    "Limit on the Frechet distance under the encoder in use.",
    lambda c: c.result.frechet_distance,
    floor=lambda c: c.result.noise_floor,
)
MAX_BURES = Limit(
    "max-bures",
    "Max-sliced Bures",
    "Limit on max-sliced Bures, on either side.",
    lambda c: max(c.result.max_sliced_bures.under, c.result.max_sliced_bures.over),
    floor=lambda c: c.result.bures_noise_floor,
)
MAX_KID = Limit("max-kid", "KID", "Limit on KID.", lambda c: c.result.kid, (-math.inf, math.inf))
MIN_PRECISION = Limit(
    "min-precision",
    "Precision",
    "Least precision, 0 to 1.",
    lambda c: c.result.precision,
    (0, 1),
    side="over",
)
MIN_RECALL = Limit(
    "min-recall", "Recall", "Least recall, 0 to 1.", lambda c: c.result.recall, (0, 1), side="under"
)
MIN_REALISM = Limit(
    "min-realism",
    "Median realism",
    "Least median realism.",
    lambda c: c.result.realism.median,
    side="over",
)
MAX_COPIES = Limit(
    "max-copies",
    "The number of copies",
    "Most fakes that copy a real, or a training image: a count, or below 1 a share.",
    lambda c: c.result.copies,
    counts_fakes=True,
    shown=lambda c: copied(*c.result.originals, c.fake.names, c.result.fake_images.copy_of, SHOWN),
)
