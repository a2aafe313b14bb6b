"""Plain properties of the pixels, which propose groups and describe findings.

The encoder was trained to ignore blur and brightness, so a few such fakes are hard to find in its
codes, and easy here.
"""

import numpy as np

from fidwitness.analyse.labels import holds
from fidwitness.analyse.pair import Pair
from fidwitness.maths import colours

_UNUSUAL = 0.9  # a word fits an image that has more of it than this part of the others
_FLAT = 4  # levels of contrast or of colour, which nobody sees
_DARK = 16  # levels, which pass for black on a screen
_PATCH = 0.05  # of an image, before it is called by a hue


def amounts(pair: Pair) -> dict[str, np.ndarray]:
    """Return how much of each word the images have, reals first, if the sides can be compared."""
    if pair.real.facts is None or pair.fake.facts is None:
        return {}
    facts = np.concatenate([pair.real.facts, pair.fake.facts])
    scales = {
        ("blurry", "lots of fine detail"): facts["detail"] if pair.same_scale else None,
        ("low contrast", "high contrast"): facts["contrast"],
        ("dull colours", "vivid colours"): facts["saturation"],
        ("dark", "bright"): facts["mean"].mean(axis=1),
    }
    return {
        word: sign * values
        for words, values in scales.items()
        if values is not None
        for word, sign in zip(words, (-1, 1), strict=True)
    }


def hues(pair: Pair) -> dict[str, np.ndarray]:
    """Return the share of each hue in the images, reals first, if both sides have histograms."""
    if not pair.summaries:
        return {}
    roots = np.concatenate([side["colours"] for side in pair.summaries]) / np.float32(255)
    return colours.named_shares(roots**2)


def words(pair: Pair, side: str, ranked: np.ndarray, only_blank: bool = False) -> list[str]:
    """Return up to two words that set the rows `ranked` of a side apart from all other images."""
    if not (values := amounts(pair)):
        return []
    rows = ranked + (len(pair.real.names) if side == "fake" else 0)
    outside = np.setdiff1d(pair.pooled_rows, rows)
    sides = [
        part
        for part in (
            outside[outside < len(pair.real.names)],
            outside[outside >= len(pair.real.names)],
        )
        if len(part)
    ]
    if not sides:
        return []

    def unusual(amount: np.ndarray) -> np.ndarray:
        # On its own side too, or crisp reals would be called textured only because fakes are not.
        return amount > max(np.quantile(amount[part], _UNUSUAL) for part in sides)

    def fitting(masks: dict[str, np.ndarray]) -> list[str]:
        return [word for word, has in masks.items() if holds(has[rows], has[outside])]

    flat = values["high contrast"] < _FLAT
    blank = fitting({"black": flat & (values["bright"] < _DARK), "blank": flat})
    if blank or only_blank:
        return blank[:1]
    masks = {"black and white": values["vivid colours"] < _FLAT}
    if shares := hues(pair):  # only the hue that the group has most of, beyond the others
        hue = max(shares, key=lambda hue: shares[hue][rows].mean() - shares[hue][outside].mean())
        masks[hue] = unusual(shares[hue]) & (shares[hue] > _PATCH)
    found = fitting(masks)[:1]
    redundant = ("dull colours", "vivid colours") if found else ()
    return (found + fitting({w: unusual(v) for w, v in values.items() if w not in redundant}))[:2]
