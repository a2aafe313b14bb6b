"""Seeded draws of real and fake sets from the codes that `benchmarks.prepare` wrote."""

import argparse
import hashlib
import json
import os
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import scipy.linalg  # noqa: F401 - loaded now, so that the thread limit reaches its BLAS
from threadpoolctl import threadpool_limits

from fidwitness.analyse import distances
from fidwitness.analyse.neighbours import copies, duplicates_in, pooled_units
from fidwitness.codeset import CodeSet
from fidwitness.maths import neighbours
from fidwitness.protocol import Protocol
from fidwitness.results.comparison import BothSides, Comparison, PerImage
from fidwitness.sources.source import digest
from fidwitness.table import Column, Table
from fidwitness.workers import cores

ARRAYS = ("codes", "digests", "facts", "summaries")


@cache
def stored(folder, name):
    with np.load(Path(folder, f"{name}.npz")) as file:
        return dict(file)


class Draw:
    """One unstratified draw. No image is handed out twice unless a case repeats it.

    An image is a (variant, row) pair, where the variant is "" or the name of a defect.
    """

    def __init__(self, folder, data, half, seed, rival=True):
        self.folder, self.data, self.seed, self.rival = folder, data, seed, rival
        self.rng = np.random.default_rng(seed)
        self.labels = stored(folder, data)["labels"]
        self.classes = self.rng.permutation(np.unique(self.labels)).tolist()
        rows = np.arange(len(self.labels))
        self.free = {"tune": rows % 2 == 0, "report": rows % 2 == 1, "both": rows >= 0}[half]

    def take(self, count, variant="", keep=None):
        """Return `count` images; `keep` maps a class to the chance that an image of it stays."""
        rows = self._rows(variant)
        rows = rows[self.free[rows]]
        if keep:
            chance = np.array([keep.get(label, 1.0) for label in self.labels[rows]])
            rows = rows[self.rng.random(len(rows)) < chance]
        rows = self.rng.choice(rows, count, replace=False)
        self.free[rows] = False
        return [(variant, row) for row in rows]

    def only(self, count, *labels):
        return self.take(count, keep={label: label in labels for label in self.classes})

    def codeset(self, images, labelled=False):
        images = [images[i] for i in self.rng.permutation(len(images))]
        variants, rows = (np.array(column) for column in zip(*images, strict=True))
        arrays = {name: np.zeros_like(self._table("")[name][rows]) for name in ARRAYS}
        for variant in set(variants):
            chosen = variants == variant
            places = np.searchsorted(self._rows(variant), rows[chosen])
            for name, array in arrays.items():
                array[chosen] = self._table(variant)[name][places]
        names = [f"{self.labels[row]}/{variant}/{row}" for variant, row in images]
        return codeset(names, self.labels[rows].tolist() if labelled else None, **arrays)

    def with_table(self, images):
        """Give a set its labels as a table, and for the faces their eye colours too."""
        rows, own = rows_of(images), self._table("")
        found = {k: np.unique(own[k], return_inverse=True) for k in ("labels", "eyes") if k in own}
        columns = [Column(name, values.tolist(), False) for name, (values, _) in found.items()]
        cells = np.transpose([numbers[rows] for _, numbers in found.values()])
        return replace(images, table=Table(columns, cells.astype(np.int8)))

    def whole(self, name, count=None, rows=slice(None)):
        """Return the first images of another table, or some `rows` of it, without labels."""
        arrays = {key: stored(self.folder, name)[key][rows][:count] for key in ARRAYS}
        return codeset([f"/{name}/{row}" for row in range(len(arrays["codes"]))], None, **arrays)

    def _rows(self, variant):
        return self._table(variant).get("rows", np.arange(len(self.labels)))

    def _table(self, variant):
        return stored(self.folder, f"{self.data}-{variant}" if variant else self.data)


def codeset(names, labels, codes, digests, facts=None, summaries=None):
    return CodeSet(
        source="study",
        protocol=Protocol("inception-imagenet", width=codes.shape[1]),
        count=len(names),
        fingerprint=hashlib.sha256(digests).hexdigest(),
        names=names,
        labels=labels or [None] * len(names),
        codes=codes.astype(np.float32),
        digests=digests,
        facts=facts,
        summaries=summaries,
    )


def bare(codes, labels=None):
    """Return a set of codes with no facts."""
    digests = np.frombuffer(b"".join(map(digest, codes)), np.uint8).reshape(-1, 16)
    return codeset([row.tobytes().hex() for row in digests], labels, codes, digests)


def bare_result(real, fake):
    """Return a comparison with nothing measured, for the later passes to add to."""

    def per_image(images):
        scores, rows = np.full(images.count, np.nan), np.full(images.count, -1)
        return PerImage(
            images.names, images.labels, scores, scores, rows, scores, scores, rows, rows
        )

    return Comparison(
        **distances.header(real, fake, np.nan, 0),
        checks=[],
        max_sliced_bures=BothSides(np.nan, np.nan),
        witness_distance=np.nan,
        witnesses=[],
        real_images=per_image(real),
        fake_images=per_image(fake),
    )


def realism(real, fake):
    within = (neighbours.within(side, kernel=False) for side in (real, fake))
    return neighbours.across(real, fake, *within).realism


def groups(real, fake):
    """Number the scenes of both sides, as `compare` and `test` do."""
    reals, fakes = duplicates_in(real), duplicates_in(fake)
    return pooled_units(reals, fakes, copies(real, fake, reals))


def rows_of(images):
    """Return the rows of the data set that a drawn set's images are."""
    return np.array([int(name.rpartition("/")[2]) for name in images.names])


def share_of(names, *, label=None, variant=None):
    """Return the share of the first ten names that are of a class, or have a defect."""
    place, wanted = (0, label) if variant is None else (1, variant)
    return float(np.mean([name.split("/")[place] == wanted for name in names[:10]]))


def run(cases, description):
    """Run the cases named on the command line, and print the mean of each thing they measure."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="*", help=f"default: all of {', '.join(cases)}")
    parser.add_argument("--codes", default="benchmarks/work/codes")
    parser.add_argument("--data", choices=["cifar", "fashion", "faces"], default="cifar")
    parser.add_argument("--half", choices=["tune", "report", "both"], default="report")
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--unlabelled", action="store_true", help="hide the reals' labels")
    parser.add_argument("--rival-draws", type=int, default=30, help="draws that run the slow rival")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "Mean of empty slice")
    os.environ["OMP_NUM_THREADS"] = "1"  # for torch, which the workers import later
    with ProcessPoolExecutor(cores(), initializer=threadpool_limits, initargs=(1,)) as pool:
        for name in args.cases or cases:
            jobs = [pool.submit(_one, cases[name], args, seed) for seed in range(args.draws)]
            rows = [job.result() for job in jobs]
            summarise = getattr(cases[name], "summarise", means)
            print(json.dumps({"case": name, "draws": len(rows), **summarise(rows)}), flush=True)


def _one(case, args, seed):
    return case(
        Draw(args.codes, args.data, args.half, seed, seed < args.rival_draws), not args.unlabelled
    )


def means(rows):
    return {key: round(float(np.nanmean([row[key] for row in rows])), 3) for key in rows[0]}
