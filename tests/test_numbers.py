"""Each number against an independent implementation, or a planted answer."""

import numpy as np
import pytest
import torch
from prdc import compute_prdc
from scipy.spatial.distance import cdist
from torch_fidelity.metric_fid import fid_features_to_statistics, fid_statistics_to_metric
from torch_fidelity.metric_isc import isc_features_to_metric
from torch_fidelity.metric_kid import kid_features_to_metric
from torch_fidelity.metric_prc import prc_features_to_metric

import fidwitness
from fidwitness.encoders.devices import neighbour_backend
from fidwitness.maths import frechet, neighbours, pairs
from fidwitness.maths.frechet import Coupling, Gaussian
from fidwitness.maths.inception_score import inception_score
from fidwitness.maths.moments import moments_of
from tests.support import mixture


def distance(real, fake):
    return frechet.distance(Gaussian.of(real), Gaussian.of(fake))


def by_svd(real, fake):
    x, y = ((side - side.mean(0)) / np.sqrt(len(side) - 1) for side in (real, fake))
    shift = np.sum((real.mean(0) - fake.mean(0)) ** 2)
    return shift + np.sum(x**2) + np.sum(y**2) - 2 * np.linalg.svd(x @ y.T, compute_uv=False).sum()


@pytest.fixture(scope="module")
def pair():
    rng = np.random.default_rng(0)
    return mixture(rng, 500)[0], mixture(rng, 400, shares=(0, 1, 1, 1, 3))[0] * np.float32(1.05)


def test_distance_of_a_planted_shift_and_stretch():
    codes = np.random.default_rng(0).normal(size=(300, 6))
    codes -= codes.mean(axis=0)
    # Three times the spread leaves (3 - 1)² of the variance, and the shift adds 6 x 0.5².
    assert distance(codes, 3 * codes + 0.5) == pytest.approx(
        4 * codes.var(axis=0, ddof=1).sum() + 1.5
    )


@pytest.mark.parametrize("seed", range(30))
def test_distance_with_singular_covariances(seed):
    rng = np.random.default_rng(seed)
    width = int(rng.integers(2, 40))
    real, fake = (
        rng.normal(size=(rng.integers(2, 80), width)) * 10 ** rng.uniform(-3, 1, width)
        for _ in "rf"
    )
    real[:, 0] = 0  # a dead unit
    fake = np.vstack([fake, fake[:5]])  # duplicates
    for value in (
        distance(real, fake),
        distance(fake, real),
        Coupling(Gaussian.of(real), Gaussian.of(fake)).distance,
    ):
        assert value == pytest.approx(by_svd(real, fake), rel=1e-6)
    assert distance(real, rng.permutation(real)) == pytest.approx(
        0, abs=1e-6 * real.var(axis=0).sum()
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_quick_path_for_full_ranks_gives_way_to_singular_covariances(seed):
    rng = np.random.default_rng(seed)
    real, fake = (rng.normal(size=(90, 12)) * 10 ** rng.uniform(-2, 1, 12) for _ in "rf")
    if seed % 3:
        (real, fake)[seed % 3 - 1][:, 1:8] = rng.normal(size=(90, 1))
    else:
        quick = frechet.of_full_rank(moments_of(real), moments_of(fake))
        assert quick == pytest.approx(by_svd(real, fake), rel=1e-7)
    found = fidwitness.fid(real, fake).frechet_distance
    assert found == pytest.approx(by_svd(real, fake), rel=1e-6)


@pytest.mark.parametrize("counts", [(200, 150), (8, 200), (6, 9)])
def test_the_parts_along_any_basis_add_up_to_the_distance(counts):
    rng = np.random.default_rng(0)
    real, fake = (rng.normal(size=(count, 20)) @ rng.normal(size=(20, 20)) for count in counts)
    coupling = Coupling(Gaussian.of(real), Gaussian.of(fake))
    basis = np.linalg.qr(rng.normal(size=(20, 20)))[0]
    assert sum(map(coupling.along, basis)) == pytest.approx(by_svd(real, fake))


def test_influence_predicts_leaving_an_image_out(pair):
    real, fake = (side.astype(float) for side in pair)
    coupling = Coupling(Gaussian.of(real), Gaussian.of(fake))
    for role, own, other in (("fake", fake, real), ("real", real, fake)):
        falls = np.array(
            [coupling.distance - distance(other, np.delete(own, row, 0)) for row in range(40)]
        )
        predicted = coupling.influence(own, role)[:40] / len(own)
        assert np.std(falls - predicted) < 0.05 * np.std(falls)


def test_against_torch_fidelity(pair):
    real, fake = pair[0][:400], pair[1]
    ours = fidwitness.compare(real, fake)
    tensors = [torch.from_numpy(side).double() for side in (fake, real)]

    theirs = fid_statistics_to_metric(*map(fid_features_to_statistics, tensors), False)
    theirs |= kid_features_to_metric(*tensors, kid_subsets=1, kid_subset_size=400, verbose=False)
    theirs |= prc_features_to_metric(*tensors, verbose=False)
    assert ours.frechet_distance == pytest.approx(theirs["frechet_inception_distance"], rel=1e-8)
    assert ours.kid == pytest.approx(theirs["kernel_inception_distance_mean"], rel=1e-4)
    assert (ours.precision, ours.recall) == pytest.approx((theirs["precision"], theirs["recall"]))
    assert abs(ours.precision - ours.recall) > 0.05  # so that swapping them would fail


def test_against_prdc(pair):
    ours, theirs = fidwitness.compare(*pair), compute_prdc(*pair, nearest_k=5)
    assert (ours.density, ours.coverage) == pytest.approx((theirs["density"], theirs["coverage"]))


def test_inception_score_against_torch_fidelity(pair):
    weight = np.random.default_rng(0).normal(scale=0.3, size=(30, 48)).astype(np.float32)
    theirs = isc_features_to_metric(torch.from_numpy(pair[0][:487] @ weight.T))
    expected = theirs["inception_score_mean"], theirs["inception_score_std"]
    assert inception_score(pair[0][:487], weight) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    "backend",
    [pairs.Backend(block=64), neighbour_backend(torch.device("cpu"), block=90)],
    ids=["numpy", "torch"],
)
@pytest.mark.parametrize("offset", [0, 1000])
def test_blocks_match_the_definitions(pair, backend, offset):
    real, fake = (side[:257].astype(float) + offset for side in pair)
    own = cdist(real, real) + np.diag(np.full(len(real), np.inf))
    radius, cross = np.sort(own)[:, 2], cdist(fake, real)
    kept = radius <= np.median(radius)
    inside = [neighbours.within(side, backend) for side in (real, fake)]

    found = neighbours.across(real, fake, *inside, backend)

    assert found.realism == pytest.approx((radius[kept] / cross[:, kept]).max(axis=1), rel=1e-5)
    assert (found.precise == (cross <= radius).any(axis=1)).all()
    assert (found.nearest_real == cross.argmin(axis=1)).all()
    assert (found.nearest_fake == cross.argmin(axis=0)).all()
    held_out = neighbours.held_out_realism(real, inside[0], np.arange(len(real)), backend)
    for row in range(0, len(real), 16):
        without = np.sort(np.delete(own, row, axis=1))[:, 2]
        assert held_out[row] == pytest.approx((without / own[row])[kept].max(), rel=1e-4)


def test_error_and_floor_match_fresh_draws():
    rng = np.random.default_rng(0)

    def draw(**shares):
        return mixture(rng, 400)[0], mixture(rng, 300, **shares)[0]

    floor = np.mean([distance(*draw()) for _ in range(60)])
    spread = np.std([distance(*draw(shares=(0, 0, 1, 1, 1, 1, 1, 1, 1, 1))) for _ in range(200)])
    results = [fidwitness.compare(*draw(shares=(0, 0, 1, 1, 1, 1, 1, 1, 1, 1))) for _ in range(3)]

    assert np.mean([result.noise_floor for result in results]) == pytest.approx(floor, rel=0.1)
    assert np.mean([result.standard_error for result in results]) == pytest.approx(spread, rel=0.25)


def test_the_distance_at_infinity_sheds_the_fakes_bias():
    rng = np.random.default_rng(0)
    real, fake = rng.normal(size=(1000, 96)), rng.normal(size=(5000, 96))
    limit = frechet.distance(Gaussian.of(real), Gaussian(np.zeros(96), np.eye(96)))

    result = fidwitness.compare(real, fake)

    assert abs(result.frechet_infinity - limit) < 0.3 * (result.frechet_distance - limit)
    assert fidwitness.compare(real, fake[:300]).frechet_infinity is None
