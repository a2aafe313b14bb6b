"""What the search found, as witnesses: with their images, sizes, and any name that is earned."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fidwitness.analyse import repeats, traits
from fidwitness.analyse.findings import EXAMPLES, Found, Search
from fidwitness.analyse.labels import NAMED, label_of
from fidwitness.analyse.pair import Pair, fixed
from fidwitness.codeset import CodeSet, MomentSet
from fidwitness.maths import candidates, shares
from fidwitness.maths.candidates import SIDES
from fidwitness.maths.embedding import Embedding
from fidwitness.maths.witnesses import deflated
from fidwitness.results.base import SHOWN, top
from fidwitness.results.witness import Witness

FrechetShare = Callable[[np.ndarray], float | None]  # the part of the distance along a direction


def of_search(search: Search, frechet_share: FrechetShare | None = None) -> list[Witness]:
    """Describe each defect: under and then over, the largest first."""
    found = [_described(search, each, frechet_share) for each in search.found]
    if any(w.significant for w in found):
        # A side's best direction was tested with the findings set aside, but is counted with them.
        found = [replace(w, mirrors=_plainly_differs(w)) for w in found]
    return _in_order(found)


def _plainly_differs(w: Witness) -> bool:
    real, fake = w.real_share_interval, w.fake_share_interval
    return bool(real and fake and (fake[1] < real[0] if w.side == "under" else real[1] < fake[0]))


def with_repeats(found: list[Witness], pair: Pair) -> list[Witness]:
    """Add the fakes' repeats, if they are a finding. The search counted each picture once."""
    if not (excess := repeats.among_fakes(pair)):
        return found
    return joined(found, [repeated(pair, excess)])


def joined(found: list[Witness], new: list[Witness]) -> list[Witness]:
    """Add findings. A side that has one no longer shows its best direction that is none."""
    sides = {w.side for w in new}
    return _in_order([*new, *(w for w in found if w.significant or w.side not in sides)])


def _in_order(found: list[Witness]) -> list[Witness]:
    return sorted(found, key=lambda w: (w.side != "under", -w.difference))


def _described(search: Search, found: Found, frechet_share: FrechetShare | None) -> Witness:
    pair, defect = search.pair, found.defect
    scores, heavy = np.split(found.scores, [len(pair.real.names)]), SIDES.index(defect.side)
    # A scene is shown once, and counts once towards a name.
    ranked = [
        rows[np.argsort(-own[rows], kind="stable")]
        for own, rows in zip(scores, pair.rows, strict=True)
    ]
    above = [
        0 if defect.threshold is None else int(np.sum(own[rows] > defect.threshold))
        for own, rows in zip(scores, ranked, strict=True)
    ]
    members = [rows[: max(count, SHOWN)] for rows, count in zip(ranked, above, strict=True)]

    def label(side: int, labels: list[str | None]) -> str | None:
        inside, outside = np.split(ranked[side], [len(members[side])])
        return label_of([labels[row] for row in inside], [labels[row] for row in outside])

    labels = pair.sets[heavy].labels
    if heavy and not any(labels) and any(search.predicted):
        # A classifier puts any blot into some class, so there must be reals like these, of it.
        labels = search.predicted
        name = label(1, labels)
        if above[0] < SHOWN or label(0, pair.real.labels) != name:
            name = None
    else:
        name = label(heavy, labels)
    mostly = 2 * sum(labels[row] == name for row in members[heavy]) >= len(members[heavy])
    measured = {}
    if defect.real_share is not None and defect.fake_share is not None:
        measured = sizes([defect.real_share, defect.fake_share], defect.counts)
    return witness(
        pair.real,
        pair.fake,
        scores,
        [rows[:SHOWN].tolist() for rows in ranked],
        side=defect.side,
        view=defect.view,
        label=name,
        label_relation=name and ("mostly" if mostly else "such as"),
        traits=traits.words(pair, ("real", "fake")[heavy], members[heavy]),
        gap=defect.gap,
        p_value=defect.p_value,
        significant=defect.significant,
        frechet_share=frechet_share(found.direction)
        if frechet_share and len(found.direction)
        else None,
        threshold=defect.threshold,
        squared=defect.squared,
        direction=found.direction,
        ranked=members[heavy][:NAMED].tolist(),
        **measured,
    )


def repeated(pair: Pair, found: repeats.Repeats) -> Witness:
    sides = zip(found.sizes, pair.sets, strict=True)
    real, fake = (images.order[sizes[images.order] >= found.least] for sizes, images in sides)
    # Two of each of the commonest pictures, to show both the repeats and their range.
    units = pair.units_by_side[1][fake]
    shown = fake[np.lexsort((units, -found.sizes[1][fake], candidates.repeats(units) // 2))][:SHOWN]
    return witness(
        pair.real,
        pair.fake,
        found.sizes,
        [real[np.argsort(pair.units[real], kind="stable")][:SHOWN].tolist(), shown.tolist()],
        side="over",
        view="repeats",
        traits=traits.words(pair, "fake", fake, only_blank=True),
        p_value=found.p_value,
        threshold=found.least - 0.5,
        significant=True,
        **sizes(found.shares, tuple(map(len, found.sizes))),
    )


def sizes(values: list[float], counts: tuple[int, ...]) -> dict[str, Any]:
    sides = list(zip(("real", "fake"), values, counts, strict=True))
    intervals = {
        f"{side}_share_interval": tuple(shares.interval(v, n).tolist()) for side, v, n in sides
    }
    return {f"{side}_share": value for side, value, _ in sides} | intervals


def from_moments(real: MomentSet, fake: MomentSet, frechet_share: FrechetShare) -> list[Witness]:
    """Return two untested directions a side, for when a side has no images to permute."""
    second = [images.moments.second() for images in (real, fake)]
    # The rows of the pooled moment span the same leading axes as the images behind it would.
    axes = Embedding.of_rows(second[0] + second[1], candidates.CLUSTER_WIDTH, fixed()).axes
    a, b = (axes.T @ moment @ axes for moment in second)
    found = []
    for side, heavy, light, images in (("under", a, b, real), ("over", b, a, fake)):
        for row in deflated(heavy, light, EXAMPLES):
            direction = axes @ row * (1 if images.moments.mean @ axes @ row >= 0 else -1)
            along = Embedding(direction[:, None])
            scores = [
                along(s.codes)[:, 0] if isinstance(s, CodeSet) else np.empty(0)
                for s in (real, fake)
            ]
            gap = np.sqrt(max(row @ heavy @ row, 0)) - np.sqrt(max(row @ light @ row, 0))
            length = np.sqrt(np.trace(second[0] + second[1]) / 2) or 1  # as if on unit codes
            measured = {"gap": float(gap / length), "frechet_share": frechet_share(direction)}
            found.append(
                witness(
                    real,
                    fake,
                    scores,
                    list(map(top, scores)),
                    side=side,
                    direction=direction,
                    **measured,
                )
            )
    return found


def witness(
    real: MomentSet,
    fake: MomentSet,
    scores: list[np.ndarray],
    shown: list[list[int]],
    **fields: Any,
) -> Witness:
    return Witness(
        real_images=[real.names[row] for row in shown[0]],
        fake_images=[fake.names[row] for row in shown[1]],
        rows=dict(zip(("real", "fake"), shown, strict=True)),
        real_scores=scores[0].astype(np.float32),
        fake_scores=scores[1].astype(np.float32),
        **fields,
    )
