"""The plain meaning of each term that the pages and the screen use."""

import re
from dataclasses import dataclass

from fidwitness.maths.discovery import MIN_DIFFERENCE, MIN_RATIO
from fidwitness.maths.scan import LEVEL


@dataclass(frozen=True)
class Term:
    title: str
    pattern: str  # how it appears in a sentence
    meaning: str


TERMS = {
    "distance": Term(
        "FID, or Fréchet distance",
        r"FID|Fréchet distance",
        "How far the fakes' features are from the reals', by their means and covariances. Lower is "
        "better. It is called FID only when the network has the published FID weights. The figure "
        "after ± is its standard error: how much fresh samples of these sizes would move it.",
    ),
    "floor": Term(
        "Noise floor",
        r"[Nn]oise floor|two real samples",
        "What a perfect generator would score with this many images. It is well above zero, and "
        "falls as the counts rise, so compare two distances only at equal counts.",
    ),
    "features": Term(
        "Features",
        r"features|encoder",
        "The numbers that a network, the encoder, computes from an image. Two images are near each "
        "other when their features are. They follow subject and texture more than colour.",
    ),
    "throughout": Term(
        "Throughout",
        r"[Tt]hroughout",
        "A fault that nearly every fake has, such as blur. Its opposite is a difference in places: "
        "a kind of image that is too rare or too common.",
    ),
    "explains": Term(
        "Explains",
        r"of the difference|[Ee]xplains|unexplained",
        "We give some real images the same fault, and measure how much of the difference between "
        "the two sets has gone. The difference is measured as KID, so this is not a share of FID.",
    ),
    "kid": Term(
        "KID",
        r"KID",
        "A distance like FID, but a perfect generator scores about 0 with any number of images.",
    ),
    "finding": Term(
        "Finding",
        r"[Ff]indings?|kind of image",
        f"A kind of image that is too rare or too common among the fakes. It has p ≤ {LEVEL}, and "
        f"one side has at least {MIN_RATIO} times the other's share and {100 * MIN_DIFFERENCE} "
        "percentage points more. The shares are counted on images that did not help to find it.",
    ),
    "look": Term(
        "Look",
        r"(?<=one )look|(?<=another )look",
        "Our word for a kind of image when the fakes also differ throughout. Sharp horses can be "
        "too rare while the generator makes plenty of poor ones, so its subject may be there.",
    ),
    "score": Term(
        "Score",
        r"[Ss]cores?(?= for| of)",
        "How strongly an image shows one kind. For most kinds it is the image's place along one "
        "direction among the features, the witness, which best tells the two sets apart.",
    ),
    "p": Term(
        "p",
        r"p(?= [=<] )",
        "The chance that two samples of one source would differ this much, allowing for all that "
        f"was searched. At {LEVEL} or less we take the difference to be no accident.",
    ),
    "interval": Term(
        "95% interval",
        r"95% intervals?",
        "A range that holds the true value 19 times in 20. More images make it narrower.",
    ),
    "share": Term(
        "Share of the distance",
        r"[Ss]hare of the (?:distance|FID)",
        "The part of the distance that lies along one direction among the features. Directions "
        "overlap and include noise, so this is not what a fix would gain.",
    ),
    "standing": Term(
        "Not a finding",
        r"within noise(?! of)|too slight to count|part of another finding|due to a fault|untested",
        "Some kind of image always differs most, and we show it even if it is no finding. It may "
        "be within noise, too slight to count, part of another finding, or due to a fault "
        "throughout. It is untested if the sets have too little in common, or one has no images.",
    ),
    "overlap": Term(
        "Overlap",
        r"overlap",
        "Two sets overlap when their images mix. They do not when, on both sides, fewer than a "
        "tenth of the images have their nearest image on the other side.",
    ),
    "precision": Term(
        "Precision and recall",
        r"[Pp]recision|[Rr]ecall",
        "Precision is the share of fakes that lie among the reals, and falls with poor quality. "
        "Recall is the share of reals that lie among the fakes, and falls with poor variety.",
    ),
    "coverage": Term("Coverage", r"[Cc]overage", "The share of reals that have a fake close by."),
    "detail": Term(
        "Fine detail",
        r"(?:fine|medium|finest) detail",
        "How strong the smallest details of an image are, such as edges, texture and grain, as a "
        "percentage of its contrast. Blur lowers it.",
    ),
    "levels": Term(
        "Levels",
        r"levels",
        "Steps of a pixel's value, of which there are 255 from black to white. Contrast is the "
        "standard deviation of an image's values.",
    ),
    "realism": Term(
        "Realism",
        r"[Rr]ealism",
        "Above 1, an image lies among the reals. Well below 1, it is unlike any of them.",
    ),
    "heat": Term(
        "Heat map",
        r"[Hh]eat maps?",
        "Shows which parts of an image raise its score. Bright yellow parts raise it most, and "
        "darkened parts add nothing. One scale serves all the images of a finding.",
    ),
    "baseline": Term(
        "Baseline",
        r"[Bb]aseline",
        "An earlier checkpoint's images. A change is worse when the fakes are further from the "
        "reals than the baseline was.",
    ),
    "mode": Term(
        "Mode",
        r"[Mm]odes?",
        "A class of the real images, a value in their table of labels, or else a cluster of reals "
        "that look alike.",
    ),
}
MENTION = re.compile("|".join(rf"\b(?P<{key}>{t.pattern})\b" for key, t in TERMS.items()))


def on_screen(*keys: str) -> list[str]:
    """Return the first sentence on each term, to go under a table."""
    return [f"{TERMS[key].title}: {TERMS[key].meaning.split('. ')[0]}." for key in keys]
