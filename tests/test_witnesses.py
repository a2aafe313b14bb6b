"""The paper's witnesses: its theorems, independent solvers, and planted classes through the CLI."""

from pathlib import Path

import numpy as np
import ot
import pytest
from scipy.linalg import eigh
from scipy.optimize import check_grad
from scipy.spatial.distance import cdist, pdist
from sklearn.linear_model import LogisticRegression

import fidwitness
from fidwitness.maths import kernels
from fidwitness.maths.slices import frechet, w2
from fidwitness.maths.slices.base import Sample
from fidwitness.methods import KERNELS, WITNESSES
from tests.support import mixture, save_codes

ANGLES = np.linspace(0, np.pi, 2000)
CIRCLE = np.stack([np.cos(ANGLES), np.sin(ANGLES)], axis=1)


def random_pair(seed, width=None):
    rng = np.random.default_rng(seed)
    width = width or int(rng.integers(1, 25))
    return [
        rng.standard_t(4, (rng.integers(3, 40), width)) @ rng.normal(size=(width, width))
        + rng.normal(size=width) * rng.integers(2)
        for _ in "rf"
    ]


@pytest.mark.parametrize("seed", range(24))
def test_theorems_1_to_3(seed):
    sets = random_pair(seed)
    if seed % 2:
        sets = list(map(kernels.Features.fit(sets, np.random.default_rng(0)), sets))
    found = {name: WITNESSES[name].fit(*sets) for name in ("bures-raw", "tv", "frechet", "w2")}
    bures = found["bures-raw"].distance * (1 - 1e-6)
    assert 0 < bures**2 <= 2 * found["tv"].distance
    assert bures <= found["frechet"].distance <= found["frechet"].upper_bound
    assert bures <= found["w2"].distance
    # The paper's proof puts the upper Fréchet form below W2 too; only this holds, slice by slice.
    real, fake = map(Sample, sets)
    w = found["frechet"].directions["under"]
    gap = np.sqrt(np.mean(real.along(w) ** 2)) - np.sqrt(np.mean(fake.along(w) ** 2))
    along = [module.objective(real, fake)(w)[0] for module in (frechet, w2)]
    assert gap**2 <= along[0] * (1 + 1e-6) <= along[1] * (1 + 2e-6)


@pytest.mark.parametrize("seed", range(6))
def test_each_distance_against_a_grid_of_angles(seed):
    real, fake = random_pair(seed, width=2)
    x, y = real @ CIRCLE.T, fake @ CIRCLE.T
    squares = np.mean(x**2, axis=0), np.mean(y**2, axis=0)
    shift, spread = x.mean(0) - y.mean(0), x.std(0) - y.std(0)
    expected = {
        "bures-raw": np.sqrt(squares[0]) - np.sqrt(squares[1]),
        "tv": (squares[0] - squares[1]) / 2,
        "mean": shift,
        "frechet": np.hypot(shift, spread),
        "w2": np.sqrt(ot.wasserstein_1d(x, y, p=2)),
    }
    for name, values in expected.items():
        found = WITNESSES[name].fit(real, fake).distance
        assert found == pytest.approx(np.abs(values).max(), rel=2e-3), name
    upper = np.hypot(np.abs(shift).max(), np.abs(spread).max())
    assert WITNESSES["frechet"].fit(real, fake).upper_bound == pytest.approx(upper, rel=1e-3)


@pytest.mark.parametrize("module", [frechet, w2])
def test_gradients(module):
    along = module.objective(*map(Sample, random_pair(0, width=5)))
    w = np.random.default_rng(0).normal(size=5)
    error = check_grad(lambda w: along(w)[0], lambda w: along(w)[1], w)
    assert error < 1e-5 * np.linalg.norm(along(w)[1])


def test_logistic_matches_scikit_learn():
    real, fake = random_pair(1, width=6)
    pooled = np.vstack([real, fake]) - (real.mean(0) + fake.mean(0)) / 2
    pooled /= np.sqrt(np.mean(np.sum(pooled**2, axis=1)))
    model = LogisticRegression(class_weight="balanced", tol=1e-9)
    theirs = model.fit(pooled, np.arange(len(pooled)) < len(real)).coef_[0]
    ours = WITNESSES["logistic"].fit(real, fake).directions["under"]
    assert ours == pytest.approx(theirs / np.linalg.norm(theirs), abs=1e-3)


def test_kernel_witnesses_solve_the_papers_dual_problems():
    real, fake = random_pair(2, width=4)
    pooled = np.vstack([real, fake])
    gram = np.exp(-cdist(pooled, pooled, "sqeuclidean") / (2 * np.median(pdist(pooled)) ** 2))
    rows = np.split(gram, [len(real)])
    a, b = (part.T @ part / len(part) for part in rows)
    best = 0
    for gamma in np.linspace(0.01, 1, 300):  # Algorithm 1
        for heavy, light in ((a, b), (b, a)):
            alpha = eigh(gamma * heavy - light, gram + 1e-9 * np.eye(len(gram)))[1][:, -1]
            best = max(best, np.sqrt(alpha @ heavy @ alpha) - np.sqrt(abs(alpha @ light @ alpha)))
    contrast = np.r_[np.full(len(real), 1 / len(real)), np.full(len(fake), -1 / len(fake))]

    for witness, expected in (("bures-raw", best), ("mean", np.sqrt(contrast @ gram @ contrast))):
        result = fidwitness.compare(real, fake, witness=witness, kernel="gaussian")
        assert result.witness_distance == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("witness", WITNESSES)
def test_every_witness_shows_a_lost_class(cli, witness, kernel):
    rng = np.random.default_rng(0)
    codes, labels = mixture(rng, 400, shares=(1,) * 5)
    sides = (
        save_codes("real", codes, labels),
        save_codes("fake", mixture(rng, 350, (0, 1, 1, 1, 1))[0]),
    )

    result = cli("compare", *sides, "--witness", witness, "--kernel", kernel, "--json").json

    under, over = result["witnesses"]
    assert (under["significant"], under["label"], over["significant"]) == (True, "class-0", False)
    assert under["p_value"] < 0.001 and under["real_share"] > 3 * under["fake_share"]
    assert (labels[list(map(int, under["real_images"]))] == 0).all()
    assert (under["frechet_share"] is None) == (kernel == "gaussian")
    assert (result["witness"], result["kernel"]) == (witness, kernel)
    assert all(Path("fidwitness-report", w["sheet"]).exists() for w in (under, over))
    if kernel == "linear" and witness.startswith("bures"):
        assert result["witness_distance"] == pytest.approx(max(result["max_sliced_bures"].values()))


def test_a_witness_is_seldom_a_finding_between_like_samples():
    rng = np.random.default_rng(0)
    found = [
        fidwitness.compare(*(mixture(rng, 38, width=40)[0] for _ in "rf"), witness="mean").findings
        for _ in range(30)
    ]
    assert sum(map(bool, found)) <= 3


@pytest.mark.parametrize("witness", list(WITNESSES))
def test_degenerate_sets(witness):
    some, same = np.random.default_rng(0).normal(size=(30, 5)), np.ones((30, 5))
    for kernel in KERNELS:
        for real, fake in ((some, some), (same, same), (some[:2], some[2:5]), (some, same)):
            result = fidwitness.compare(real, fake, witness=witness, kernel=kernel)
            assert (result.witness_distance < 1e-3) == (real is fake)
            assert real is not fake or not result.findings


def test_bad_requests(cli):
    codes = save_codes("codes", np.random.default_rng(0).normal(size=(30, 5)))
    cli("compare", "missing", "missing", "--witness", "w1").refused("--witness w1", "logistic")
    cli("compare", codes, codes, "--kernel", "rbf").refused("--kernel rbf", "gaussian")
    cli("stats", codes, "--out", "moments.npz", "--moments-only")
    cli("compare", "moments.npz", codes, "--witness", "tv").refused("moments.npz", "only moments")
