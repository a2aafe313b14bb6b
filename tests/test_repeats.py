"""Repeats among the fakes are a finding; among the reals they are allowed for."""

import numpy as np
import pytest

import fidwitness
from benchmarks import data
from fidwitness.analyse import repeats
from tests.support import mixture, pictures

pytestmark = pytest.mark.usefixtures("coarse")
REAL, FAKE = (data.noisy(pictures(150, seed=seed), 2, seed) for seed in (0, 1))


@pytest.fixture(autouse=True)
def shared_cache(samples):
    """The reals are encoded once."""


@pytest.mark.parametrize("count", [30, 90])
def test_black_fakes_are_a_finding_with_their_share_and_no_collapse(count):
    fake = np.concatenate([0 * FAKE[:count], FAKE[count:-3], FAKE[-6:-3]])  # with a few twins
    result = fidwitness.compare(REAL, fake)
    (finding,) = result.findings
    assert (finding.view, finding.traits, finding.fake_share) == ("repeats", ["black"], count / 150)
    assert all(int(name) < count for name in finding.fake_images)
    assert not result.overall and "black images" in result.summary[0]


def test_a_source_with_duplicates_of_its_own_is_not_copied_from():
    def copying(real, fake):
        groups = (np.unique(side, return_inverse=True)[1] for side in (real, fake))
        return repeats.copying(*groups, np.where(np.isin(fake, real), 0, -1))

    rng = np.random.default_rng(0)
    assert not any(copying(*rng.integers(15_000, size=(2, 1000))) for _ in range(100))
    doubled = np.repeat(np.arange(500), 2)
    for copies in (100, 1000):
        assert copying(doubled, np.r_[rng.choice(doubled, copies), 500 + np.arange(1000 - copies)])


@pytest.mark.parametrize("sigma", [0, 3])
def test_all_fakes_from_ten_pictures(sigma):
    result = fidwitness.compare(REAL, data.noisy(FAKE[:10].repeat(15, axis=0), sigma))
    (finding,) = result.findings
    assert finding.view == "repeats" and finding.fake_share > 0.95
    assert [int(name) // 15 for name in finding.fake_images[::2]] == [
        int(name) // 15 for name in finding.fake_images[1::2]
    ]
    assert len({int(name) // 15 for name in finding.fake_images}) == 5


def test_repeats_that_the_reals_have_too_are_no_finding():
    rng = np.random.default_rng(0)
    real, fake = (mixture(rng, 100)[0].repeat(3, axis=0) for _ in "rf")
    assert not fidwitness.compare(real, fake).findings


@pytest.mark.parametrize("how", ["bursts", "mirrored"])
def test_related_reals_count_once(how):
    if how == "bursts":
        real = np.concatenate([data.frame(REAL[:60], n) for n in range(5)])
        fake = data.frame(FAKE, 9)
    else:
        real, fake = np.concatenate([REAL[:60], REAL[:60, :, ::-1]]), FAKE
    result = fidwitness.compare(real, fake)
    (note,) = [check for check in result.checks if check.kind == "related-reals"]
    assert note.count == pytest.approx(60, abs=3) and not result.findings and not result.overall
    alone = fidwitness.compare(real[:60], fake)
    assert result.standard_error > 0.7 * alone.standard_error


def test_images_of_pure_noise_are_not_one_picture():
    fake = np.concatenate([data.static(FAKE[:4]), FAKE[4:]])
    result = fidwitness.compare(REAL, fake)
    assert (result.fake_images.duplicate_of == -1).all()
    assert "repeats" not in [witness.view for witness in result.witnesses]


def test_mirrored_and_shifted_copies_are_copies():
    fake = FAKE.copy()
    fake[:10], fake[10:20] = REAL[:10, :, ::-1], np.roll(REAL[10:20], (1, -2), axis=(1, 2))
    result = fidwitness.compare(REAL, fake)
    assert result.fake_images.copy_of.tolist() == [*range(20), *[-1] * 130]
    assert result.summary[0] == "Copies of real images make up 13% of the fakes."
