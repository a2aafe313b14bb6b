"""What does `compare` say of real generators, and how much of a planted fault does it explain?

This runs the whole command on images, with its simulations, so it needs the network. Each PAIR is
REAL:FAKE. With --cifar, each fault that can be simulated is planted on 1,000 images.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import numpy as np

import fidwitness
from benchmarks import data
from fidwitness.maths.simulations import SIMULATIONS


def report(name, result):
    faults = [
        [f.kind, round(f.real, 2), round(f.fake, 2), f.explained and round(f.explained, 2)]
        for f in result.overall
    ]
    line = {
        "case": name,
        "summary": result.summary,
        "overall": faults,
        "findings": [f"{w.side}: {w.remarks}" for w in result.findings],
        "table given": any(row.estimated_fake_share is not None for row in result.classes),
        "rare": [row.label for row in result.classes if row.verdict == "rare"],
    }
    print(json.dumps(line), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="*", metavar="PAIR")
    parser.add_argument("--cifar", type=Path)
    parser.add_argument(
        "--kinds", nargs="+", default=sorted(SIMULATIONS.keys() & data.FAULTS.keys())
    )
    parser.add_argument("--draws", type=int, default=1)
    parser.add_argument("--radius", type=float, help="of a blur, in place of the just visible one")
    parser.add_argument("--lose", help="a class that the planted fakes lack as well")
    args = parser.parse_args()
    for pair in args.pairs:
        report(pair, fidwitness.compare(*pair.split(":"), encoder="inception-imagenet"))
    if not args.cifar:
        return
    images, labels = data.cifar(args.cifar)
    rows = np.random.default_rng(0).permutation(len(images))[1::2]  # the half for reporting
    faults = data.FAULTS | (
        {"blur": partial(data.blurred, radius=args.radius)} if args.radius else {}
    )
    for kind in args.kinds:
        for seed in range(args.draws):
            own, others = np.split(np.random.default_rng(seed).permutation(rows[:2000]), 2)
            fakes = images[others[labels[others] != args.lose]]
            sides = [(images[own], labels[own])], faults[kind](fakes)
            report(kind, fidwitness.compare(*sides, encoder="inception-imagenet", seed=seed))


if __name__ == "__main__":
    main()
