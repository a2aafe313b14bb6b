"""A comparison with another witness or kernel in place of the default's findings."""

from dataclasses import replace
from functools import partial

import numpy as np

from fidwitness.analysis import distances, findings, sets
from fidwitness.analysis.results import Comparison
from fidwitness.errors import option
from fidwitness.maths import kernels, slices
from fidwitness.maths.frechet import Coupling
from fidwitness.maths.slices import held_out
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.store.cache import Cache


def substitute(
    result: Comparison, real: CodeSet, fake: CodeSet, witness: str, kernel: str, cache: Cache
) -> Comparison:
    codes = [images.need_codes(option("witness", witness)) for images in (real, fake)]
    features = bandwidth = None
    if kernel == "gaussian":
        feature_map = kernels.Features.fit(codes, np.random.default_rng(result.seed))
        features, bandwidth = list(map(feature_map, codes)), feature_map.bandwidth
    searched = witness == "bures"
    whole = slices.fit("bures-raw" if searched else witness, *(features or codes))
    groups = sets.pooled_groups(real, fake, cache)
    search = None if searched else partial(held_out.defects, witness, whole, features or codes)
    found = findings.find(real, fake, groups, result.seed, features, search)
    witnesses = found.witnesses
    if features is None:
        coupling = Coupling(real.gaussian, fake.gaussian)
        witnesses = distances.with_shares(witnesses, coupling, result.frechet_distance)
    return replace(
        result,
        witness=witness,
        kernel=kernel,
        bandwidth=bandwidth,
        witness_distance=whole.distance,
        witness_bounds=None if whole.upper_bound is None else (whole.distance, whole.upper_bound),
        witnesses=witnesses,
        classes=[
            replace(row, estimated_fake_share=share.fake, verdict=share.verdict)
            for row, share in zip(result.classes, found.classes, strict=True)
        ],
    )
