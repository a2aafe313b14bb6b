"""A later pass: phrases propose findings and name them, and questions are answered."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from fidwitness.analyse import witnesses
from fidwitness.analyse.labels import NAMED
from fidwitness.analyse.modes import GROSS, gap
from fidwitness.analyse.pair import Pair
from fidwitness.analyse.words import names
from fidwitness.analyse.words.seen import Seen, Wording, to_name
from fidwitness.analyse.words.vocabulary import DEFECTS, OURS
from fidwitness.maths import shares
from fidwitness.maths.candidates import MIN_GROUP, SIDES, Candidates, halving_shares, tails
from fidwitness.maths.discovery import MAX_PER_SIDE, is_large
from fidwitness.maths.groups import Group, Groups
from fidwitness.maths.scan import LEVEL, PARTS, SIGNS, Family, both_ways
from fidwitness.results.attribute import Question
from fidwitness.results.base import SHOWN, Shown
from fidwitness.results.comparison import Comparison
from fidwitness.results.witness import Witness

_AS_APT = 0.8  # lower, and lookalikes answer questions; higher does no better
_ROUNDING = 1e-4  # of a score that is kept in float32


def with_words(
    result: Comparison, pair: Pair | None, seen: Mapping[str, Seen], wording: Wording
) -> Comparison:
    """Return `result` with what the sides that were `seen` show. Tests need both, and a `pair`."""
    wanted, new, questions = to_name(result), list[Witness](), list[Question]()
    if pair and {"real", "fake"} <= seen.keys():
        samples = _Samples(result, pair, seen["real"], seen["fake"])
        questions = list(samples.answers(wording))
        # Where faults explain much or the sides lie apart, crisp horses are rare for that reason.
        if wording.naming and not (
            result.witnesses_beyond or result.has_examples or result.witness_title
        ):
            new = list(samples.proposals(wording))

    def named[W: Witness](w: W) -> W:
        is_wanted = wording.naming and w.heavy in seen and any(w is each for each in wanted + new)
        return names.named(w, seen[w.heavy], wording.phrases) if is_wanted else w

    return replace(
        result,
        witnesses=witnesses.joined(list(map(named, result.witnesses)), list(map(named, new))),
        changes=list(map(named, result.changes)),
        questions=questions,
        words_sample={side: own.sampled for side, own in seen.items()},
        named_in_words=wording.naming,
    )


class _Samples:
    """Both sides' samples, reals first. A phrase's groups are its best half, quarter and so on."""

    def __init__(self, result: Comparison, pair: Pair, real: Seen, fake: Seen) -> None:
        self.result, self.pair, self.sides = result, pair, {"real": real, "fake": fake}
        self.counts = real.sampled, fake.sampled
        self.is_fake = np.repeat([False, True], self.counts)
        self.margins = np.vstack([real.margins, fake.margins])

    def _groups(self, columns: list[int]) -> np.ndarray:
        """Return membership (n, cuts · columns)."""
        own = self.margins[:, columns]
        return tails(own, halving_shares(*own.shape))

    def answers(self, wording: Wording) -> Iterator[Question]:
        if not (count := len(wording.questions)):
            return
        first, rng = len(wording.phrases), np.random.default_rng(self.result.seed)
        members = self._groups(list(range(first, first + count)))
        z_scores, p_values = both_ways(self.is_fake, members, PARTS["questions"], rng)
        passed = (p_values <= LEVEL) & list(map(self._is_large, members.T))
        for number, text in enumerate(wording.questions):
            cut = max(
                range(number, len(passed), count), key=lambda g: (passed[g], abs(z_scores[g]))
            )
            real, fake = self._shares(members[:, cut])
            rival = self._rival(first + number, members[:, cut]) if passed[cut] else None
            shown = {}
            for (side, seen), images in zip(self.sides.items(), self.pair.sets, strict=True):
                order = seen.best(first + number)[:SHOWN]
                shown[side] = Shown.rows(side, images.names, order)
            yield Question(
                text=text,
                side="over" if fake > real else "under",
                p_value=float(p_values[cut]),
                significant=bool(passed[cut] and not rival),
                rather=rival,
                real_share=real,
                fake_share=fake,
                real_images=[image.name for image in shown["real"]],
                fake_images=[image.name for image in shown["fake"]],
                shown=shown,
            )

    def _rival(self, column: int, members: np.ndarray) -> str | None:
        """Return any phrase of ours that far better fits the members that one side has in excess.

        When pink hair is missing, so are many of the closest matches for red hair.
        """
        scores = np.vstack([own.relative for own in self.sides.values()])
        weights = members * np.where(self.is_fake, -1 / self.counts[1], 1 / self.counts[0])
        contrast = weights @ scores / weights.sum() - scores[~members].mean(axis=0)
        best = int(np.argmax(contrast[: len(OURS)]))
        return OURS[best].text if contrast[column] < _AS_APT * contrast[best] else None

    def proposals(self, wording: Wording) -> Iterator[Witness]:
        """Yield the phrases that differ beyond the findings that there are, the clearest first."""
        columns = [
            column
            for column, phrase in enumerate(wording.phrases)
            # A fault of every image would come back as the phrase for it.
            if not (self.result.overall and phrase.topic == DEFECTS)
            and np.isfinite(self.margins[:, column]).sum() >= MIN_GROUP
        ]
        if not columns:
            return
        members, rng = self._groups(columns), np.random.default_rng(self.result.seed)
        family = Family(members, dict.fromkeys(SIGNS, 1), np.ones_like(self.is_fake))
        groups = Groups(self.is_fake, [Candidates("words", members, family)], rng, PARTS["words"])
        remaining, counts = np.ones_like(self.is_fake), dict.fromkeys(SIDES, 0)
        for w in (w for w in self.result.findings if w.threshold is not None):
            scores = np.concatenate([w.scores(s)[own.sample] for s, own in self.sides.items()])
            remaining &= ~(scores > w.threshold)
        while sides := [side for side in SIDES if counts[side] < MAX_PER_SIDE]:
            found = (g for g in groups.strongest(sides, remaining) if g.significant)
            if not (
                group := next((g for g in found if self._is_large(members[:, g.column])), None)
            ):
                return
            yield self._witness(
                group, columns[group.column % len(columns)], members[:, group.column]
            )
            remaining &= ~group.members
            counts[group.side] += 1

    def _shares(self, members: np.ndarray) -> list[float]:
        return [float(members[side].mean()) for side in (~self.is_fake, self.is_fake)]

    def _is_large(self, members: np.ndarray) -> bool:
        """Generated images are more typical, so where all differ, more of them match any phrase."""
        both = self._shares(members)
        if not (self.result.all_differ or self.result.overall):
            return is_large(max(both), min(both))
        fewer, more = (shares.interval(*s) for s in sorted(zip(both, self.counts, strict=True)))
        return bool(fewer[1] < more[0] and gap(fewer[1], more[0]) >= GROSS)

    def _witness(self, group: Group, column: int, members: np.ndarray) -> Witness:
        scores = [np.full(len(images.names), np.nan) for images in self.pair.sets]
        for all_of, own in zip(scores, self.sides.values(), strict=True):
            all_of[own.sample] = np.nan_to_num(own.margins[:, column], neginf=np.nan)
        best = [own.best(column).tolist() for own in self.sides.values()]
        heavy = SIDES.index(group.side)
        return witnesses.witness(
            self.pair.real,
            self.pair.fake,
            scores,
            [rows[:SHOWN] for rows in best],
            side=group.side,
            view="words",
            p_value=group.p_value,
            significant=True,
            threshold=float(self.margins[members, column].min()) - _ROUNDING,
            ranked=best[heavy][: min(NAMED, members[self.is_fake == heavy].sum())],
            **witnesses.sizes(self._shares(members), self.counts),
        )
