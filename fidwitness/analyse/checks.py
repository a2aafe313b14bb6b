"""Comparisons that mislead, told from what was noted about each image as it was decoded."""

from collections.abc import Iterator, Sequence

import numpy as np

from fidwitness.analyse.pair import Pair
from fidwitness.codeset import FEW_IMAGES, MomentSet
from fidwitness.maths import colours
from fidwitness.maths.duplicates import exact_copies, first_equal
from fidwitness.results.base import ORIGINALS, Check, Shown

ALL_DIFFER = Check(
    "common-shift",
    "The difference runs through the whole set, and not just a few groups. So a kind of image that "
    "is too rare need not mean that its subject is missing.",
)
_PAIRS = 12
_NEARLY = "exactly or nearly"
_MOSTLY_DISTINCT = 0.9
_HANDLED = {
    "transparent": ("transparency", "had see-through pixels, and were laid on white"),
    "rotated": (
        "exif-orientation",
        "were turned upright by their EXIF tag, which pytorch-fid ignores",
    ),
    "animated": ("animation", "have several frames, of which only the first was used"),
}


def of_images(real: MomentSet, fake: MomentSet) -> list[Check]:
    """Return the checks that bear on any use of the two sets."""
    found = []
    if real.fingerprint == fake.fingerprint:
        found.append(Check("same-images", "Both sides are the same images, so the distance is 0."))
    if real.facts is not None and fake.facts is not None:
        found += _compression(real.facts, fake.facts)
        if real.protocol.crop is None and not any(_all_sheets(each) for each in (real, fake)):
            found += _size(real.facts, fake.facts)
        found += _colour(real.facts, fake.facts)
    for role, images in (("real", real), ("fake", fake)):
        found += _one_side(role, images)
    return found


def without_a_search(real: MomentSet, fake: MomentSet) -> list[Check]:
    return of_images(real, fake) + of_counts(real, fake) + exact_repeats(real, fake)


def exact_repeats(real: MomentSet, fake: MomentSet) -> list[Check]:
    """Return the duplicates and copies that equal content shows, with no search."""
    real, fake = real.whole or real, fake.whole or fake
    return [
        *duplicates("real", real, first_equal(real.digests), "exactly"),
        *duplicates("fake", fake, first_equal(fake.digests), "exactly"),
        *copies(real, fake, exact_copies(real.digests, fake.digests), how="exactly"),
    ]


def duplicates(role: str, images: MomentSet, groups: np.ndarray, how: str = _NEARLY) -> list[Check]:
    """`groups` holds, for each image, the first row that shows the same picture."""
    repeats = np.flatnonzero(groups != np.arange(len(groups)))
    if not len(repeats):
        return []
    originals, first, sizes = np.unique(groups[repeats], return_index=True, return_counts=True)
    largest = np.argsort(-sizes, kind="stable")[:_PAIRS]
    message = f"{_some(len(repeats), images, role)} another {role} image, {how}."
    if sizes.max() >= 4:
        message += f" One picture occurs {sizes.max() + 1:,} times."
    if len(repeats) >= (1 - _MOSTLY_DISTINCT) * len(groups):
        message += (
            " The generator may have collapsed onto them, or seeds were reused."
            if role == "fake"
            else " They weigh more than they should."
        )
    pairs = (Shown.rows(role, images.names, rows[largest]) for rows in (originals, repeats[first]))
    return [_of_pairs("duplicates", message, len(repeats), *pairs)]


def copies(
    originals: MomentSet,
    fake: MomentSet,
    copy_of: np.ndarray,
    side: str = "real",
    named: bool = True,
    how: str = _NEARLY,
) -> list[Check]:
    rows = np.flatnonzero(copy_of >= 0)
    if not len(rows) or (side == "real" and originals.fingerprint == fake.fingerprint):
        return []
    original = ORIGINALS[side if named else "real"]
    message = (
        f"{_some(len(rows), fake, 'fake')} a {original} image, {how}. "
        f"Copying lowers the {fake.protocol.distance_name} without making anything new."
    )
    shown = copied(side, originals.names, fake.names, copy_of, _PAIRS)
    return [_of_pairs("copies", message, len(rows), *shown.values())]


def reconstructions(real: MomentSet, fake: MomentSet, matches: Sequence[np.ndarray]) -> list[Check]:
    """Say if most fakes resemble the real of their own name, without being that very file.

    `matches` give a real for each fake, such as its nearest. By chance about one is its namesake.
    """
    rows = {_stem(name): row for row, name in enumerate(real.names)}
    own = np.array([rows.get(_stem(name), -2) for name in fake.names])
    alike = np.flatnonzero(np.any([match == own for match in matches], axis=0))
    alike = alike[(real.digests[own[alike]] != fake.digests[alike]).any(axis=1)]
    if 2 * len(alike) <= len(own) or len(alike) < _PAIRS:
        return []
    message = (
        f"The fakes are reconstructions: {len(alike):,} of {len(own):,} resemble the real image of "
        f"the same name. So this {fake.protocol.distance_name} measures how well images are "
        "reconstructed, as rFID does, and can be far below the noise floor."
    )
    pairs = (
        Shown.rows("real", real.names, own[alike[:_PAIRS]]),
        Shown.rows("fake", fake.names, alike[:_PAIRS]),
    )
    return [_of_pairs("reconstructions", message, len(alike), *pairs)]


def _stem(name: str) -> str:
    return name.rpartition(".")[0] or name


def copied(
    side: str, originals: list[str], fakes: list[str], copy_of: np.ndarray, count: int
) -> dict[str, list[Shown]]:
    rows = np.flatnonzero(copy_of >= 0)[:count]
    return {
        f"{ORIGINALS[side].capitalize()} images": Shown.rows(side, originals, copy_of[rows]),
        "Their copies": Shown.rows("fake", fakes, rows),
    }


def _of_pairs(kind: str, message: str, count: int, *rows: list[Shown]) -> Check:
    shown = list(zip(*rows, strict=True))
    return Check(kind, message, count, [(a.name, b.name) for a, b in shown], shown)


def _some(count: int, images: MomentSet, role: str) -> str:
    return (
        f"{count:,} of {len(images.names):,} {role} images {'repeats' if count == 1 else 'repeat'}"
    )


def _compression(real: np.ndarray, fake: np.ndarray) -> Iterator[Check]:
    def described(facts: np.ndarray) -> str:
        if facts["lossy"].mean() < 0.5:
            return "lossless"
        formats, counts = np.unique(facts["format"][facts["lossy"]], return_counts=True)
        return formats[counts.argmax()].decode() + (
            f" (quality {quality(facts):.0f})" if quality(facts) else ""
        )

    def quality(facts: np.ndarray) -> float:
        return float(np.median(facts["quality"]))

    both_jpeg = quality(real) and quality(fake)
    if abs(real["lossy"].mean() - fake["lossy"].mean()) > 0.5 or (
        both_jpeg and abs(quality(real) - quality(fake)) >= 15
    ):
        yield Check(
            "compression-mismatch",
            f"The real images are {described(real)} and the fakes are {described(fake)}. "
            "Compression alone moves the distance; save both sides the same way.",
        )


def _size(real: np.ndarray, fake: np.ndarray) -> Iterator[Check]:
    sizes = [
        np.stack([facts["width"], facts["height"]], axis=1).astype(float) for facts in (real, fake)
    ]
    uniform = [bool((size == size[0]).all()) for size in sizes]
    typical = [np.median(np.sort(size, axis=1), axis=0) for size in sizes]
    square = [np.mean(size[:, 0] == size[:, 1]) for size in sizes]
    differ = np.abs(np.log(typical[0] / typical[1])).max() > 0.25
    if all(uniform):
        differ = (sizes[0][0] != sizes[1][0]).any()
    if differ or abs(square[0] - square[1]) > 0.5:
        words = [
            "{:.0f}x{:.0f}".format(*size[0])
            if same
            else "of mixed sizes, typically {:.0f}x{:.0f}".format(*np.median(size, axis=0))
            for size, same in zip(sizes, uniform, strict=True)
        ]
        # Where only one side has one size, the other was most likely brought to it for training.
        side = min(
            each[0] for each, same in zip(typical, uniform, strict=True) if same or not any(uniform)
        )
        yield Check(
            "size-mismatch",
            f"The real images are {words[0]} and the fakes are {words[1]}. Resizing differently "
            f"moves the distance; --crop {side:.0f} crops and scales both alike."
            + " With --preset adm it does so as ADM does."
            * (not uniform[0]),
        )


def _all_sheets(images: MomentSet) -> bool:
    return 2 * sum(count for *_, count in images.sheets) > len(images.names)


def _colour(real: np.ndarray, fake: np.ndarray) -> Iterator[Check]:
    sides = {"real": real, "fake": fake}
    if abs(real["grey"].mean() - fake["grey"].mean()) > 0.5:
        grey, coloured = sorted(sides, key=lambda role: -sides[role]["grey"].mean())
        yield Check(
            "colour-mismatch",
            f"The {grey} images are grey and the {coloured} ones in colour. Convert both to one "
            "colour mode.",
        )

    spans = {
        role: (
            np.quantile(facts["low"].min(axis=1), 0.01),
            np.quantile(facts["high"].max(axis=1), 0.99),
        )
        for role, facts in sides.items()
    }
    narrow, wide = sorted(spans, key=lambda role: np.ptp(spans[role]))
    if np.ptp(spans[narrow]) < 0.6 * np.ptp(spans[wide]):
        used = {role: f"{low:.0f} to {high:.0f}" for role, (low, high) in spans.items()}
        yield Check(
            "range-mismatch",
            f"The {narrow} images use only pixel values {used[narrow]}, and the {wide} ones "
            f"{used[wide]}. They may have been rescaled twice; check how they are saved.",
        )

    if colours.look_swapped(*(_levels(facts) for facts in (real, fake))):
        yield Check(
            "channel-swap",
            "Red and blue look swapped between the sides. OpenCV writes BGR; check how they "
            "are saved.",
        )


def _levels(facts: np.ndarray) -> np.ndarray:
    return np.stack([facts[name] for name in ("mean", "low", "high")], axis=1)


def _one_side(role: str, images: MomentSet) -> Iterator[Check]:
    resize = images.protocol.resize
    if images.moments_by == "adm":
        rest = f", and all else its {images.count:,} images" if images.count else ""
        how = f" Images were resized as {resize} does." if resize else ""
        yield Check(
            "adm-reference",
            f"The {role} side is an ADM reference: the distance uses its whole-set moments{rest}."
            f"{how}",
        )
    elif images.moments_by == "peer":
        how = (
            f": --resize {resize} here. Use pytorch-fid for that tool's files, tensorflow for "
            "those of ADM, EDM, StyleGAN, torch-fidelity and TensorFlow's own code, and clean for "
            "clean-fid's"
        )
        yield Check(
            "unrecorded-statistics",
            f"The {role} side is a mu/sigma file with no record of how it was made. The number "
            f"holds only if it used the same network and resizing{how if resize else ''}.",
        )
    if images.facts is not None and np.median(images.facts["high"].max(axis=1)) < 16:
        yield Check(
            "near-black",
            f"Most {role} images are nearly black, so the distance says little about them. If "
            "they are 16-bit, name their --pixel-range, and make any reference file of them again.",
        )
    if images.whole:
        yield Check(
            "sampled",
            f"All {images.count:,} {role} images count in the distance and the search for copies. "
            f"Everything else uses a fixed random sample of {len(images.names):,} of them.",
            len(images.names),
        )
    if images.sheets:
        (name, cell, _), count = images.sheets[0], sum(count for *_, count in images.sheets)
        more = f" So may be {count - 1:,} more." if count > 1 else ""
        yield Check(
            "grids",
            f"The {role} image {name} is a sheet of smaller ones, and was scored as one picture."
            f"{more} Cut sheets up with --grid {cell}, or remove them.",
            count,
        )
    if images.skipped:
        yield Check(
            "skipped",
            f"Unreadable {role} images were left out: {len(images.skipped):,}, such as "
            f"{images.skipped[0]}.",
            len(images.skipped),
        )
    for fact, (kind, what) in _HANDLED.items():
        if images.facts is not None and (count := int(images.facts[fact].sum())):
            yield Check(kind, f"{count:,} of the {role} images {what}.", count)


def related(pair: Pair) -> Iterator[Check]:
    """Say when many reals are views of one scene, since the tests then have fewer to go on."""
    count, scenes = len(pair.real.names), len(pair.rows[0])
    if scenes < _MOSTLY_DISTINCT * count:
        yield Check(
            "related-reals",
            f"The {count:,} real images show about {scenes:,} different scenes; the rest are "
            "repeats, mirror images, crops or near frames. Tests count each scene once.",
            scenes,
        )


def unmeasured(real: MomentSet, fake: MomentSet) -> Iterator[Check]:
    for role, images in (("real", real), ("fake", fake)):
        if images.facts is not None and images.summaries is None:
            yield Check(
                "older-reference",
                f"The {role} side is an older reference file, which cannot show blur, noise, "
                "patterns, tone or colour, nor mirrored or shifted copies. Make it again with "
                "`fidwitness stats`.",
            )


def of_counts(real: MomentSet, fake: MomentSet, floor_share: float | None = None) -> list[Check]:
    """Return the check on a distance between few images, of which `floor_share` is the floor."""
    counts = [images.count for images in (real, fake) if images.count and images.own_moments]
    if (count := min(counts, default=2048)) >= 2048:
        return []
    shows = (
        "hardly any defect can be told from chance"
        if count < FEW_IMAGES
        else "only large defects can be told from chance"
        if count < 1000
        else "small defects may be missed"
    )
    name = real.protocol.distance_name
    noise = f"The {name} also rises as the counts fall"
    if floor_share and floor_share < 1:
        noise = f"The noise floor is {floor_share:.0%} of this {name}, and depends on the counts"
    advice = "compare it only with runs of the same counts"
    message = f"With {count:,} images on a side, {shows}. {noise}: {advice}."
    return [Check("few-images", message, count)]
