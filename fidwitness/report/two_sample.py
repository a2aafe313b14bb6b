"""A test's verdict in words, and its sheet and scores as files."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from fidwitness.analysis.results import top
from fidwitness.analysis.two_sample import TwoSampleTest
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.report import gallery, sheets, tables, words
from fidwitness.store import output

FILES = ("sheets/telling.png", "images.csv", "result.json")


def verdict(result: TwoSampleTest) -> str:
    answer = "can be told apart" if result.significant else "could not be told apart"
    return f"The two sets {answer}: {words.p_phrase(result.p_value)} ({result.method})"


def heading(result: TwoSampleTest, side: str) -> str:
    telling = result.telling(side)
    remarks = [*telling.traits, *([f"mostly {telling.label}"] if telling.label else [])]
    if not telling.significant:
        remarks = ["within noise"]
    return f"Most telling {side} images" + (f" ({', '.join(remarks)})" if remarks else "")


def write(out: Path, result: TwoSampleTest, real: CodeSet, fake: CodeSet) -> TwoSampleTest:
    result, sides = replace(result, sheet=FILES[0]), {"real": real, "fake": fake}
    sheet = sheets.draw(
        verdict(result),
        "Each row shows the images of one side that the test finds least like the other side.",
        {
            heading(result, side): gallery.plain_tiles(
                images, dict.fromkeys(top(result.telling(side).scores), "")
            )
            for side, images in sides.items()
        },
    )
    scores = tables.as_csv(
        ["side", "image", "score"],
        (
            (side, name, None if np.isnan(score) else score)
            for side, images in sides.items()
            for name, score in zip(images.names, result.telling(side).scores.tolist(), strict=True)
        ),
    )
    contents = (sheet, scores, result.to_json() + "\n")
    output.write_report(out, dict(zip(FILES, contents, strict=True)))
    return result
