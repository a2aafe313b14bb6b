"""Comparisons that mislead are named, and clean ones are not."""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support import pictures, save

pytestmark = pytest.mark.usefixtures("coarse")
WARM = np.array([1, 0.9, 0.7])
REAL, FAKE = ((pictures(24, seed=seed) * WARM).astype(np.uint8) for seed in (0, 1))


def checks(cli, *arguments, command="fid"):
    found = cli(command, *arguments, "--json").json["checks"]
    return {check["kind"]: check for check in found if check["kind"] != "few-images"}


@pytest.mark.parametrize(
    ("images", "suffix", "kind", "phrase"),
    [
        (FAKE, ".jpg", "compression-mismatch", "JPEG (quality 75)"),
        (FAKE.repeat(2, 1).repeat(2, 2), ".png", "size-mismatch", "--crop 32"),
        (FAKE[:, :24], ".png", "size-mismatch", "--crop 24"),
        (FAKE[..., 0], ".png", "colour-mismatch", "fake images are grey"),
        (FAKE // 2 + 128, ".png", "range-mismatch", "128 to 255"),
        (FAKE[..., ::-1], ".png", "channel-swap", "Red and blue"),
    ],
)
def test_each_mismatch_is_named_alone(cli, images, suffix, kind, phrase):
    found = checks(cli, save("real", REAL), save("fake", images, suffix))
    assert list(found) == [kind]
    assert phrase in found[kind]["message"]


def test_losing_the_warm_images_is_no_swap(cli):
    """The mean of red less blue changes sign all the same."""
    skies = [(128 + pictures(20, seed=seed) / 2) * [0.75, 0.9, 1] for seed in (2, 3)]
    real, fake = np.vstack([REAL * [1, 0.8, 0.2], skies[0][:12]]), skies[1]
    tints = [np.mean(side[..., 0] - side[..., 2]) for side in (real, fake)]
    assert -3 < tints[0] / tints[1] < -1 / 3
    sides = save("real", real.astype(np.uint8)), save("fake", fake.astype(np.uint8))
    assert "channel-swap" not in checks(cli, *sides)


def test_compare_and_batch_say_so_on_screen_and_in_the_opening_of_the_report(cli):
    sides = save("real", REAL), save("fake", FAKE, ".jpg")
    assert "JPEG (quality 75)" in cli("compare", *sides).out
    page = Path("fidwitness-report/index.html").read_text()
    assert page.index("<h1>") < page.index("JPEG (quality 75)") < page.index('id="sets"')
    said = "The compression-mismatch check applies to fake;"
    assert said in cli("batch", *sides, save("lossless", FAKE)).out
    assert said in Path("fidwitness-report/index.html").read_text()


def test_a_clean_comparison_has_no_check(cli):
    assert checks(cli, save("real", REAL), save("fake", FAKE), command="compare") == {}


def test_jpeg_quality(cli):
    save("real", REAL, ".jpg", quality=95)
    assert checks(cli, "real", save("close", FAKE, ".jpg", quality=90)) == {}
    assert (
        "quality 50"
        in checks(cli, "real", save("far", FAKE, ".jpg", quality=50))["compression-mismatch"][
            "message"
        ]
    )


def test_crop_mends_a_size_mismatch(cli):
    assert (
        checks(cli, save("real", REAL), save("fake", FAKE.repeat(2, 1).repeat(2, 2)), "--crop", 32)
        == {}
    )


def test_checks_go_to_stderr_and_the_number_to_stdout(cli):
    outcome = cli("fid", save("real", REAL), save("fake", FAKE, ".jpg"))
    assert len(outcome.out.splitlines()) == 1 and "JPEG" in outcome.err


def test_copies_and_duplicates_come_in_pairs(cli):
    save("real", REAL)
    save("fake", FAKE)
    Image.fromarray(REAL[3]).save(buffer := io.BytesIO(), "jpeg", quality=70)
    save(
        "fake",
        {
            "squashed.png": Image.open(buffer),
            "larger.png": Image.fromarray(REAL[4]).resize((64, 64)),
            "twin.bmp": FAKE[7],
        },
    )
    shutil.copy("real/0005.png", "fake/exact.png")

    found = checks(cli, "real", "fake", command="compare")

    assert sorted(found["copies"]["pairs"]) == [
        ["0003.png", "squashed.png"],
        ["0004.png", "larger.png"],
        ["0005.png", "exact.png"],
    ]
    assert found["duplicates"]["pairs"] == [["0007.png", "twin.bmp"]]


def test_plain_images_of_different_colours_are_not_copies(cli):
    colours = np.random.default_rng(0).permutation(np.indices((4, 4, 4)).reshape(3, -1).T * 60 + 20)
    flat = np.broadcast_to(colours[:, None, None].astype(np.uint8), (64, 16, 16, 3))
    assert not {"copies", "duplicates"} & set(
        checks(cli, save("a", flat[:32]), save("b", flat[32:]), command="compare")
    )


def test_the_same_folder_twice(cli):
    save("real", REAL)
    for command in ("fid", "compare"):
        result = cli(command, "real", "real", "--json").json
        assert result["frechet_distance"] == 0
        assert [check["kind"] for check in result["checks"]] == ["same-images", "few-images"]
    assert result["max_sliced_bures"] == {"under": 0, "over": 0}
    assert not any(w["significant"] for w in result["witnesses"])
