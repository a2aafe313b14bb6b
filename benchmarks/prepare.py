"""Encode the studies' images once: about 40,000 by default.

The strengths of the defects are fixed here, before any study is run.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks import data
from fidwitness import load
from fidwitness.runtime.run import start

# Name: (how many of the first images of each data set get the defect, the defect). Even rows are
# for tuning and odd rows for reporting.
DEFECTS = {
    "soft": ({"cifar": 4000, "fashion": 2000}, lambda images: data.blurred(images, 0.5)),
    "blurred": ({"cifar": 2000, "fashion": 600}, lambda images: data.blurred(images, 1.0)),
    "noisy": ({"cifar": 400, "fashion": 200}, lambda images: data.noisy(images, 16)),
    "jittered": ({"cifar": 100, "fashion": 100}, lambda images: data.noisy(images, 2)),
    "recompressed": ({"cifar": 200, "fashion": 200}, lambda images: data.recompressed(images, 60)),
}
FASHION_COUNT = 20_000  # the first of the training set, from which the images are drawn


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cifar", type=Path, required=True)
    parser.add_argument("--fashion", type=Path, default=data.FASHION_FOLDER)
    parser.add_argument("--generated", type=Path, nargs="*", default=[], help=".npz of samples")
    parser.add_argument("--cifar-count", type=int, default=20_000, help="up to 60,000")
    parser.add_argument("--fashion-count", type=int, default=6000, help="up to 20,000")
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--out", type=Path, default=Path("benchmarks/work/codes"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)

    def save(name, images, **columns):
        with start({"encoder": "inception-imagenet", "weights": args.weights}) as run:
            encoded = load.Loader(run, load.open_sources(run, **{name: images})).load_all()[name]
        # float16 rounds a code by 0.02%, far below anything that the studies measure.
        codes = encoded.codes.astype(np.float16)
        np.savez(args.out / f"{name}.npz", codes=codes, facts=encoded.facts, **columns)
        print(name, len(codes), flush=True)

    clothes, kinds = data.fashion(args.fashion, "train")
    sets = {
        "cifar": data.cifar(args.cifar),
        "fashion": (clothes[:FASHION_COUNT], kinds[:FASHION_COUNT]),
    }
    for name, (images, labels) in sets.items():
        order = np.random.default_rng(0).permutation(len(images))[: getattr(args, f"{name}_count")]
        images, labels = images[order], labels[order]
        save(name, images, labels=labels)
        for defect, (counts, apply) in DEFECTS.items():
            save(f"{name}-{defect}", apply(images[: counts[name]]))
    for path in args.generated:
        save(path.stem, np.load(path)["arr_0"])


if __name__ == "__main__":
    main()
