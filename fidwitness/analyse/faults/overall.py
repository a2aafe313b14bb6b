"""The faults of the whole set that pass their test and least effect, causes first."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from fidwitness.analyse.faults import pixels, spread
from fidwitness.analyse.faults.suspect import Suspect
from fidwitness.analyse.pair import Pair
from fidwitness.maths.scan import LEVEL, PARTS, Family, Scan, ranks
from fidwitness.results.fault import Fault, Variety

SAMPLE = 2000  # images a side, which show a least effect beyond any doubt
_ONE_PICTURE = 3.3  # least effects of a pattern, or 20 times the power. One picture has lower peaks
_CROWDS_THE_CODES = {
    "blur",
    "noise",
    "over-sharp",
    "periodic-pattern",
    "low-contrast",
    "no-overlap",
}


@dataclass(frozen=True)
class Overall:
    measured: dict[str, Fault]  # every kind that could be measured, whether or not it is there
    present: list[Fault]  # those that pass their test and least effect, consequences too
    variety: Variety
    told_apart: bool

    def has(self, *kinds: str) -> bool:
        return any(fault.kind in kinds for fault in self.present)

    @property
    def of_spread(self) -> list[Fault]:
        return [fault for kind in spread.KINDS for fault in self.present if fault.kind == kind]

    @property
    def of_pixels(self) -> list[Fault]:
        return causes(fault for fault in self.present if fault.kind not in spread.KINDS)

    @property
    def faults(self) -> list[Fault]:
        return worst_first(self.of_spread, self.of_pixels)


def diagnose(pair: Pair, seed: int) -> Overall:
    rng, rows = np.random.default_rng(seed), [own[:SAMPLE] for own in pair.rows]
    points = [pair.embedded[1][rows[0]], pair.embedded[1][len(pair.real.names) + rows[1]]]
    is_fake, crowding = np.repeat([False, True], list(map(len, rows))), spread.variety(pair)
    apart, told_apart = spread.apart(pair, points)
    suspects = [*pixels.suspects(pair, rows, points), *apart]
    crowded = spread.crowded(pair, crowding)
    # Variety counts repeats, so it has other rows. Each of the two scans has half of the level.
    found = _passed(is_fake, suspects, rng)
    found += _passed(np.repeat([False, True], len(crowded.scores) // 2), [crowded], rng)
    if any(fault.kind == "collapse" for fault in found):
        # The pixels of a few pictures say little of the generator.
        found = [f for f in found if f.kind in spread.KINDS or f.period and f.size >= _ONE_PICTURE]
    measured = _largest(suspect.fault for suspect in suspects) | dict.fromkeys(
        spread.CROWDED, crowded.fault
    )
    present = _largest(found)
    return Overall(
        measured | present,
        list(present.values()),
        Variety(crowding.real, crowding.fake),
        told_apart,
    )


def _passed(is_fake: np.ndarray, suspects: list[Suspect], rng: np.random.Generator) -> list[Fault]:
    """Return those that pass their least effect and their test, which allows for all of them."""
    if not any(suspect.fault.size >= 1 for suspect in suspects):
        return []
    everyone = np.ones(len(is_fake), dtype=bool)
    families = [
        Family(ranks(s.scores), {"over": 1.0}, everyone if s.testable is None else s.testable)
        for s in suspects
    ]
    scan = Scan(is_fake, families, PARTS["overall"] / 2, rng)
    tests = [(s.fault, float(scan.test(i, "over")[1][s.test])) for i, s in enumerate(suspects)]
    return [replace(fault, p_value=p) for fault, p in tests if fault.size >= 1 and p <= LEVEL]


def _largest(faults: Iterable[Fault]) -> dict[str, Fault]:
    """Return each kind by the measure that shows most of it."""
    return {fault.kind: fault for fault in sorted(faults, key=lambda fault: fault.size)}


def causes(of_pixels: Iterable[Fault]) -> list[Fault]:
    """Return the faults by size, less those that a larger one brings about."""
    found = list[Fault]()
    # Nothing else makes a peak, and a peak is often the whole of the grain.
    for fault in sorted(of_pixels, key=lambda fault: (not fault.period, -fault.size)):
        if not any(fault.kind in larger.absorbs for larger in found):
            found.append(fault)
    return found


def worst_first(of_spread: list[Fault], of_pixels: list[Fault]) -> list[Fault]:
    """Join the two, as far as that can be done with no simulation."""
    crowding = any(fault.kind in _CROWDS_THE_CODES for fault in of_spread + of_pixels)
    return [f for f in of_spread if not (crowding and f.kind == "low-variety")] + of_pixels
