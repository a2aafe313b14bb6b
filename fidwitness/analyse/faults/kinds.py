"""The faults that move one measure of every image's pixels. A new one is a row here."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fidwitness.maths import measures

Values = Callable[[np.ndarray], np.ndarray]  # from summaries, a row for each image


@dataclass(frozen=True)
class Measure:
    title: str
    values: Values  # on the scale of the test
    # The least effect on that scale: about half of what just shows beside the original.
    least: float
    displayed: Values
    number_format: str = ".1f"
    per_pixel: bool = False  # it changes with the resolution
    # Takes both sides' summaries, and says whether a step in it means what the title says.
    applies: Callable[[np.ndarray, np.ndarray], bool] = lambda real, fake: True


def _detail(title: str, log_power: Values, least: float) -> Measure:
    def in_percent(summaries: np.ndarray) -> np.ndarray:
        return 100 * np.exp(log_power(summaries) / 2)

    return Measure(
        f"{title} detail, in % of contrast", log_power, least, in_percent, per_pixel=True
    )


BRIGHTNESS = Measure("brightness, 0 to 255", measures.brightness, 0.07, lambda s: s["mean"][:, 0])
CONTRAST = Measure("contrast, in levels", measures.contrast, 0.1, lambda s: s["contrast"])
COLOUR = Measure(
    "spread of colour, in levels", measures.saturation, 0.15, lambda s: s["saturation"]
)
CLIPPED = Measure(
    "share of values at the extremes", measures.clipping, 0.3, lambda s: s["clipped"], ".1%"
)
GRAIN = Measure(
    "grain, in levels",
    measures.grain,
    0.2,
    lambda s: s["grain"][:, 0],
    per_pixel=True,
    applies=measures.excess_is_white,
)
DETAIL = _detail("fine", measures.fine_detail, 0.35)
EDGES = replace(
    DETAIL,
    values=measures.edges,
    least=0.3,
    applies=lambda real, fake: not measures.excess_is_white(real, fake),
)
# Blur and noise hide each other in their own measures, and then show on either side of those.
# Subjects and compression move these bands more, so their least effects are larger.
MEDIUM = _detail("medium", measures.middle_detail, 0.6)
FINEST = replace(_detail("finest", measures.finest_detail, 1.0), applies=GRAIN.applies)


@dataclass(frozen=True)
class Kind:
    name: str
    measures: list[Measure]  # any one of them can show it
    sign: int  # of the fakes' values less the reals'
    phrase: str  # completes "The fakes ..."
    cause: str
    absorbs: tuple[str, ...] = ()  # the lesser faults that it brings about


_TONES = ("darker", "brighter", "colour-cast")
_SCALING = "Check how samples are scaled to 0..255 when they are saved."
KINDS = [
    Kind(
        "blur",
        [DETAIL, MEDIUM],
        -1,
        "are blurrier",
        "Too few sampling steps, a pixel-wise loss, a lossy autoencoder, or enlarging the samples.",
        ("low-contrast", "dull-colour"),
    ),
    Kind(
        "noise",
        [GRAIN, FINEST],
        1,
        "are noisier",
        "Sampling that stops too early, a mismatched noise schedule, or compression.",
        ("clipping",),
    ),
    Kind(
        "over-sharp",
        [EDGES],
        1,
        "have sharper detail",
        "Samples that were sharpened, or shrunk with another filter than the reals.",
    ),
    Kind(
        "low-contrast",
        [CONTRAST],
        -1,
        "have less contrast",
        f"Too few sampling steps, or early training, which pull images to their mean. {_SCALING}",
        ("dull-colour", *_TONES),
    ),
    Kind(
        "high-contrast",
        [CONTRAST],
        1,
        "have more contrast",
        f"Strong guidance, or stretching each sample to the full range. {_SCALING}",
        ("vivid-colour", "clipping", *_TONES),
    ),
    Kind(
        "dull-colour",
        [COLOUR],
        -1,
        "have duller colours",
        "Early training, truncation, or a loss that averages over the possible colours.",
        ("colour-cast",),
    ),
    Kind(
        "vivid-colour",
        [COLOUR],
        1,
        "have more vivid colours",
        "Strong guidance, or colour augmentation that has leaked into the generator.",
        ("colour-cast", "clipping"),
    ),
    Kind(
        "darker",
        [BRIGHTNESS],
        -1,
        "are darker",
        f"A wrong output range or gamma. {_SCALING}",
        ("low-contrast", "dull-colour", "clipping"),
    ),
    Kind(
        "brighter",
        [BRIGHTNESS],
        1,
        "are brighter",
        f"A wrong output range or gamma. {_SCALING}",
        ("low-contrast", "high-contrast", "dull-colour", "vivid-colour", "clipping"),
    ),
    Kind(
        "clipping",
        [CLIPPED],
        1,
        "have clipped shadows or highlights",
        "Outputs that overshoot their range and are clamped, as with strong guidance.",
        ("low-contrast", "high-contrast", "dull-colour", "vivid-colour", "over-sharp", *_TONES),
    ),
]
