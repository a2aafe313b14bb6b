"""Reference files, peers' statistics files, and the stored formats of released versions."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fidwitness.protocol import Protocol
from fidwitness.sources.facts import FACTS
from fidwitness.sources.summaries import SUMMARIES
from fidwitness.store.cache import Cache
from fidwitness.store.shards import Shards
from tests.support import ROOT, SAMPLES, codes_of, mixture, pictures, save, save_codes

STORED = ROOT / "tests" / "stored"


def without_sources(result):
    return result | {side: result[side] | {"source": None} for side in ("real", "fake")}


def test_a_reference_file_gives_what_its_folder_gives(cli, samples, monkeypatch):
    expected = without_sources(cli("compare", *samples, "--json").json)
    for name, source in zip(("real.npz", "fake.npz"), samples, strict=True):
        cli("stats", source, "--out", name)
    for sides in (("real.npz", samples[1]), ("real.npz", "fake.npz")):
        shutil.rmtree(Path(cli("cache", "info", "--json").json["path"], "format-1", "comparisons"))
        if sides[1] == "fake.npz":
            monkeypatch.setenv("FIDWITNESS_CACHE_DIR", "empty")  # as on another machine
        assert without_sources(cli("compare", *sides, "--json").json) == expected
    assert cli("fid", "real.npz", "fake.npz", "--json").json["frechet_distance"] == pytest.approx(
        expected["frechet_distance"], rel=1e-9
    )


def test_pixels_are_stored_only_on_request(cli, shallow):
    save("real", {f"secret-{i}.png": image for i, image in enumerate(pictures(12))})
    save("fake", pictures(12, seed=1))
    members, pages = {}, {}
    for option in ("--seed=0", "--thumbnails", "--moments-only"):
        cli("stats", "real", "--out", "real.npz", option)
        members[option] = set(np.load("real.npz").files) - {"fidwitness", "mu", "sigma"}
        assert cli("compare", "real.npz", "fake").code == 0
        pages[option] = Path("fidwitness-report/index.html").read_text()
    assert members == {
        "--seed=0": {"codes", "digests", "facts", "summaries"},
        "--thumbnails": {"codes", "digests", "facts", "summaries", "thumbnails", "thumbnail_ends"},
        "--moments-only": set(),
    }
    assert "secret-1.png" in pages["--seed=0"] and 'alt="secret' not in pages["--seed=0"]
    assert 'alt="secret' in pages["--thumbnails"]
    assert b"secret" not in Path("real.npz").read_bytes()


def test_options_follow_the_reference_and_may_not_contradict_it(cli, monkeypatch):
    save("real", pictures(4))
    save("fake", pictures(4, seed=1))
    cli("stats", "real", "--out", "clean.npz", "--resize", "clean", "--dims", 64)
    cli("stats", "fake", "--out", "plain.npz", "--dims", 64)
    monkeypatch.delenv("FIDWITNESS_ENCODER")
    assert cli("fid", "clean.npz", "fake", "--json").json["protocol"]["resize"] == "clean"
    cli("fid", "clean.npz", "fake", "--resize", "tensorflow").refused(
        "clean.npz", "resize clean against tensorflow"
    )
    cli("fid", "clean.npz", "plain.npz").refused("plain.npz", "resize pytorch-fid against clean")
    cli("fid", save_codes("codes", np.eye(64)), "fake").refused("fake", "codes")


def test_other_weights_than_the_references_are_refused(cli, shallow, stand_in):
    import torch

    state = torch.load(stand_in, weights_only=True)
    torch.save(state | {"fc.bias": state["fc.bias"] + 1}, "other.pth")
    options = ["--encoder", "inception-fid", "--weights"]
    cli("stats", save("real", pictures(4)), "--out", "real.npz", *options, stand_in)
    cli("fid", "real.npz", "real", *options, "other.pth").refused("real.npz", "weights_sha256")


def test_a_peers_file_gives_what_moments_allow(cli, shallow, stand_in):
    options = ["--encoder", "inception-fid", "--weights", stand_in]
    real, fake = save("real", pictures(20)), save("fake", pictures(20, seed=1) // 2)
    codes = codes_of(cli, real, *options)
    np.savez_compressed("peer.npz", mu=codes.mean(axis=0), sigma=np.cov(codes.T))
    whole = cli("compare", real, fake, "--json", *options).json

    result = cli("compare", "peer.npz", fake, "--json", *options).json

    assert result["frechet_distance"] == pytest.approx(whole["frechet_distance"], rel=1e-5)
    assert result["max_sliced_bures"] == pytest.approx(whole["max_sliced_bures"], rel=0.05)
    assert [result[name] for name in ("kid", "precision", "noise_floor")] == [None] * 3
    assert all(
        w["p_value"] is None and not w["real_images"] and len(w["fake_images"]) == 10
        for w in result["witnesses"]
    )
    said = {check["kind"]: check["message"] for check in result["checks"]}["unrecorded-statistics"]
    assert all(words in said for words in ("--resize pytorch-fid", "tensorflow for", "clean for"))
    cli("fid", "peer.npz", fake).refused("peer.npz", "inception-fid")


def test_two_peer_files_need_no_weights(cli, monkeypatch):
    monkeypatch.delenv("FIDWITNESS_ENCODER")
    np.savez("a.npz", mu=np.zeros(192), sigma=np.eye(192))
    np.savez("b.npz", mu=np.full(192, 0.5, np.float32), sigma=4 * np.eye(192, dtype=np.float32))
    assert cli("fid", "a.npz", "b.npz", "--dims", 192).out == "FID:  240.0000\n"
    assert cli("compare", "a.npz", "b.npz", "--json").json["frechet_distance"] == pytest.approx(240)
    np.savez("c.npz", mu=np.zeros(192), sigma=np.full((192, 192), np.nan))
    cli("fid", "a.npz", "c.npz").refused("c.npz", "NaN")


@pytest.mark.parametrize(("width", "name"), [(768, "Frechet distance (unknown)"), (2048, "FID")])
def test_only_moments_of_the_last_layer_are_called_fid(cli, monkeypatch, width, name):
    monkeypatch.delenv("FIDWITNESS_ENCODER")
    for file, mean in (("a.npz", 0), ("b.npz", 1)):
        np.savez(file, mu=np.full(width, mean), sigma=np.eye(width, dtype=np.float32))
    assert cli("fid", "a.npz", "b.npz").out == f"{name}:  {width}.0000\n"
    result = cli("fid", "a.npz", "b.npz", "--dims", width, "--json").json
    assert result["fid"] == (result["frechet_distance"] if name == "FID" else None)


def test_save_stats_writes_a_file_fit_to_publish(cli):
    save("real", {f"secret/{i}.png": image for i, image in enumerate(pictures(20))})
    assert "nothing about any one image" in cli("fid", "--save-stats", "real", "real.npz").out
    file = np.load("real.npz")
    header = json.loads(file["fidwitness"].tobytes())
    assert set(file.files) == {"fidwitness", "mu", "sigma"} and header["inception_score"] is None
    assert b"secret" not in Path("real.npz").read_bytes()
    cli("fid", "real.npz", "real", "--resize", "clean").refused("resize pytorch-fid against clean")


def test_stats_says_what_its_file_holds(cli, shallow):
    arguments = "stats", save("real", pictures(3)), "--out", "real.npz"
    assert "each image's name, features, hash," in cli(*arguments).out
    assert "power spectrum, thumbnail" in cli(*arguments, "--thumbnails").out
    assert cli(*arguments, "--moments-only", "--json").json["per_image"] == []


def test_stats_never_overwrites_other_data(cli, shallow):
    np.savez("samples.npz", pictures(3))
    before = Path("samples.npz").read_bytes()
    cli("fid", "--save-stats", save("real", pictures(3)), "samples.npz").refused(
        "samples.npz", "other data"
    )
    cli("stats", "samples.npz", "--out", "samples.npz").refused("source itself")
    assert Path("samples.npz").read_bytes() == before


def test_damaged_references_give_the_right_result_or_an_error(cli):
    rng = np.random.default_rng(0)
    real, fake = (save_codes(name, mixture(rng, 12, width=4)[0]) for name in "ab")
    cli("stats", real, "--out", "real.npz")
    whole, refusals = Path("real.npz").read_bytes(), 0
    expected = cli("compare", "real.npz", fake, "--json", "--no-report").json
    for _ in range(300):
        data, place = bytearray(whole), int(rng.integers(len(whole)))
        data[place] ^= 1 << int(rng.integers(8))
        Path("real.npz").write_bytes(data if rng.random() < 0.9 else whole[:place])
        outcome = cli("compare", "real.npz", fake, "--json", "--no-report")
        if outcome.code:
            outcome.refused("real.npz")
            refusals += 1
        else:
            assert outcome.json == expected
    assert refusals > 150


def test_a_later_format_asks_for_an_upgrade(cli):
    np.savez("new.npz", fidwitness=np.frombuffer(b'{"format": 2}', np.uint8))
    cli("fid", "new.npz", "new.npz").refused("new.npz", "Upgrade")


# The files under tests/stored were written by a released version. Never regenerate them.


def test_format_1_references_open(cli):
    then = json.loads((STORED / "result-1.json").read_text())
    now = cli(
        "compare", STORED / "reference-1.npz", STORED / "reference-1-thumbnails.npz", "--json"
    ).json
    assert now["frechet_distance"] == pytest.approx(then["frechet_distance"], rel=1e-9)
    assert (
        now["protocol"] == then["protocol"] | {"crop_style": None}
        and now["precision"] == then["precision"]
    )
    assert now.keys() >= then.keys() and now["witnesses"][0].keys() >= then["witnesses"][0].keys()
    assert now["classes"][0]["label"] == "bag"
    assert 'alt="000.png"' in Path("fidwitness-report/index.html").read_text()
    moments = cli(
        "fid", STORED / "reference-1-moments.npz", STORED / "reference-1-thumbnails.npz", "--json"
    ).json
    assert moments["frechet_distance"] == pytest.approx(then["frechet_distance"], rel=1e-6)


def test_stored_categories_open(cli):
    """Release 0.7.0 added them, within format 1."""
    sides = STORED / "reference-1-categories.npz", STORED / "reference-1-summaries.npz"
    rows = cli("compare", *sides, "--json").json["attributes"]
    assert [(row["column"], row["value"], row["real_share"]) for row in rows] == [
        ("kind", "bag", 0.75),
        ("kind", "dress", 0.25),
        ("worn", "yes", 0.25),
    ]


def test_stored_summaries_are_those_of_their_images(cli, shallow):
    """Release 0.5.0 added them to reference files and the cache, within format 1."""
    stored = np.load(STORED / "reference-1-summaries.npz")
    names = json.loads(stored["fidwitness"].tobytes())["names"]
    save("real", {name: Image.open(SAMPLES / "real" / name) for name in names})
    result = cli("compare", STORED / "reference-1-summaries.npz", "real", "--json").json
    assert "older-reference" not in [check["kind"] for check in result["checks"]]
    assert result["frechet_distance"] < 1e-4

    summaries = np.zeros(len(names), SUMMARIES)
    store = Shards(Cache(Path(shutil.copytree(STORED / "cache-1", "old"))), "summaries-1-0")
    assert store.fetch(stored["digests"], summaries=summaries).all()
    assert np.array_equal(summaries, stored["summaries"])
    cli("stats", "real", "--out", "now.npz")
    for name in SUMMARIES.names:
        assert np.load("now.npz")["summaries"][name] == pytest.approx(summaries[name], abs=1)


def test_a_format_1_cache_opens():
    reference = np.load(STORED / "reference-1.npz")
    protocol = Protocol(**json.loads((STORED / "result-1.json").read_text())["protocol"])
    codes, facts = np.zeros_like(reference["codes"]), np.zeros(len(reference["codes"]), FACTS)
    store = Shards(Cache(Path(shutil.copytree(STORED / "cache-1", "old"))), f"codes-{protocol.key}")
    assert store.fetch(reference["digests"], codes=codes, facts=facts).all()
    assert np.array_equal(codes, reference["codes"]) and np.array_equal(facts, reference["facts"])
