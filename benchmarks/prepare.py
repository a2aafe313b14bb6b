"""Encode the studies' images once: about 60,000 by default.

The strengths of the defects are fixed here and in `data`, before any study is run.
"""

import argparse
import csv
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import data
from fidwitness import load
from fidwitness.analyse.words.vocabulary import OURS
from fidwitness.cached.words import CachedVectors
from fidwitness.runtime.run import start

# Name: (the rows of each data set that get the defect, the defect). Even rows are for tuning and
# odd rows for reporting.
DEFECTS = {
    "soft": ({"cifar": range(4000), "fashion": range(2000)}, data.FAULTS["blur"]),
    "blurred": ({"cifar": range(2000), "fashion": range(600)}, partial(data.blurred, radius=1.0)),
    "noisy": ({"cifar": range(400), "fashion": range(200)}, partial(data.noisy, sigma=16)),
    "recompressed": (
        {"cifar": range(200), "fashion": range(200)},
        partial(data.recompressed, quality=60),
    ),
    "black": ({"cifar": range(2)}, np.zeros_like),
    "static": ({"cifar": range(200)}, data.static),
    "mirrored": ({"cifar": range(1600)}, lambda images: images[:, :, ::-1].copy()),
    **{
        f"frame-{number}": (
            {"cifar": range(600 if number else 2600)},
            partial(data.frame, seed=number),
        )
        for number in range(5)
    },
    **{
        kind: ({"cifar": range(1, 2200, 2)}, apply)
        for kind, apply in data.FAULTS.items()
        if kind != "blur"
    },
}
# By the text-image model. Earlier rows of CIFAR-10 were in view while names were tuned.
DESCRIBED = {"cifar": range(9201, 14_000, 2), "faces": range(2600)}
FASHION_COUNT = 20_000  # the first of the training set, from which the images are drawn


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cifar", type=Path, required=True)
    parser.add_argument("--fashion", type=Path, default=data.FASHION_FOLDER)
    parser.add_argument(
        "--faces", type=Path, help="drawn faces, with hair and eyes in metadata.csv"
    )
    parser.add_argument("--generated", type=Path, nargs="*", default=[], help=".npz of samples")
    parser.add_argument("--cifar-count", type=int, default=20_000, help="up to 60,000")
    parser.add_argument("--fashion-count", type=int, default=6000, help="up to 20,000")
    parser.add_argument("--words", action="store_true", help="also for the naming study")
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--out", type=Path, default=Path("benchmarks/work/codes"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)

    def save(name, images, **columns):
        with start({"encoder": "inception-imagenet", "weights": args.weights}) as run:
            encoded = load.Loader(run, load.open_sources(run, **{name: images})).load_all()[name]
        # float16 rounds a code by 0.02%, far below anything that the studies measure.
        columns |= {"codes": encoded.codes.astype(np.float16), "digests": encoded.digests}
        np.savez(args.out / name, facts=encoded.facts, summaries=encoded.summaries, **columns)
        print(name, len(encoded.codes), flush=True)
        if args.words and name in DESCRIBED:
            rows = [row for row in DESCRIBED[name] if row < len(images)]
            with start({}) as run:
                model, sentences = CachedVectors(run), [phrase.sentence for phrase in OURS]
                vectors = model.images(encoded, rows, small=False).astype(np.float16)
                phrases = model.phrases(sentences + data.QUESTIONS[name])
            np.savez(args.out / f"{name}-words", rows=rows, vectors=vectors, phrases=phrases)

    clothes, kinds = data.fashion(args.fashion, "train")
    sets = {
        "cifar": data.cifar(args.cifar),
        "fashion": (clothes[:FASHION_COUNT], kinds[:FASHION_COUNT]),
    }
    for name, (images, labels) in sets.items():
        order = np.random.default_rng(0).permutation(len(images))[: getattr(args, f"{name}_count")]
        images, labels = images[order], labels[order]
        save(name, images, labels=labels)
        for defect, (rows, apply) in DEFECTS.items():
            if name in rows:
                save(f"{name}-{defect}", apply(images[rows[name]]), rows=rows[name])
    if args.faces:
        with open(args.faces / "metadata.csv", newline="") as file:
            rows = sorted((r["file_name"], r["hair"], r["eyes"]) for r in csv.DictReader(file))
        names, hair, eyes = zip(*rows, strict=True)
        save("faces", data.read([args.faces / name for name in names]), labels=hair, eyes=eyes)
    for path in args.generated:
        save(path.stem, np.load(path)["arr_0"])


if __name__ == "__main__":
    main()
