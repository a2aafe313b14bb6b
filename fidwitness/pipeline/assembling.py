"""`CodeSet`s from what needs no network: codes, reference files and peers' moments."""

from dataclasses import replace

import numpy as np

from fidwitness.maths.moments import Moments, moments_of
from fidwitness.pipeline import pictures
from fidwitness.pipeline.codeset import CodeSet, fingerprint
from fidwitness.pipeline.opening import Opened
from fidwitness.protocol import Protocol
from fidwitness.sources import arrays
from fidwitness.sources.source import digest
from fidwitness.store import reference
from fidwitness.store.cache import Cache
from fidwitness.store.codes import keys


def from_codes(
    name: str,
    protocol: Protocol,
    names: list[str],
    labels: list[str | None],
    codes: np.ndarray,
    digests: np.ndarray,
    cache: Cache,
) -> CodeSet:
    mark = fingerprint(*sorted(keys(digests)))

    def moments() -> Moments:
        if len(codes) <= codes.shape[1]:  # quicker to compute than to read
            return moments_of(codes)
        return cache.recall("moments", (protocol, mark), Moments, lambda: moments_of(codes))

    return CodeSet(name, protocol, len(codes), mark, moments, names, labels, codes, digests)


def from_table(source: Opened, protocol: Protocol, cache: Cache) -> CodeSet:
    assert source.codes is not None
    codes = arrays.read_codes(source.name, source.codes)
    digests = np.frombuffer(b"".join(map(digest, codes)), np.uint8).reshape(-1, 16)
    names, labels = (
        list(map(str, range(len(codes)))),
        arrays.row_labels(source.name, source.labels, len(codes)),
    )
    return from_codes(source.name, protocol, names, labels, codes, digests, cache)


def from_peer(source: Opened, protocol: Protocol, sample: CodeSet | None) -> CodeSet:
    """Return a peer's moments, with the `sample` of their images that an ADM reference holds."""
    assert source.path is not None
    moments = reference.read_moments(source.path, None)
    mark = fingerprint(moments.mean, moments.covariance)
    if sample is None:
        sample = CodeSet(source.name, protocol, None, mark, lambda: moments)
    return replace(
        sample, fingerprint=mark, find_moments=lambda: moments, foreign_moments=True, adm=source.adm
    )


def from_reference(source: Opened, header: reference.Header, per_image: bool) -> CodeSet:
    path = source.path
    assert path is not None
    # What the quick checks read is small, so it comes along even without the codes.
    wanted = [
        name
        for name in ("facts", "digests", *(["codes"] if per_image else []))
        if name in header.arrays
    ]
    stored = reference.read_arrays(path, wanted) if wanted else {}
    return CodeSet(
        source.name,
        header.protocol,
        header.count,
        header.fingerprint,
        lambda: reference.read_moments(path, None if header.whole_set_moments else header.count),
        header.names,
        header.labels,
        stored.get("codes"),
        stored.get("digests"),
        stored.get("facts"),
        pictures.Stored(path) if "thumbnails" in header.arrays else None,
        header.skipped,
        header.whole_set_moments,
        header.inception_score,
        adm=header.whole_set_moments,
    )
