"""Images as people save them give the same codes as their clean twins."""

import struct
import zlib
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


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
def test_sixteen_bit_grey(cli, suffix):
    same(cli, save("d", IMAGES[..., 0].astype(np.uint16) * 257, suffix), IMAGES[..., 0])


def test_sixteen_bit_colour_tiff(cli):
    Path("d").mkdir()
    for i, image in enumerate(IMAGES):
        data = (image.astype("<u2") * 257).tobytes()
        tags = {256: 40, 257: 32, 258: 16, 259: 1, 262: 2, 273: 8, 277: 3, 278: 32, 279: len(data)}
        table = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
        header = b"II*\0" + struct.pack("<I", 8 + len(data))
        Path(f"d/{i}.tif").write_bytes(
            header + data + struct.pack("<H", len(tags)) + table + bytes(4)
        )
    same(cli, "d", IMAGES)


def test_sixteen_bit_colour(cli):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    Path("d").mkdir()
    for i, image in enumerate(IMAGES):
        rows = b"".join(
            b"\0" + (row.astype(np.uint16) * 257).astype(">u2").tobytes() for row in image
        )
        parts = (
            (b"IHDR", struct.pack(">IIBBBBB", 40, 32, 16, 2, 0, 0, 0)),
            (b"IDAT", zlib.compress(rows)),
            (b"IEND", b""),
        )
        Path(f"d/{i}.png").write_bytes(
            b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*part) for part in parts)
        )
    same(cli, "d", IMAGES)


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
    result = cli("fid", "real", "fake", "--skip-unreadable", "--json").json
    assert result["real"]["skipped"] == ["0005.png", "0008.png"]
    assert (result["real"]["count"], result["fake"]["count"], sum(encoded)) == (7, 3, 3)
