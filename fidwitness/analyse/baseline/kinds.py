"""Kinds of image that one checkpoint makes more often than the other.

`compare`'s search is run between the two. The reals take no part in it, so their share of each kind
is an unbiased judge of which checkpoint has it right.
"""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from fidwitness.analyse import findings, traits, witnesses
from fidwitness.analyse.attributes.findings import named
from fidwitness.analyse.baseline.case import PARTS, Case
from fidwitness.analyse.findings import Found, Search
from fidwitness.analyse.labels import NAMED
from fidwitness.analyse.modes import gap
from fidwitness.maths import scan, shares
from fidwitness.maths.scan import LEVEL
from fidwitness.results.attribute import Attribute
from fidwitness.results.base import Shown, top
from fidwitness.results.change import Change, at_fault
from fidwitness.results.witness import Witness

SIDES = ("real", "baseline", "fake")
# The search and the repeats keep their proportions, within their part of the baseline's level.
PART = PARTS["kinds"] / (scan.PARTS["findings"] + scan.PARTS["repeats"])


@dataclass(frozen=True)
class Share:
    value: float
    interval: tuple[float, float]
    z_score: float  # against the reals'


@dataclass(frozen=True)
class Kind:
    """A finding between the checkpoints, with each side's scores and share of it."""

    found: Found
    p_value: float
    scores: dict[str, np.ndarray]
    shares: dict[str, Share]
    label: str | None = None  # if the shares are those of a class
    attribute: Attribute | None = None  # or of a value in the reals' table

    @property
    def change(self) -> str:
        """Whether the fakes are further from the reals, in difference or in ratio.

        Each checkpoint has the benefit of its sampling error, and the fakes also that of the reals.
        """
        real, old, new = (self.shares[side] for side in SIDES)
        # Strays are no kind of the reals, so there cannot be too few.
        aim = 0 if self.found.defect.view == "strays" else real.value
        # Independent errors add in squares. Added whole, they would excuse a halved class.
        doubt = np.hypot(
            new.value - np.array(new.interval), real.value - np.array(real.interval)[::-1]
        )
        lenient = new.value + doubt * [-1, 1] if aim else new.interval
        before, now = (float(np.clip(aim, *own)) for own in (old.interval, lenient))
        further = abs(now - aim) > abs(before - aim) or (aim and gap(now, aim) > gap(before, aim))
        return "worse" if further else "better"

    @property
    def wrong(self) -> Share:
        """The share of the checkpoint that is further."""
        return self.shares[at_fault(self.change)]

    @property
    def sign(self) -> int:
        return 1 if self.wrong.value > self.shares["real"].value else -1


def search(case: Case, known: list[Kind], pixels: bool) -> list[Kind]:
    """Return the findings between the checkpoints. Without `pixels`, only codes propose them."""
    pair, probabilities = case.pair, None
    for kind in known:  # as one scene, its images can neither be found again nor sway a class
        inside = kind.found.scores > kind.found.defect.threshold
        pair = replace(pair, units=np.where(inside, pair.units.max() + 1, pair.units))
    if case.modes and case.modes.confusion:
        probabilities = np.vstack(list(map(case.modes.classified, pair.sets)))[pair.pooled_rows]
    rng, colour = np.random.default_rng(case.seed), pixels and case.real.summaries is not None
    return [
        _of_class(case, measured(case, found, p, found.scores_of(case.real)))
        for found in findings.discovered(pair, pair.embedded, probabilities, rng, pixels, colour)
        if found.defect.significant and (p := (found.defect.p_value or 1) / PART) <= LEVEL
    ]


def measured(case: Case, found: Found, p_value: float, of_reals: np.ndarray) -> Kind:
    """Count the reals, whose scores are `of_reals`, as the checkpoints' images were counted."""
    defect, own = found.defect, np.split(found.scores, [case.baseline.count])
    inside = of_reals[case.fake.pair.rows[0]] > defect.threshold
    values = [float(inside.mean()), defect.real_share or 0, defect.fake_share or 0]
    counted = dict(zip(SIDES, zip(values, [len(inside), *defect.counts], strict=True), strict=True))
    return Kind(
        found,
        p_value,
        dict(zip(SIDES, [of_reals, *own], strict=True)),
        {
            side: Share(
                v,
                tuple(shares.interval(v, n).tolist()),
                float(shares.z_score(v * n, inside.sum(), n, len(inside))),
            )
            for side, (v, n) in counted.items()
        },
    )


def _of_class(case: Case, kind: Kind) -> Kind:
    """Take a class's own shares, where they can be told: other images dilute those of its look."""
    cell = kind.found.defect.seed_class
    if not case.modes or cell is None or not case.classified[at_fault(kind.change)]:
        return kind
    reals = case.modes.real.shares
    own = {
        side: Share(
            float(s.value[cell]),
            tuple(s.interval[:, cell].tolist()),
            float(shares.difference(s, reals)[cell]),
        )
        for side, s in (("real", reals), *case.mode_shares.items())
        if side == "real" or case.classified[side]
    }
    return replace(kind, shares=kind.shares | own, label=case.modes.modes[cell].label)


def described(case: Case, kind: Kind) -> Change:
    """Describe a kind as `compare` would between the reals and the checkpoint that has it wrong."""
    guilty, pair = at_fault(kind.change), case.by_change(kind.change)[0].pair
    side = "under" if kind.sign < 0 else "over"
    found = replace(
        kind.found,
        defect=replace(kind.found.defect, side=side),
        scores=np.concatenate([kind.scores["real"], kind.scores[guilty]]),
    )
    predicted = case.modes.predicted(pair.fake) if case.modes and case.classified[guilty] else []
    (witness,) = witnesses.of_search(Search(pair, [found], predicted))
    are_strays = found.defect.view == "strays"  # each of those counts, though it be a repeat
    counted = [images.order for images in case.pair.sets] if are_strays else case.pair.rows
    scenes = dict(zip(SIDES, [pair.rows[0], *counted], strict=True))
    rows = {s: own[top(kind.scores[s][own])].tolist() for s, own in scenes.items()}
    own: dict[str, Any] = {f"{s}_share": each.value for s, each in kind.shares.items()}
    own |= {f"{s}_share_interval": each.interval for s, each in kind.shares.items()}
    own["scores_by_side"] = {s: each.astype(np.float32) for s, each in kind.scores.items()}
    if are_strays:
        furthest = np.array(top(kind.scores[guilty], NAMED))
        own |= {
            "traits": traits.words(pair, "fake", furthest, only_blank=True),
            "label": None,
            "label_relation": None,
        }
    if kind.label is not None:
        own |= {"label": kind.label, "label_relation": "mostly", "whole_class": True}
    elif kind.attribute:
        own |= {
            "label": kind.attribute.title,
            "label_relation": "mostly",
            "attribute": kind.attribute,
        }
    elif side == "under":
        witness = named(witness, pair.real)
    return as_change(case, witness, kind.change, rows, kind.p_value, **own)


def as_change(
    case: Case, witness: Witness, change: str, rows: dict[str, list[int]], p: float, **own: Any
) -> Change:
    sets = zip(SIDES, [case.real, *case.pair.sets], strict=True)
    shown = {side: Shown.rows(side, images.names, rows[side]) for side, images in sets}
    names = {f"{side}_images": [image.name for image in row] for side, row in shown.items()}
    given = {item.name: getattr(witness, item.name) for item in fields(witness)}
    given.update(names, **own, p_value=p)
    return Change(**given, change=change, shown=shown)
