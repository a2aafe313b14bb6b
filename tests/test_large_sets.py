"""A very large set stays on disk and is sampled. Here "very large" is made small."""

import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import fidwitness
from fidwitness import codeset
from fidwitness.cli import terminal
from fidwitness.maths import progress
from fidwitness.maths.partitions import Partition
from fidwitness.store.on_disk import OnDisk
from tests.support import mixture, pictures, save, save_codes


@pytest.fixture
def large(monkeypatch):
    def above(count, sample):
        monkeypatch.setattr(codeset, "LARGE_SET", count)
        monkeypatch.setattr(codeset, "SAMPLE", sample)
        monkeypatch.setenv("FIDWITNESS_CACHE_DIR", "other-cache")

    return above


def test_slow_steps_show_their_time_left(cli, monkeypatch):
    monkeypatch.setattr(terminal, "_LOG_EVERY", 0.002)
    rng = np.random.default_rng(0)
    sides = [save_codes(name, mixture(rng, 2500)[0]) for name in ("real", "fake")]
    monkeypatch.setattr(progress, "_SLOW", 0)
    said = cli("compare", *sides, "--no-report").err
    assert re.search(r"Searching for neighbours: [\d,]+ of 2,500, .* images/s, \d+ s left", said)
    assert re.search(r"Testing against chance: [\d,]+ of 9,999, .* shuffles/s, \d+ s left", said)


def test_a_large_set_without_room_names_the_option(cli, large):
    large(50, 20)
    Path("file").touch()
    real = save_codes("real", mixture(np.random.default_rng(0), 100)[0])
    cli("stats", real, "--out", "r.npz", "--cache-dir", "file/cache").refused("--cache-dir")


def test_the_distance_and_the_copies_are_of_all_the_reals(large):
    rng = np.random.default_rng(0)
    real, classes = mixture(rng, 6000, width=96)
    copied = rng.permutation(6000)[:40]
    near = real[copied] + rng.normal(0, 0.02, (40, 96)).astype(np.float32)
    fake = np.vstack([near, mixture(rng, 560, (0, *[1] * 9), 96)[0]])
    exact = fidwitness.compare(source := save_codes("real", real, classes), fake)
    large(5000, 1500)
    fidwitness.stats(source, out="reference.npz", codes="codes.npy")
    assert np.array_equal(np.load("codes.npy"), real)

    for reals in (source, "reference.npz"):
        result = fidwitness.compare(reals, fake, out="out")
        assert result.frechet_distance == pytest.approx(exact.frechet_distance, 1e-9)
        assert result.standard_error == pytest.approx(exact.standard_error, 0.1)
        assert result.noise_floor == pytest.approx(exact.noise_floor, 0.15)
        assert (result.real.count, len(result.real_images.names), result.train) == (
            6000,
            1500,
            None,
        )
        originals = [result.originals[1][row] for row in result.fake_images.copy_of[:40]]
        assert originals == list(map(str, copied)) and result.copies == exact.copies == 40
        assert result.findings[0].label == "class-0"
        assert "sample of 1,500" in Path("out/index.html").read_text()
    assert (
        fidwitness.gate(real[:500], fake[:200], baseline=fake[200:400], train=source).copies == 40
    )


def test_images_are_sampled_and_still_shown(cli, coarse, large):
    images = pictures(120)
    (save("real", images) / "0000-bad.png").write_text("x")
    save("fake", [*(images[:12]), *pictures(12, seed=1)], ".jpg", quality=95)
    options = "--json", "--skip-unreadable"
    exact = cli("compare", "real", "fake", *options).json
    large(100, 60)
    cli("stats", "real", "--out", "real.npz", "--thumbnails", *options)
    for reals in ("real", "real.npz"):
        result = cli("compare", reals, "fake", *options).json
        assert result["frechet_distance"] == pytest.approx(exact["frechet_distance"], 1e-4)
        (copies,) = (check for check in result["checks"] if check["kind"] == "copies")
        assert (
            all(a[:4] == b[:4] for a, b in copies["pairs"]) and "a real image" in copies["message"]
        )
        assert result["copies"] >= 0.8 * exact["copies"] > 4


def test_the_codes_are_never_all_in_memory(large):
    np.save("codes.npy", np.random.default_rng(0).random((40_000, 256), np.float32))  # 41 MB
    large(5000, 1000)
    fidwitness.stats(np.ones((3, 4)), out="imports.npz")
    tracemalloc.start()
    fidwitness.stats("codes.npy", out="reference.npz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25e6


def test_an_array_on_disk_acts_as_one_in_memory(tmp_path):
    rng = np.random.default_rng(0)
    ours, theirs = OnDisk(tmp_path, (50, 3), np.float32), np.zeros((50, 3), np.float32)
    for _ in range(30):
        rows = (
            rng.permutation(50)[: rng.integers(20)]
            if rng.random() < 0.5
            else slice(*sorted(rng.integers(50, size=2)))
        )
        ours[rows] = theirs[rows] = rng.random(theirs[rows].shape, np.float32)
        assert np.array_equal(ours[rows], theirs[rows]) and np.array_equal(list(ours), theirs)
    assert np.array_equal(ours.view([3, 4, 9])[1:], theirs[[4, 9]])


def test_no_probability_is_subnormal_even_when_squared():
    found = Partition(np.arange(400.0)[None], np.zeros(400)).probabilities(np.ones((1, 1)))
    assert (found[found > 0] ** 2).min() > np.finfo(
        np.float32
    ).tiny and found.sum() == pytest.approx(1)
