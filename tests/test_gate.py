import csv
import json
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import fidwitness
from tests.support import ROOT, mixture, program, save_codes

EVEN = (1,) * 10


@pytest.fixture
def draw():
    rng = np.random.default_rng(0)
    save_codes("real", *mixture(rng, 800))
    return lambda name, shares=EVEN, count=800: save_codes(name, mixture(rng, count, shares)[0])


def failed(outcome):
    assert outcome.code == int(not outcome.json["passed"])
    return [rule["rule"] for rule in outcome.json["rules"] if rule["passed"] is False]


def test_exit_codes_of_the_real_program(draw):
    arguments = ["gate", "real.npz", draw("fake")]
    assert [
        program(*arguments, *rules).returncode
        for rules in (["--max-fid", 50], ["--max-fid", 0.01], [])
    ] == [0, 1, 2]


@pytest.mark.parametrize(
    ("rule", "key"),
    [
        ("max-fid", "frechet_distance"),
        ("max-bures", "max_sliced_bures"),
        ("max-kid", "kid"),
        ("min-precision", "precision"),
        ("min-recall", "recall"),
        ("min-realism", "realism"),
    ],
)
def test_each_limit_is_sharp(cli, draw, rule, key):
    sides = "real.npz", draw("fake", (0, 1, 1, 1))
    value = cli("compare", *sides, "--json").json[key]
    value = (
        max(value.values())
        if rule == "max-bures"
        else value["median"]
        if rule == "min-realism"
        else value
    )
    assert failed(cli("gate", *sides, f"--{rule}", value, "--json")) == []
    outcome = cli("gate", *sides, f"--{rule}", value * (0.999 if "max" in rule else 1.001))
    assert outcome.code == 1 and f"FAIL  {rule}: " in outcome.out and f"{value:.6g}" in outcome.out
    assert Path(outcome.out.split(" See ")[1].split()[0]).is_file()


def test_an_unchanged_generator_seldom_fails_at_any_count(draw):
    results = [
        fidwitness.gate("real.npz", draw("fake", count=count), baseline=draw("before", count=300))
        for count in (150, 300, 600) * 6
    ]
    assert sum(not result.passed for result in results) <= 2
    assert 1 / 3 < results[2].detectable_loss < results[1].detectable_loss <= 1


@pytest.mark.parametrize("labelled", [True, False])
def test_a_lost_mode_fails_even_when_fid_improves(cli, draw, labelled):
    codes, classes = np.load("real.npz").values()
    real = "real.npz" if labelled else save_codes("bare", codes)
    baseline = save_codes("before", np.load(draw("before")) * 1.6)
    outcome = cli("gate", real, draw("fake", (0,) + EVEN[1:]), "--baseline", baseline, "--json")

    assert failed(outcome) == ["lost-mode"]
    distance, lost = outcome.json["rules"][:2]
    assert distance["value"] < distance["limit"] / 2
    assert set(classes[list(map(int, lost["real_images"]))]) == {"class-0"}
    assert lost["label"] == ("class-0" if labelled else None) and lost["value"] > 0.8
    assert Path("fidwitness-report", lost["sheet"]).is_file()


def test_what_is_no_loss(cli, draw):
    never = (0,) + EVEN[1:]
    for before, now in ((never, never), ((4,) + EVEN[1:], EVEN), (never, EVEN)):
        assert (
            failed(
                cli(
                    "gate",
                    "real.npz",
                    draw("fake", now),
                    "--baseline",
                    draw("before", before),
                    "--json",
                )
            )
            == []
        )


def test_a_sure_but_slight_loss_passes(draw):
    save_codes("real", *mixture(np.random.default_rng(1), 5000))
    result = fidwitness.gate(
        "real.npz",
        draw("fake", (0.75,) + EVEN[1:], 8000),
        baseline=draw("before", count=8000),
        tolerance=0.5,
    )
    assert result.passed and 0.15 < result.rules[1].value < 1 / 3


def test_a_worse_distance_fails_beyond_the_tolerance(cli, draw):
    arguments = [
        "gate",
        "real.npz",
        save_codes("fake", np.load(draw("fake")) * 1.09),
        "--baseline",
        draw("before"),
        "--json",
    ]
    assert failed(cli(*arguments)) == ["baseline-fid"]
    assert failed(cli(*arguments, "--tolerance", 1)) == []


def test_copies_fail_though_they_improve_fid(cli, draw):
    fake = save_codes(
        "fake", np.vstack([np.load("real.npz")["arr_0"][:160], np.load(draw("fake"))[160:]])
    )
    assert failed(cli("gate", "real.npz", fake, "--baseline", draw("before"), "--json")) == [
        "baseline-copies"
    ]
    assert failed(cli("gate", "real.npz", fake, "--baseline", fake, "--json")) == []
    assert [
        cli("gate", "real.npz", fake, "--max-copies", limit).code for limit in (160, 159, 0.2, 0.19)
    ] == [0, 1, 0, 1]


def test_what_cannot_be_judged_exits_2(cli, draw):
    fake = draw("fake")
    cli("stats", "real.npz", "--out", "moments.npz", "--moments-only")
    assert cli("gate", "moments.npz", fake, "--max-fid", 50, "--max-bures", 50).code == 0
    cli("gate", "moments.npz", fake, "--min-recall", 0.1).refused(
        "--min-recall", "cannot be computed"
    )
    cli("gate", "moments.npz", fake, "--baseline", fake).refused("moments.npz", "only moments")
    cli("gate", "real.npz", fake, "--baseline", save_codes("narrow", np.eye(5))).refused(
        "narrow.npy", "wide"
    )
    cli("gate", "real.npz", fake).refused("no rule")
    cli("gate", "real.npz", fake, "--max-fid", "nan").refused("--max-fid")
    cli("gate", "real.npz", fake, "--min-recall", 60).refused("0 to 1")


def test_a_gate_that_could_not_judge_leaves_no_old_pass_behind(cli, draw):
    assert cli("gate", "real.npz", draw("fake"), "--max-fid", 50).code == 0
    cli("gate", "real.npz", "absent", "--max-fid", 50).refused("absent")
    assert not any(Path("fidwitness-report", name).exists() for name in ("junit.xml", "summary.md"))
    cli("compare", "real.npz", "fake.npy")
    cli("gate", "real.npz", "fake.npy").refused("no rule")
    assert Path("fidwitness-report/result.json").exists()


def test_a_limit_below_the_noise_floor_says_so(cli, draw):
    outcome = cli("gate", "real.npz", draw("fake"), "--max-fid", 0.01)
    assert (
        "Even real images would score about" in outcome.out and "No finding explains" in outcome.out
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_rules_from_pyproject(cli, draw, monkeypatch, encoding):
    draw("before")
    fake = Path(draw("fake")).absolute()
    Path("pyproject.toml").write_bytes(
        (
            '[tool.fidwitness]\r\nmax-fid = 0.01\r\nmin_recall = 0.1\r\nbaseline = "before.npy"\r\n'
        ).encode(encoding)
    )
    Path("deeper").mkdir()
    monkeypatch.chdir("deeper")
    outcome = cli("gate", "../real.npz", fake, "--json")
    assert failed(outcome) == ["max-fid"] and len(outcome.json["rules"]) == 9
    assert cli("gate", "../real.npz", fake, "--max-fid", 50).code == 0


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (b"max-fdi = 3", "max-fdi"),
        (b'max-fid = "3"', "without quotes"),
        (b"max-fid = 3,5", "line 2"),
        (b"# \xe9", "UTF-8"),
    ],
)
def test_bad_rules_are_named(cli, draw, text, phrase):
    Path("pyproject.toml").write_bytes(b"[tool.fidwitness]\n" + text)
    cli("gate", "real.npz", draw("fake")).refused("pyproject.toml", phrase)


def test_exports_agree_and_keep_names_as_text(cli, monkeypatch):
    rng, name = np.random.default_rng(0), "=1+1 <b>|[x](y)*@me\x1b"
    codes, classes = mixture(rng, 600, (1, 1, 1))
    np.savez("real.npz", codes, np.array([name, "b", "c"])[classes])
    Path("step.md").write_text("earlier step\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "step.md")
    sides = [
        save_codes(file, mixture(rng, 600, shares)[0])
        for file, shares in (("<b>", (0, 1, 1)), ("before", (1, 1, 1)))
    ]

    outcome = cli("gate", "real.npz", sides[0], "--baseline", sides[1], "--max-fid", 900)

    out, shown = Path("fidwitness-report"), name.replace("\x1b", "\\x1b")
    assert shown in outcome.out and "\x1b" not in outcome.out
    suite = ElementTree.parse(out / "junit.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["8", "2", "1"]
    assert shown in suite.findall("testcase/failure")[1].get("message")
    assert json.loads((out / "result.json").read_text())["passed"] is False

    from markdown_it import MarkdownIt

    markdown = (out / "summary.md").read_text()
    rendered = MarkdownIt("commonmark").enable("table").render(markdown)
    assert (
        shown.replace("<b>", "&lt;b&gt;") in rendered
        and "<b>" not in rendered
        and "<a" not in rendered
    )
    assert Path("step.md").read_text() == "earlier step\n\n" + markdown
    with open(out / "images.csv", newline="") as file:
        assert {row["label"] for row in csv.DictReader(file)} == {"'" + shown, "b", "c", ""}
    assert all(
        "base64" not in (out / file).read_text()
        for file in ("junit.xml", "summary.md", "result.json")
    )


@pytest.fixture
def workflow():
    (text,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/gates.md").read_text(), re.S)
    return text


def test_the_documented_workflow_is_valid(workflow):
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not installed")
    checked = subprocess.run(["actionlint", "-"], input=workflow, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


def test_the_documented_workflow_serves_forks_and_shares_its_cache(workflow):
    assert not re.search(r"\b(vars|secrets)\.", workflow)  # forks get neither
    assert re.search(r"push:\s+branches: \[main\]", workflow)  # others may read only main's cache
    first_on_node_24 = {"checkout": 5, "setup-python": 6, "cache": 5, "upload-artifact": 6}
    used = re.findall(r"uses: actions/([a-z-]+)\S*@v(\d+)", workflow)
    assert len(used) == 5 and all(int(major) >= first_on_node_24[name] for name, major in used)
    references = re.findall(r"^fidwitness stats .*", (ROOT / "docs/gates.md").read_text(), re.M)
    assert references and all("--thumbnails" in line for line in references)
