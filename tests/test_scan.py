"""The p-values of many tests at once, against a plain implementation and against their level."""

import numpy as np
import pytest
from scipy import stats

from fidwitness.maths import scan
from fidwitness.maths.scan import Family, Scan, ranks


def test_one_test_has_fishers_p_value():
    is_fake, inside = np.arange(200) >= 80, np.isin(np.arange(200), [*range(14), *range(90, 99)])
    family = Family(inside[:, None], {"under": 1.0}, np.ones(200, bool))
    _, (p,) = Scan(is_fake, [family], 1.0, np.random.default_rng(0)).test(0, "under")
    assert p == pytest.approx(stats.fisher_exact([[14, 66], [9, 111]], "greater")[1], rel=0.2)


def test_no_p_value_is_below_what_the_permutations_can_show():
    is_fake = np.arange(400) >= 200
    family = Family(is_fake[:, None], {"over": 1.0}, np.ones(400, bool))
    _, (p,) = Scan(is_fake, [family], 0.5, np.random.default_rng(0)).test(0, "over")
    assert p == pytest.approx(1 / 10_000 / 0.5)


def test_the_level_holds_over_unlike_families_and_is_shared_by_their_weights(monkeypatch):
    monkeypatch.setattr(scan, "_PERMUTATIONS", 499)
    rng, is_fake, alarms = np.random.default_rng(0), np.arange(150) >= 120, []
    for _ in range(1000):
        families = [
            Family(rng.random((150, 30)) < 0.1, {"under": 1.0, "over": 1.0}, rng.random(150) < 0.6),
            Family(ranks(rng.normal(size=(150, 2))), {"over": 8.0}, np.ones(150, bool)),
        ]
        tests = Scan(is_fake, families, 1.0, rng).test
        alarms.append(
            [tests(*key)[1].min() <= 0.05 for key in ((0, "under"), (0, "over"), (1, "over"))]
        )
    assert np.mean(np.any(alarms, axis=1)) == pytest.approx(0.05, abs=0.017)
    assert np.mean(alarms, axis=0)[2] == pytest.approx(0.04, abs=0.015)


def test_ranks_are_scipys():
    values = np.random.default_rng(0).integers(8, size=(50, 3))
    assert ranks(values) == pytest.approx((stats.rankdata(values, axis=0) - 0.5) / 50)
