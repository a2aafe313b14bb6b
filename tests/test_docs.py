"""The commands and code that the docs show run, and their links lead somewhere."""

import glob
import re
import shlex
from pathlib import Path

import pytest

from tests.support import ROOT, SAMPLES, pictures, save

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "(?:sh|python)")], ids=lambda page: page.name
)
def test_examples_run(cli, coarse, page):
    for seed, folder in enumerate(["real", "fake", "old", "runs/step-900", "runs/step-1000"]):
        save(folder, pictures(50, seed=seed))
    Path("sample_data").symlink_to(SAMPLES)
    for line in "".join(blocks(page, "sh")).splitlines():
        name, *words = shlex.split(line, comments=True)
        outcome = cli(
            *(path for word in words for path in (glob.glob(word) if "*" in word else [word]))
        )
        assert (name, outcome.code) == ("fidwitness", 0), f"{line}\n{outcome.out}{outcome.err}"
    for code in blocks(page, "python"):
        exec(code, {})


def test_links_lead_somewhere():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\(([^)]+)\)", page.read_text())
    ]
    assert len(links) > 20
    for page, link in links:
        file, _, anchor = link.partition("#")
        assert (page.parent / file).exists(), f"{page.name}: {link}"
        if anchor:
            assert f"# {anchor.replace('-', ' ')}\n" in (page.parent / file).read_text().lower(), (
                f"{page.name}: {link}"
            )
