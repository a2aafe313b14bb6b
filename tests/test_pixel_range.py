"""Data of 8 to 16 bits in a 16-bit container give their 8-bit twins' codes, or a message."""

import hashlib
import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fidwitness
from fidwitness.load import hashing
from fidwitness.protocol import Protocol
from fidwitness.sources.facts import FACTS
from fidwitness.store.cache import Cache
from fidwitness.store.shards import Shards
from tests.support import assert_same_codes, codes_of, pictures, save

pytestmark = pytest.mark.usefixtures("shallow")
IMAGES = pictures(3, (40, 32))
IMAGES[0] //= 20  # alone, this one would pass for fewer bits
GREY = IMAGES[..., 0]


def widened(images, bits):
    return np.rint(images * ((2**bits - 1) / 255)).astype(np.uint16)


def png(image):
    def chunk(kind, data):
        check = struct.pack(">I", zlib.crc32(kind + data))
        return struct.pack(">I", len(data)) + kind + data + check

    colour_type = {2: 4, 3: 2, 4: 6}[image.shape[2]]
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in image)
    header = struct.pack(">IIBBBBB", 40, 32, 16, colour_type, 0, 0, 0)
    parts = (b"IHDR", header), (b"IDAT", zlib.compress(rows)), (b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*part) for part in parts)


def tiff(image, order="<", deflate=False):
    data = image.astype(f"{order}u2").tobytes()
    data = zlib.compress(data) + bytes(len(zlib.compress(data)) % 2) if deflate else data
    tags = {256: 40, 257: 32, 258: 16, 259: 8 if deflate else 1, 262: 2, 273: 8, 277: 3, 278: 32}
    tags[279] = len(data)
    table = b"".join(struct.pack(f"{order}HHII", tag, 4, 1, value) for tag, value in tags.items())
    header = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(data))
    return header + data + struct.pack(f"{order}H", len(tags)) + table + bytes(4)


def with_alpha(image, opaque):
    return np.dstack([image, np.full((32, 40), opaque, np.uint16)])


WRITERS = {
    "rgb.png": png,
    "rgba.png": lambda image: png(with_alpha(image, 65535)),
    "little.tif": tiff,
    "big.tif": lambda image: tiff(image, ">"),
    "deflated.tif": lambda image: tiff(image, ">", deflate=True),
    "rgb.ppm": lambda image: b"P6 40 32 65535\n" + image.astype(">u2").tobytes(),
}


def write(folder, images, name, writer):
    Path(folder).mkdir()
    for i, image in enumerate(images):
        Path(folder, f"{i}-{name}").write_bytes(writer(image))
    return folder


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    place, found = tmp_path_factory.mktemp("twins"), {}
    for name, images in (("colour", IMAGES), ("grey", GREY)):
        options = {"encoder": "inception-imagenet", "dims": 64, "cache_dir": place}
        fidwitness.stats(images, out=place / "r.npz", codes=place / "c.npy", **options)
        found[name] = np.load(place / "c.npy")
    return found


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_grey_files_archives_and_arrays(cli, twins, bits):
    deep = widened(GREY, bits)
    sources = [save(suffix[1:], deep, suffix) for suffix in (".png", ".tif", ".pgm", ".jp2")]
    np.save("little.npy", deep), np.save("big.npy", deep.astype(">u2"))
    for source in (*sources, shutil.make_archive("all", "zip", "png"), "little.npy", "big.npy"):
        assert_same_codes(codes_of(cli, source), twins["grey"])


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("bits", [8, 12, 16])
def test_colour_files(cli, twins, name, bits):
    folder = write("d", widened(IMAGES, bits), name, WRITERS[name])
    assert_same_codes(codes_of(cli, folder), twins["colour"])


@pytest.mark.parametrize("opaque", [1023, 65535])
def test_alpha_in_either_range(cli, twins, opaque):
    folder = write("d", widened(GREY, 10), "la.png", lambda image: png(with_alpha(image, opaque)))
    assert_same_codes(codes_of(cli, folder), twins["grey"])


def test_pillow_images_from_python(twins):
    grey = save("grey", widened(GREY, 12))
    colour = write("colour", widened(IMAGES, 12), "rgb.png", png)
    for folder in (grey, Path(colour)):
        opened = [Image.open(path) for path in sorted(folder.iterdir())]
        fidwitness.stats(opened, out="r.npz", codes="c.npy")
        assert_same_codes(np.load("c.npy"), twins[folder.name])


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
@pytest.mark.parametrize("source", ["d", "d.npy"])
def test_dim_data_need_their_range_named(cli, encoded, bits, source):
    dim = GREY // 5
    save("d", widened(dim, bits)), np.save("d.npy", widened(dim, bits))
    cli("fid", source, source).refused(source, "--pixel-range", f"0..{2**bits - 1}")
    assert not encoded
    assert_same_codes(
        codes_of(cli, source, "--pixel-range", f"0..{2**bits - 1}"),
        codes_of(cli, save("twin", dim)),
    )


def test_the_whole_of_a_long_array_settles_its_range(cli):
    images = np.full((140, 256, 256), 40_000, np.uint16)
    images[:66] = 255  # black, and more than a first look takes in
    np.save("deep.npy", images), np.save("twin.npy", (images >> 8).astype(np.uint8))
    assert cli("fid", "deep.npy", "twin.npy", "--json").json["frechet_distance"] == 0


@pytest.mark.parametrize(
    ("where", "value", "settled"),
    [(np.s_[:, 0, 0], 65535, True), (np.s_[1, 0, 0], 20_000, False), (np.s_[1], 65535, False)],
    ids=["missing data", "a hot pixel", "a blank frame"],
)
def test_stray_values_do_not_make_the_rest_black(cli, where, value, settled):
    deep, twin = widened(GREY, 12), GREY.copy()
    deep[where], twin[where] = value, 255
    np.save("d.npy", deep)
    for source in (save("d", deep), "d.npy"):
        if not settled:
            cli("fid", source, source).refused(source, "--pixel-range 0..4095")
        named = [] if settled else ["--pixel-range", "0..4095"]
        assert_same_codes(codes_of(cli, source, *named), codes_of(cli, save("twin", twin)))


def test_two_nearly_black_sides_are_named(cli):
    sides = save("a", GREY // 16), save("b", GREY[:, ::-1] // 16)
    assert cli("fid", *sides).err.count("images are nearly black") == 2


def test_a_named_range_leaves_the_other_kinds_of_source_alone(cli):
    save("deep", widened(GREY, 12)), save("plain", GREY), np.save("floats.npy", GREY / 127.5 - 1)
    np.save("whole.npy", GREY.astype(np.int64))
    cases = [(other, "0..4095") for other in ("plain", "floats.npy", "whole.npy")]
    for other, named in (*cases, ("floats.npy", "-1..1")):
        result = cli("fid", "deep", other, f"--pixel-range={named}", "--json").json
        assert result["frechet_distance"] < 1e-6
    cli("fid", "deep", "plain", "--pixel-range", "0..1023").refused("deep:", "far outside 0..1023")


def test_the_cache_follows_the_range(cli, twins, encoded, monkeypatch):
    monkeypatch.setattr(hashing, "_SETTLED_NS", 0)
    save("d", widened(GREY, 12))
    for _ in range(2):
        assert_same_codes(codes_of(cli, "d"), twins["grey"])
    assert sum(encoded) == 3
    darker = codes_of(cli, save("twin", (widened(GREY, 12) >> 8).astype(np.uint8)))
    assert_same_codes(codes_of(cli, "d", "--pixel-range", "0..65535"), darker)


@pytest.mark.parametrize(("bits", "used"), [(12, False), (16, True)])
def test_only_right_codes_of_an_earlier_release_are_used(cli, bits, used):
    """Release 0.2.0 kept every 16-bit file's code under the plain hash of its bytes."""
    folder = save("d", widened(GREY, bits))
    protocol = cli("fid", save("other", GREY), "other", "--json").json["protocol"]
    hashes = b"".join(hashlib.sha256(path.read_bytes()).digest()[:16] for path in folder.iterdir())
    store = Shards(Cache(Path("cache")), "codes-" + Protocol(**protocol).key)
    planted = np.full((3, 64), 7, np.float32)
    store.add(
        np.frombuffer(hashes, np.uint8).reshape(3, 16), codes=planted, facts=np.zeros(3, FACTS)
    )
    store.close()
    assert np.array_equal(codes_of(cli, folder), planted) == used
