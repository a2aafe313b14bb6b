"""Plant known defects, and count how often `compare` finds, sizes and names them.

Every case runs the functions that `compare` runs, at their defaults. "plain" is the paper's
witness: the max-sliced Bures direction of the raw codes, with images ranked by squared score.
"""

from collections import Counter
from functools import partial

import numpy as np

from benchmarks import data, draws
from benchmarks.draws import share_of
from fidwitness.analyse import compare, distances, modes, neighbours
from fidwitness.analyse.faults.overall import diagnose
from fidwitness.analyse.pair import Pair
from fidwitness.maths import bures, frechet
from fidwitness.maths.embedding import unit
from fidwitness.maths.slices.bures_raw import BURES
from fidwitness.results.base import top

N = 2000
BURST, MIRRORED = [f"frame-{number}" for number in range(5)], ["", "mirrored"]


def searched(real, fake, seed):
    """Return the pair, and the first pass of `compare` less the distances, which are slow."""
    reals = neighbours.among_reals(real)
    near = neighbours.search(real, fake, reals)
    pair = Pair(real, fake, near.units)
    own = modes.find_modes(real, reals.duplicates.units) if any(real.labels) else None
    return pair, compare.diagnosis(pair, seed, BURES, "linear", near, own, diagnose(pair, seed))


def analysed(real, fake, seed):
    return searched(real, fake, seed)[1]


def analyse(draw, real, fake, labelled):
    real, fake = draw.codeset(real, labelled), draw.codeset(fake)
    found = analysed(real, fake, draw.seed)
    return real, fake, found, [w for w in found.witnesses if w.significant]


def rare_classes(found):
    return [row.label for row in found.classes if row.verdict == "rare"]


def kinds(found):
    return [fault.kind for fault in found.overall]


def plain(draw, heavy, light, among=None, **wanted):
    """Return the plain witness's precision@10 among the heavy side's images, or `among`'s."""
    if not draw.rival:
        return np.nan
    direction = bures.one_sided(heavy.moments.second(), light.moments.second(), 1e-3).direction
    among = among or heavy
    return share_of([among.names[row] for row in top((among.codes @ direction) ** 2)], **wanted)


def reported(draw, real, fake, labelled):
    _, _, found, significant = analyse(draw, real, fake, labelled)
    others = found.overall or found.told_apart or found.copying or found.all_differ
    rows = [row for row in found.classes if row.estimated_fake_share is not None]
    truth = {label: np.mean(draw.labels == label) for label in draw.classes}
    inside = [
        np.clip(truth[r.label], *r.estimated_fake_share_interval) == truth[r.label] for r in rows
    ]
    return {
        "any finding": bool(significant),
        "anything": bool(significant or rare_classes(found) or others),
        "table given": bool(rows),
        "every interval holds": all(inside) if rows else np.nan,
    }


def null(draw, labelled, reals=1000, fakes=1000, repeats=1):
    return reported(draw, draw.take(reals // repeats) * repeats, draw.take(fakes), labelled)


def long_tail(draw, labelled):
    """Each class is split at random into 60 labels, of which most are tiny."""
    parts = draw.rng.zipf(1.3, len(draw.labels)) % 60
    draw.labels = np.char.add(draw.labels, parts.astype(str))
    draw.classes = np.unique(draw.labels).tolist()
    return null(draw, labelled, 5000, 5000)


def related(draw, variants):
    """Return 1,000 reals that show each scene in all `variants`, and 1,000 fakes of the first."""
    scenes = draw.take(1000 // len(variants), variants[-1])
    real = [(variant, row) for _, row in scenes for variant in variants]
    return real, draw.take(1000, variants[0])


def null_related(draw, labelled, variants):
    return reported(draw, *related(draw, variants), labelled)


def floor(draw, labelled, variants):
    """The floor that `compare` prints, over the distance that perfect fakes do score."""
    real, fake = map(draw.codeset, related(draw, variants))
    printed = distances.floor(real, 1000, draw.seed, neighbours.duplicates_in(real).units).frechet
    ratio = printed / frechet.distance(real.gaussian, fake.gaussian)
    return {"floor over true": ratio, "within 15%": abs(ratio - 1) <= 0.15}


def fault(draw, labelled, kind):
    """Every fake has one fault of the whole set. No fault is simulated, as in a gate."""
    if kind == "collapse":  # one picture, in frames that differ a little
        (scene,) = draw.take(1, "frame-4")
        fakes = [(variant, scene[1]) for variant in BURST] * 200
    elif kind == "low-variety":  # as truncation does: the third that is nearest to the mean
        fakes = draw.take(3000)
        codes = unit(
            draws.stored(draw.folder, draw.data)["codes"][[row for _, row in fakes]].astype("f4")
        )
        fakes = [fakes[i] for i in np.argsort(-codes @ codes.mean(axis=0))[:1000]]
    elif kind != "no-overlap":
        fakes = draw.take(1000, "soft" if kind == "blur" else kind)
    fake = draw.whole("fashion", 1000) if kind == "no-overlap" else draw.codeset(fakes)
    found = analysed(draw.codeset(draw.take(1000), labelled), fake, draw.seed)
    return {"named first": kinds(found)[:1] == [kind], "named alone": kinds(found) == [kind]}


def repeated(draw, labelled, count, share, pictures):
    """The `share` of the fakes are black, or else repeat some `pictures`."""
    few = draw.take(pictures) if pictures else [("black", 0)]
    bad = few * round(share * count / len(few))
    _, _, found, significant = analyse(
        draw, draw.take(count), bad + draw.take(count - len(bad)), labelled
    )
    right = [
        w for w in significant if w.view == "repeats" and w.traits == ["black"] * (not pictures)
    ]
    size = right[0].fake_share if right else 0.0
    return {
        "named, share within a fifth": abs(size - share) <= share / 5,
        "share": size,
        "called a collapse": "collapse" in kinds(found),
        "any fault": bool(found.overall),
    }


def hair(draw, labelled):
    """Run with `--data faces --half both`: the fakes lack a hair colour of 5% or more."""
    lost = next(label for label in draw.classes if np.mean(draw.labels == label) >= 0.05)
    significant = analyse(draw, draw.take(1000), draw.take(1000, keep={lost: 0}), False)[3]
    shown = [share_of(w.real_images, label=lost) for w in significant if w.side == "under"]
    names = {f"{lost}: {w.remarks}" for w in significant}
    return {
        "right sheet": max(shown, default=0) >= 0.8,
        "findings": len(significant),
        "names": names,
    }


hair.summarise = lambda rows: {
    "right sheet": np.mean([row["right sheet"] for row in rows]),
    "findings": np.mean([row["findings"] for row in rows]),
    "names": Counter(sorted(name for row in rows for name in row["names"])),
}


def seeds(draw, labelled):
    """Ten seeds on one pair. Leaving out a few images also redraws every cluster and fold."""
    lost = draw.classes[0]
    real, fake = draw.take(1000), draw.take(1000, keep={lost: 0})

    def agreeing(kept):
        leaders = []
        for seed in range(10):
            sides = draw.codeset(real, labelled), draw.codeset(fake)
            if kept < 1000:
                sides = (
                    draw.codeset([s[i] for i in draw.rng.permutation(1000)[:kept]], own)
                    for s, own in ((real, labelled), (fake, False))
                )
            first = analysed(*sides, seed).witnesses[0]
            leaders.append(first.significant and share_of(first.real_images, label=lost) >= 0.8)
        return sum(leaders)

    return {"of ten, rows shuffled": agreeing(1000), "of ten, 1% left out": agreeing(990)}


def figure_2(draw, labelled, reals):
    """804 of one class to 1,000 of each other, or as many as are left. It needs `--half both`."""
    rare, drawn = draw.classes[0], draw.take(reals)
    each = min(1000, *np.unique(draw.labels[draw.free], return_counts=True)[1])
    others = [
        image
        for label in draw.classes
        for image in draw.only(round(each * (0.804 if label == rare else 1)), label)
    ]
    real, fake, found, *_ = analyse(draw, drawn, others, labelled)
    first = found.witnesses[0]
    return {
        "others": len(others),
        "among others": share_of(first.fake_images, label=rare),
        "among reals": share_of(first.real_images, label=rare),
        "plain among others": plain(draw, real, fake, fake, label=rare),
        "plain among reals": plain(draw, real, fake, label=rare),
    }


def halved(draw, labelled, count=N):
    rare = draw.classes[0]
    real, fake, found, significant = analyse(
        draw, draw.take(count), draw.take(count, keep={rare: 0.5}), labelled
    )
    under = [w for w in significant if w.side == "under"]
    return {
        "significant and right": bool(under) and share_of(under[0].real_images, label=rare) >= 0.8,
        "class called rare": rare in rare_classes(found),
        "plain right": np.heaviside(plain(draw, real, fake, label=rare) - 0.75, 1),
    }


def missing(draw, labelled, count=1):
    lost = draw.classes[:count]
    real, fake, _, significant = analyse(
        draw, draw.take(N), draw.take(N, keep=dict.fromkeys(lost, 0)), labelled
    )
    shown = [
        any(share_of(w.real_images, label=label) >= 0.8 for w in significant if w.side == "under")
        for label in lost
    ]
    return {
        "classes with own sheet": np.mean(shown),
        "all have own sheet": all(shown),
        "exactly that many findings": len(significant) == count,
        "plain right": np.heaviside(plain(draw, real, fake, label=lost[0]) - 0.75, 1),
    }


def spoiled(draw, labelled, variant, share=0.05):
    bad = draw.take(round(share * N), variant)
    real, fake, found, significant = analyse(
        draw, draw.take(N), bad + draw.take(N - len(bad)), labelled
    )
    right = [
        w
        for w in significant
        if w.side == "over" and share_of(w.fake_images, variant=variant) >= 0.8
    ]
    reported = right[0].fake_share if right else 0.0
    return {
        "shown": bool(right),
        "share within a third": abs(reported - share) <= share / 3,
        "share": reported,
        "findings": len(significant),
        "said all differ": found.all_differ,
        "plain right": np.heaviside(plain(draw, fake, real, variant=variant) - 0.75, 1),
    }


def soft(draw, labelled):
    fakes = draw.take(N, "soft")
    real, fake, found, significant = analyse(draw, draw.take(N), fakes, labelled)
    return {
        "class called rare": bool(rare_classes(found)),
        "said all differ": found.all_differ,
        "findings": len(significant),
    }


def lost_group(draw, labelled, share):
    """One class makes up `share` of the reals, and none of the fakes."""
    lost, count = draw.classes[0], round(share * N)
    real = draw.only(count, lost) + draw.take(N - count, keep={lost: 0})
    significant = analyse(draw, real, draw.take(N, keep={lost: 0}), labelled)[3]
    right = [
        w for w in significant if w.side == "under" and share_of(w.real_images, label=lost) >= 0.8
    ]
    reported = right[0].real_share if right else 0.0
    return {"share within a third": abs(reported - share) <= share / 3, "share": reported}


def copies(draw, labelled, variant):
    copied = draw.take(N // 100, variant)
    originals = [("", row) for _, row in copied]
    real = draw.codeset(originals + draw.take(N - len(copied)))
    fake = draw.codeset(copied + draw.take(N - len(copied)))
    flagged = neighbours.copies(real, fake, neighbours.duplicates_in(real)) >= 0
    planted = np.array([f"/{variant}/" in name for name in fake.names])
    return {"caught": flagged[planted].mean(), "others in 1000": 1000 * flagged[~planted].mean()}


CASES = {
    "null": null,
    "null-50": partial(null, reals=50, fakes=50),
    "null-5000-200": partial(null, reals=5000, fakes=200),
    "null-long-tail": long_tail,
    "null-twice": partial(null, reals=2000, repeats=2),
    "null-bursts": partial(null_related, variants=BURST),
    "null-mirrored": partial(null_related, variants=MIRRORED),
    "floor-plain": partial(floor, variants=[""]),
    "floor-bursts": partial(floor, variants=BURST),
    "floor-mirrored": partial(floor, variants=MIRRORED),
    **{
        kind: partial(fault, kind=kind)
        for kind in (*data.FAULTS, "collapse", "low-variety", "no-overlap")
    },
    "black-300": partial(repeated, count=300, share=0.2, pictures=0),
    "black-1000": partial(repeated, count=1000, share=0.2, pictures=0),
    "ten-pictures": partial(repeated, count=1000, share=1, pictures=10),
    "seeds": seeds,
    "halved": halved,
    "halved-4000": partial(halved, count=4000),
    "missing-1": missing,
    "missing-3": partial(missing, count=3),
    "blurred-5": partial(spoiled, variant="blurred"),
    "noisy-5": partial(spoiled, variant="noisy"),
    "collapsed-5": partial(repeated, count=N, share=0.05, pictures=5),
    "static-2": partial(spoiled, variant="static", share=0.02),
    "soft": soft,
    **{f"lost-{p}": partial(lost_group, share=p / 100) for p in (3, 10, 30)},
    **{f"blurred-{p}": partial(spoiled, variant="blurred", share=p / 100) for p in (3, 10, 30)},
    **{f"copies-{v}": partial(copies, variant=v) for v in ("recompressed", "mirrored", "frame-1")},
    "figure-2-10000": partial(figure_2, reals=10_000),
    "figure-2-50000": partial(figure_2, reals=50_000),
    "hair": hair,
}

if __name__ == "__main__":
    draws.run(CASES, __doc__)
