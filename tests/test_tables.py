"""A table of labels gives the same categories however it was saved."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import fidwitness
from fidwitness.sources import table_text
from tests.support import pictures, save

pytestmark = pytest.mark.usefixtures("coarse", "samples")

HAIR = ["red", "black", "blond é"] * 4
SMILES = [True, False, False, False] * 3
ROWS = [(f"{i:04}.png", HAIR[i], "yes" if SMILES[i] else "no") for i in range(12)]
HEADER = ("file_name", "hair", "smiling")


def lines(rows=ROWS, header=HEADER, joint=",", end="\n"):
    return "".join(joint.join(row) + end for row in ([header] if header else []) + list(rows))


def records():
    return [dict(zip(HEADER, (*row[:2], row[2] == "yes"), strict=True)) for row in ROWS]


def renamed(name):
    return lines([(name(i), *row[1:]) for i, row in enumerate(ROWS)])


SAVED = {
    "plain": lines(),
    "Excel's UTF-8": lines(end="\r\n").encode("utf-8-sig"),
    "Excel's Unicode text": lines(joint="\t", end="\r\n").encode("utf-16"),
    "semicolons": lines(joint=";"),
    "a line that names the separator": "sep=;\n" + lines(joint=";"),
    "spaces after commas": lines(joint=", "),
    "all quoted": lines([[f'"{cell}"' for cell in row] for row in ROWS]),
    "a title and empty rows": "Faces, second batch\n\n" + lines() + ",,\n\n",
    "pandas' index": lines([(str(i), *r) for i, r in enumerate(ROWS)], ("", *HEADER)),
    "the name last": lines([row[::-1] for row in ROWS[::-1]], HEADER[::-1]),
    "another first column": lines(header=("image_id", *HEADER[1:])),
    "row numbers that are images' names too": lines(
        [(str(i), f"{11 - i:04}", *row[1:]) for i, row in enumerate(ROWS[::-1])],
        ("id", "image", *HEADER[1:]),
    ),
    "a number first that names no image": lines(
        [(str(i + 50), str(i), *row[1:]) for i, row in enumerate(ROWS)], ("id", "n", *HEADER[1:])
    ),
    "an accent typed another way": lines().replace("é", "e\u0301", 1),
    "a JSON object by file name": json.dumps({r.pop("file_name"): r for r in records()}),
    "a row twice": lines([*ROWS, ROWS[0]]),
    "two tables joined": lines(ROWS[:5]) + lines(ROWS[5:]),
    "capitals": lines([(ROWS[0][0], "RED ", "Yes"), *ROWS[1:]]),
    "ticks": lines([(*row[:2], "x" * (row[2] == "yes")) for row in ROWS]),
    "whole paths": renamed(lambda i: f"/data/real/{i:04}.png"),
    "Windows paths": renamed(lambda i: f"C:\\data\\real\\{i:04}.PNG"),
    "another format": renamed(lambda i: f"./{i:04}.jpg"),
    "numbers without zeros": renamed(str),
    "JSON Lines": "".join(json.dumps(record) + "\n" for record in records()),
    "a JSON array": json.dumps(records(), indent=2),
}


@pytest.fixture
def real():
    return save("real", pictures(12))


def write(path, content):
    Path(path).write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def shares(cli, *arguments):
    result = cli("compare", *arguments, "--json", "--no-report").json
    return {(row["column"], row["value"]): row["real_share"] for row in result["attributes"]}


def stored(source, **options):
    """Return each column's value for every image, from a reference file."""
    fidwitness.stats(source, out="stored.npz", **options)
    with np.load("stored.npz") as file:
        columns, cells = json.loads(file["fidwitness"].tobytes())["columns"], file["categories"]
    return {
        each["name"]: [[False, True][n] if each["yes_no"] else each["values"][n] for n in own]
        for each, own in zip(columns, cells.T, strict=True)
    }


@pytest.mark.parametrize("how", SAVED)
def test_a_table_as_people_save_it(real, how):
    assert stored(real, labels=write("t.txt", SAVED[how])) == {"hair": HAIR, "smiling": SMILES}


def test_celebas_list(real):
    rows = [
        f"{i:04}.jpg {' 1' if yes else '-1'} {' 1' if i else '-1'}" for i, yes in enumerate(SMILES)
    ]
    path = write("list_attr_celeba.txt", "\r\n".join(["12", "Smiling Young ", *rows]))
    assert stored(real, labels=path) == {"Smiling": SMILES, "Young": [False] + [True] * 11}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        (lines().encode("cp1252"), "UTF-8"),
        (renamed(lambda i: f"other-{i}.png"), "no row names one of the images"),
        (lines([*ROWS, (ROWS[0][0], "black", "no")]), "0000.png has both red and black"),
        (lines([*ROWS, (*ROWS[0], "extra")]), "line 14 has 4 cells"),
        (lines().replace(",black", ',"black', 1), "line 3 opens a quote"),
        (lines(header=("file_name", "hair", "hair")), "two columns are called hair"),
        (lines([(r[0], f"face {r[0]}") for r in ROWS], HEADER[:2]), "no column holds categories"),
        ('{"file_name": "0000.png", "hair": "red"}\n{"file_', "line 2"),
    ],
)
def test_a_named_table_that_cannot_be_used_stops_the_run(cli, real, encoded, content, cause):
    cli("compare", real, real, "--labels", write("t.csv", content)).refused("t.csv", cause)
    assert not encoded


def test_a_table_past_the_limit(cli, real, monkeypatch):
    monkeypatch.setattr(table_text, "MAX_TABLE_BYTES", 100)
    cli("compare", real, real, "--labels", write("t.csv", lines())).refused("t.csv", "limit")


def test_a_table_among_the_images_is_used_unasked(cli, real):
    fake = save("fake", pictures(12, seed=1))
    write(real / "metadata.csv", lines())
    expected = {("hair", value): 1 / 3 for value in HAIR} | {("smiling", "yes"): 1 / 4}
    assert shares(cli, real, fake) == pytest.approx(expected)
    assert shares(cli, shutil.make_archive("packed", "zip", ".", "real"), fake) == pytest.approx(
        expected
    )
    assert shares(cli, real, fake, "--no-metadata") == {}
    write(real / "metadata.csv", lines([(*row[:2], "yes") for row in ROWS]))
    assert shares(cli, real, fake)["smiling", "yes"] == 1


def test_a_found_table_that_cannot_be_used_costs_a_notice(cli, real):
    write(real / "metadata.jsonl", "{broken")
    outcome = cli("compare", real, save("fake", pictures(12, seed=1)), "--json")
    assert outcome.json["attributes"] == [] and "metadata.jsonl" in outcome.err


def test_rows_and_images_without_a_partner_are_counted(cli, real):
    table = write("t.csv", lines([*ROWS[2:], ("gone.png", "red", "no")]))
    result = cli(
        "compare", real, save("fake", pictures(12, seed=1)), "--labels", table, "--json"
    ).json
    (used,) = result["tables"]
    assert (used["rows_without_image"], used["images_without_row"]) == (1, 2)
    assert "label-table" in [check["kind"] for check in result["checks"]]
    assert result["attributes"][-1]["real_share"] == pytest.approx(2 / 10)


def test_one_file_name_in_two_folders(cli):
    images = pictures(12)
    save("real/a", images[:6]), save("real/b", images[6:])
    table = renamed(lambda i: f"{'ab'[i // 6]}/{i % 6:04}.png")
    assert stored("real", labels=write("t.csv", table))["hair"] == HAIR
    outcome = cli("stats", "real", "--out", "r.npz", "--labels", write("t.csv", lines()))
    outcome.refused("could be a/0000.png or b/0000.png")


def test_categories_travel_in_a_reference_file_and_free_text_does_not(cli, real):
    rows = [(*row, "secret", f"my secret number {i}") for i, row in enumerate(ROWS)]
    write(real / "metadata.csv", lines(rows, (*HEADER, "prompt", "remark")))
    said = cli("stats", real, "--out", "real.npz").out
    assert "under hair, smiling" in said and "nothing of prompt, remark" in said
    with np.load("real.npz") as file:
        assert not any("secret" in str(file[name].tolist()) for name in file.files)
    fake = save("fake", pictures(12, seed=1))
    assert shares(cli, "real.npz", fake) == shares(cli, real, fake) != {}
