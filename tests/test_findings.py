"""Planted defects are found, sized and named, and nothing else is."""

import numpy as np
import pytest
from scipy.stats import fisher_exact

import fidwitness
from tests.support import mixture, save_codes


def compare(
    seed,
    real_shares=(1,) * 10,
    fake_shares=(1,) * 10,
    counts=(600, 600),
    labelled=True,
    spoil=lambda codes: codes,
    repeats=1,
):
    """Return a comparison of two mixtures, and the class of each real."""
    rng = np.random.default_rng(seed)
    (real, classes) = mixture(rng, counts[0], real_shares)
    (fake, _) = mixture(rng, counts[1], fake_shares)
    real, classes = np.tile(real, (repeats, 1)), np.tile(classes, repeats)
    return fidwitness.compare(
        save_codes("real", real, classes if labelled else None), spoil(fake), seed=seed
    ), classes


def shown_class(witness, classes):
    shown = classes[[int(name) for name in witness.real_images]]
    return np.bincount(shown).argmax() if np.bincount(shown).max() >= 8 else None


@pytest.mark.parametrize(
    "case",
    [
        {"counts": (200, 200)},
        {"counts": (50, 50)},
        {"counts": (500, 30), "labelled": False},
        {"counts": (150, 150), "repeats": 2},
    ],
    ids=str,
)
def test_real_against_real_seldom_gives_a_finding(case):
    # At a true level of 5%, six or more in 30 has a chance of 0.3%.
    assert sum(bool(compare(seed, **case)[0].findings) for seed in range(30)) <= 5


def test_the_counts_that_a_finding_shows_are_no_accident():
    """With the first and last seeds, a significant group's edge holds too few images to tell."""
    case = {"fake_shares": (0.25,) * 3 + (1,) * 7, "counts": (200, 200), "labelled": False}
    findings = [found for seed in range(27, 34) for found in compare(seed, **case)[0].findings]
    assert len(findings) >= 5
    for found in findings:
        counts = [round(200 * share) for share in (found.real_share, found.fake_share)]
        side = "greater" if found.side == "under" else "less"
        assert fisher_exact([[count, 200 - count] for count in counts], side).pvalue < 0.05


def test_a_halved_class_is_found():
    found = 0
    for seed in range(10):
        result, classes = compare(seed, fake_shares=(0.5,) + (1,) * 9, counts=(2000, 2000))
        found += any(w.side == "under" and shown_class(w, classes) == 0 for w in result.findings)
    assert found >= 9


@pytest.mark.parametrize("labelled", [True, False])
def test_a_missing_class_is_one_finding_with_no_mirror(labelled):
    result, classes = compare(0, (3,) + (1,) * 9, (0,) + (1,) * 9, labelled=labelled)
    (finding,) = result.findings
    assert (finding.side, shown_class(finding, classes)) == ("under", 0)
    assert (finding.label, finding.whole_class) == (
        ("class-0", True) if labelled else (None, False)
    )
    assert finding.real_share == pytest.approx(0.25, abs=0.05) and finding.fake_share < 0.02
    assert finding.real_share_interval[0] < finding.real_share < finding.real_share_interval[1]
    assert finding.p_value < 0.01 and finding.gap > 0 and finding.frechet_share > 0.1
    assert [w.side for w in result.witnesses] == ["under", "over"]
    assert "common-shift" not in [check.kind for check in result.checks]
    assert all(classes[int(name)] == 0 for name in result.least_covered)


@pytest.mark.parametrize("labelled", [True, False])
def test_three_missing_classes_get_a_sheet_each(labelled):
    result, classes = compare(1, fake_shares=(0, 0, 0) + (1,) * 7, labelled=labelled)
    assert sorted(shown_class(w, classes) for w in result.findings) == [0, 1, 2]


@pytest.mark.parametrize("share", [0.03, 0.1, 0.3])
def test_the_share_of_a_foreign_group(share):
    result, _ = compare(2, fake_shares=(1 - share,) * 10 + (10 * share,), counts=(1500, 1500))
    (finding,) = result.findings
    assert (finding.side, finding.label) == ("over", None)
    assert finding.fake_share == pytest.approx(share, rel=1 / 3)


def test_a_shift_of_every_fake_is_said_once_and_blames_no_class():
    result, _ = compare(3, spoil=lambda codes: codes + np.float32(0.9) * (np.arange(48) % 3 == 0))
    assert [check.kind for check in result.checks].count("common-shift") == 1
    assert result.findings and not any(w.whole_class for w in result.witnesses)


def test_a_label_that_is_not_enriched_names_nothing():
    rng = np.random.default_rng(0)
    real = save_codes("real", mixture(rng, 600)[0], rng.choice(2, 600, p=(0.8, 0.2)))
    result = fidwitness.compare(real, mixture(rng, 600, (0,) + (1,) * 9)[0])
    assert [w.label for w in result.findings] == [None]


def test_significance_without_effect_is_no_finding():
    result, _ = compare(0, (1, 1), (1.17, 1), counts=(8000, 8000))
    assert min(w.p_value for w in result.witnesses) < 0.05
    assert not result.findings


def test_labels_on_both_sides_fill_the_class_table():
    rng = np.random.default_rng(0)
    (real, ours), (fake, theirs) = mixture(rng, 400, (1, 1, 1)), mixture(rng, 400, (1, 1, 0))
    fake[theirs == 1] *= 2
    rows = fidwitness.compare(
        save_codes("real", real, ours), save_codes("fake", fake, theirs)
    ).classes
    assert [row.fake_count for row in rows] == [*np.bincount(theirs), 0]
    assert rows[0].precision > 0.6 > 0.1 > rows[1].precision and rows[2].precision is None
    assert rows[0].coverage > 0.8 > 0.1 > rows[2].coverage


def test_outliers_raise_the_distance_most():
    def spoil(codes):
        codes[:10] *= 4
        return codes

    assert sorted(map(int, compare(0, spoil=spoil)[0].raise_distance_most)) == list(range(10))


def test_the_seed_fixes_the_result():
    rng = np.random.default_rng(0)
    sides = mixture(rng, 200)[0], mixture(rng, 200)[0]
    first, again, other = (
        fidwitness.compare(*sides, seed=seed, cache_dir=f"c{i}").to_dict()
        for i, seed in enumerate((1, 1, 2))
    )
    assert first == again and first["witnesses"] != other["witnesses"]
    assert first["frechet_distance"] == other["frechet_distance"]


@pytest.mark.parametrize("seed", range(25))
def test_degenerate_codes_give_a_whole_result(cli, seed):
    rng = np.random.default_rng(seed)
    width = int(rng.choice([1, 2, 5, 70]))

    def side():
        codes = rng.normal(size=(rng.choice([2, 3, 6, 11, 45, 90]), width)) * rng.choice(
            [0, 1e-6, 1, 1e5]
        ) + rng.choice([0, 1])
        return codes[rng.integers(rng.choice([2, len(codes)]), size=len(codes))]

    result = cli("compare", save_codes("a", side()), save_codes("b", side()), "--json").json
    assert result["frechet_distance"] >= 0
    assert {w["side"] for w in result["witnesses"]} == {"under", "over"}


def test_findings_hang_on_neither_the_seed_nor_the_order_of_the_rows():
    rng = np.random.default_rng(0)
    (real, classes), fake = mixture(rng, 500), mixture(rng, 500, (0.2,) + (1,) * 9)[0]

    def found(seed):
        rows, others = (np.random.default_rng(seed).permutation(500) for _ in "rf")
        result = fidwitness.compare(
            save_codes("r", real[rows], classes[rows]), fake[others], seed=seed
        )
        sheets = [(w.label, w.fake_share, rows[w.rows["real"]].tolist()) for w in result.findings]
        table = [(row.verdict, row.estimated_fake_share) for row in result.classes]
        return (
            sheets,
            table,
            np.array([row.estimated_fake_share_interval for row in result.classes]),
        )

    first, *others = map(found, (1, 2, 3))
    assert first[0][0][0] == "class-0"
    for other in others:  # float32 products round differently at different rows
        assert other[:2] == first[:2] and other[2] == pytest.approx(first[2], abs=1e-6)


def test_a_share_above_a_half_is_measured():
    result, _ = compare(2, fake_shares=(0.3,) * 10 + (7,), counts=(800, 800))
    assert max(w.fake_share for w in result.findings) == pytest.approx(0.7, abs=0.05)


def test_class_shares_are_estimated_counted_or_withheld():
    rng, truth = np.random.default_rng(0), np.array([1, 3, 3, 3]) / 10
    real = save_codes("real", *mixture(rng, 900, (1,) * 4))
    (fake, classes) = mixture(rng, 900, truth)
    moved = fake + np.float32(0.9) * (np.arange(48) % 3 == 0)

    estimated = fidwitness.compare(real, fake).classes
    for row, share in zip(estimated, truth, strict=True):
        low, high = row.estimated_fake_share_interval
        assert low < share < high < low + 0.1 and not row.counted
    withheld = fidwitness.compare(real, moved).to_dict()["classes"]
    assert {
        (r["estimated_fake_share"], r["estimated_fake_share_interval"], r["verdict"])
        for r in withheld
    } == {(None,) * 3}
    counted = fidwitness.compare(real, save_codes("fake", moved, classes)).classes
    assert [row.estimated_fake_share for row in counted] == (np.bincount(classes) / 900).tolist()
    assert [row.verdict for row in counted] == ["rare", None, None, None]
