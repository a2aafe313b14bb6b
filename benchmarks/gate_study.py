"""How often does `gate --baseline` fail a checkpoint, and by which rule?

Disjoint draws of held-out reals stand in for a generator. A candidate that lacks a class is drawn
last, since it leaves that class over-represented in the pool. Every case runs the functions that
`gate` runs, at their defaults, but for the fakes' own report.
"""

from collections import Counter
from functools import partial

import numpy as np

from benchmarks import draws
from benchmarks.draws import share_of
from fidwitness import analyse
from fidwitness.analyse import distances, modes, neighbours
from fidwitness.analyse.baseline.case import Case, Measured
from fidwitness.analyse.baseline.difference import between
from fidwitness.analyse.faults.overall import diagnose
from fidwitness.analyse.pair import Pair

LIMITS = analyse.Limits({"baseline": ""})


class Gate:
    """Judges candidates against one baseline."""

    def __init__(self, draw, real, baseline):
        self.real, self.baseline, self.seed = real, baseline, draw.seed
        self.among = neighbours.duplicates_in(real)
        self.modes, self.old = modes.find_modes(real, self.among.units), self.against(baseline)
        self.estimates = {}

    def against(self, images):
        copy_of = neighbours.copies(self.real, images, self.among)
        units = neighbours.pooled_units(self.among, neighbours.duplicates_in(images), copy_of)
        pair = Pair(self.real, images, units)
        return pair, diagnose(pair, self.seed), copy_of

    def measured(self, pair, overall, copy_of, count):
        if (key := (pair.fake, count)) not in self.estimates:
            self.estimates[key] = distances.at_count(self.real, pair.fake, count, self.seed)
        return Measured(pair, overall, self.estimates[key], copy_of)

    def __call__(self, fake):
        count = min(fake.count, self.baseline.count)
        old, new = (self.measured(*side, count) for side in (self.old, self.against(fake)))
        found = between(case := Case(old, new, self.modes, self.seed))
        result = analyse.with_changes(draws.bare_result(self.real, fake), case, found)
        against = analyse.AgainstBaseline(result, case, found, LIMITS.tolerance)
        return analyse.judge(analyse.Candidate(result, self.real, fake), LIMITS, against)


def gate_of(draw, labelled, count=1000, variant=""):
    baseline = draw.codeset(draw.take(count, variant))
    return Gate(draw, draw.codeset(draw.take(count), labelled), baseline)


def outcomes(gate, candidates):
    """Return the rules that each candidate breaches."""
    results = {name: gate(fake) for name, fake in candidates.items()}
    return {
        name: "+".join(sorted({rule.rule for rule in result.breaches})) or result.outcome
        for name, result in results.items()
    }


def counted(case):
    case.summarise = lambda rows: {name: Counter(row[name] for row in rows) for name in rows[0]}
    return case


def same(draw, labelled, count=1000, scales=(0.5, 1, 2)):
    """An unchanged generator. The candidates overlap each other, and never the baseline."""
    gate, pool = gate_of(draw, labelled, count), draw.take(round(count * max(scales)))
    return outcomes(gate, {f"times {s}": draw.codeset(pool[: round(s * count)]) for s in scales})


def few(draw, labelled):
    gate, pool = gate_of(draw, labelled), [("black", 0), *draw.take(29)]
    return outcomes(gate, {f"{count} images": draw.codeset(pool[:count]) for count in (3, 10, 30)})


def defects(draw, labelled, count, share):
    bad = round(share * count)
    kinds = {"black": [("black", 0)] * bad, "noise": draw.take(bad, "static")}
    kinds["repeated"] = draw.take(1) * bad
    gate, rest = gate_of(draw, labelled, count), draw.take(count - bad)
    return outcomes(gate, {name: draw.codeset(own + rest) for name, own in kinds.items()})


def throughout(draw, labelled):
    """The planted faults share few rows, so the candidates may overlap each other."""
    before, sets = draw.free.copy(), {}
    for variant in ("periodic-pattern", "soft"):
        free, draw.free = draw.free, before.copy()
        sets[variant] = draw.codeset(draw.take(1000, variant))
        draw.free &= free
    return outcomes(gate_of(draw, labelled), sets | {"collapse": draw.codeset(draw.take(50) * 20)})


def copies(draw, labelled):
    planted = {variant: draw.take(50, variant) for variant in ("frame-1", "mirrored")}
    originals = [("", row) for own in planted.values() for _, row in own]
    real = draw.codeset(originals + draw.take(900), labelled)
    gate, rest = Gate(draw, real, draw.codeset(draw.take(1000))), draw.take(950)
    return outcomes(gate, {name: draw.codeset(own + rest) for name, own in planted.items()})


def thinned(draw, labelled, count):
    """At 4,000 a side it needs `--half both`."""
    rare, gate = draw.classes[0], gate_of(draw, labelled, count)
    result = gate(draw.codeset(draw.take(count, keep={rare: 0.5})))
    shown = [rule.real_images for rule in result.breaches if rule.rule == "lost-mode"]
    return {
        "fails": not result.passed,
        "shows the class": any(share_of(names, label=rare) >= 0.8 for names in shown),
        "FID alone fails": not result.rules[0].passed,
    }


def stated_loss(draw, labelled, count):
    """Take from one class just the loss that a pass says it would have seen."""
    gate = gate_of(draw, labelled, count)
    if not (loss := gate(draw.codeset(draw.take(count))).detectable_loss):
        return {"stated": np.nan, "fails": np.nan}
    fake = draw.codeset(draw.take(count, keep={draw.classes[0]: 1 - loss}))
    return {"stated": loss, "fails": not gate(fake).passed}


def small_classes(draw, labelled, count=10_000, classes=1000, width=256):
    """Synthetic codes. Nine images in ten have their nearest neighbour in their own class."""
    centres = draw.rng.standard_normal((classes, width))

    def some(kept, labelled=False):
        own = draw.rng.integers(kept, size=count)
        codes = (centres[own] + 2 * draw.rng.standard_normal((count, width))).astype(np.float32)
        return draws.bare(codes, list(map(str, own)) if labelled else None)

    gate = Gate(draw, some(classes, labelled), some(classes))
    return outcomes(gate, {"5% lost": some(classes * 19 // 20), "none": some(classes)})


def blurred_baseline(draw, labelled):
    gate, rare = gate_of(draw, labelled, variant="soft"), draw.classes[0]
    sets = {
        name: draw.take(1000, keep=keep) for name, keep in (("whole", None), ("lost", {rare: 0}))
    }
    return outcomes(gate, {name: draw.codeset(some) for name, some in sets.items()})


def never_made(draw, labelled):
    """A blurred baseline that lacks a class too, though its blots may be classified as such."""
    keep = {draw.classes[0]: 0}
    baseline = draw.codeset(draw.take(800, "blurred", keep))
    gate = Gate(draw, draw.codeset(draw.take(1000), labelled), baseline)
    return outcomes(gate, {"crisp": draw.codeset(draw.take(1000, keep=keep))})


def ddim(draw, labelled):
    """Samples of google/ddpm-cifar10-32. Only the reals change between draws."""
    real, found = draw.codeset(draw.take(1000), labelled), {}
    steps = {name: draw.whole(f"ddim-{name}") for name in ("05", "10", "20")}
    for old, images in steps.items():
        others = {f"{new} against {old}": own for new, own in steps.items() if new != old}
        found |= outcomes(Gate(draw, real, images), others)
    return found


def swapped(draw, labelled):
    """`compare --baseline`, with one class restored and another lost."""
    real, (restored, lost) = draw.codeset(draw.take(1000), labelled), draw.classes[:2]
    old, new = (draw.codeset(draw.take(1000, keep={label: 0})) for label in (restored, lost))
    changes = Gate(draw, real, old)(new).changes
    right = [
        any(c.change == change and share_of(c.real_images, label=label) >= 0.8 for c in changes)
        for change, label in (("better", restored), ("worse", lost))
    ]
    return {"both shown": all(right), "other changes": len(changes) - sum(right)}


CASES = {
    "same": counted(same),
    "same-100": counted(partial(same, count=100, scales=[1])),
    "few": counted(few),
    "defects": counted(partial(defects, count=1000, share=0.02)),
    "defects-300": counted(partial(defects, count=300, share=0.05)),
    "throughout": counted(throughout),
    "copies": counted(copies),
    **{f"halved-{count}": partial(thinned, count=count) for count in (2000, 4000)},
    **{f"stated-{count}": partial(stated_loss, count=count) for count in (300, 1000)},
    "small-classes": counted(small_classes),
    "blurred-baseline": counted(blurred_baseline),
    "never-made": counted(never_made),
    "ddim": counted(ddim),
    "swapped": swapped,
}

if __name__ == "__main__":
    draws.run(CASES, __doc__)
