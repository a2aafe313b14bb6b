"""The kinds of source, in the order in which they are tried. A new one is an import here."""

# ruff: noqa: F401, I001
from fidwitness.sources.source import Kind

from fidwitness.sources.folder import FOLDER, IMAGE
from fidwitness.sources.archive import ZIP, TAR
from fidwitness.sources.reference import REFERENCE, PEER_MOMENTS
from fidwitness.sources.npz import NPZ
from fidwitness.sources.arrays import NPY
from fidwitness.sources.tensors import TENSOR
from fidwitness.sources.parquet import PARQUET
from fidwitness.sources.chosen import LIST, PATTERN
from fidwitness.sources.batches import ARRAY, BATCHES
from fidwitness.sources.refused import UNREAD

KINDS = [kind for kind in list(globals().values()) if isinstance(kind, Kind)]
*_MOST, _LAST = (kind.description for kind in KINDS if kind.description)
DESCRIPTION = f"{', '.join(_MOST)} or {_LAST}"
