"""Which of the candidate groups to look at next. Each keeps the p-value of its own test."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from fidwitness.maths.candidates import LARGEST, Candidates
from fidwitness.maths.scan import LEVEL, PARTS, Scan


@dataclass(frozen=True)
class Group:
    side: str
    view: str
    members: np.ndarray  # (n,), less those that were set aside
    p_value: float  # among all the images
    z_score: float  # among those that remain
    significant: bool  # both among all and among those that remain
    column: int  # among its candidates

    @property
    def seed_class(self) -> int | None:
        """The class that proposed it."""
        return self.column if self.view == "labels" else None


class Groups:
    def __init__(
        self,
        is_fake: np.ndarray,
        candidates: list[Candidates],
        rng: np.random.Generator,
        part: float = PARTS["findings"],
    ) -> None:
        self.is_fake, self.candidates = is_fake, candidates
        self.scan = Scan(is_fake, [each.family for each in candidates], part, rng)
        self._members = [np.ascontiguousarray(each.members.T) for each in candidates]
        self._p_values = {  # among all the images
            (number, side): self.scan.test(number, side)[1]
            for number, each in enumerate(candidates)
            for side in each.family.weights
        }

    def strongest(self, sides: Iterable[str], remaining: np.ndarray) -> list[Group]:
        """Return groups of the `remaining` rows (n,): the significant first, then by z-score.

        But for classes, they hold at most the part `LARGEST` of those rows.
        """
        found = [
            group
            for side in sides
            for number in range(len(self.candidates))
            for group in self._of_family(number, side, remaining)
        ]
        return sorted(
            found, key=lambda g: (0 if g.significant else max(g.p_value, LEVEL), -g.z_score)
        )

    def _of_family(self, number: int, side: str, remaining: np.ndarray) -> Iterator[Group]:
        own = self.candidates[number]
        if side not in own.family.weights:
            return
        p, (z_scores, p_now) = self._p_values[number, side], self.scan.test(number, side, remaining)
        sizes, are_classes = np.count_nonzero(own.members[remaining], axis=0), own.view == "labels"
        allowed = (
            (sizes > 0) & (z_scores > 0) & (are_classes | (sizes <= LARGEST * remaining.sum()))
        )
        for column in np.flatnonzero(allowed).tolist():
            yield Group(
                side,
                own.view,
                self._members[number][column] & remaining,
                float(p[column]),
                float(z_scores[column]),
                bool(max(p[column], p_now[column]) <= LEVEL),
                column,
            )
