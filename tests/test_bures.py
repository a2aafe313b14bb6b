import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import ortho_group

from fidwitness.maths import bures, witnesses
from fidwitness.maths.moments import second_moment


def attained(a, b, w):
    return np.sqrt(max(w @ a @ w, 0)) - np.sqrt(max(w @ b @ w, 0))


def brute_force(a, b, steps=300):
    """The paper's Algorithm 2 on a grid of γ, refined around the best, with its null-space case."""

    def at(gamma):
        return attained(a, b, np.linalg.eigh(gamma * a - b)[1][:, -1])

    grid = np.r_[np.geomspace(1e-6, 0.01, 20), np.linspace(0.011, 1, steps)]
    best = int(np.argmax([at(gamma) for gamma in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    found = -minimize_scalar(lambda gamma: -at(gamma), bounds=bounds, options={"xatol": 1e-10}).fun
    values, vectors = np.linalg.eigh(b)
    null = vectors[:, values < 1e-12 * values.max()]
    in_null = np.sqrt(max(np.linalg.eigvalsh(null.T @ a @ null)[-1], 0)) if null.size else 0
    return max(found, in_null, 0)


def random_moment(rng, count, width):
    return second_moment(
        rng.normal(size=(count, width)) * rng.uniform(0.2, 2, width) + rng.normal(size=width)
    )


@pytest.mark.parametrize("width", [2, 40, 400])
@pytest.mark.parametrize("winner", ["narrow", "wide"])
def test_the_higher_of_two_peaks_wins(width, winner):
    # One peak has RMS 1.1 against 0.1, at γ = 0.09; the other 10 against 9, at γ = 0.9.
    heavy, light = np.full(width, 0.5), np.full(width, 0.5)
    heavy[:2], light[:2] = (1.1, 10), (0.1, 9)
    heavy[int(winner == "wide")] += 1e-4
    basis = ortho_group.rvs(width, random_state=width)

    found = bures.one_sided(*(basis * rms**2 @ basis.T for rms in (heavy, light)))

    assert found.gap == pytest.approx(1.0001, abs=1e-6)
    assert abs(found.direction @ basis[:, int(winner == "wide")]) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("width", "counts"),
    [
        (3, (50, 50)),
        (12, (200, 30)),
        (20, (8, 6)),
        (20, (100, 3)),
        (20, (2, 100)),
        (270, (90, 60)),
        (270, (900, 700)),
    ],
)
def test_matches_a_brute_force_search(width, counts):
    rng = np.random.default_rng(width + sum(counts))
    a, b = (random_moment(rng, count, width) for count in counts)
    for found, pair in zip(bures.both_sides(a, b), ((a, b), (b, a)), strict=True):
        assert found.gap == pytest.approx(
            brute_force(*pair, steps=300 if width < 100 else 30), rel=1e-6
        )
        assert found.gap == pytest.approx(max(attained(*pair, found.direction), 0), abs=1e-6)
        assert found.gap <= found.bound <= found.gap * (1 + 1e-6) + 1e-6


@pytest.mark.parametrize("seed", range(10))
def test_no_direction_on_the_circle_beats_it(seed):
    rng = np.random.default_rng(seed)
    a, b = random_moment(rng, 5, 2), random_moment(rng, 5, 2)
    angles = np.linspace(0, np.pi, 400_001)
    w = np.stack([np.cos(angles), np.sin(angles)])
    gaps = np.sqrt(np.sum(w * (a @ w), axis=0)) - np.sqrt(np.sum(w * (b @ w), axis=0))
    assert bures.one_sided(a, b).gap == pytest.approx(max(gaps.max(), 0), abs=1e-6)


def test_a_peak_that_the_subspace_cannot_reach_is_still_found(monkeypatch):
    """The start has no part along the best axis, so only the proof can reveal it."""
    rng = np.random.default_rng(0)
    heavy, light = rng.uniform(1, 2, 300), rng.uniform(1, 2, 300)
    heavy[-1], light[-1] = 3, 1
    extend = bures._Pencil.extend

    def blind_at_first(self, rows):
        return extend(self, rows if len(self.basis) else rows * (np.arange(300) < 299))

    monkeypatch.setattr(bures._Pencil, "extend", blind_at_first)
    assert bures.one_sided(np.diag(heavy**2), np.diag(light**2)).gap == pytest.approx(2, abs=1e-6)


@pytest.mark.parametrize(("count", "width"), [(100, 10), (5, 30), (100, 300)])
def test_identical_sides_give_zero_in_any_order(count, width):
    rng = np.random.default_rng(0)
    codes = rng.normal(size=(count, width)) + 1
    for other in (codes, rng.permutation(codes)):
        gaps = [found.gap for found in bures.both_sides(second_moment(codes), second_moment(other))]
        assert gaps == pytest.approx([0, 0], abs=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_swapping_rotating_and_scaling(seed):
    rng = np.random.default_rng(seed)
    width = int(rng.integers(2, 25))
    real, fake = (
        rng.normal(size=(rng.integers(2, 60), width)) + rng.normal(size=width) for _ in "rf"
    )
    rotation, scale = ortho_group.rvs(width, random_state=seed), 10 ** rng.uniform(-4, 4)
    gaps = np.array(bures.between(real, fake))

    assert bures.between(fake, real)[::-1] == pytest.approx(gaps, abs=2e-6)
    assert bures.between(real @ rotation, fake @ rotation) == pytest.approx(gaps, abs=2e-6)
    assert np.array(bures.between(real * scale, fake * scale)) / scale == pytest.approx(
        gaps, abs=2e-6
    )
    assert bures.one_sided(second_moment(real), second_moment(fake)).gap == pytest.approx(
        gaps[0], abs=2e-6
    )


def test_rotation_gives_two_lost_modes_a_direction_each():
    rng = np.random.default_rng(0)
    modes = np.eye(12)[:2] + 0.5 * np.eye(12)[2]  # they overlap, so deflation alone mixes them
    light = rng.normal(scale=0.05, size=(600, 12))
    heavy = rng.normal(scale=0.05, size=(600, 12))
    heavy[:100] += modes[0]
    heavy[100:200] += modes[1]

    def contrast(rows):
        scores = np.abs(rows @ modes.T)
        return scores.max(axis=1) / scores.min(axis=1)

    assert contrast(witnesses.deflated(second_moment(heavy), second_moment(light), 2)).max() < 1.5
    assert contrast(witnesses.directions(heavy, light, 2)).min() > 5
