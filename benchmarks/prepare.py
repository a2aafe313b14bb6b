"""Encode the studies' images once: about 130,000, so a GPU helps.

The strengths of the defects are fixed here, before any study is run.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks import data
from fidwitness.pipeline.loader import Loader
from fidwitness.pipeline.observer import Observer
from fidwitness.pipeline.opening import open_source
from fidwitness.pipeline.settings import Settings
from fidwitness.store.cache import Cache

# Name: (how many of each half's images get the defect, the defect).
DEFECTS = {
    "soft": (4000, lambda images: data.blurred(images, 0.5)),
    "blurred": (2500, lambda images: data.blurred(images, 1.0)),
    "noisy": (600, lambda images: data.noisy(images, 16)),
    "jittered": (300, lambda images: data.noisy(images, 2)),
    "recompressed": (800, lambda images: data.recompressed(images, 60)),
}
FASHION_COUNT = 20_000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cifar", type=Path, required=True)
    parser.add_argument("--fashion", type=Path, default=data.FASHION_FOLDER)
    parser.add_argument("--generated", type=Path, nargs="*", default=[], help=".npz of samples")
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--out", type=Path, default=Path("benchmarks/work/codes"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    settings = Settings(encoder="inception-imagenet", weights=args.weights)
    loader = None

    def save(name, images, **columns):
        nonlocal loader
        source = open_source(images, name, None)
        loader = loader or Loader([source], settings, Cache(None), Observer())
        encoded = loader.load(source)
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
        order = np.random.default_rng(0).permutation(len(images))
        images, labels = images[order], labels[order]
        save(name, images, labels=labels)
        for defect, (count, apply) in DEFECTS.items():
            # Even rows are for tuning and odd rows for reporting, so this covers both halves.
            save(f"{name}-{defect}", apply(images[: 2 * count]))
    for path in args.generated:
        save(path.stem, np.load(path)["arr_0"])


if __name__ == "__main__":
    main()
