"""Plain properties of the pixels, which propose groups and describe findings.

The encoder was trained to ignore blur and brightness, so a few such fakes are hard to find in its
codes, and easy here.
"""

import numpy as np

from fidwitness.codeset import CodeSet

# Each trait, with the words for too little and too much of it.
_WORDS = {
    "detail": ("blurry", "finely textured"),
    "contrast": ("low contrast", "high contrast"),
    "saturation": ("dull colours", "vivid colours"),
    "brightness": ("dark", "bright"),
}
_UNUSUAL = 0.05


def of_both(real: CodeSet, fake: CodeSet) -> np.ndarray | None:
    """Return (n, traits) for the reals and then the fakes, if the two can be compared."""
    if real.facts is None or fake.facts is None:
        return None
    sides = [
        np.median(facts["width"] * facts["height"].astype(float))
        for facts in (real.facts, fake.facts)
    ]
    if real.protocol.crop is None and max(sides) > 1.2 * min(sides):
        return None  # detail is measured per pixel
    facts = np.concatenate([real.facts, fake.facts])
    columns = [
        facts["mean"].mean(axis=1) if name == "brightness" else facts[name] for name in _WORDS
    ]
    return np.stack(columns, axis=1)


def words(values: np.ndarray | None, side: np.ndarray, shown: list[int]) -> list[str]:
    """Name up to two traits in which most rows `shown` of a `side` pass nearly all of the other."""
    if values is None or len(other_side := values[~side]) < 40:
        return []
    typical = np.median(values[side][shown], axis=0)
    rarity = {
        word: np.mean(sign * column >= sign * value)
        for pair, column, value in zip(_WORDS.values(), other_side.T, typical, strict=True)
        for word, sign in zip(pair, (-1, 1), strict=True)
    }
    return [word for word in rarity if rarity[word] < _UNUSUAL][:2]
