"""The values of a table are measured among the fakes, name findings, and are followed."""

from pathlib import Path

import numpy as np
import pytest

import fidwitness
from fidwitness.analyse.run import tracks
from fidwitness.maths import attributes

COLOURS = ["black", "blond", "<b>red", "white"]
_LOOKS = np.random.default_rng(5).exponential(size=(5, 48))


def faces(rng, count=700, colours=(1, 1, 1, 1), glasses=0.3, lucky=0.5):
    """Return codes and their columns. Glasses go with white hair, and luck does not show."""
    hair = rng.choice(4, count, p=np.array(colours) / sum(colours))
    wears = rng.random(count) < glasses * np.where(hair == 3, 2.5, 0.5)
    codes = _LOOKS[hair] + 0.5 * np.outer(wears, _LOOKS[4]) + rng.normal(3, 1.2, (count, 48))
    columns = {
        "hair": np.array(COLOURS)[hair],
        "glasses": wears,
        "lucky": rng.random(count) < lucky,
    }
    return codes.astype(np.float32), columns


def saved(name, codes, columns):
    np.save(f"{name}.npy", codes)
    rows = zip(range(len(codes)), *columns.values(), strict=True)
    text = "".join(",".join(map(str, row)) + "\n" for row in [("image", *columns), *rows])
    Path(f"{name}.csv").write_text(text)
    return f"{name}.npy"


@pytest.fixture
def rng():
    rng = np.random.default_rng(0)
    saved("real", *faces(rng))
    return rng


def by_title(result):
    return {row.title: row for row in result.attributes}


def holds(row, truth):
    return row.fake_share_interval[0] <= truth <= row.fake_share_interval[1]


def test_a_missing_value_is_measured_and_names_its_finding(cli, rng):
    fake = saved("fake", *faces(rng, colours=(1, 1, 0, 1)))
    result = fidwitness.compare("real.npy", fake, labels="real.csv")
    red = by_title(result)["hair = <b>red"]
    assert (red.column, red.value, red.significant) == ("hair", "<b>red", True) and holds(red, 0)
    assert [w.label for w in result.findings] == [red.title]
    assert "hair = <b>red is too rare" in result.summary[0]
    assert "hair = <b>red, too rare" in cli("compare", "real.npy", fake, "--labels", "real.csv").out
    page = Path("fidwitness-report/index.html").read_text()
    assert "hair = &lt;b&gt;red" in page and "<b>red" not in page


def test_what_the_encoder_cannot_see_gets_no_number(cli, rng):
    fake = saved("fake", *faces(rng, lucky=0))
    result = fidwitness.compare("real.npy", fake, labels="real.csv")
    lucky = by_title(result)["lucky"]
    assert (lucky.fake_share, lucky.fake_share_interval, lucky.p_value) == (None, None, None)
    assert not result.findings and "like the reals" in result.summary[0]
    assert "cannot see lucky" in cli("compare", "real.npy", fake, "--labels", "real.csv").out


def test_the_fakes_own_table_is_counted(rng):
    codes, columns = faces(rng, lucky=0.2)
    fake = saved("fake", codes, columns)
    result = fidwitness.compare("real.npy", fake, labels="real.csv", fake_labels="fake.csv")
    assert [row.title for row in result.attributes if row.significant] == ["lucky"]
    assert by_title(result)["lucky"].fake_share == pytest.approx(columns["lucky"].mean())
    assert [(w.view, w.side) for w in result.findings] == [("labels", "under")]


def table_checks(result):
    return " ".join(check.message for check in result.checks if check.kind == "label-table")


def test_a_table_of_what_was_asked_for_does_not_hide_a_loss(rng):
    codes, columns = faces(rng, colours=(1, 1, 0, 1))
    fake = saved("fake", codes, columns | {"hair": faces(rng)[1]["hair"]})
    result = fidwitness.compare("real.npy", fake, labels="real.csv", fake_labels="fake.csv")
    red = by_title(result)["hair = <b>red"]
    assert (red.basis, red.verdict, by_title(result)["glasses"].basis) == (
        "estimated",
        "rare",
        "counted",
    )
    assert "do not look as it says: hair" in table_checks(result)


def test_another_spelling_is_no_loss(rng):
    kinds = rng.choice(["plain", "grey"], (2, 700), p=[0.94, 0.06])
    saved("real", faces(rng)[0], {"wall": kinds[0]})
    fake = saved(
        "fake", faces(rng)[0], {"wall": np.char.replace(kinds[1], "e", "a"), "a": kinds[1]}
    )
    result = fidwitness.compare("real.npy", fake, labels="real.csv", fake_labels="fake.csv")
    assert not result.findings and not any(row.significant for row in result.attributes)
    assert "spelling: wall = gray" in table_checks(result)
    assert "no such column: a" in table_checks(result)


def test_values_that_are_too_rare_to_read_leave_the_others_shares_alone(rng):
    codes, columns = faces(rng)
    cells = np.array([COLOURS.index(each) for each in columns["hair"]])
    cells[:100] = 4 + np.arange(100) // 5
    reader = attributes.fit(codes, cells[:, None], np.arange(700) % 6)
    assert reader.real == pytest.approx(np.bincount(cells)[:4] / 700)


def test_a_checkpoint_is_not_blamed_for_a_later_ones_loss():
    reals, *run = ((share, share, share, 250) for share in (0.2, 0.14, 0.06, 0.07))
    assert tracks._events(reals, run, 0.0005, True, lambda a, b: 0) == {1: "rare"}


def test_a_column_does_not_drag_a_correlated_one_along(rng):
    result = fidwitness.compare("real.npy", faces(rng, glasses=0)[0], labels="real.csv")
    rows = by_title(result)
    assert [title for title, row in rows.items() if row.significant] == ["glasses"]
    assert holds(rows["glasses"], 0) and holds(rows["hair = white"], 1 / 4)


def test_shares_are_withheld_where_the_fakes_are_no_mixture_of_the_reals(rng):
    codes = faces(rng)[0] + 2 * rng.standard_normal(48).astype(np.float32)
    result = fidwitness.compare("real.npy", codes, labels="real.csv")
    assert {(row.fake_share, row.significant) for row in result.attributes} == {(None, False)}


def test_intervals_hold_the_truth():
    rng, inside = np.random.default_rng(1), []
    for _ in range(40):
        (real, columns), fake = faces(rng, 500), faces(rng, 500, (3, 1, 0, 1), 0.2)[0]
        cells = np.c_[[COLOURS.index(each) for each in columns["hair"]], columns["glasses"]]
        reader = attributes.fit(real, cells, folds := np.arange(500) % 6)
        low, high = reader.estimate(fake, reader.read(fake, folds))[0].interval
        truth = np.array([0.6, 0.2, 0, 0.2, 0.82, 0.18])
        inside.append((low <= truth) & (truth <= high))
        assert np.max(high - low) < 0.25
    assert np.mean(inside, axis=0).min() >= 0.85 and np.mean(inside) >= 0.93


def test_a_gate_loses_a_value(cli, rng):
    cli("stats", "real.npy", "--labels", "real.csv", "--out", "real.npz")
    old = faces(rng)[0]
    assert fidwitness.gate("real.npz", faces(rng)[0], baseline=old).passed
    result = fidwitness.gate("real.npz", faces(rng, glasses=0)[0], baseline=old)
    lost = [rule.message for rule in result.breaches if rule.rule == "lost-mode"]
    assert any("glasses fell" in message.lower() for message in lost)


def test_a_run_follows_a_value(rng):
    run = {f"s{i}": faces(rng, 400, glasses=0.3 * (i < 2))[0] for i in range(4)}
    found = {t.label: t for t in fidwitness.batch("real.npy", run, labels="real.csv").modes}
    assert [(e.kind, e.checkpoint) for e in found["glasses"].events] == [("dropped", "s2")]
    assert "lucky" not in found and not found["hair = white"].events
