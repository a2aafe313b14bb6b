"""One estimate of a share and one test of a difference, which every command agrees on."""

import numpy as np
import pytest
from scipy import stats

import fidwitness
from fidwitness.maths import shares
from tests.support import mixture, save_codes


def test_the_z_score_is_the_root_of_the_g_statistic():
    table = [[30, 170], [9, 291]]
    g = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood")[0]
    assert shares.z_score(30, 9, 200, 300) == pytest.approx(g**0.5)
    assert shares.z_score(9, 30, 300, 200) == pytest.approx(-(g**0.5))


@pytest.mark.parametrize(("inside", "count"), [(0, 20), (3, 50), (400, 1000), (7, 7)])
def test_the_interval_is_wilsons(inside, count):
    theirs = stats.binomtest(inside, count).proportion_ci(method="wilson")
    assert shares.interval(inside / count, count) == pytest.approx(theirs, abs=1e-4)


def classified(rng, count, weights):
    """Return true classes, and the probabilities of a classifier that favours class 0."""
    truth = rng.choice(len(weights), count, p=weights)
    scores = 2 * np.eye(len(weights))[truth] + rng.normal(size=(count, len(weights)))
    scores[:, 0] += 0.8
    return truth, np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)


def test_class_shares_undo_the_classifiers_mistakes_and_their_intervals_hold():
    rng, planted, found = np.random.default_rng(0), np.array([0.05, 0.15, 0.3, 0.5]), []
    for _ in range(300):
        truth, probabilities = classified(rng, 1000, [0.25] * 4)
        confusion = shares.Confusion.of(truth, probabilities.argmax(axis=1), 4)
        fakes = classified(rng, 600, planted)[1]
        found.append(shares.estimate([fakes], np.ones(600, bool), confusion))
    assert np.mean(fakes.argmax(axis=1) == 0) > 0.15
    assert np.mean([each.value for each in found], axis=0) == pytest.approx(planted, abs=0.01)
    low, high = np.array([each.interval for each in found]).transpose(1, 0, 2)
    held = np.mean((low <= planted) & (planted <= high), axis=0)
    assert held.min() > 0.9 and held.mean() < 0.99


def test_the_difference_between_equal_shares_is_a_standard_normal():
    rng = np.random.default_rng(0)

    def side(count):
        return shares.estimate([classified(rng, count, [0.25] * 4)[1]], np.ones(count, bool), None)

    z_scores = np.array([shares.difference(side(900), side(150)) for _ in range(1000)])
    assert z_scores.std(axis=0) == pytest.approx(1, abs=0.08)
    assert z_scores.mean(axis=0) == pytest.approx(0, abs=0.12)


@pytest.mark.parametrize("kept", [0.9, 0.3])
def test_compare_gate_and_batch_agree_on_the_same_images(kept):
    rng = np.random.default_rng(0)
    real = save_codes("real", *mixture(rng, 1200, (1,) * 6))
    baseline = mixture(rng, 1200, (1,) * 6)[0]
    fake, lost = mixture(rng, 1200, (kept,) + (1,) * 5)[0], ["class-0"] * (kept < 0.5)

    rows = fidwitness.compare(real, fake).classes
    run = fidwitness.batch(real, [baseline, fake]).modes
    changes = fidwitness.gate(real, fake, baseline=baseline).changes

    assert [row.label for row in rows if row.verdict] == lost
    assert [track.label for track in run if track.events] == lost
    assert [(c.label, c.fake_share) for c in changes] == [
        (label, rows[0].estimated_fake_share) for label in lost
    ]
    followed = {track.label: track.shares[1] for track in run}  # less the few strays
    assert followed == pytest.approx({r.label: r.estimated_fake_share for r in rows}, abs=0.005)


def test_when_all_differ_only_a_change_is_told():
    """A shifted generator's classes are misread, but alike in each of its checkpoints."""
    rng, shift = np.random.default_rng(0), np.float32(0.9) * (np.arange(48) % 3 == 0)
    real = save_codes("real", *mixture(rng, 1000, (1,) * 5))
    whole, short = (mixture(rng, 800, (kept, 1, 1, 1, 1))[0] + shift for kept in (1, 0.1))

    assert not any(track.events for track in fidwitness.batch(real, [short]).modes)
    (track,) = [track for track in fidwitness.batch(real, [whole, short]).modes if track.events]
    assert (track.label, [event.kind for event in track.events]) == ("class-0", ["dropped"])
    (change,) = fidwitness.gate(real, short, baseline=whole).changes
    assert (change.label, change.change, change.whole_class) == ("class-0", "worse", False)


def test_a_long_tail_of_labels_makes_no_class_of_a_perfect_generator_rare():
    """The labels split each look at random, so no classifier can learn the small ones."""
    rng = np.random.default_rng(0)
    codes, looks = mixture(rng, 4000, width=128)
    real = save_codes("real", codes, 100 * looks + rng.zipf(1.3, len(looks)) % 40)
    fakes = [mixture(rng, 4000, width=128)[0] for _ in range(2)]

    rows = fidwitness.compare(real, fakes[0]).classes
    assert len(rows) > 150 and rows[0].estimated_fake_share is not None
    assert not [row.label for row in rows if row.verdict]
    for run in (fakes, [codes[:3500], codes[100:3500]]):  # a part of the reals is perfect too
        assert not [track.events for track in fidwitness.batch(real, run).modes if track.events]


def test_it_says_when_classes_are_too_small_to_be_missed():
    rng = np.random.default_rng(0)
    centres = rng.exponential(size=(100, 32))

    def side(name, labels):
        noise = rng.normal(scale=0.5, size=(len(labels), 32))
        return save_codes(name, np.float32(centres[labels] + noise), labels)

    real = side("real", np.repeat(range(100), 25))
    for each, lost in ((4, 0), (25, 10)):
        result = fidwitness.compare(real, side("fake", np.repeat(range(10, 100), each)))
        assert sum(row.verdict == "rare" for row in result.classes) == lost
        assert ("small-classes" in [check.kind for check in result.checks]) == (not lost)


@pytest.mark.parametrize("labelled", [True, False])
def test_lost_classes_are_named_however_many_classes_there_are(labelled):
    rng = np.random.default_rng(0)
    centres = rng.exponential(size=(300, 64))

    def side(name, classes, labelled=True):
        labels = np.repeat(classes, 25)
        codes = np.float32(centres[labels] + rng.normal(scale=0.5, size=(len(labels), 64)))
        return save_codes(name, codes, labels if labelled else None)

    result = fidwitness.compare(side("real", range(300)), side("fake", range(4, 300), labelled))
    rare = [row.label for row in result.classes if row.verdict == "rare"]
    assert rare == [f"class-{number}" for number in range(4)]
    assert "is too rare, at 0% of fakes against 0.3% of reals" in result.summary[0]
