"""The faults of the whole set that pass their test and least effect, causes first."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fidwitness.analyse.faults import pixels, spread
from fidwitness.analyse.faults.suspect import Suspect
from fidwitness.analyse.pair import Pair
from fidwitness.maths.scan import LEVEL, PARTS, Family, Scan, ranks
from fidwitness.results.fault import Fault, Variety

SAMPLE = 2000  # images a side, which show a least effect beyond any doubt
_ONE_PICTURE = 8  # least effects of a pattern; any one picture's spectrum has lower peaks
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
    of_pixels: list[Fault]  # largest first
    of_spread: list[Fault]
    variety: Variety
    told_apart: bool

    def has(self, *kinds: str) -> bool:
        return any(fault.kind in kinds for fault in self.of_pixels + self.of_spread)

    @property
    def faults(self) -> list[Fault]:
        """Worst first, as far as that can be told with no simulation."""
        hidden = "low-variety" if self.has(*_CROWDS_THE_CODES) else None
        return [fault for fault in self.of_spread if fault.kind != hidden] + self.of_pixels


def diagnose(pair: Pair, seed: int) -> Overall:
    rng, rows = np.random.default_rng(seed), [own[:SAMPLE] for own in pair.rows]
    points = [pair.embedded[1][rows[0]], pair.embedded[1][len(pair.real.names) + rows[1]]]
    is_fake, crowding = np.repeat([False, True], list(map(len, rows))), spread.variety(pair)
    apart, told_apart = spread.apart(pair, points)
    found = _tested(is_fake, [*pixels.suspects(pair, rows, points), *apart], rng)
    crowded = spread.crowded(pair, crowding)
    # Variety counts repeats, so it has other rows. Each of the two scans has half of the level.
    found += _tested(np.repeat([False, True], len(crowded.scores) // 2), [crowded], rng)
    kinds = {fault.kind: fault for _, fault in found}
    if "collapse" in kinds:  # the pixels of a few pictures say little of the generator
        found = [(s, fault) for s, fault in found if fault.period and s.size >= _ONE_PICTURE]
    return Overall(
        list(_causes([each for each in found if each[1].kind not in spread.KINDS])),
        [kinds[kind] for kind in spread.KINDS if kind in kinds],
        Variety(crowding.real, crowding.fake),
        told_apart,
    )


def _tested(
    is_fake: np.ndarray, suspects: list[Suspect], rng: np.random.Generator
) -> list[tuple[Suspect, Fault]]:
    """Return those that pass their least effect and their test, which allows for all of them."""
    if not any(suspect.size >= 1 for suspect in suspects):
        return []
    everyone = np.ones(len(is_fake), dtype=bool)
    families = [
        Family(ranks(s.scores), {"over": 1.0}, everyone if s.testable is None else s.testable)
        for s in suspects
    ]
    scan = Scan(is_fake, families, PARTS["overall"] / 2, rng)
    tests = [(s, float(scan.test(i, "over")[1][s.test])) for i, s in enumerate(suspects)]
    return [(s, s.describe(p_value=p)) for s, p in tests if s.size >= 1 and p <= LEVEL]


def _causes(found: list[tuple[Suspect, Fault]]) -> Iterator[Fault]:
    """Yield the faults by size, less those that a larger one brings about."""
    absorbed = set[str]()
    # Nothing else makes a peak, and a peak is often the whole of the grain.
    for suspect, fault in sorted(found, key=lambda each: (not each[1].period, -each[0].size)):
        if fault.kind not in absorbed:
            absorbed.update([fault.kind, *suspect.absorbs])
            yield fault
