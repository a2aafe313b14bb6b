import csv
from pathlib import Path

import numpy as np
import pytest

import fidwitness
from fidwitness.analyse import compare, neighbours
from fidwitness.load import assembling
from tests.support import mixture, pictures, save, save_codes

WHOLE, LOST = (1,) * 10, (0,) + (1,) * 9


@pytest.fixture
def run():
    """Class 0 is lost at step 1000 and back at step 3000."""
    rng = np.random.default_rng(0)
    save_codes("real", *mixture(rng, 600))
    steps = {80: WHOLE, 900: WHOLE, 1000: LOST, 2000: LOST, 3000: WHOLE}
    return sorted(
        save_codes(f"step-{step}", mixture(rng, 500, shares)[0]) for step, shares in steps.items()
    )


def test_a_lost_class_is_followed_in_natural_order(cli, run):
    result = cli("batch", "real.npz", *run, "--json").json

    assert [c["fake"]["source"] for c in result["checkpoints"]] == [
        f"step-{step}.npy" for step in (80, 900, 1000, 2000, 3000)
    ]
    events = [
        (mode["label"], event["kind"], event["checkpoint"])
        for mode in result["modes"]
        for event in mode["events"]
    ]
    assert events == [
        ("class-0", "dropped", "step-1000.npy"),
        ("class-0", "recovered", "step-3000.npy"),
    ]
    assert [(rank["rank"], rank["tied"]) for rank in result["ranking"]] == [(1, True)] * 3 + [
        (4, True)
    ] * 2
    page = Path("fidwitness-report/index.html").read_text()
    assert "dropped at step-1000.npy" in page
    for rank in result["ranking"]:
        assert rank["report"] in page and Path("fidwitness-report", rank["report"]).is_file()
    assert Path("fidwitness-report", result["checkpoints"][0]["witnesses"][0]["sheet"]).is_file()


def test_a_report_of_the_users_own_among_the_checkpoints_survives(cli, run):
    cli("compare", "real.npz", run[0], "--out", "out/checkpoints/step-100000")
    for some in (run[:2], run[1:2]):
        assert cli("batch", "real.npz", *some, "--out", "out").code == 0
    assert len(list(Path("out/checkpoints").glob("*/index.html"))) == 2
    assert Path("out/checkpoints/step-100000/index.html").exists()


def test_ranking_is_at_equal_counts():
    rng = np.random.default_rng(0)
    fakes = {
        "few and perfect": mixture(rng, 100)[0],
        "many and worse": mixture(rng, 3000)[0] * 1.17,
    }
    result = fidwitness.batch(mixture(rng, 1000)[0], fakes)
    assert result.checkpoints[0].frechet_distance > result.checkpoints[1].frechet_distance
    assert [rank.name for rank in result.ranking] == list(fakes) and result.common_count == 100


def test_a_bad_checkpoint_does_not_lose_the_others(cli, run):
    Path("step-900.npy").write_bytes(Path("step-900.npy").read_bytes()[:999])
    outcome = cli("batch", "real.npz", *run, "=absent", save_codes("narrow", np.eye(4)))

    outcome.refused("3 of 7", "step-900.npy", "=absent", "narrow.npy")
    assert "step-3000" in outcome.out
    with open("fidwitness-report/checkpoints.csv", newline="") as file:
        rows = {row["checkpoint"]: row for row in csv.DictReader(file)}
    assert (
        sum(bool(row["rank"]) for row in rows.values()) == 4
        and "no such file" in rows["'=absent"]["error"]
    )
    cli("batch", "real.npz", "absent").refused("absent")


def test_a_rerun_does_only_the_new_work(cli, run, monkeypatch):
    cli("batch", "real.npz", *run[:-1])
    pages = {
        path: path.stat().st_mtime_ns
        for path in Path("fidwitness-report").glob("checkpoints/*/index.html")
    }
    analysed, analyse = [], compare.of_codes
    monkeypatch.setattr(
        compare,
        "of_codes",
        lambda pair, *rest: analysed.append(pair.fake.source) or analyse(pair, *rest),
    )
    monkeypatch.setattr(neighbours, "among_reals", lambda *_, **__: pytest.fail("searched again"))

    assert len(cli("batch", "real.npz", *run, "--json").json["checkpoints"]) == 5

    assert analysed == run[-1:]
    touched = [path for path, time in pages.items() if path.stat().st_mtime_ns != time]
    assert (len(pages), len(touched)) == (4, 2)  # its neighbours, which now link to it
    assert all("checkpoints/step-900" in path.read_text() for path in touched)


def test_each_source_is_read_once(run, monkeypatch):
    read, from_codes = [], assembling.from_codes
    monkeypatch.setattr(
        assembling,
        "from_codes",
        lambda source, *rest: read.append(source.name) or from_codes(source, *rest),
    )
    fidwitness.batch("real.npz", run, out="out")
    assert sorted(read) == sorted(["real.npz", *run])


def test_reports_of_checkpoints_that_are_gone_go(cli, run):
    cli("batch", "real.npz", *run[:3])
    first, second, _ = sorted(Path("fidwitness-report/checkpoints").iterdir())
    (first / "notes.txt").write_text("mine")
    cli("batch", "real.npz", run[2])
    assert [path.name for path in first.iterdir()] == ["notes.txt"] and not second.exists()


def test_a_run_larger_than_the_cache_is_not_encoded_again(cli, encoded):
    steps = [save(f"step-{seed}", pictures(20, seed=seed)) for seed in range(4)]
    save("real", pictures(4, seed=9))
    cli("batch", "real", steps[0], "--cache-dir", "sizing")
    sizes = cli("cache", "info", "--json", "--cache-dir", "sizing").json
    limit = (
        sizes["bytes"]
        - sizes["bytes_by_kind"]["classifiers"]
        + 4 * sizes["bytes_by_kind"]["checkpoints"]
    )
    first = cli("batch", "real", *steps, "--cache-limit", limit, "--json").json
    assert len(list(Path("cache").glob("*/codes-*/*"))) < 5
    encoded.clear()
    assert cli("batch", "real", *steps, "--cache-limit", limit, "--json").json == first
    assert not encoded


def test_clusters_are_followed_when_every_class_is_tiny():
    rng = np.random.default_rng(0)
    real = save_codes("real", mixture(rng, 1500)[0], np.arange(1500) % 250)
    assert len(fidwitness.batch(real, [mixture(rng, 100)[0]]).modes) >= 10


def test_moments_as_the_real_side(cli, run):
    cli("stats", "real.npz", "--out", "moments.npz", "--moments-only")
    result = cli("batch", "moments.npz", *run, "--json").json
    assert result["modes"] == [] and result["ranking"][-1]["name"] in (
        "step-1000.npy",
        "step-2000.npy",
    )
