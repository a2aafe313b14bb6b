"""Which images the text-image model is shown, and what it makes of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fidwitness.analyse.pair import Pair
from fidwitness.analyse.words.vocabulary import OURS, Phrase
from fidwitness.codeset import CodeSet
from fidwitness.results.comparison import Comparison
from fidwitness.results.witness import Witness

# These bound the time: scenes of each side and of a baseline, and findings whose best are added.
SAMPLE, _OF_BASELINE, _GROUPS = 400, 60, 10
# A phrase is plausible if fewer than this many fit better. Scores have no zero of their own, so the
# mere highest would find unicorns in any set, and "white hair" among white dogs.
PLAUSIBLE = 20
_LOGITS = 117  # the model's factor from cosines to log odds


@dataclass(frozen=True)
class Wording:
    """What the user asked for, with the unit vectors of the phrases and then of the questions."""

    naming: bool
    phrases: list[Phrase]
    questions: list[str]
    vectors: np.ndarray


@dataclass(frozen=True)
class Seen:
    """Some images of one side. The first `sampled` are a random sample of its scenes."""

    rows: np.ndarray
    sampled: int
    scores: np.ndarray  # (rows, phrases and questions): log odds, against the image's mean

    @classmethod
    def of(cls, rows: np.ndarray, sampled: int, vectors: np.ndarray, wording: Wording) -> Seen:
        scores = _LOGITS * vectors @ wording.vectors.T
        return cls(rows, sampled, scores - scores[:, : len(OURS)].mean(axis=1, keepdims=True))

    @property
    def sample(self) -> np.ndarray:
        return self.rows[: self.sampled]

    @cached_property
    def relative(self) -> np.ndarray:
        """The sample's scores against the mean of each image's plausible ones."""
        scores = self.scores[: self.sampled]
        best = np.sort(scores[:, : len(OURS)], axis=1)[:, -PLAUSIBLE:]
        return scores - best.mean(axis=1, keepdims=True)

    @cached_property
    def margins(self) -> np.ndarray:
        """The same, but -inf where they are not plausible."""
        least = np.sort(self.relative[:, : len(OURS)], axis=1)[:, [-PLAUSIBLE]]
        return np.where(self.relative >= least, self.relative, -np.inf)

    def best(self, column: int) -> np.ndarray:
        """Return the sample's rows, those that match a phrase or question best first."""
        keys = self.scores[: self.sampled, column], self.margins[:, column]
        return self.sample[np.lexsort(keys)[::-1]]

    def scores_of(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        order = np.argsort(self.rows)
        return self.scores[order[np.searchsorted(self.rows, rows, sorter=order)]]


def to_name(result: Comparison) -> list[Witness]:
    """Return the changes, findings and examples that get their images seen, the largest first."""
    shown = [w for w in result.witnesses if w.significant or w.p_value is None]
    ordered = (sorted(own, key=lambda w: -w.difference) for own in (result.changes, shown))
    return [w for own in ordered for w in own if w.ranked][:_GROUPS]


def images_to_see(
    result: Comparison, side: str, images: CodeSet, pair: Pair | None, naming: bool
) -> tuple[np.ndarray, int]:
    """Return rows of a side, and how many of them come first as its sample."""
    best = [row for w in to_name(result) if naming and w.heavy == side for row in w.ranked]
    if side == "baseline":
        sample = images.order[: _OF_BASELINE if best else 0]
    else:
        sample = (pair.rows[side == "fake"] if pair else images.order)[:SAMPLE]
    return np.r_[sample, np.setdiff1d(best, sample)].astype(int), len(sample)
