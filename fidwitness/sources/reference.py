"""Reference files, which stand in for a source, and peers' `mu`/`sigma` files."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from fidwitness.errors import InputError, reading
from fidwitness.maths.moments import Moments
from fidwitness.protocol import SPATIAL_WIDTH, Protocol
from fidwitness.sources import npz, stacks
from fidwitness.sources.arrays import Arrays, Part
from fidwitness.sources.limits import MAX_CODE_WIDTH
from fidwitness.sources.source import Given, Kind, PeerMoments, Source
from fidwitness.store import files
from fidwitness.table import Column

FORMAT = 1
HEADER = "fidwitness"
_REMEDY = "Copy it again, or make it again with `fidwitness stats`."


@dataclass(frozen=True)
class Header:
    protocol: Protocol
    count: int
    fingerprint: str
    arrays: list[str]  # the other members, so that a lost one is noticed
    names: list[str] = field(default_factory=list)
    labels: list[str | None] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    whole_set_moments: bool = False
    # It needs the weights, which a run on two reference files does without.
    inception_score: tuple[float, float] | None = None
    columns: list[Column] = field(default_factory=list)  # of the member "categories"
    format: int = FORMAT


class ReferenceFile(Source):
    def __init__(self, given: Given) -> None:
        self.header = read_header(given.path)
        super().__init__(given, self.header.names, self.header.labels)


def content(header: Header, arrays: dict[str, np.ndarray | files.Streamed]) -> files.Content:
    return files.npz({HEADER: np.frombuffer(msgspec.json.encode(header), np.uint8), **arrays})


def read_header(path: Path) -> Header:
    with reading(path, "the reference file", _REMEDY):
        document = msgspec.json.decode(files.read_arrays(path, [HEADER])[HEADER].tobytes())
        if document["format"] > FORMAT:
            raise InputError(
                f"{path}: this reference file has format {document['format']}, and this version "
                f"reads up to {FORMAT}. Upgrade fidwitness."
            )
        return msgspec.convert(document, Header)


def read_arrays(path: Path, names: list[str]) -> dict[str, np.ndarray]:
    with reading(path, "the reference file", _REMEDY):
        return files.read_arrays(path, names)


def _open_peers(given: Given) -> PeerMoments:
    path, adm = given.path, _has(given, "mu_s")
    mu, sigma = (stacks.in_file(path, name).shape for name in ("mu", "sigma"))
    if len(mu) != 1 or sigma != mu * 2 or not 0 < mu[0] <= MAX_CODE_WIDTH:
        raise InputError(
            f"{path}: mu has shape {mu} and sigma {sigma}, where (d,) and (d, d) were expected, "
            f"with d at most {MAX_CODE_WIDTH:,}. {_REMEDY}"
        )
    sample = Arrays(given, [Part(given, *npz.read(path))]) if adm and _has(given, "arr_0") else None
    return PeerMoments(given, mu[0], partial(read_moments, path, None), adm, sample)


def read_spatial(path: Path, count: int | None) -> Moments:
    moments = read_moments(path, count, ("mu_s", "sigma_s"))
    if moments.mean.shape != (SPATIAL_WIDTH,):
        raise InputError(f"{path}: mu_s is not {SPATIAL_WIDTH:,} wide, as sFID's is. {_REMEDY}")
    return moments


def read_moments(
    path: Path, count: int | None, names: tuple[str, str] = ("mu", "sigma")
) -> Moments:
    with reading(path, " and ".join(names), _REMEDY):
        arrays = files.read_arrays(path, names)
        mu, sigma = (arrays[name].astype(np.float64, copy=False) for name in names)
        if not (np.isfinite(mu).all() and np.isfinite(sigma).all()):
            raise ValueError("they hold NaN or infinity")
        variances = np.diag(sigma)
        if variances.min() < -1e-6 * variances.max() or not np.allclose(
            sigma[:64], sigma[:, :64].T, atol=1e-4 * variances.max()
        ):
            raise ValueError("sigma is not a covariance matrix")
    return Moments(mu, sigma, count)


def _has(given: Given, *members: str) -> bool:
    return given.is_file(".npz") and set(members) <= set(stacks.members(given.path))


REFERENCE = Kind("a reference file", lambda given: _has(given, HEADER), ReferenceFile)
PEER_MOMENTS = Kind("a mu/sigma file", lambda given: _has(given, "mu", "sigma"), _open_peers)
