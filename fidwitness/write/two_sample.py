"""A test's verdict in words, and its sheet and scores as files."""

from dataclasses import replace
from pathlib import Path

from fidwitness.results.gallery import Gallery
from fidwitness.results.two_sample import TwoSampleTest
from fidwitness.write import output, sheets, tables, words
from fidwitness.write.section import Row, Section

TEST_FILES = ("sheets/telling.png", "images.csv", "result.json")


def verdict(result: TwoSampleTest) -> str:
    answer = "can be told apart" if result.significant else "could not be told apart"
    return f"The two sets {answer}: {words.p_phrase(result.p_value)} ({result.method})"


def heading(result: TwoSampleTest, side: str) -> str:
    telling = result.telling(side)
    remarks = [*telling.traits, *([f"mostly {telling.label}"] if telling.label else [])]
    if not telling.significant:
        remarks = ["within noise"]
    return f"Most telling {side} images" + (f" ({', '.join(remarks)})" if remarks else "")


def test_report(out: Path, result: TwoSampleTest, gallery: Gallery) -> TwoSampleTest:
    result = replace(result, sheet=TEST_FILES[0])
    sides = {side: result.telling(side) for side in ("real", "fake")}
    shown = [Row.of(heading(result, side), each.shown, gallery) for side, each in sides.items()]
    about = "Each row shows the images of one side that the test finds least like the other side."
    sheet = sheets.draw(Section("telling", verdict(result), about, shown))
    rows = (
        (side, *row)
        for side, each in sides.items()
        for row in zip(each.names, each.scores.tolist(), strict=True)
    )
    scores = tables.as_csv(["side", "image", "score"], rows)
    contents = (sheet, scores, result.to_json() + "\n")
    output.write_report(out, dict(zip(TEST_FILES, contents, strict=True)))
    return result
