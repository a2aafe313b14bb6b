"""Sources as people have them give the same codes as a plain folder of PNGs."""

import json
import os
import shutil
import tarfile
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from fidwitness.sources import reference
from tests.support import assert_same_codes, codes_of, pictures, save

pytestmark = pytest.mark.usefixtures("shallow")
IMAGES = pictures(6)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    import fidwitness

    place = tmp_path_factory.mktemp("clean")
    fidwitness.stats(
        save(place / "png", IMAGES),
        out=place / "r.npz",
        codes=place / "c.npy",
        encoder="inception-imagenet",
        dims=64,
        cache_dir=place,
    )
    return np.load(place / "c.npy")


def header():
    return reference.read_header(Path("scratch.npz"))


def named(*names):
    return dict(zip(names, IMAGES, strict=True))


def test_subfolders_are_labels(cli, clean):
    save(
        "d",
        named("a.png", "cat/1.png", "cat/2.png", "dog/pug/3.png", "z/00001/4.png", "z/00002/5.png"),
    )
    assert_same_codes(codes_of(cli, "d"), clean)
    assert header().labels == [None, "cat", "cat", "dog/pug", "z", "z"]


@pytest.mark.parametrize(
    ("folders", "labelled"),
    [(("00000", "01000"), False), (("shard-0", "shard-1"), False), (("0", "7"), True)],
)
def test_shard_folders_are_not_labels(cli, folders, labelled):
    for folder in folders:
        save(f"d/{folder}", IMAGES[:2])
    codes_of(cli, "d")
    assert any(header().labels) == labelled


@pytest.mark.parametrize("spelt", ["e\u0301/{}.png", "./\xe9/{}.png", "\xe9\\{}.png"])
def test_stylegan_labels_find_their_files_however_spelt(cli, spelt):
    save("d", {f"\xe9/{i}.png": IMAGES[i] for i in range(2)})
    Path("d/dataset.json").write_text(
        json.dumps({"labels": [[spelt.format(i), i] for i in range(2)]})
    )
    codes_of(cli, "d")
    assert header().labels == ["0", "1"]


def test_four_digit_shards_are_not_labels(cli):
    for folder in ("0000", "1000", "2000"):
        save(f"d/{folder}", IMAGES[:2])
    codes_of(cli, "d")
    assert not any(header().labels)


@pytest.mark.parametrize("write", [np.save, np.savez, np.savez_compressed])
def test_arrays_are_streamed(cli, write):
    write("flat", np.full((400, 256, 256, 3), 7, np.uint8))  # 79 MB, of one image
    codes_of(cli, save("d", IMAGES), "--crop", 8)  # imports are not counted
    tracemalloc.start()
    codes = codes_of(cli, next(Path().glob("flat.*")), "--crop", 8)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(codes) == 400 and peak < 55e6


def test_any_lossless_format_in_any_case(cli, clean):
    save("d", named("0.Png", "1.webp", "2.BMP", "3.tif", "4.ppm", "5.png"), lossless=True)
    os.rename("d/5.png", "d/5.jpg")
    assert_same_codes(codes_of(cli, "d"), clean)


def test_lossy_formats_are_each_read_once(cli):
    save("d", named("0.JPG", "1.JPEG", "2.jpeg", "3.avif", "4.webp", "5.jpg"))
    assert len(codes_of(cli, "d")) == 6


def test_litter_is_passed_over(cli, clean):
    save("d", IMAGES)
    save("d", {"__MACOSX/a.png": IMAGES[0], ".ipynb_checkpoints/a-checkpoint.png": IMAGES[1]})
    for name in ("._0000.png", ".DS_Store", "Thumbs.db", "0000.txt", "0000.json"):
        Path("d", name).write_bytes(b"not a picture")
    assert_same_codes(codes_of(cli, "d"), clean)


def test_formats_that_cannot_be_read_are_named(cli, encoded):
    save("d", IMAGES)
    for name in ("a.HEIC", "b.exr", "c.dcm"):
        Path("d", name).write_bytes(b"...")
    cli("fid", "d", "d").refused("d/a.HEIC", "d/b.exr", "d/c.dcm", "convert it")
    assert not encoded
    assert cli("fid", "d", "d", "--skip-unreadable", "--json").json["real"]["skipped"] == [
        "a.HEIC",
        "b.exr",
        "c.dcm",
    ]


def test_odd_names(cli, clean):
    names = [
        "-1 [a].png",
        "2 café #%.png",
        "3 猫.png",
        "4<b>'\".png",
        os.fsdecode(b"5\xff.png"),
        "=6.png",
    ]
    save("d [x]", named(*names))
    assert_same_codes(codes_of(cli, "d [x]"), clean)
    assert header().names == [*names[:4], "5\\xff.png", "=6.png"]


def test_links_are_followed_and_loops_end(cli, clean):
    save("elsewhere", IMAGES[:3])
    save("single", IMAGES[3:4])
    save("d/c", IMAGES[4:])
    for link, target in {
        "d/a": "../elsewhere",
        "d/b.png": "../single/0000.png",
        "d/c/loop": "..",
        "d/up": "..",
    }.items():
        os.symlink(target, link)
    assert_same_codes(codes_of(cli, "d"), clean)


def test_fakes_and_reports_inside_real_are_not_real(cli):
    save("real", IMAGES)
    save("real/fake", pictures(4, seed=1))
    for _ in range(2):
        result = cli("compare", "real", "real/fake", "--out", "real/report", "--json").json
        assert (result["real"]["count"], result["fake"]["count"]) == (6, 4)


def test_too_few_images_are_refused_before_the_weights_are_sought(cli, monkeypatch):
    monkeypatch.delenv("FIDWITNESS_ENCODER")
    save("good", IMAGES)
    save("one", IMAGES[:1])
    os.mkdir("empty")
    cli("fid", "good", "absent").refused("absent", "no such file or folder", "Check the path")
    cli("fid", "good", "empty").refused("empty", "no images", "add PNG")
    cli("fid", "one", "good").refused("one", "only one image")
    cli("fid", "good", "one/0000.png").refused("one/0000.png", "only one image")
    cli("fid", "good", "").refused("empty")


@pytest.mark.parametrize("count", [2, 3, 5, 7])
def test_a_handful_of_images_works_and_says_so(cli, count):
    result = cli(
        "compare", save("a", pictures(count)), save("b", pictures(2, seed=1)), "--json"
    ).json
    assert result["frechet_distance"] > 0
    assert "few-images" in [check["kind"] for check in result["checks"]]
    assert {w["side"] for w in result["witnesses"] if not w["significant"]} == {"under", "over"}
    assert result["recall"] is None


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_archives(cli, clean, kind):
    save("top/d", named(*(f"{'ab'[i // 3]}/{i}.png" for i in range(6))))
    Path("top/d/._x.png").write_bytes(b"x")
    assert_same_codes(codes_of(cli, shutil.make_archive("packed", kind, "top")), clean)
    assert header().labels == list("aaabbb")


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_archives_cut_short(cli, kind):
    path = Path(shutil.make_archive("packed", kind, save("d", IMAGES)))
    cut = tarfile.open(path).getmembers()[4].offset if kind == "tar" else path.stat().st_size // 2  # noqa: SIM115
    path.write_bytes(path.read_bytes()[:cut])
    cli("fid", path, "d").refused(path.name, "pack it again")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_stylegan_labels_as_they_are_saved(cli, clean, encoding):
    names = [f"00000/img{i:08}.png" for i in range(6)]
    table = json.dumps({"labels": [[name, i % 2] for i, name in enumerate(names)]}, indent=1)
    (save("d", named(*names)) / "dataset.json").write_bytes(
        table.replace("\n", "\r\n").encode(encoding)
    )
    for source in ("d", shutil.make_archive("packed", "zip", "d")):
        assert_same_codes(codes_of(cli, source), clean)
        assert header().labels == list("010101")
    for damaged in ('{"labels": [', f"// by hand\n{table}"):
        Path("d/dataset.json").write_text(damaged)
        cli("fid", "d", "d").refused("dataset.json", "Mend the file")


@pytest.mark.parametrize(
    "array",
    [
        IMAGES,
        IMAGES.transpose(0, 3, 1, 2),
        np.asfortranarray(IMAGES),
        IMAGES.astype(np.int64),
        IMAGES.astype(np.uint16) * 257,
        IMAGES.astype(np.float32),
        IMAGES / 255,
        (IMAGES / 127.5 - 1).astype(np.float32),
        np.dstack([IMAGES.reshape(6, -1, 3), np.full((6, 1024, 1), 255, np.uint8)]).reshape(
            6, 32, 32, 4
        ),
    ],
    ids=["nhwc", "nchw", "fortran", "int64", "uint16", "0..255", "0..1", "-1..1", "rgba"],
)
def test_arrays(cli, clean, array):
    np.save("a.npy", array)
    np.savez_compressed("a.npz", array, np.arange(6) % 3)
    for source in ("a.npy", "a.npz"):
        assert_same_codes(codes_of(cli, source), clean)
    assert header().labels == list("012012")


@pytest.mark.parametrize("shape", [(6, 32, 32), (6, 32, 32, 1), (6, 1, 32, 32)])
def test_grey_arrays(cli, shape):
    np.save("a.npy", IMAGES[..., 0].reshape(shape))
    assert_same_codes(codes_of(cli, "a.npy"), codes_of(cli, save("d", IMAGES[..., 0])))


def test_an_ambiguous_float_range_must_be_named(cli):
    bright = IMAGES // 2 + 128
    np.save("a.npy", bright / 255)
    cli("fid", "a.npy", "a.npy").refused("a.npy", "--pixel-range")
    assert_same_codes(
        codes_of(cli, "a.npy", "--pixel-range", "0..1"), codes_of(cli, save("d", bright))
    )
    assert not np.allclose(codes_of(cli, "a.npy", "--pixel-range=-1..1"), codes_of(cli, "d"))


def test_arrays_that_are_neither_images_nor_codes(cli):
    cases = {
        "one.npy": (IMAGES[0], "not a stack of images"),
        "objects.npy": (np.array([{}, {}]), "never loaded"),
        "nan.npy": (np.array([[1, 2], [np.nan, 3]]), "row 1"),
        "wide.npy": (np.zeros((2, 20_000)), "limit"),
    }
    for name, (array, phrase) in cases.items():
        np.save(name, array)
        cli("fid", name, name).refused(name, phrase)
    np.save("cut.npy", IMAGES)
    os.truncate("cut.npy", 9000)
    cli("fid", "cut.npy", "cut.npy").refused("cut.npy", "cut short")
    Path("stats.pkl").touch()
    cli("fid", "stats.pkl", "stats.pkl").refused("stats.pkl", "never loaded")


def test_an_adm_reference(cli, stand_in):
    options = ["--encoder", "inception-fid", "--weights", stand_in]
    whole = codes_of(cli, save("whole", pictures(12)), "--resize", "tensorflow", *options)
    np.savez(
        "adm.npz", arr_0=IMAGES, mu=whole.mean(0), sigma=np.cov(whole.T), mu_s=[0], sigma_s=[0]
    )
    fake = save("fake", pictures(6, seed=1))

    result = cli("compare", "adm.npz", fake, "--json", *options).json

    expected = cli("fid", "whole", fake, "--resize", "tensorflow", "--json", *options).json
    assert result["frechet_distance"] == pytest.approx(expected["frechet_distance"], rel=1e-4)
    assert (result["protocol"]["resize"], result["real"]["count"]) == ("tensorflow", 6)
    assert "adm-reference" in [check["kind"] for check in result["checks"]]
    assert result["precision"] is not None
    assert "--resize tensorflow" in cli("fid", "adm.npz", fake, *options).err
    cropped = cli("fid", "adm.npz", fake, "--crop", 16, "--json", *options)
    assert cropped.json["real"]["count"] == 6 and "only its images" in cropped.err


@pytest.mark.parametrize(
    "text",
    [
        '{"labels": ["cat", "dog"]}',
        '{"labels": ["ab", "cd"]}',
        '{"labels": {"cat": 0}}',
        '{"labels": [[0, 0, 9, 9]]}',
        '{"labels": 2}',
        '{"labels": [1]}\n{"labels": [0]}\n',
        '{"labels": [[0, "cat"], [1, "dog"]],}',
        "name: pets",
        "",
    ],
)
def test_a_dataset_json_that_is_not_stylegans_is_passed_over(cli, clean, text):
    folder = save("d", named(*(f"{'ab'[i // 3]}/{i}.png" for i in range(6))))
    (folder / "dataset.json").write_text(text)
    for source in (folder, shutil.make_archive("packed", "zip", "d")):
        assert_same_codes(codes_of(cli, source), clean)
        assert header().labels == list("aaabbb")


@pytest.mark.parametrize(
    "names", [("images", "samples"), ("arr_0", "arr_1"), ("x", "y"), ("samples", "originals")]
)
def test_two_arrays_of_images_are_ambiguous(cli, names):
    for other in (IMAGES[::-1], IMAGES.transpose(0, 3, 1, 2) / 255, IMAGES[:, ::2, ::2]):
        np.savez("both.npz", **dict(zip(names, (IMAGES, other), strict=True)))
        cli("fid", "both.npz", "both.npz").refused("both.npz", ", ".join(names))
    np.savez("codes.npz", **dict.fromkeys(names, np.eye(6)))
    cli("fid", "codes.npz", "codes.npz").refused("codes.npz", ", ".join(names))


@pytest.mark.parametrize("name", ["arr_0", "pictures"])
def test_images_are_found_among_what_comes_with_them(cli, clean, name):
    extras = {"ids": np.arange(6), "z": np.ones((6, 8)), "prompts": np.array([{}] * 6)}
    latents = {"latents": np.ones((6, 4, 8, 8))} if name == "arr_0" else {}
    np.savez("a.npz", **{name: IMAGES}, **extras, **latents)
    assert_same_codes(codes_of(cli, "a.npz"), clean)


def test_adm_statistics_without_images(cli, stand_in):
    options = ["--encoder", "inception-fid", "--weights", stand_in]
    whole = codes_of(cli, save("whole", pictures(12)), "--resize", "tensorflow", *options)
    np.savez("adm.npz", mu=whole.mean(0), sigma=np.cov(whole.T), mu_s=[0], sigma_s=[0])

    result = cli("fid", "adm.npz", "whole", "--json", *options).json

    assert result["protocol"]["resize"] == "tensorflow" and result["frechet_distance"] < 1e-4
    assert "adm-reference" in [check["kind"] for check in result["checks"]]
    cli("stats", "whole", "--out", "plain.npz", *options)
    cli("fid", "adm.npz", "plain.npz", *options).refused("plain.npz", "--resize tensorflow")
