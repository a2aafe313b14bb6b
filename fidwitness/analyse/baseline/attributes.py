"""Values of the reals' table that one checkpoint makes more often than the other.

They are read from the images: a checkpoint's table says what it was asked for, not what it made.
"""

from dataclasses import replace

import numpy as np

from fidwitness.analyse.attributes.model import HAS, Reading, Value
from fidwitness.analyse.attributes.rows import leading
from fidwitness.analyse.baseline import kinds
from fidwitness.analyse.baseline.case import PARTS, Case
from fidwitness.analyse.baseline.kinds import SIDES, Kind, Share
from fidwitness.analyse.findings import Found
from fidwitness.maths import shares
from fidwitness.maths.discovery import MAX_PER_SIDE, Defect
from fidwitness.maths.scan import LEVEL, both_ways
from fidwitness.results.attribute import Attribute


def search(case: Case) -> list[Kind]:
    if not (model := case.attributes) or not (values := model.seen):
        return []
    read = [model.read(case.fake.pair, 0), *(model.read(c.pair) for c in case.checkpoints.values())]
    if len(sides := {side: own for side, own in zip(SIDES, read, strict=True) if own}) < len(SIDES):
        return []
    pair, rng = case.pair, np.random.default_rng(case.seed)
    both = np.vstack([sides["baseline"].images, sides["fake"].images])
    scaled = model.reader.scaled(both[pair.pooled_rows])[:, [value.place for value in values]]
    p_values = both_ways(pair.is_fake, scaled, PARTS["attributes"], rng)[1].tolist()
    found = [
        (v, _kind(case, sides, v, p)) for v, p in zip(values, p_values, strict=True) if p <= LEVEL
    ]
    sizes = [(v.column, k.shares["baseline"].value, k.shares["fake"].value) for v, k in found]
    return [found[place][1] for place in leading(sizes)][: 2 * MAX_PER_SIDE]


def _kind(case: Case, sides: dict[str, Reading], value: Value, p_value: float) -> Kind:
    """Return the value's own shares where they carry over, and else those of its look."""
    reals, *scores = (side.images[:, value.place] for side in sides.values())
    old, new = (np.mean(own[rows] > HAS) for own, rows in zip(scores, case.pair.rows, strict=True))
    defect = Defect(
        side="under" if new < old else "over",
        view="labels",
        direction=np.empty(0),
        gap=None,
        threshold=HAS,
        significant=True,
        real_share=float(old),
        fake_share=float(new),
        counts=tuple(map(len, case.pair.rows)),
    )
    kind = kinds.measured(case, Found(defect, np.concatenate(scores), np.empty(0)), p_value, reals)
    if not case.attributes or not all(side.trusted for side in sides.values()):
        return kind
    own = {
        name: Share(
            float(side.shares.value[value.place]),
            tuple(side.shares.interval[:, value.place].tolist()),
            float(shares.difference(side.shares, sides["real"].shares)[value.place]),
        )
        for name, side in sides.items()
    }
    column = case.attributes.columns[value.column]
    row = Attribute(
        column=column.name,
        value=column.values[value.number],
        real_share=own["real"].value,
        fake_share=own["fake"].value,
        basis="estimated",
        title=column.title(value.number),
    )
    return replace(kind, shares=own, attribute=row)
