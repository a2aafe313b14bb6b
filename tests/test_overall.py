"""Faults of the whole set are named, measured and simulated, and come before their consequences."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import stats

import fidwitness
from benchmarks import data
from fidwitness.analyse import summarised
from fidwitness.maths import kid, measures, spectra, variety
from fidwitness.results.base import Check
from fidwitness.sources.summaries import summarise
from tests.support import ROOT, mixture, pictures, save, save_codes

pytestmark = pytest.mark.usefixtures("coarse")
REAL, FAKE = (data.toned(pictures(100, seed=seed), 0.7) for seed in (0, 1))
PLANTED = data.FAULTS | {
    "blur": lambda images: data.blurred(images, 0.8),
    "noise": lambda images: data.noisy(images, 10),
    "clipping": lambda images: images.clip(85, 170),
    "colour-cast": lambda images: data.toned(images, offset=np.array([20, 0, -20])),
}


@pytest.fixture(autouse=True)
def shared_cache(samples):
    """The reals are encoded once."""


def kinds(result):
    return [fault.kind for fault in result.overall]


def test_two_samples_of_one_source_are_alike():
    result = fidwitness.compare(REAL, FAKE)
    assert result.summary == [
        "The fakes are like the reals, as far as 100 images on a side can show."
    ]
    assert result.overall == [] and result.unexplained is None
    assert result.variety.fake == pytest.approx(result.variety.real, rel=0.3)


@pytest.mark.parametrize("kind", PLANTED)
def test_each_fault_of_the_pixels_is_named_first(kind, encoded):
    result = fidwitness.gate(REAL, PLANTED[kind](FAKE), max_fid=1e9)
    first = next(fault for fault in result.overall if fault.kind != "no-overlap")
    assert first.kind == kind and first.p_value <= 0.01 and first.phrase in " ".join(result.summary)
    less = kind in ("blur", "low-contrast", "dull-colour", "darker")
    assert (first.fake < first.real) == less
    assert first.explained is None and sum(encoded) <= 200 + 100  # a gate does not simulate
    assert "low-variety" not in kinds(result)


@pytest.mark.parametrize(
    "kind", ["blur", "noise", "periodic-pattern", "low-contrast", "darker", "dull-colour"]
)
def test_a_fault_alone_explains_the_distance_and_leaves_no_finding(kind, encoded):
    fakes = {"periodic-pattern": data.chequered(FAKE, 8, 1)}.get(kind, PLANTED[kind](FAKE))
    result = fidwitness.compare(REAL, fakes)
    assert kinds(result) == [kind] and result.overall[0].explained > 0.8
    assert result.unexplained == pytest.approx(1 - result.overall[0].explained)
    assert result.witnesses_beyond == [kind] and not result.findings
    assert sum(encoded) <= 300 + 100
    encoded.clear()
    assert fidwitness.compare(REAL, fakes) == result and not encoded


def test_two_faults_are_simulated_together():
    result = fidwitness.compare(REAL, data.noisy(data.blurred(FAKE, 1.2), 5))
    assert set(kinds(result)) == {"blur", "noise"} and result.unexplained < 0.2


@pytest.mark.whole_input
def test_a_missing_kind_is_found_beyond_a_blur(cli):
    real = REAL.copy()
    real[:25, :, :, 1] = 255 - real[:25, :, :, 1] // 4
    sides = save("real", real), save("fake", data.blurred(FAKE, 1))
    outcome = cli("compare", *sides)
    result = cli("compare", *sides, "--json").json

    (blur,) = result["overall"]
    (finding,) = [w for w in result["witnesses"] if w["significant"]]
    assert (blur["kind"], finding["side"], finding["traits"][0]) == ("blur", "under", "green")
    assert all(name < "0025" for name in finding["real_images"])
    assert finding["real_share"] == pytest.approx(0.25, abs=0.03)
    assert outcome.out.startswith("\n".join(result["summary"]))
    assert "blurrier" in result["summary"][0] and result["summary"][1].startswith("Beyond that")
    assert Image.open(Path("fidwitness-report", blur["sheet"])).height > 600  # with its curves
    assert blur["cause"][1:30] in Path("fidwitness-report/index.html").read_text()


def test_a_finding_that_a_slight_fault_brings_about_is_withdrawn(monkeypatch):
    """As when a fault explains little of KID, so that the search keeps all the reals."""
    monkeypatch.setattr("fidwitness.analyse.beyond._MATTERS", 2)
    fakes = data.toned(FAKE, offset=-40)
    assert fidwitness.gate(REAL, fakes, max_fid=1e9).findings
    result = fidwitness.compare(REAL, fakes)
    assert not result.findings and not result.witnesses_beyond
    assert "due to a fault throughout" in [w.standing for w in result.witnesses]


def test_a_minority_is_a_finding_and_no_fault_of_the_whole_set():
    result = fidwitness.compare(REAL, np.concatenate([data.blurred(FAKE[:22], 1.5), FAKE[22:]]))
    (finding,) = result.findings
    assert not result.overall and (finding.side, finding.traits[0]) == ("over", "blurry")
    assert finding.fake_share == pytest.approx(0.22, abs=0.03)


@pytest.mark.parametrize("period", [2, 3, 4, 5, 8])
@pytest.mark.parametrize("size", [(28, 28), (150, 90)])
def test_the_period_of_a_pattern(period, size):
    real, fake = pictures(40, size), pictures(40, size, seed=1)
    stripes = 36 * (np.arange(size[0]) % period == 0)[:, None]
    ours, theirs = summarise(list(real // 4)), summarise(list(data.rounded(fake // 4 + stripes)))
    logs = (spectra.log_power(side["spectrum"].mean(axis=0)) for side in (ours, theirs))
    assert spectra.period(*logs, measures.peaks(ours, theirs) > np.log(2.5)) == period


@pytest.mark.parametrize("quality", [30, 75])
def test_jpeg_is_no_pattern(quality):
    real, fake = data.noisy(REAL, 3), data.recompressed(data.noisy(FAKE, 3), quality)
    assert "periodic-pattern" not in kinds(fidwitness.gate(real, fake, max_fid=1e9))


def test_white_noise_has_its_variance_as_power_and_its_deviation_as_grain():
    noise = np.random.default_rng(0).normal(128, 9, (300, 40, 50, 1)).repeat(3, axis=3)
    assert spectra.power(noise[:, :28, :20, 0]).mean(axis=0)[5:-5].mean() == pytest.approx(
        81, rel=0.03
    )
    assert summarise(list(data.rounded(noise)))["grain"].mean(axis=0) == pytest.approx(
        [9, 0], abs=0.3
    )


def test_detail_is_not_compared_across_resolutions():
    enlarged = [np.asarray(Image.fromarray(image).resize((96, 96))) for image in FAKE]
    assert "blur" not in kinds(fidwitness.gate(REAL, np.stack(enlarged), max_fid=1e9))


def test_a_collapse_comes_first_and_its_sheets_are_examples():
    result = fidwitness.compare(REAL, data.frame(FAKE[:1].repeat(100, axis=0) // 2, 0))
    assert kinds(result)[0] == "collapse" and "collapsed to about" in result.summary[0]
    assert not {"darker", "low-variety"} & set(kinds(result)) and result.variety.fake < 3
    assert {(w.p_value, w.real_share) for w in result.witnesses if w.view != "repeats"} == {
        (None, None)
    }


def test_codes_alone_show_low_variety_and_no_overlap():
    rng = np.random.default_rng(0)
    real, fake = mixture(rng, 400)[0], mixture(rng, 400)[0]
    narrow = fidwitness.compare(real, 0.75 * fake + 0.25 * fake.mean(axis=0))
    assert kinds(narrow) == ["low-variety"] and narrow.overall[0].fake == narrow.variety.fake
    apart = fidwitness.compare(real, fake[:, ::-1])
    assert kinds(apart) == ["no-overlap"] and "precision 0.0" in apart.summary[0]
    assert {w.standing for w in apart.witnesses} == {"untested"}


def test_variety_counts_pictures():
    rng = np.random.default_rng(0)
    real = rng.normal(size=(300, 200))
    found = variety.crowding(real, rng.normal(size=(10, 200)).repeat(30, axis=0))
    assert found.fake == pytest.approx(10, rel=0.05) and found.real > 100
    step = found.pooled[300:].mean() - found.pooled[:300].mean()
    assert step == pytest.approx((1 / found.fake - 1 / found.real) / 2, rel=0.02)


def test_kid_and_its_error_by_chance():
    rng = np.random.default_rng(0)
    values, errors = np.transpose(
        [kid.with_error(mixture(rng, 60)[0], mixture(rng, 150)[0]) for _ in range(300)]
    )
    assert errors.mean() == pytest.approx(values.std(), rel=0.2)
    assert stats.ttest_1samp(values, 0).pvalue > 0.01
    real, fake = mixture(rng, 60)[0], 1.2 * mixture(rng, 150)[0]
    assert kid.with_error(real, fake)[0] == pytest.approx(
        fidwitness.compare(real, fake).kid, rel=1e-3
    )


def test_what_a_change_removes_of_kid_is_unbiased_and_steadier_than_kid_of_the_few():
    rng, found = np.random.default_rng(0), []
    for _ in range(200):
        real, fake = mixture(rng, 300)[0], 1.2 * mixture(rng, 300)[0]
        whole, few = kid.with_error(real, fake)[0], 1.2 * real[:40]
        found.append([whole - kid.removed(real, fake, few), kid.with_error(few, fake)[0]])
    paired, plain = np.transpose(found)
    assert stats.ttest_1samp(paired, 0).pvalue > 0.01 and paired.std() < 0.6 * plain.std()


def test_a_simulated_blur_matches_the_planted_one(monkeypatch):
    """It must not take the contrast with it."""
    from fidwitness.examine import spoiling

    made, spoil = {}, spoiling._spoiled
    monkeypatch.setattr(
        spoiling, "_spoiled", lambda *a: made.update({a[1]: (a[2], spoil(*a))}) or made[a[1]][1]
    )
    fidwitness.compare(REAL, data.blurred(FAKE, 0.7), cache_dir="own")
    originals, simulated = np.array(list(made.values())).swapaxes(0, 1)
    planted = data.blurred(originals, 0.7).astype(float)
    assert np.abs(simulated - planted).mean() < 0.4 * np.abs(originals - planted).mean()


def test_copying_is_never_the_sentence_that_is_left_out():
    result = fidwitness.compare(REAL, PLANTED["colour-cast"](FAKE))
    apart = replace(result.overall[0], kind="no-overlap")
    crowded = replace(
        result,
        overall=[apart, *result.overall],
        checks=[Check("channel-swap", "")],
        copying=True,
        copies=20,
    )
    first, _, last = summarised(crowded).summary
    assert "swapped" in first and last.startswith("Copies of real images make up 20%")


def test_a_reference_file_shows_a_fault_but_cannot_simulate_it(cli):
    cli("stats", save("real", REAL), "--out", "real.npz")
    (blur, *_) = (
        f
        for f in cli("compare", "real.npz", save("fake", PLANTED["blur"](FAKE)), "--json").json[
            "overall"
        ]
        if f["kind"] == "blur"
    )
    assert blur["explained"] is None and blur["fake"] < blur["real"]


def test_an_older_reference_says_what_it_cannot_show(cli):
    stored = ROOT / "tests/stored"
    result = cli(
        "compare", stored / "reference-1.npz", stored / "reference-1-thumbnails.npz", "--json"
    )
    said = [
        check["message"] for check in result.json["checks"] if check["kind"] == "older-reference"
    ]
    assert len(said) == 2 and "cannot show blur" in said[0] and "fidwitness stats" in said[0]


def test_a_cache_without_summaries_gets_them_with_no_encoding(cli, encoded):
    arguments = "gate", save("real", REAL), save("fake", PLANTED["darker"](FAKE)), "--max-fid", 1e9
    expected = cli(*arguments, "--json", "--cache-dir", "old").json
    for folder in Path("old/format-1").iterdir():
        if not folder.name.startswith("codes-"):
            shutil.rmtree(folder)
    encoded.clear()
    assert cli(*arguments, "--json", "--cache-dir", "old").json == expected
    assert "darker" in [fault["kind"] for fault in expected["overall"]] and sum(encoded) < 100


def test_moments_alone_say_that_we_cannot_tell(cli):
    real, fake = (
        save_codes(name, mixture(np.random.default_rng(len(name)), 60)[0]) for name in ("a", "bb")
    )
    cli("stats", real, "--out", "moments.npz", "--moments-only")
    result = cli("compare", "moments.npz", fake, "--json").json
    assert "cannot tell" in result["summary"][0] and (result["overall"], result["variety"]) == (
        [],
        None,
    )


def test_a_missing_colour_is_found_in_the_colour_view_and_named(cli, monkeypatch):
    """These codes are blind to colour, as Inception's nearly are."""
    from fidwitness.encoders.encoder import Encoder

    rng = np.random.default_rng(0)
    monkeypatch.setattr(
        Encoder, "codes", lambda _, staged, *_more: rng.random((sum(map(len, staged)), 64), "f4")
    )
    real, fake = (data.saturated(pictures(200, seed=seed), 0.3) for seed in (0, 1))
    real[:30, :16] = data.rounded(0.2 * real[:30, :16] + [0, 170, 0])
    result = cli("compare", save("r", real), save("f", fake), "--json", "--cache-dir", "own").json
    (finding,) = [w for w in result["witnesses"] if w["significant"]]
    assert (finding["view"], finding["side"], finding["traits"][0]) == ("colour", "under", "green")
    assert (
        finding["real_share"] == pytest.approx(0.15, abs=0.02) and finding["frechet_share"] is None
    )
