"""Reweighting recovers planted shares, and writes only where it may."""

import csv
from pathlib import Path

import numpy as np
import pytest

import fidwitness
from fidwitness.maths import reweighting
from tests.support import mixture, pictures, save, save_codes


@pytest.fixture
def skewed():
    """Even reals, and fakes of which three quarters are class 0. Returns the fakes' classes too."""
    rng = np.random.default_rng(0)
    fakes, classes = mixture(rng, 800, shares=(9, 1, 1, 1))
    return (
        save_codes("real", *mixture(rng, 800, shares=(1,) * 4)),
        save_codes("fake", fakes),
        classes,
    )


def read(path="weights.csv"):
    with open(path, newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["image", "weight"]
    return {name: float(weight) for name, weight in rows}


@pytest.mark.parametrize("kernel", ["linear", "gaussian"])
def test_weights_undo_a_planted_imbalance(cli, skewed, kernel):
    real, fake, classes = skewed

    result = cli(
        "reweight",
        real,
        fake,
        "--out",
        "weights.csv",
        "--kernel",
        kernel,
        "--select",
        100,
        "--json",
    ).json

    weights = np.array(list(read().values()))
    assert weights.min() >= 0 and weights.sum() == pytest.approx(1, abs=1e-7)
    # Class 0 keeps a little more than its due, as it offers most images to fit the noise with.
    assert np.bincount(classes, weights) == pytest.approx([0.25] * 4, abs=0.08)
    assert result["distance_after"] < 0.2 * result["distance_before"]
    assert result["effective_sample_size"] == pytest.approx(1 / np.sum(weights**2))
    assert result["effective_sample_size"] > 150  # the best possible is about 340
    selected = Path(result["selection"]).read_text().split()
    assert selected == result["selected"] and len(set(selected)) == 100
    assert np.bincount(classes[list(map(int, selected))]) == pytest.approx([25] * 4, abs=8)
    assert (classes[list(map(int, result["lightest"]))] == 0).all()
    assert "fid" not in result and Path(result["sheet"]).exists()


def test_the_distances_are_those_of_the_weights():
    rng = np.random.default_rng(0)
    real, fake = rng.normal(size=(200, 2)) * [1, 0.3], rng.normal(size=(300, 2))
    result = fidwitness.reweight(real, fake)
    angles = np.linspace(0, np.pi, 5000)
    x, y = (side @ [np.cos(angles), np.sin(angles)] for side in (real, fake))
    for weights, value in ((None, result.distance_before), (result.weights, result.distance_after)):
        gaps = np.sqrt(np.mean(x**2, axis=0)) - np.sqrt(np.average(y**2, axis=0, weights=weights))
        assert value == pytest.approx(np.abs(gaps).max(), rel=1e-3, abs=1e-6)
    assert result.distance_after < 0.02 < 0.6 < result.distance_before
    assert fidwitness.reweight(real, real).effective_sample_size == pytest.approx(200)


def test_weights_stay_spread_where_a_handful_could_match_the_moments():
    rng = np.random.default_rng(0)
    turns = rng.uniform(0, 2 * np.pi, 500)
    ring = 0.7 * np.stack([np.cos(turns), np.sin(turns)], axis=1)
    result = fidwitness.reweight(ring, rng.uniform(-1, 1, (500, 2)))
    assert result.distance_after < 0.05 * result.distance_before
    assert result.effective_sample_size > 250


def test_a_large_selection_is_as_good_as_the_obvious_one_and_twins_weigh_the_same():
    rng = np.random.default_rng(0)
    real, fake = rng.normal(size=(200, 8)), rng.normal(size=(100, 8)) + 3 * np.eye(8)[0]
    fake = np.vstack([fake, fake])
    result = fidwitness.reweight(real, fake, select=100)
    obvious = fidwitness.reweight(real, fake[np.argsort(fake[:, 0])[:100]]).distance_before
    assert result.selected_distance < 1.15 * obvious  # all the fakes give 1.6 times
    assert result.weights[:100] == pytest.approx(result.weights[100:])
    with pytest.raises(fidwitness.InputError, match="whole number"):
        fidwitness.reweight(real, fake, select=2.5)


def test_it_says_when_the_fakes_lack_the_class():
    rng = np.random.default_rng(0)
    real, fake = mixture(rng, 200, (1,))[0], mixture(rng, 200, (0, 1, 1))[0]
    assert [check.kind for check in fidwitness.reweight(real, fake).checks] == ["little-gain"]


def test_a_label_aims_at_one_class(cli, skewed):
    real, fake, classes = skewed
    assert cli("reweight", real, fake, "--out", "weights.csv", "--label", "class-2").code == 0
    assert np.bincount(classes, list(read().values()))[2] > 0.9
    cli("reweight", real, fake, "--out", "w.csv", "--label", "cat").refused("real.npz", "class-3")
    cli("reweight", real, fake, "--out", "w.csv", "--select", 801).refused("--select 801", "800")


@pytest.mark.parametrize("seed", range(8))
def test_a_selection_is_distinct_and_beats_drawing_by_the_weights(seed):
    rng = np.random.default_rng(seed)
    points, weights = mixture(rng, 300, width=6)[0].astype(float), rng.dirichlet(np.full(300, 2))
    target, equal = points.T * weights @ points, np.full(40, 1 / 40)
    rows = reweighting.select(target, points, weights, 40, rng)
    drawn = rng.choice(300, 40, replace=False, p=weights)
    ours, chance = (reweighting.distance(target, points[some], equal) for some in (rows, drawn))
    assert len(set(rows)) == 40 and ours < chance / 2


def test_output_inside_a_source_is_never_read_and_other_files_are_kept(cli, coarse, encoded):
    save("real", pictures(6))
    save("fake", {f"={i}.png": image for i, image in enumerate(pictures(6, seed=1))})
    Path("notes.csv").write_text("a,b\n")
    cli("reweight", "real", "fake", "--out", "notes.csv").refused("notes.csv", "other data")
    cli("reweight", "real", "fake", "--out", "w.csv", "--label", "x").refused("no labels")
    assert not encoded and Path("notes.csv").read_text() == "a,b\n"
    for options in (["--select", 2], []):
        assert cli("reweight", "real", "fake", "--out", "fake/w.csv", *options).code == 0
        assert list(read("fake/w.csv")) == [f"'={i}.png" for i in range(6)]
        assert Path("fake/w-report/selected.txt").exists() == bool(options)
