"""The demo finds its planted faults, and the screen shows them."""

import csv
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fidwitness import load
from fidwitness.cached.analyse import CachedAnalysis
from fidwitness.examine.heat import heat_maps
from fidwitness.methods import WITNESSES
from fidwitness.runtime.run import start
from tests.support import PROGRAM, mixture, pictures, program, save, save_codes

OUT = Path("fidwitness-report")


def test_the_demo_finds_its_planted_faults(cli, samples):
    outcome = cli("compare", *samples)
    result = json.loads((OUT / "result.json").read_text())

    missing, blurred = result["witnesses"]
    assert (missing["side"], missing["label"], missing["significant"], missing["whole_class"]) == (
        "under",
        "bag",
        True,
        True,
    )
    assert all(name.startswith("bag/") for name in missing["real_images"])
    assert (blurred["side"], blurred["significant"]) == ("over", True)
    assert all(name >= "185.png" for name in blurred["fake_images"])
    assert "blurry" in blurred["traits"]
    assert blurred["fake_share"] == pytest.approx(35 / 220, abs=0.03)
    assert [check["kind"] for check in result["checks"]] == ["few-images"]
    assert result["fid"] is None and result["noise_floor"] < result["frechet_distance"]
    assert "mostly bag" in outcome.out and str(OUT / "index.html") in outcome.out
    assert Image.open(OUT / missing["sheet"]).width > 1000
    with open(OUT / "images.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 440
    assert (
        max(rows[220:], key=lambda row: float(row["over_1"]))["image"] == blurred["fake_images"][0]
    )


def test_a_heat_map_averages_to_its_witness_score(samples):
    with start({}) as run:
        loader = load.Loader(run, load.open_sources(run, real=samples[0], fake=samples[1]))
        sets = loader.load_all()
        result = CachedAnalysis(loader.network).compare(
            *sets.values(), WITNESSES["bures"], "linear"
        )
        pairs = [(witness, row) for witness in result.witnesses for row in witness.rows["fake"][:4]]
        maps = heat_maps(loader.network, sets["fake"], pairs)
    assert maps.shape == (8, 8, 8) and maps.std() > 0.1
    scores = [witness.fake_scores[row] for witness, row in pairs]
    assert maps.mean(axis=(1, 2)) == pytest.approx(scores, abs=1e-4)


def crossword(rng):
    squares = np.kron(rng.random((11, 11)) > 0.25, np.pad(np.ones((18, 18)), 1))
    return np.repeat(255 * squares[..., None], 3, axis=2).astype(np.uint8)


@pytest.mark.parametrize("own_classifier", [True, False])
def test_without_labels_a_finding_looks_like_something(cli, stand_in, own_classifier):
    """When the run's encoder cannot name classes, inception-imagenet sees the few images shown."""
    rng = np.random.default_rng(0)
    save("real", [*(crossword(rng) for _ in range(14)), *pictures(36, (220, 220))])
    save("fake", pictures(50, (220, 220), seed=1))
    options = (
        []
        if own_classifier
        else ["--encoder", "inception-fid", "--weights", stand_in, "--dims", 64]
    )
    finding = cli("compare", "real", "fake", "--json", "--no-report", *options).json["witnesses"][0]
    assert finding["significant"] and all(name < "0014" for name in finding["real_images"])
    assert (finding["label_relation"], finding["label"]) == ("looks like", "crossword puzzle")


def test_other_files_survive_and_stale_sheets_go(cli):
    rng = np.random.default_rng(0)
    real, good, bad = (
        save_codes(name, mixture(rng, 400, shares)[0])
        for name, shares in (("a", (1,) * 6), ("b", (1,) * 6), ("c", (0, 0, 1, 1, 1, 1)))
    )
    mine = [OUT / "notes.txt", OUT / "sheets/under-9.png"]
    mine[1].parent.mkdir(parents=True)
    for path in mine:
        path.write_text("mine")
    cli("compare", real, bad)
    assert (OUT / "sheets/under-2.png").exists()

    outcome = cli("compare", real, good)

    assert "are like the reals" in outcome.out and outcome.out.count("within noise") == 2
    assert not (OUT / "sheets/under-2.png").exists()
    assert all(path.read_text() == "mine" for path in mine)
    Path("index.html").write_text("my site")
    cli("compare", real, good, "--out", ".").refused("index.html", "--out")
    cli("compare", real, good, "--out", "index.html/report").refused("index.html/report")
    assert Path("index.html").read_text() == "my site"


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_plain_output_on_any_code_page(encoding):
    rng = np.random.default_rng(0)
    codes, classes = mixture(rng, 200, (1, 1))
    np.savez("real.npz", codes, np.array(["猫", "b"])[classes])
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    outcome = program(
        "compare",
        "real.npz",
        save_codes("fake", mixture(rng, 200, (0, 1))[0]),
        env=environment,
        errors="replace",
    )
    assert outcome.returncode == 0 and "Too rare" in outcome.stdout and "\x1b" not in outcome.stdout


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_a_terminal_gets_styles_unless_told_not_to(no_colour):
    rng = np.random.default_rng(0)
    sides = [save_codes(name, mixture(rng, 30)[0]) for name in "ab"]
    screen, terminal = os.openpty()
    environment = os.environ | {"NO_COLOR": no_colour, "TERM": "xterm"}
    subprocess.run([*PROGRAM, "compare", *sides], stdout=terminal, env=environment, check=True)
    shown = os.read(screen, 2**16)
    os.close(screen), os.close(terminal)
    assert b"chet distance" in shown and (b"\x1b[" in shown) == (not no_colour)
