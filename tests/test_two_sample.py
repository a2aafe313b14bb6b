"""The two-sample tests: their statistics, their level, and what they show."""

import csv
from functools import partial

import numpy as np
import ot
import pytest
import torch
from scipy.spatial.distance import cdist, pdist

import fidwitness
from fidwitness import methods
from fidwitness.analyse import two_sample
from fidwitness.maths import kernels, permutation
from fidwitness.maths.two_sample import discrepancy
from tests.support import mixture, save_codes


def gram(first, second, bandwidth):
    return np.exp(-cdist(first, second, "sqeuclidean") / (2 * bandwidth**2))


def test_mmd_over_several_blocks_matches_the_plain_formula():
    rng = np.random.default_rng(0)
    points, is_fake = 50 + rng.normal(size=(1300, 4)), np.arange(1300) >= 900
    points[is_fake] *= 1.005
    sides = permutation.assignments(is_fake, rng)[:3]

    found = discrepancy.estimate(points, sides, [partial(kernels.gaussian, bandwidth=2.0)])

    whole = gram(points, points, 2.0)
    np.fill_diagonal(whole, np.nan)
    for fake, square in zip(sides == 1, found.squares[0], strict=True):
        xx, yy, xy = (
            np.nanmean(whole[a][:, b]) for a, b in ((~fake,) * 2, (fake,) * 2, (~fake, fake))
        )
        assert square == pytest.approx(xx + yy - 2 * xy, abs=1e-7)
    witness = np.nanmean(whole[:, ~is_fake], axis=1) - np.nanmean(whole[:, is_fake], axis=1)
    assert found.witness[0] == pytest.approx(witness, abs=1e-5)
    assert found.norms[0] == pytest.approx(np.sqrt(np.nansum(whole**2)), rel=1e-4)


def test_the_power_criterion_predicts_the_spread_of_mmd():
    rng, ratios, squares = np.random.default_rng(0), [], []
    for _ in range(150):
        points = rng.normal(size=(200, 2)) + np.repeat([[0], [1]], 100, axis=0)
        ratios.append(discrepancy.power(whole := gram(points, points, 1.0)))
        squares.append(
            whole[:100, :100].mean()
            + whole[100:, 100:].mean()
            - 2 * whole[:100, 100:].mean()
            - 0.013
        )
    assert np.mean(ratios) == pytest.approx(np.mean(squares) / np.std(squares) / 10, rel=0.2)


@pytest.mark.parametrize("method", methods.TESTS)
def test_each_method_shows_a_lost_class_and_passes_a_copy(cli, method):
    rng = np.random.default_rng(0)
    codes, labels = mixture(rng, 300, shares=(1,) * 4)
    real = save_codes("real", codes, labels)
    fake = save_codes("fake", mixture(rng, 240, (0, 1, 1, 1))[0])

    result = cli("test", real, fake, "--method", method, "--json").json

    assert result["significant"] and 0 < result["p_value"] <= 0.01
    assert result["telling_real"]["label"] == "class-0"
    assert np.mean(labels[list(map(int, result["telling_real"]["images"]))] == 0) >= 0.9
    assert result["frechet_distance"] == cli("fid", real, fake, "--json").json["frechet_distance"]
    with open("fidwitness-test/images.csv") as file:
        assert len(list(csv.DictReader(file))) == 540
    assert "could not be told apart" in cli("test", real, real, "--method", method).out


@pytest.mark.parametrize("method", methods.TESTS)
@pytest.mark.parametrize("others", [0, 200])
def test_a_collapsed_generator_is_told_apart(method, others):
    real, fake = np.split(mixture(np.random.default_rng(0), 201 + others)[0], [200])
    fake = np.vstack([fake, np.tile(fake[0], (500, 1))])
    assert fidwitness.test(real, fake, method=method).p_value <= 0.01


@pytest.mark.parametrize("method", ["mmd", "mmd-o", "mmd-fuse"])
def test_the_level_holds_with_unequal_counts_and_repeated_reals(method):
    rng = np.random.default_rng(0)
    p_values = [
        fidwitness.test(
            np.repeat(rng.normal(size=(50, 8)), 2, axis=0), rng.normal(size=(25, 8)), method=method
        ).p_value
        for _ in range(40)
    ]
    assert np.sum(np.less_equal(p_values, 0.05)) <= 5 and 0.35 < np.mean(p_values) < 0.65


def test_chosen_bandwidths_see_what_the_median_misses():
    rng = np.random.default_rng(0)
    real, fake = (
        4 * rng.integers(3, size=(400, 2)) + rng.normal(0, s, (400, 2)) for s in (0.2, 0.5)
    )
    p = {
        name: fidwitness.test(real, fake, method=name).p_value for name in ("mmd", "mmd-o", "mmd-d")
    }
    assert p["mmd"] > 0.05 and max(p["mmd-o"], p["mmd-d"]) <= 0.005


@pytest.mark.parametrize("method", ["mmd-d", "c2st"])
def test_learned_tests_repeat_and_leave_a_training_loop_alone(method):
    rng = np.random.default_rng(0)
    real, fake, state = mixture(rng, 60)[0], mixture(rng, 60)[0], torch.get_rng_state()
    plain = fidwitness.test(real, fake, method=method)
    with torch.inference_mode(), torch.autocast("cpu"):
        inside = fidwitness.test(real, fake, method=method, cache_dir="fresh")
    assert inside.statistic == pytest.approx(plain.statistic) and plain.p_value > 0.05
    assert torch.equal(state, torch.get_rng_state())


def test_the_other_distances(cli, monkeypatch):
    rng = np.random.default_rng(0)
    real, fake = rng.normal(size=(60, 3)), rng.normal(size=(50, 3)) * [1, 2, 0.5] + 0.5
    sides = save_codes("real", real), save_codes("fake", fake)

    result = cli("test", *sides, "--gauss-wasserstein", "--sinkhorn", "--json").json

    pooled = np.vstack([real, fake])
    values, vectors = np.linalg.eigh(gram(pooled, pooled, np.median(pdist(pooled))))
    x, y = np.split(vectors * np.sqrt(values.clip(min=0)), [60])
    a, b = ((side - side.mean(0)) / np.sqrt(len(side) - 1) for side in (x, y))
    square = np.sum((x.mean(0) - y.mean(0)) ** 2) + np.sum(a**2) + np.sum(b**2)
    square -= 2 * np.linalg.norm(a @ b.T, "nuc")
    assert result["kernel_gauss_wasserstein"] == pytest.approx(np.sqrt(square), rel=1e-3)
    # With little blur it is close to the exact cost, and a shift adds just its square.
    exact = ot.emd2(ot.unif(60), ot.unif(50), ot.dist(real, fake))
    assert 0.8 * exact < result["sinkhorn_divergence"] < exact
    assert fidwitness.test(real, real + 2, sinkhorn=True).sinkhorn_divergence == pytest.approx(
        12, rel=0.01
    )
    monkeypatch.setattr(two_sample, "find_spec", lambda name: None)
    cli("test", "missing", "missing", "--sinkhorn").refused("pip install pot")


def test_a_test_and_a_comparison_never_replace_each_other(cli):
    sides = [save_codes(name, np.random.default_rng(0).normal(size=(30, 3))) for name in "ab"]
    for first, second in (("test", "compare"), ("compare", "test")):
        assert [cli(first, *sides, "--out", first).code for _ in range(2)] == [0, 0]
        cli(second, *sides, "--out", first).refused(first, "another command's report")


def test_bad_requests(cli):
    few = save_codes("few", np.random.default_rng(0).normal(size=(12, 5)))
    cli("test", few, few, "--method", "t").refused("--method t", "mmd-fuse")
    cli("test", few, few).refused("few.npy", "20 images")
