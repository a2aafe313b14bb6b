"""The user's labels: which of them are classes, and when one names a group of images."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from fidwitness.maths.candidates import MIN_CLASS
from fidwitness.maths.shares import z_score


def class_numbers(labels: Sequence[str | None]) -> tuple[list[str], np.ndarray]:
    """Return the labels that name a class of five or more, and each image's number or -1."""
    counts = Counter(label for label in labels if label is not None)
    names = sorted(label for label, count in counts.most_common(1000) if count >= MIN_CLASS)
    numbers = {name: number for number, name in enumerate(names if len(names) > 1 else [])}
    return list(numbers), np.array([numbers.get(label or "", -1) for label in labels], dtype=int)


def enriched(
    inside: Sequence[str | None], everywhere: Sequence[str | None], least: float = 0.5
) -> str | None:
    """Return the commonest label `inside`, if it has `least` of them, well above the usual."""
    if not inside or not everywhere:
        return None
    label, count = Counter(inside).most_common(1)[0]
    base = everywhere.count(label)
    share, usual = count / len(inside), base / len(everywhere)
    clear = z_score(count, base, len(inside), len(everywhere)) > 3
    return label if share >= least and share >= min(2 * usual, (1 + usual) / 2) and clear else None
