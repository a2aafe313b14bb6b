"""New defects fail a gate for their own reason, and a better checkpoint passes."""

import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import fidwitness
from benchmarks import data
from fidwitness.maths import reach
from tests.support import ROOT, SAMPLES, mixture, pictures, save, save_codes

REAL, OLD, NEW = (data.noisy(data.toned(pictures(200, seed=s), 0.7), 2, s) for s in range(3))
EVEN = (1,) * 10


@pytest.fixture
def images(coarse, samples):
    """The three sets of pictures are encoded once."""


@pytest.fixture
def draw():
    rng = np.random.default_rng(0)
    save_codes("real", *mixture(rng, 800))
    return lambda shares=EVEN, count=800: mixture(rng, count, shares)[0]


def breached(result):
    """The rules besides the distance, which any large defect may move too."""
    return {rule.rule for rule in result.breaches} - {"baseline-fid"}


def rule(result, name):
    return next(each for each in result.rules if each.rule == name)


@pytest.mark.parametrize("count", [3, 10, 30, 49])
def test_too_few_images_never_pass(cli, draw, count):
    few, many = save_codes("few", draw(count=count)), save_codes("many", draw())
    for arguments in (
        ("real.npz", few, "--baseline", many),
        ("real.npz", many, "--baseline", few),
        ("real.npz", few, "--max-copies", 0),
        (few, many, "--max-fid", 1e9),
    ):
        outcome = cli("gate", *arguments, "--json")
        outcome.refused("few.npy", "at least 50")
        result = json.loads(outcome.out)
        assert {result["passed"], *(each["passed"] for each in result["rules"])} == {None}
    suite = ElementTree.parse("fidwitness-report/junit.xml").find("testsuite")
    assert suite.get("errors") == "1" and suite.find("testcase/error") is not None
    assert "COULD NOT JUDGE" in Path("fidwitness-report/summary.md").read_text()


def test_a_breach_outranks_a_rule_that_was_not_judged(cli, draw):
    cli("stats", "real.npz", "--out", "moments.npz", "--moments-only")
    outcome = cli("gate", "moments.npz", save_codes("f", draw()), "--max-fid", 0, "--max-kid", 1)
    assert outcome.code == 1 and "not judged  max-kid" in outcome.out


def test_what_bare_codes_cannot_show_is_skipped_and_said(cli, draw):
    outcome = cli(
        "gate", "real.npz", save_codes("a", draw()), "--baseline", save_codes("b", draw())
    )
    assert outcome.code == 0 and "skipped  new-fault: real.npz holds bare codes" in outcome.out


def test_a_gate_that_could_see_no_loss_does_not_deny_one(draw):
    result = fidwitness.gate("real.npz", draw(count=50), baseline=draw(count=50))
    assert result.passed and result.detectable_loss is None
    assert (
        rule(result, "lost-mode").passed is None and "unseen" in rule(result, "lost-mode").message
    )


def test_the_stated_loss_is_seen(draw):
    baseline = draw()
    loss = fidwitness.gate("real.npz", draw(), baseline=baseline).detectable_loss
    gates = [
        fidwitness.gate("real.npz", draw((1 - loss, *EVEN[1:])), baseline=draw()) for _ in range(10)
    ]
    assert loss < 0.8 and sum("lost-mode" in breached(gate) for gate in gates) >= 7


def test_a_bad_candidate_does_not_widen_its_limit(draw):
    baseline, fake = draw(), draw()
    wild = np.vstack([fake[2:], 30 * fake[:2]])
    calm, spoiled = (fidwitness.gate("real.npz", own, baseline=baseline) for own in (fake, wild))
    assert spoiled.rules[0].limit == calm.rules[0].limit and spoiled.rules[0].passed is False


def test_the_baseline_itself_is_remarked_on(cli, draw):
    outcome = cli("gate", "real.npz", save_codes("a", draw()), "--baseline", "a.npy")
    assert outcome.code == 0 and "baseline's own images" in outcome.out


@pytest.mark.parametrize(
    ("bad", "reason"),
    [(0 * NEW[:20], "repeats"), (NEW[[0] * 20], "repeats"), (data.static(NEW[:20]), "too-common")],
    ids=["black", "one image", "noise"],
)
@pytest.mark.whole_input
def test_a_few_bad_images_fail_for_their_own_reason(images, bad, reason):
    fake = np.concatenate([bad, NEW[20:]])
    result = fidwitness.gate(REAL, fake, baseline=OLD)
    (change,) = result.changes
    assert breached(result) == {reason} and change.change == "worse"
    assert all(int(name) < 20 for name in change.fake_images)
    assert change.fake_share == pytest.approx(0.1, abs=0.02) and change.baseline_share <= 0.01
    back = fidwitness.gate(REAL, OLD, baseline=fake)
    assert back.passed and [each.change for each in back.changes] == ["better"]
    assert all(int(name) < 20 for name in back.changes[0].baseline_images)


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [
        ("blur", lambda images, amount: data.blurred(images, 0.7 * amount)),
        ("periodic-pattern", lambda images, amount: data.chequered(images, 2 * amount**2, 2)),
        ("darker", lambda images, amount: data.toned(images, offset=-20 * amount)),
    ],
)
def test_a_fault_fails_if_it_is_new_or_worse_and_is_no_lost_mode(images, kind, spoil):
    for old, new, fails in ((OLD, 1, True), (spoil(OLD, 1), 1, False)):
        result = fidwitness.gate(REAL, spoil(NEW, new), baseline=old)
        assert breached(result) == ({"new-fault"} if fails else set())
        assert [each.kind for each in result.overall_changes if each.kind != "no-overlap"] == [
            kind
        ] * fails
    better = fidwitness.gate(REAL, NEW, baseline=spoil(OLD, 1))
    assert better.passed and (kind, "better") in [
        (f.kind, f.change) for f in better.overall_changes
    ]


def test_a_fault_that_grew_fails_and_a_lesser_opposite_one_does_not(images):
    dark = data.toned(OLD, offset=-20)
    assert "new-fault" in breached(
        fidwitness.gate(REAL, data.toned(NEW, offset=-40), baseline=dark)
    )
    overshot = fidwitness.gate(REAL, data.toned(NEW, offset=22), baseline=dark)
    assert "brighter" in [fault.kind for fault in overshot.overall]
    assert rule(overshot, "new-fault").passed


def test_lost_variety_fails_though_the_distance_improves(draw):
    fake = draw()
    result = fidwitness.gate(
        "real.npz", 0.85 * fake + 0.15 * fake.mean(axis=0), baseline=1.6 * draw()
    )
    assert result.rules[0].passed and breached(result) == {"lost-variety"}


def test_a_class_lost_while_a_fault_goes_fails_unless_it_was_never_made(draw):
    def narrow(codes):
        return 0.88 * codes + 0.12 * codes.mean(axis=0)

    short = (0, *EVEN[1:])
    result = fidwitness.gate("real.npz", draw(short), baseline=narrow(draw()))
    assert [fault.change for fault in result.overall_changes] == ["better"]
    assert breached(result) == {"lost-mode"}
    never = fidwitness.gate("real.npz", draw(short), baseline=narrow(draw(short)))
    assert never.passed and never.detectable_loss is None
    assert "cannot tell how small" in rule(never, "lost-mode").message


def test_new_black_frames_fail_though_the_baseline_repeats_another_picture(images):
    old, new = np.concatenate([OLD[[0] * 20], OLD[20:]]), np.concatenate([0 * NEW[:20], NEW[20:]])
    result = fidwitness.gate(REAL, new, baseline=old)
    assert breached(result) == {"too-common"} and "(black)" in rule(result, "too-common").message


def test_a_class_that_swells_is_too_common(draw):
    result = fidwitness.gate("real.npz", draw((3, *EVEN[1:])), baseline=draw())
    assert breached(result) == {"too-common"} and rule(result, "too-common").label == "class-0"


@pytest.mark.parametrize("labelled", [True, False])
def test_many_small_classes_lost_together(labelled):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(300, 64))

    def some(kept):
        classes = rng.integers(kept, size=3000)
        return (centres[classes] + 0.8 * rng.normal(size=(3000, 64))).astype(np.float32), classes

    codes, classes = some(300)
    real = save_codes("r", codes, classes if labelled else None)
    whole = some(300)[0]
    short = some(270)[0]
    result = fidwitness.gate(real, short, baseline=whole)
    (lost,) = [change for change in result.changes if change.view == "neighbours"]
    assert breached(result) == {"lost-mode"} and lost.message in [
        v.message for v in result.breaches
    ]
    assert (classes[list(map(int, lost.real_images))] >= 270).all()
    assert lost.real_share == pytest.approx(0.08, abs=0.03)
    back = fidwitness.gate(real, whole, baseline=short)
    assert back.passed and {each.change for each in back.changes} == {"better"}


def test_reach_holds_its_level_and_excuses_a_set_that_is_closer_everywhere():
    rng, found = np.random.default_rng(0), []
    for _ in range(20):
        real, both = rng.normal(size=(200, 8)), rng.normal(size=(400, 8))
        found += [
            reach.by_neighbours(real, both, rng),
            reach.by_classes(*(rng.integers(30, size=n) for n in (200, 400)), 0.6, rng),
        ]
    assert sum(each.p_value <= 0.05 for each in found) <= 6
    real, both = rng.normal(size=(2000, 9)), rng.normal(size=(4000, 9))
    real[:, 0], both[:, 0] = 0, np.repeat([0, 0.5], 2000)
    closer = reach.by_neighbours(real, both, rng)
    assert abs(closer.excess) < 0.015


def test_against_a_collapsed_baseline_only_numbers_can_breach(cli, samples):
    first, last = (SAMPLES / f"run/step-{step}.npz" for step in (100, 5000))
    outcome = cli("gate", samples[0], last, "--baseline", first, "--json")
    judged = {each["rule"] for each in outcome.json["rules"] if each["passed"] is not None}
    assert outcome.code == 0 and judged == {"baseline-fid", "baseline-copies", "repeats"}
    assert outcome.json["overall_changes"][0]["kind"] == "collapse"
    back = fidwitness.gate(samples[0], first, baseline=last)
    assert "lost-variety" in breached(back) and "lost-mode" not in breached(back)


@pytest.mark.parametrize("labelled", [True, False])
def test_one_class_restored_and_another_lost(cli, draw, labelled):
    codes, classes = np.load("real.npz").values()
    real = "real.npz" if labelled else save_codes("bare", codes)
    old, new = save_codes("old", draw((0, *EVEN[1:]))), save_codes("new", draw((1, 0, *EVEN[2:])))
    outcome = cli("compare", real, new, "--baseline", old)
    result = json.loads(Path("fidwitness-report/result.json").read_text())

    worse, better = result["changes"]
    for change, name, label, gone in (
        (worse, "worse", "class-1", "fake"),
        (better, "better", "class-0", "baseline"),
    ):
        assert (change["change"], change["side"]) == (name, "under")
        assert set(classes[list(map(int, change["real_images"]))]) == {label}
        assert change[f"{gone}_share"] < 0.02 and change["real_share"] == pytest.approx(
            0.1, abs=0.03
        )
        assert change.keys() > result["witnesses"][0].keys()
        assert Image.open(Path("fidwitness-report", change["sheet"])).height > 700  # three rows
        assert f'id="{name}-1"' in Path("fidwitness-report/index.html").read_text()
    assert outcome.out.startswith("\n".join(result["change_summary"]))
    assert [line.split(":")[0] for line in result["change_summary"][1:]] == ["Worse", "Better"]
    assert result["changed_most"] == []  # the names are the same, but the seeds are not


def test_the_interval_of_the_change_holds_the_truth_and_is_not_much_too_wide():
    rng = np.random.default_rng(0)
    found = [
        fidwitness.compare(
            *(s * mixture(rng, 150, width=8)[0] for s in (1, 1.3)),
            baseline=1.2 * mixture(rng, 200, width=8)[0],
        ).distance_change
        for _ in range(40)
    ]
    steps = np.array([f.difference for f in found])
    (low, high) = np.transpose([f.interval for f in found])
    assert {f.count for f in found} == {150}
    assert np.sum((low < steps.mean()) & (steps.mean() < high)) >= 35
    assert np.mean(high - low) < 1.5 * 2 * 1.96 * steps.std()


def test_images_of_one_seed_that_changed_most(cli, images):
    new = data.noisy(OLD, 1, 9)
    new[50:60] = NEW[50:60]
    result = cli("compare", save("r", REAL), save("n", new), "--baseline", save("o", OLD), "--json")
    assert sorted(result.json["changed_most"]) == [f"{row:04}.png" for row in range(50, 60)]
    assert Path("fidwitness-report/sheets/changed-most.png").is_file()


def test_copies_are_sought_in_the_training_set(cli, images):
    train, fake = data.noisy(data.toned(pictures(200, seed=5), 0.7), 2), NEW.copy()
    fake[:20] = train[:20, :, ::-1]
    sides = save("r", REAL), save("f", fake)
    save("t", {f"t{row:03}.png": image for row, image in enumerate(train)})
    assert cli("gate", *sides, "--max-copies", 0).code == 0

    Path("pyproject.toml").write_text('[tool.fidwitness]\ntrain = "t"\nmax-copies = 0\n')
    result = cli("gate", *sides, "--baseline", save("o", OLD), "--json").json
    failed = [each for each in result["rules"] if each["passed"] is False]
    assert [each["rule"] for each in failed] == ["max-copies", "baseline-copies"]
    assert result["copies"] == 20 and result["train"]["source"] == "t"
    assert "copies of training images went from 0% to 10%" in result["change_summary"][1]
    page = Path("fidwitness-report/index.html").read_text()
    assert all(f'id="{Path(each["sheet"]).stem}"' in page for each in failed)
    assert 'href="sheets' not in page and "t000.png" in page

    result = cli("compare", *sides, "--train", "t", "--json").json
    assert result["summary"][0] == "Copies of training images make up 10% of the fakes."
    with open("fidwitness-report/images.csv", newline="") as file:
        copied = [row["copy_of"] for row in csv.DictReader(file) if row["copy_of"]]
    assert copied == [f"t{row:03}.png" for row in range(20)]
    assert cli("batch", "r", "f", "o", "--train", "t", "--json").json["recommended"] == "o"
    assert cli("batch", "r", "f", "--json").json["recommended"] == "f"


def test_an_older_reference_as_the_baseline():
    old = ROOT / "tests/stored/reference-1.npz"
    assert fidwitness.compare(old, old, baseline=old).changes == []


@pytest.mark.parametrize("seed", range(20))
def test_degenerate_codes_give_a_whole_result(seed):
    rng = np.random.default_rng(seed)
    width = int(rng.choice([1, 2, 5, 70]))

    def side():
        codes = rng.normal(size=(rng.choice([2, 3, 11, 60, 150]), width))
        codes = codes * rng.choice([0, 1e-6, 1, 1, 1e5]) + rng.choice([0, 1])
        return codes[rng.integers(rng.choice([2, len(codes)]), size=len(codes))]

    real, fake, old = side(), side(), side()
    result = fidwitness.gate(real, fake, baseline=old, train=side(), out="gate")
    assert not result.passed or min(map(len, (real, fake, old))) >= 50
    run = fidwitness.batch(real, [old, fake, side()], out="run")
    assert len(run.ranking) + sum("too few to rank" in error.message for error in run.errors) == 3
