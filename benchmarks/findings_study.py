"""Plant known defects, and count how often `compare` finds, sizes and names them.

Every case runs the functions that `compare` runs, at their defaults. "plain" is the paper's
witness: the max-sliced Bures direction of the raw codes, with images ranked by squared score.
"""

from collections import namedtuple
from functools import partial

import numpy as np

from benchmarks import draws
from benchmarks.draws import share_of
from fidwitness.analyse import findings, modes, neighbours
from fidwitness.maths import bures
from fidwitness.results.base import top

N = 2000
Found = namedtuple("Found", "witnesses all_differ")


def analyse(draw, real, fake, labelled):
    real, fake = draw.codeset(real, labelled), draw.codeset(fake)
    groups = draws.groups(real, fake)
    found = findings.search(real, fake, groups, draw.seed)
    witnesses = findings.witnesses(found)
    significant = [w for w in witnesses if w.significant]
    return real, fake, Found(witnesses, found.all_differ), significant, groups[len(real.names) :]


def rare_classes(draw, real, fake, found):
    """Return the classes that `compare` calls rare."""
    if not any(real.labels):
        return []
    own = modes.find_modes(real, draw.seed)
    lost = modes.losses(own, own.real.shares, own.measure(fake).shares, found.all_differ).lost
    return [
        mode.label for mode, gone in zip(own.modes, lost, strict=True) if gone and mode.is_class
    ]


def plain(draw, heavy, light, among=None, **wanted):
    """Return the plain witness's precision@10 among the heavy side's images, or `among`'s."""
    if not draw.rival:
        return np.nan
    direction = bures.one_sided(heavy.moments.second(), light.moments.second(), 1e-3).direction
    among = among or heavy
    return share_of([among.names[row] for row in top((among.codes @ direction) ** 2)], **wanted)


def null(draw, labelled, reals=N, fakes=N, repeats=1):
    sides = draw.take(reals // repeats) * repeats, draw.take(fakes)
    real, fake, found, significant, _ = analyse(draw, *sides, labelled)
    rare = rare_classes(draw, real, fake, found)
    return {
        "any finding": bool(significant),
        "class called rare": bool(rare),
        "either": bool(significant or rare),
    }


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


def halved(draw, labelled):
    rare = draw.classes[0]
    real, fake, found, significant, _ = analyse(
        draw, draw.take(N), draw.take(N, keep={rare: 0.5}), labelled
    )
    under = [w for w in significant if w.side == "under"]
    return {
        "significant and right": bool(under) and share_of(under[0].real_images, label=rare) >= 0.8,
        "class called rare": rare in rare_classes(draw, real, fake, found),
        "plain right": np.heaviside(plain(draw, real, fake, label=rare) - 0.75, 1),
    }


def missing(draw, labelled, count=1):
    lost = draw.classes[:count]
    real, fake, _, significant, _ = analyse(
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
    real, fake, found, significant, _ = analyse(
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


def collapsed(draw, labelled):
    """Five pictures, each ten times as it is and ten times with faint noise."""
    few = draw.take(5, "jittered")
    bad = (few + [("", row) for _, row in few]) * 10
    _, fake, _, _, groups = analyse(draw, draw.take(N), bad + draw.take(N - len(bad)), labelled)
    planted = np.isin([int(name.split("/")[2]) for name in fake.names], [row for _, row in few])
    return {"shown": np.mean(np.bincount(groups)[groups][planted] >= 10) >= 0.8}


def soft(draw, labelled):
    fakes = draw.take(N, "soft")
    real, fake, found, significant, _ = analyse(draw, draw.take(N), fakes, labelled)
    return {
        "class called rare": bool(rare_classes(draw, real, fake, found)),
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


def copies(draw, labelled):
    copied = draw.take(N // 100, "recompressed")
    originals = [("", row) for _, row in copied]
    real = draw.codeset(originals + draw.take(N - len(copied)))
    fake = draw.codeset(copied + draw.take(N - len(copied)))
    flagged = neighbours.copies(real, fake, neighbours.duplicates_in(real)) >= 0
    planted = np.array(["/recompressed/" in name for name in fake.names])
    return {"caught": flagged[planted].mean(), "false in 1000": 1000 * flagged[~planted].mean()}


CASES = {
    "null": null,
    "null-50": partial(null, reals=50, fakes=50),
    "null-5000-200": partial(null, reals=5000, fakes=200),
    "null-twice": partial(null, reals=2 * N, repeats=2),
    "halved": halved,
    "missing-1": missing,
    "missing-3": partial(missing, count=3),
    "blurred-5": partial(spoiled, variant="blurred"),
    "noisy-5": partial(spoiled, variant="noisy"),
    "collapsed-5": collapsed,
    "soft": soft,
    **{f"lost-{p}": partial(lost_group, share=p / 100) for p in (3, 10, 30)},
    **{f"blurred-{p}": partial(spoiled, variant="blurred", share=p / 100) for p in (3, 10, 30)},
    "copies": copies,
    "figure-2-10000": partial(figure_2, reals=10_000),
    "figure-2-50000": partial(figure_2, reals=50_000),
}

if __name__ == "__main__":
    draws.run(CASES, __doc__)
