"""Sets from what needs no network: codes, reference files and peers' moments."""

from typing import Any

import numpy as np

from fidwitness.codeset import CodeSet, MomentSet, fingerprint
from fidwitness.load.space import Space
from fidwitness.maths.moments import shown_blocks
from fidwitness.protocol import Protocol
from fidwitness.sources import reference, stacks
from fidwitness.sources.pictures import ReferenceSet, ThumbnailSet
from fidwitness.sources.source import Codes, PeerMoments, digest
from fidwitness.table import Table


def identity_of(digests: np.ndarray) -> dict[str, Any]:
    """Return the fields of a set that follow from its images' digests."""
    content = fingerprint(digests[np.lexsort(digests.T[::-1])])
    return {"count": len(digests), "digests": digests, "fingerprint": content}


def moments_of_peer(source: PeerMoments, spatial: bool) -> dict[str, Any]:
    """Return the fields of a set that follow from a peer's moments."""
    moments = source.read()
    return {
        "stored_moments": moments,
        "spatial_moments": reference.read_spatial(source.given.path, None) if spatial else None,
        "moments_by": "adm" if source.adm else "peer",
        "fingerprint": fingerprint(moments.mean, moments.covariance),
    }


def from_codes(source: Codes, protocol: Protocol, space: Space) -> CodeSet:
    count = len(source.names)
    codes = space.filled((count, source.width), source.dtype, source.read(range(count)))
    return _of_codes(source.name, protocol, codes, names=source.names, labels=source.labels)


def from_array(name: str, protocol: Protocol, rows: np.ndarray) -> CodeSet:
    """Each of the `rows` is a code, and then any spatial features."""
    codes, spatial = np.hsplit(rows, [protocol.width])
    names, labels = list(map(str, range(len(codes)))), [None] * len(codes)
    more = {"names": names, "labels": labels, "spatial": spatial if spatial.size else None}
    return _of_codes(name, protocol, np.ascontiguousarray(codes), **more)


def _of_codes(name: str, protocol: Protocol, codes: np.ndarray, **more: Any) -> CodeSet:
    each = (digest(c) for rows in shown_blocks(f"Hashing {name}", len(codes)) for c in codes[rows])
    digests = np.fromiter(each, "V16").view(np.uint8).reshape(-1, 16)
    return CodeSet(source=name, protocol=protocol, codes=codes, **identity_of(digests), **more)


def from_reference(
    source: reference.ReferenceFile, per_image: bool, spatial: bool, space: Space
) -> MomentSet:
    path, header, adm = source.given.path, source.header, source.header.whole_set_moments
    # What the quick checks read is small, so it comes along even without the codes.
    large = ["codes", "summaries", "categories"] if per_image else []
    wanted = {"facts", "digests", *large}.intersection(header.arrays)
    streamed = wanted & {"codes", "summaries"} if space.is_large else set()
    fields: dict[str, Any] = (
        reference.read_arrays(path, sorted(wanted - streamed)) if wanted else {}
    )
    for name in streamed:
        stack = stacks.in_file(path, name)
        fields[name] = space.filled(stack.shape, stack.dtype, stack.rows(range(stack.shape[0])))
    if "categories" in fields:
        fields["table"] = Table(header.columns, fields.pop("categories"))
    if adm or "codes" not in wanted:
        fields["stored_moments"] = reference.read_moments(path, None if adm else header.count)
    if spatial:
        fields["spatial_moments"] = reference.read_spatial(path, None if adm else header.count)
    alike = ("protocol", "count", "fingerprint", "names", "labels", "skipped", "inception_score")
    fields |= {name: getattr(header, name) for name in alike}
    fields |= {"source": source.name, "moments_by": "adm" if adm else "fidwitness"}
    if "codes" not in wanted:
        return MomentSet(**fields)
    return (ThumbnailSet if "thumbnails" in header.arrays else ReferenceSet)(**fields, path=path)
