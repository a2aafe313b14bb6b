"""The user's labels: which of them are classes, and when one names a group of images."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from fidwitness.maths.candidates import MIN_CLASS
from fidwitness.maths.shares import z_score
from fidwitness.results.base import SHOWN

NAMED = 2 * SHOWN  # the images of a group that settle its name
MOST = 0.7  # of a sheet must bear out its name
_CLASSES = 1000  # ImageNet's; memory grows with classes times images
CLEAR = 3  # the z-score by which a name must set a group apart


def class_numbers(labels: Sequence[str | None]) -> tuple[list[str], np.ndarray]:
    """Return the labels that name a class of five or more, and each image's number or -1."""
    counts = Counter(label for label in labels if label is not None)
    names = sorted(label for label, count in counts.most_common(_CLASSES) if count >= MIN_CLASS)
    numbers = {name: number for number, name in enumerate(names if len(names) > 1 else [])}
    return list(numbers), np.array([numbers.get(label or "", -1) for label in labels], dtype=int)


def choosing[S: Sequence | np.ndarray](ranked: S) -> S:
    """Return the images of a group that may choose its name."""
    return ranked[:NAMED:2]  # type: ignore[return-value]


def holds(ranked: np.ndarray, others: np.ndarray) -> bool:
    """Whether a name fits a group. The masks say who has it: its images, best first, and `others`.

    Every second image of the group's best may choose the name. It must then hold for those
    between them, which had no say, and for the sheet.
    """
    confirming = ranked[1:NAMED:2]
    if not len(confirming) or not len(others):
        return False
    clear = z_score(confirming.sum(), others.sum(), len(confirming), len(others)) > CLEAR
    return bool(
        min(np.mean(choosing(ranked)), ranked[:SHOWN].mean()) >= MOST
        and confirming.mean() >= 1 / 2
        and clear
    )


def label_of(ranked: Sequence[str | None], others: Sequence[str | None]) -> str | None:
    """Return the label that `holds` for a group, given its images' labels and those of `others`."""
    label = max(voters := choosing(ranked), key=voters.count, default=None)
    inside, outside = (np.array([own == label for own in side]) for side in (ranked, others))
    return label if holds(inside, outside) else None
