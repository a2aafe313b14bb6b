"""The experiments of the max-sliced Bures paper on witnesses: Figures 6 to 9 and Table 3."""

from functools import cache, partial

import numpy as np
from scipy.stats import rankdata, spearmanr

from benchmarks import data, draws
from fidwitness.analyse import findings, witnesses
from fidwitness.analyse.pair import Pair
from fidwitness.maths import bures, kernels
from fidwitness.maths.slices import ascent, w2
from fidwitness.maths.slices.base import Sample
from fidwitness.methods import WITNESSES
from fidwitness.results.base import top


def gaussians(draw, labelled, width, count):
    """Figures 7 to 9: a random correlation matrix against the identity."""
    root = draw.rng.normal(size=(width, width))
    root /= np.linalg.norm(root, axis=1, keepdims=True)
    real = Sample(draw.rng.normal(size=(count, width)) @ root.T)
    fake = Sample(draw.rng.normal(size=(count, width)))
    a, b = real.second, fake.second
    found = max(side.gap for side in bures.both_sides(a, b))
    if width == 2:  # the check is a fine grid of angles, or else a grid of dense eigenproblems
        angles = np.linspace(0, np.pi, 100_000)
        tried = np.stack([np.cos(angles), np.sin(angles)])
    else:
        pencils = [m for g in np.linspace(0.1, 1, 10) for m in (g * a - b, g * b - a)]
        tried = np.stack([np.linalg.eigh(pencil)[1][:, -1] for pencil in pencils], axis=1)
    spreads = [np.sqrt(np.sum(tried * (m @ tried), axis=0).clip(min=0)) for m in (a, b)]
    climbed = ascent.climb(w2.objective(real, fake), draw.rng.normal(size=width))[0]
    return {
        "Bures at its optimum": found >= np.abs(spreads[0] - spreads[1]).max() * (1 - 1e-6),
        "W2 from a random start below it": climbed < found * (1 - 1e-6),
        "W2 from the Bures slices below it": w2.fit(real, fake).distance < found * (1 - 1e-6),
    }


@cache
def _pixels(part, step=1):
    images, labels = data.fashion(part=part)
    side = 28 // step
    shrunk = images.reshape(-1, side, step, side, step).mean(axis=(2, 4), dtype=np.float32)
    return shrunk.reshape(len(images), -1) / 255, np.unique(labels, return_inverse=True)[1]


def table_3(draw, labelled, scenario, pixels=False):
    """The area under the ROC curve for one class's images, among those of both sides."""
    if pixels:
        codes, classes = _pixels("train")
    else:
        codes = draws.stored(draw.folder, draw.data)["codes"]
        classes = np.unique(draw.labels, return_inverse=True)[1]
    chosen, free = classes == draw.seed % 10, np.ones(len(classes), dtype=bool)

    def take(share):
        rows = [
            draw.rng.choice(np.flatnonzero(free & kind), count, replace=False)
            for kind, count in ((chosen, round(500 * share)), (~chosen, 500 - round(500 * share)))
        ]
        free[np.concatenate(rows)] = False
        return np.concatenate(rows)

    # The side with more of the class stands as real, so the witness to score is the under one.
    heavy, light = map(take, {"missing": (0.1, 0), "rare": (0.1, 0.02), "sole": (1, 0.1)}[scenario])
    sets = [codes[rows].astype(np.float32) for rows in (heavy, light)]
    features = list(map(kernels.Features.fit(sets, draw.rng), sets))
    scores = {
        f"{name}, {kernel}": WITNESSES[name].fit(*points).scores("under", np.vstack(points))
        for kernel, points in (("linear", sets), ("gaussian", features))
        for name in ("bures-raw", "logistic", "mean")
    }
    positive = chosen[np.concatenate([heavy, light])]
    areas = {name: _area(values, positive) for name, values in scores.items()}
    # As in the paper, realism scores its first sample alone, against the second.
    first = int(scenario != "missing")
    likeness = draws.realism(sets[1 - first], sets[first])
    return areas | {
        "realism": _area(likeness if first else -likeness, np.split(positive, 2)[first])
    }


def _area(scores, positive):
    ranks, count = rankdata(scores)[positive], positive.sum()
    return (ranks.mean() - (count + 1) / 2) / (len(scores) - count)


def realism(draw, labelled):
    """Footnote 4: the rank correlation, over generated images, of realism and squared scores."""
    real = draw.codeset(draw.take(10_000)).codes
    fake = draws.stored(draw.folder, "ddim-10")["codes"].astype(np.float32)
    witness, scores = WITNESSES["bures-raw"].fit(real, fake), draws.realism(real, fake)
    return {side: spearmanr(scores, witness.scores(side, fake))[0] for side in ("over", "under")}


def stacked(draw, labelled, scattered, count=10_000):
    """Figure 6: three images as channels make 1,000 modes, and the fakes lack 100 of them.

    Those are scattered at random, or are all the modes of ten pairs in the first two channels.
    """
    pixels, classes = _pixels("train", step=2)
    size = 1 if scattered else 10
    dropped = np.repeat(draw.rng.permutation(1000 // size) < 100 // size, size)
    picks = draw.rng.integers(len(pixels), size=(3 * count, 3))
    lost = dropped[classes[picks] @ [100, 10, 1]]
    rows = np.arange(count), count + np.flatnonzero(~lost[count:])[:count]
    real, fake = (pixels[picks[some]].reshape(count, -1) for some in rows)
    default = findings.search(
        Pair(draws.bare(real), draws.bare(fake), np.arange(2 * count)), draw.seed
    )
    return {
        "bures-raw": lost[top(WITNESSES["bures-raw"].fit(real, fake).scores("under", real))].mean(),
        "bures": lost[top(witnesses.of_search(default)[0].real_scores)].mean(),
        "random": lost[:count].mean(),
    }


def null(draw, labelled):
    """How often a witness is a finding between two real samples of 100."""
    real, fake = (draw.codeset(draw.take(100)) for _ in "rf")
    found = {}
    for name in ("bures-raw", "logistic"):
        search = findings.search(Pair(real, fake, np.arange(200)), draw.seed, WITNESSES[name])
        found[name] = any(each.defect.significant for each in search.found)
    return found


SCENARIOS = ("missing", "rare", "sole")
CASES = {
    **{
        f"gaussians-{width}-{count}": partial(gaussians, width=width, count=count)
        for width, count in ((2, 100), (2, 10_000), (1000, 1000))
    },
    **{f"{name}-pixels": partial(table_3, scenario=name, pixels=True) for name in SCENARIOS},
    **{f"{name}-codes": partial(table_3, scenario=name) for name in SCENARIOS},
    "realism": realism,
    "stacked-pairs": partial(stacked, scattered=False),
    "stacked-scattered": partial(stacked, scattered=True),
    "null": null,
}

if __name__ == "__main__":
    draws.run(CASES, __doc__)
