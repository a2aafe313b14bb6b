"""How to give an image a fault, and the measure that says how much of it a set has."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fidwitness.maths import colours, measures, spectra

_PEAKS, _FAINTEST = 8, 1.5  # a pattern's harmonics, down to this height over their surroundings


@dataclass(frozen=True)
class Simulation:
    measure: Callable[[np.ndarray], np.ndarray]  # (n, k) from summaries
    # Takes a strength (k,), which moves the measure by about as much; a seed; and RGB (h, w, 3).
    apply: Callable[[np.ndarray, int, np.ndarray], np.ndarray]


def _filtered(
    low: float, high: float, strength: np.ndarray, _: int, image: np.ndarray
) -> np.ndarray:
    """Scale the power in each band by exp(strength), held between `low` and `high`."""
    from scipy import fft

    radius = np.hypot(*np.ix_(*(np.arange(n) / (2 * n) for n in image.shape[:2])))
    logs = np.interp(radius**2, np.r_[0, spectra.BANDS**2], np.r_[0, strength.clip(low, high)])
    gains = np.exp(logs / 2).astype(np.float32)[..., None]
    return fft.idctn(fft.dctn(image, axes=(0, 1)) * gains, axes=(0, 1))


def _noisy(strength: np.ndarray, seed: int, image: np.ndarray) -> np.ndarray:
    deviations = np.sqrt(strength.clip(min=0))[[0, 1, 1]]
    noise = np.random.default_rng(seed).standard_normal(image.shape, np.float32)
    if (image[..., 0] == image[..., 1]).all() or deviations[1] < deviations[0] / 2:
        return image + colours.to_rgb(noise * deviations)
    return image + noise * deviations[0] / np.linalg.norm(
        colours.PLANES[0]
    )  # in each channel alone


def _toned(strength: np.ndarray, _: int, image: np.ndarray) -> np.ndarray:
    """Scale the contrast by exp(strength[0]), and the brightness by exp(strength[1]) if given."""
    mean = image.mean()
    return mean * np.exp(strength[1:].sum()) + np.exp(strength[0]) * (image - mean)


def _saturated(strength: np.ndarray, _: int, image: np.ndarray) -> np.ndarray:
    grey = (image @ colours.PLANES[0])[..., None]
    return grey + np.exp(strength[0]) * (image - grey)


def _cast(strength: np.ndarray, _: int, image: np.ndarray) -> np.ndarray:
    return image + colours.to_rgb(np.r_[0, strength])


def _pattern(real: np.ndarray, fake: np.ndarray) -> Simulation:
    """Add a wave for each peak that the fakes have. Its phase is not known, so it is 0."""
    heights, places = measures.peaks(real, fake), list[int]()
    frequencies = np.stack([spectra.DOWN.ravel(), spectra.ACROSS.ravel()], axis=1)
    for place in np.argsort(-heights, axis=None)[: np.sum(heights >= np.log(_FAINTEST))].tolist():
        # A peak is three steps wide, and is the same wave at f, -f and f + 1.
        steps = [frequencies[places] + sign * frequencies[place] for sign in (-1, 1)]
        if not (np.abs(steps - np.rint(steps)).max(axis=2) * spectra.TILE < 1.5).any():
            places.append(place)
    places = places[:_PEAKS]

    def amplitudes(summaries: np.ndarray) -> np.ndarray:
        logs = spectra.log_power(summaries["spectrum"].reshape(len(summaries), -1)[:, places])
        return np.exp(logs / 2) * 3 / spectra.TILE  # a Hann window's gain is 2/3 of its side

    def apply(strength: np.ndarray, _: int, image: np.ndarray) -> np.ndarray:
        turns = np.tensordot(np.indices(image.shape[:2]), frequencies[places], (0, 1))
        return image + (np.cos(2 * np.pi * turns) @ strength.clip(min=0))[..., None]

    return Simulation(amplitudes, apply)


def _always(apply: Callable, *columns: Callable) -> Callable[[np.ndarray, np.ndarray], Simulation]:
    def measure(summaries: np.ndarray) -> np.ndarray:
        return np.column_stack([column(summaries) for column in columns])

    return lambda real, fake: Simulation(measure, apply)


# By kind: what makes a simulation, from the summaries of the reals and the fakes. They are
# applied in this order, so that no blur takes away a pattern or noise.
SIMULATIONS = {
    "blur": _always(partial(_filtered, -np.inf, 0), measures.bands),
    "over-sharp": _always(partial(_filtered, 0, np.inf), measures.bands),
    **dict.fromkeys(("low-contrast", "high-contrast"), _always(_toned, measures.contrast)),
    **dict.fromkeys(
        ("darker", "brighter"), _always(_toned, measures.contrast, measures.brightness)
    ),
    **dict.fromkeys(("dull-colour", "vivid-colour"), _always(_saturated, measures.saturation)),
    "colour-cast": _always(_cast, measures.tint),
    "periodic-pattern": _pattern,
    "noise": _always(_noisy, lambda summaries: summaries["grain"] ** 2),
}
