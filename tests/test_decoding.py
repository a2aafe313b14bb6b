"""Images as people save them give the same codes as their clean twins."""

import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFile

from tests.support import assert_same_codes, codes_of, pictures, save

pytestmark = pytest.mark.usefixtures("shallow")
IMAGES = pictures(2, (40, 32))


def checks(cli, folder):
    return {
        check["kind"]: check["count"]
        for check in cli("fid", folder, "clean", "--json").json["checks"]
    }


def same(cli, folder, clean, tolerance=1e-5):
    assert_same_codes(codes_of(cli, folder), codes_of(cli, save("clean", clean)), tolerance)


def test_mixed_sizes_at_any_batch_size(cli):
    images = [
        pictures(1, size, seed)[0]
        for seed, size in enumerate([(32, 32), (32, 32), (900, 700), (20, 90), (32, 32)])
    ]
    alone = np.vstack(
        [
            codes_of(cli, save(f"d{i}", [image, image]), "--cache-dir", "other")[:1]
            for i, image in enumerate(images)
        ]
    )
    for size in (1, 3, 50):
        assert_same_codes(
            codes_of(cli, save("mixed", images), "--batch-size", size, "--cache-dir", size), alone
        )


@pytest.mark.parametrize("mode", ["L", "LA", "P", "1", "RGBA"])
def test_colour_modes(cli, mode):
    images = [Image.fromarray(image).convert(mode) for image in IMAGES]
    same(cli, save("d", images), [image.convert("RGB") for image in images])
    assert "transparency" not in checks(cli, "d")


def test_transparency_is_laid_on_white(cli):
    alpha = np.full((32, 40, 1), 255, np.uint8)
    alpha[:, :15] = 0
    same(
        cli,
        save("d", [np.dstack([image, alpha]) for image in IMAGES]),
        np.where(alpha, IMAGES, 255).astype(np.uint8),
    )
    assert checks(cli, "d")["transparency"] == 2


def test_a_transparent_palette_entry(cli):
    images = [Image.fromarray(image).quantize(8) for image in IMAGES]
    expected = [
        np.where(np.asarray(image)[..., None] == 0, 255, image.convert("RGB")).astype(np.uint8)
        for image in images
    ]
    same(cli, save("d", images, transparency=0), expected)


@pytest.mark.parametrize(("mode", "options"), [("CMYK", {}), ("RGB", {"progressive": True})])
def test_jpeg_variants(cli, mode, options):
    images = [Image.fromarray(image).convert(mode) for image in IMAGES]
    same(cli, save("d", images, ".jpg", quality=100, subsampling=0, **options), IMAGES, 0.02)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp", ".jpg"])
def test_exif_orientation(cli, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    finest = {"quality": 100, "subsampling": 0} if suffix == ".jpg" else {}
    same(
        cli,
        save(
            "d", [np.rot90(image) for image in IMAGES], suffix, exif=exif, lossless=True, **finest
        ),
        IMAGES,
        0.02 if finest else 1e-5,
    )
    assert checks(cli, "d")["exif-orientation"] == 2


@pytest.mark.parametrize("suffix", [".png", ".webp", ".jpg", ".avif"])
def test_damaged_exif_costs_no_picture(cli, suffix):
    exif, rng = Image.Exif(), np.random.default_rng(0)
    exif[0x010F], exif[0x011A], exif[0x0128] = "a maker of cameras", 72.0, 2
    whole = exif.tobytes()[6:]
    clean = save("clean", IMAGES, suffix, exif=exif)
    data = (clean / f"0000{suffix}").read_bytes()
    Path("d").mkdir()
    for i in range(30):
        block = bytearray(whole)
        block[i] ^= int(rng.integers(1, 256))
        damaged = data.replace(whole, block)
        if suffix == ".png":  # which has a checksum, right for what was written
            save("d", {f"{i}.png": IMAGES[0]}, exif=b"Exif\0\0" + bytes(block))
        else:
            assert damaged != data
            Path(f"d/{i}{suffix}").write_bytes(damaged)
    assert_same_codes(codes_of(cli, "d"), codes_of(cli, clean)[[0] * 30])


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_orientation_holds_beside_a_damaged_tag(cli, suffix):
    turn, resolution, unit = (0x112, 3, 1, b"\0\6"), (0x11A, 2, 2, b"x"), (0x128, 3, 1, b"\0\2")
    tags = b"".join(struct.pack(">HHI4s", *tag) for tag in (turn, resolution, unit))
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\3" + tags + bytes(4)
    finest = {"quality": 100, "subsampling": 0}
    same(cli, save("d", np.rot90(IMAGES, axes=(1, 2)), suffix, exif=exif, **finest), IMAGES, 0.02)


@pytest.mark.parametrize("suffix", [".gif", ".webp"])
def test_animations_give_their_first_frame(cli, suffix):
    frames = [Image.fromarray(image).quantize(64) for image in pictures(3, (40, 32))]
    save("d", frames[:2], suffix, save_all=True, append_images=frames[2:], lossless=True)
    same(cli, "d", [frame.convert("RGB") for frame in frames[:2]])
    assert checks(cli, "d")["animation"] == 2


def test_crop_is_central_and_antialiased(cli):
    wide = pictures(2, (96, 64))
    expected = [
        Image.fromarray(image[:, 16:80]).resize((32, 32), Image.Resampling.LANCZOS)
        for image in wide
    ]
    assert_same_codes(
        codes_of(cli, save("d", wide), "--crop", 32), codes_of(cli, save("clean", expected))
    )


def test_every_bad_file_is_listed_and_finished_work_is_kept(cli, encoded, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)  # as training scripts often set
    save("real", pictures(9))
    save("fake", pictures(4, seed=1), ".jpg")
    Path("real/0005.png").write_bytes(Path("real/0005.png").read_bytes()[:900])
    Path("real/0008.png").write_bytes(b"")
    Path("fake/0000.jpg").write_bytes(Path("fake/0000.jpg").read_bytes()[:700])
    Path("fake/link.png").symlink_to("gone.png")

    cli("compare", "real", "fake").refused(
        "real/0005.png",
        "truncated",
        "real/0008.png",
        "empty",
        "fake/0000.jpg",
        "fake/link.png",
        "--skip-unreadable",
    )

    encoded.clear()
    outcome = cli("fid", "real", "fake", "--skip-unreadable", "--json")
    result = outcome.json
    assert result["real"]["skipped"] == ["0005.png", "0008.png"]
    assert (result["real"]["count"], result["fake"]["count"], sum(encoded)) == (7, 3, 3)
    assert "Left out real/0008.png: the file is empty." in outcome.err
    assert outcome.err.count("Left out ") == 4


@pytest.mark.parametrize("good", [0, 1])
def test_skipping_nearly_every_file_blames_the_files_and_not_the_path(cli, good):
    for path in sorted(save("d", pictures(3)).iterdir())[good:]:
        path.write_bytes(path.read_bytes()[:200])
    cli("fid", "d", "d", "--skip-unreadable").refused(
        f"{3 - good} of its 3 images cannot be read", "d/0002.png: it is damaged"
    )
