"""How often does `gate --baseline` fail a checkpoint, and how often would FID alone?

Disjoint draws of held-out reals stand in for a generator. The FID-only gate is the gate's own
distance rule, with its noise and tolerance. A candidate that lacks a class is drawn last, since it
leaves that class over-represented in the pool.
"""

from functools import partial

from benchmarks import draws
from benchmarks.draws import share_of
from fidwitness.analyse import distances, modes, neighbours
from fidwitness.analyse.gate import DEFAULT_TOLERANCE
from fidwitness.analyse.rules import BASELINE_RULES
from fidwitness.analyse.rules.base import AgainstBaseline, Measured

N = 2000


def judge(draw, real, baseline, candidates, lost=None):
    """Return the rates for each named candidate against one baseline."""
    repeats = neighbours.duplicates_in(real)
    found, measured = modes.find_modes(real, repeats.units), {}
    for name, fake in candidates.items():
        count = min(fake.count, baseline.count)
        sides = (
            Measured(
                side,
                distances.at_count(real, side, count, draw.seed),
                neighbours.copies(real, side, repeats),
            )
            for side in (fake, baseline)
        )
        case = AgainstBaseline(real, *sides, found, DEFAULT_TOLERANCE, draw.seed)
        verdicts = [verdict for rule in BASELINE_RULES for verdict in rule.judge(case)]
        distance, failures = verdicts[0], [v for v in verdicts if not v.passed]
        measured[f"{name}: fails"] = bool(failures)
        measured[f"{name}: FID-only fails"] = not distance.passed
        if lost:
            shown = [v.real_images for v in failures if v.rule == "lost-mode"]
            measured[f"{name}: shows the class"] = any(
                share_of(names, label=lost) >= 0.8 for names in shown
            )
    return measured


def same(draw, labelled, count, **others):
    """An unchanged generator. At most 1,000 reals keep 200 draws affordable."""
    real = draw.codeset(draw.take(min(count, 1000)), labelled)
    baseline = draw.codeset(draw.take(count))
    pool = draw.take(max(others.values()))  # candidates overlap each other, never the baseline
    return judge(
        draw, real, baseline, {name: draw.codeset(pool[:size]) for name, size in others.items()}
    )


def thinned(draw, labelled):
    rare = draw.classes[0]
    real, baseline = draw.codeset(draw.take(N), labelled), draw.codeset(draw.take(N))
    keeps = {"halved": {rare: 0.5}, "lost": {rare: 0}}
    return judge(draw, real, baseline, drawn(draw, keeps), rare)


def blurred_baseline(draw, labelled):
    baseline = draw.codeset(draw.take(N, "soft"))
    real, rare = draw.codeset(draw.take(N), labelled), draw.classes[0]
    return judge(draw, real, baseline, drawn(draw, {"whole": None, "lost": {rare: 0}}), rare)


def drawn(draw, keeps):
    images = {name: draw.take(N, keep=keep) for name, keep in keeps.items()}
    return {name: draw.codeset(some) for name, some in images.items()}


def five_classes(draw, labelled):
    five = draw.classes[:5]
    real, baseline = (
        draw.codeset(draw.only(300, *five), labelled),
        draw.codeset(draw.only(300, *five)),
    )
    return judge(draw, real, baseline, {"lost": draw.codeset(draw.only(300, *five[1:]))}, five[0])


def copies(draw, labelled):
    real = draw.take(N)
    fake = draw.codeset(real[: N // 5] + draw.take(N - N // 5))
    return judge(draw, draw.codeset(real, labelled), draw.codeset(draw.take(N)), {"copies": fake})


def ddim(draw, labelled):
    """Samples of google/ddpm-cifar10-32. Only the reals change between draws."""
    real = draw.codeset(draw.take(N), labelled)
    steps = {name: draw.whole(f"ddim-{name}") for name in ("05", "20")}
    return judge(draw, real, steps["20"], {"5 against 20": steps["05"]}) | judge(
        draw, real, steps["05"], {"20 against 5": steps["20"]}
    )


CASES = {
    "same": partial(same, count=N, equal=N, half=N // 2, double=2 * N),
    "same-300": partial(same, count=300, equal=300),
    "thinned": thinned,
    "blurred-baseline": blurred_baseline,
    "five-classes": five_classes,
    "copies": copies,
    "ddim": ddim,
}

if __name__ == "__main__":
    draws.run(CASES, __doc__)
