"""What `batch` says happened in a run, and which checkpoint it keeps."""

import csv
from pathlib import Path

import numpy as np
import pytest

import fidwitness
from benchmarks import data
from fidwitness.maths.segments import Series, steady
from tests.support import SAMPLES, mixture, pictures, save_codes

EVEN = (1,) * 10


@pytest.fixture
def draw():
    rng = np.random.default_rng(0)
    save_codes("real", *mixture(rng, 600))
    return lambda shares=EVEN, count=400: mixture(rng, count, shares)[0]


def run(fakes, real="real.npz", **options):
    return fidwitness.batch(real, {f"s{i}": fake for i, fake in enumerate(fakes)}, **options)


def events(followed):
    return [(event.kind, event.checkpoint) for event in followed.events]


def of_modes(result):
    return {track.label: events(track) for track in result.modes if track.events}


@pytest.mark.parametrize("share", [0.005, 0.1])
def test_a_steady_series_is_seldom_cut(share):
    rng, counts = np.random.default_rng(0), np.tile([100, 1000], 25)
    drawn = (rng.binomial(counts, share) / counts for _ in range(600))
    assert sum(len(steady(Series(v, counts, v), 0.05)) > 1 for v in drawn) <= 42


def test_a_series_is_cut_where_it_changes():
    values = np.random.default_rng(0).normal(size=40) + np.repeat(
        [0, 8, 0, -8, 0], [7, 11, 9, 1, 12]
    )
    parts = steady(Series(values, np.ones(40)), 0.01)
    assert [part.start for part in parts] == [0, 7, 18, 27, 28]


def test_a_mode_that_is_rare_from_the_start_is_no_change(draw):
    result = run(draw((0.3, *EVEN[1:]), 200) for _ in range(15))
    assert of_modes(result) == {"class-0": [("rare", "s0")]}
    assert not result.faults and not result.strays.events and result.stopped_improving


def test_slow_drift_is_caught(draw):
    found = of_modes(run(draw((0.95**step, *EVEN[1:])) for step in range(20)))
    assert list(found) == ["class-0"] and [kind for kind, _ in found["class-0"]] == ["dropped"]


def test_what_is_too_common_and_what_resembles_no_real(draw):
    junk = np.vstack([draw(count=340), np.random.default_rng(1).exponential(size=(60, 48)) ** 4])
    result = run([draw(), draw((4, *EVEN[1:])), draw(), junk, draw()])
    changed = {label: own for label, own in of_modes(result).items() if own[-1][1] != "s0"}
    assert changed == {"class-0": [("swelled", "s1"), ("settled", "s2")]}
    assert events(result.strays) == [("swelled", "s3"), ("settled", "s4")]
    assert result.strays.shares[3] == pytest.approx(0.16, abs=0.02)


def test_a_checkpoint_that_copies_is_never_recommended(cli, draw):
    memorised = np.load("real.npz")["arr_0"][:400]
    steps = [save_codes(f"s{i}", own) for i, own in enumerate([1.3 * draw(), draw(), memorised])]
    outcome = cli("batch", "real.npz", *steps)
    result = cli("batch", "real.npz", *steps, "--json").json
    assert result["recommended"] == "s1.npy" and outcome.out.startswith("Keep s1.npy")
    assert [(rank["name"], rank["copying"]) for rank in result["ranking"]][-1] == ("s2.npy", True)
    assert "copying: appeared at s2.npy." in outcome.out
    alone = cli("batch", "real.npz", steps[2], "--json").json
    assert alone["recommended"] is None


def test_a_checkpoint_that_is_half_written_is_not_ranked(draw):
    result = run([1.2 * draw(), draw(), draw(count=3)])
    assert (result.recommended, result.common_count) == ("s1", 400)
    assert [error.source for error in result.errors] == ["s2"] and "too few" in result.errors[
        0
    ].message


def test_where_the_run_stopped_improving(draw):
    result = run(scale * draw() for scale in (1.5, 1.25, 1, 1, 1))
    assert result.stopped_improving == "s2" and result.recommended in ("s2", "s3", "s4")
    assert run(scale * draw() for scale in (1.5, 1.25, 1)).stopped_improving is None


def test_a_fault_comes_and_goes_and_a_borderline_one_does_not_flicker(coarse):
    real, *fakes = (data.toned(pictures(60, seed=seed), 0.7) for seed in range(9))
    blurred = [data.blurred(own, 1) if i in (1, 2) else own for i, own in enumerate(fakes[:4])]
    result = run(blurred, real)
    (blur,) = [spell for spell in result.faults if spell.kind != "no-overlap"]
    assert (blur.kind, events(blur)) == ("blur", [("appeared", "s1"), ("ended", "s3")])
    assert not of_modes(result) and result.recommended in ("s0", "s3")

    result = run((data.toned(own, offset=-12) for own in fakes), real)
    assert {bool(each.overall) for each in result.checkpoints} == {True, False}
    assert all(event.at_start for spell in result.faults for event in spell.events)


def test_the_sample_run(cli, samples):
    outcome = cli("batch", samples[0], *SAMPLES.glob("run/*.npz"))
    assert outcome.out.startswith("Keep step-5000.npz") and "dropped" not in outcome.out
    assert "collapse: present from step-100.npz, gone at step-500.npz." in outcome.out


def test_the_reals_duplicates_are_not_the_checkpoints_and_errors_agree(cli, draw):
    real, fake = draw(count=300), draw()
    sets = {"r": real[np.r_[:300, :40]], "a": draw(), "b": fake[np.r_[:400, :3]]}
    outcome = cli("batch", *(save_codes(name, codes) for name, codes in sets.items()))
    assert "40 of 340 real images repeat" in outcome.out
    assert "duplicates check applies to b.npy;" in outcome.out
    with open("fidwitness-report/checkpoints.csv", newline="") as file:
        errors = [float(row["standard_error"]) for row in csv.DictReader(file)]
    page = Path("fidwitness-report/index.html").read_text()
    assert all(f"± {error:.2f}" in page for error in errors)
