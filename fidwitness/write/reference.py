"""A set becomes a reference file."""

from pathlib import Path

import numpy as np

from fidwitness.codeset import CodeSet, MomentSet
from fidwitness.errors import InputError, option
from fidwitness.results.base import Reference, Side
from fidwitness.sources import reference
from fidwitness.store.files import Streamed, write_array
from fidwitness.write import output


def reference_file(
    out: Path,
    images: MomentSet,
    seed: int,
    per_image: bool = False,
    score: tuple[float, float] | None = None,
    thumbnails: dict[str, np.ndarray] | None = None,
    codes: Path | None = None,
    adm: dict[str, np.ndarray | Streamed] | None = None,
) -> Reference:
    """Write the moments and protocol, whatever else is passed, and the codes alone to `codes`."""
    moments, images = images.moments, images.whole or images
    if images.count is None:
        raise InputError(f"{images.source}: this is already a statistics file. Use it as it is.")
    members, held = {"mu": moments.mean, "sigma": moments.covariance}, []
    members |= adm or {}
    columns = images.table.columns if images.table and per_image else []
    if per_image and isinstance(images, CodeSet):
        arrays = {
            "codes": images.codes,
            "digests": images.digests,
            "facts": images.facts,
            "summaries": images.summaries,
            "categories": images.table.cells if images.table and columns else None,
        }
        members |= (present := {name: array for name, array in arrays.items() if array is not None})
        held = ["names", *(["labels"] if any(images.labels) else []), *present]
    header = reference.Header(
        images.protocol,
        images.count,
        images.fingerprint,
        [*members, *(thumbnails or ())],
        *((images.names, images.labels, images.skipped) if held else ([], [], [])),
        not images.own_moments,
        score,
        columns,
    )
    contents = {out: reference.content(header, members | (thumbnails or {}))}
    if codes:
        table = images.with_codes(option("codes")).codes
        contents[codes] = lambda file: write_array(file, table)
    output.write_files(contents)
    return Reference(
        seed=seed,
        protocol=images.protocol,
        source=Side.of(images),
        out=str(out),
        codes=str(codes) if codes else None,
        per_image=held + (["thumbnails"] if thumbnails else []),
        categories=[column.name for column in columns],
        table=images.table.read if images.table and per_image else None,
        adm_images=None if not adm else adm["arr_0"].shape[0] if "arr_0" in adm else 0,
    )
