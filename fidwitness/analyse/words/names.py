"""The phrases that set a group of images apart from the rest of its side.

Half of the group chooses a phrase, and the other half must bear it out.
"""

from dataclasses import replace

import numpy as np

from fidwitness.analyse.labels import CLEAR, MOST, NAMED
from fidwitness.analyse.words.seen import PLAUSIBLE, Seen
from fidwitness.analyse.words.vocabulary import Phrase
from fidwitness.results.base import SHOWN, top
from fidwitness.results.witness import Witness

_PHRASES = 3
_STRONG = 0.6  # of the highest contrast; weaker phrases are mostly its by-products
_TIED = 0.5  # the t-score by which a phrase must beat the others of its topic
_STANDS_OUT = 0.75  # of the other images must score below one that bears a phrase out


def named[W: Witness](witness: W, seen: Seen, phrases: list[Phrase]) -> W:
    """Give a witness its words. Its members that are in the sample anyway join its best images."""
    # A change keeps the scores of the checkpoint at fault as the fakes'.
    scores = witness.scores("real" if witness.side == "under" else "fake")
    rest = np.setdiff1d(seen.sample, witness.ranked)
    inside = scores[rest] > (np.inf if witness.threshold is None else witness.threshold)
    group = [*witness.ranked, *rest[inside][top(scores[rest][inside], NAMED)]]
    sides = (seen.scores_of(rows)[:, : len(phrases)] for rows in (group, rest[~inside]))
    return replace(witness, words=words_for(next(sides), next(sides), phrases))


def words_for(group: np.ndarray, others: np.ndarray, phrases: list[Phrase]) -> list[str]:
    """Return confirmed phrases, given the scores (n, phrases) of a group's images, best first."""
    if min(len(group), len(others)) < SHOWN:
        return []
    topics = np.array([phrase.topic for phrase in phrases])
    fit, scores = group.mean(axis=0), np.vstack([group, others]) - others.mean(axis=0)
    open_ = plausible = fit >= np.sort(fit)[-PLAUSIBLE]
    least = _STRONG * scores[: len(group) : 2].mean(axis=0).max()
    found = list[str]()
    while len(found) < _PHRASES:
        contrast = scores[: len(group) : 2].mean(axis=0)
        if not (open_ := open_ & (contrast >= least)).any():
            break
        # The fit counts double, or ships are named by the harbour that only they suggest.
        best = int(np.argmax(np.where(open_, contrast + 2 * fit, -np.inf)))
        rivals = np.flatnonzero(topics == topics[best])
        tied = _tied(scores[1 : len(group) : 2], best, rivals[rivals != best])
        open_[rivals] = False
        if len(tied) <= 2 and plausible[tied].all() and _holds(scores, len(group), tied):
            found.append(" or ".join(phrases[each].text for each in tied))
        # Pink hair makes "pink eyes" score too, so a later phrase must add to this one.
        rest = scores[len(group) :]
        slopes = rest[:, best] @ rest / max(rest[:, best] @ rest[:, best], 1e-9)
        scores = scores - np.outer(scores[:, best], slopes)
    return found


def _tied(confirming: np.ndarray, best: int, rivals: np.ndarray) -> list[int]:
    leads = confirming[:, [best]] - confirming[:, rivals]
    close = leads.mean(axis=0) * np.sqrt(len(leads)) <= _TIED * leads.std(axis=0)
    return [best, *rivals[close].tolist()]


def _holds(scores: np.ndarray, count: int, wanted: list[int]) -> bool:
    """Whether the first `count` images have the `wanted` phrases more than the others do."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    group, others = np.split(odds[:, wanted].sum(axis=1) / odds.sum(axis=1), [count])
    ranks = np.mean(group[:, None] > others, axis=1)
    error = np.sqrt((1 / len(ranks[1::2]) + 1 / len(others)) / 12)  # Mann and Whitney's
    clear = ranks[1::2].mean() - 1 / 2 > CLEAR * error
    return bool(clear and np.mean(ranks[:SHOWN] > _STANDS_OUT) >= MOST)
