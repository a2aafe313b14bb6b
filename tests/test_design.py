"""What the architecture promises that import-linter cannot check."""

import ast
import dataclasses
import inspect
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fidwitness
from fidwitness.analyse.rules import LIMITS
from fidwitness.runtime.settings import Settings
from tests.support import ROOT, mixture, pictures, program, save, save_codes

COMMANDS = ["compare", "fid", "score", "stats", "gate", "batch", "test", "reweight"]
SHARED = [item.name for item in dataclasses.fields(Settings)]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_shared_option_is_a_keyword_and_a_flag(cli, name):
    function = getattr(fidwitness, name)
    parameters = inspect.signature(function).parameters
    assert list(parameters)[-len(SHARED) :] == SHARED and not hasattr(function, "__signature__")
    text = cli(name, "--help").out
    assert all(f"--{option.replace('_', '-')} " in text for option in SHARED)
    sources = ["source"] if name == "stats" else ["real", "fake"]
    with pytest.raises(fidwitness.InputError, match="seed=-1"):
        function(
            *sources, seed=-1, **{"gate": {"max_fid": 1}, "stats": {"out": "x.npz"}}.get(name, {})
        )
    with pytest.raises(
        TypeError, match=rf"{name}\(\) got an unexpected keyword argument 'observer'"
    ):
        function(*sources, observer=None)


def test_a_limit_by_name_is_the_same_as_its_keyword():
    rng = np.random.default_rng(0)
    sides = mixture(rng, 60)[0], mixture(rng, 60)[0]
    by_keyword = fidwitness.gate(*sides, **dict.fromkeys(LIMITS, 0.5))
    assert [rule.rule for rule in by_keyword.rules] == [rule.name for rule in LIMITS.values()]
    assert (
        fidwitness.gate(*sides, limits={rule.name: 0.5 for rule in LIMITS.values()}) == by_keyword
    )
    with pytest.raises(fidwitness.InputError, match="max_fdi.*choose from max_fid"):
        fidwitness.gate(*sides, limits={"max-fdi": 1})
    with pytest.raises(fidwitness.InputError, match="mapping"):
        fidwitness.gate(*sides, limits=["max-fid"])


@pytest.mark.parametrize(("word", "code"), [("yes", 0), ("ON", 0), ("True", 0), ("no", 2)])
def test_a_switch_in_the_environment(cli, shallow, monkeypatch, word, code):
    (save("real", pictures(3)) / "bad.png").write_text("x")
    monkeypatch.setenv("FIDWITNESS_SKIP_UNREADABLE", word)
    outcome = cli("fid", "real", "real")
    assert outcome.code == code and "bad.png" in outcome.err


def test_a_result_holds_data_alone_and_still_shows_itself():
    rng = np.random.default_rng(0)
    result = fidwitness.compare(mixture(rng, 60)[0], mixture(rng, 60)[0])
    assert not any(map(callable, dataclasses.asdict(result).values()))
    assert pickle.loads(pickle.dumps(result))._repr_html_() == result._repr_html_() is not None


KIND = """
from fidwitness.sources.source import Images, Kind

class Listed(Images):
    def __init__(self, given):
        super().__init__(given, given.path.read_text().split())

    def items(self, rows):
        return ((row, self.given.path.parent / self.names[row]) for row in rows)

LIST = Kind("a list of files", lambda given: given.is_file(".list"), Listed)
"""
RULE = """
from fidwitness.analyse.rules.base import Limit

MIN_COVERAGE = Limit(
    "min-coverage", "Coverage", "Least coverage.", lambda c: c.result.coverage,
    shown=lambda c: {name: c.result.extremes[name] for name in ("least", "most")},
)
"""


def test_a_source_kind_and_a_rule_are_each_a_file_and_a_line(cli, shallow):
    package = Path(shutil.copytree(ROOT / "fidwitness", "copy/fidwitness"))
    for file, text, table, before, line in (
        ("sources/listed.py", KIND, "sources/kinds.py", "KINDS =", "sources.listed import LIST"),
        (
            "analyse/rules/coverage.py",
            RULE,
            "analyse/rules/__init__.py",
            "_LISTED =",
            "analyse.rules.coverage import MIN_COVERAGE",
        ),
    ):
        (package / file).write_text(text)
        rows = (package / table).read_text()
        (package / table).write_text(rows.replace(before, f"from fidwitness.{line}\n{before}"))
    save("real", pictures(50)), save("fake", pictures(50, seed=1))
    Path("fake.list").write_text("\n".join(sorted(map(str, Path("fake").iterdir()))))
    expected = cli("compare", "real", "fake", "--json", "--no-report").json["coverage"]
    environment = os.environ | {"PYTHONPATH": "copy"}

    outcome = program("gate", "real", "fake.list", "--min-coverage", expected, env=environment)

    assert f"pass  min-coverage: Coverage is {expected:.6g}" in outcome.stdout, outcome.stderr
    assert "data:image/png" in Path("fidwitness-report/index.html").read_text()
    assert not list(Path("fidwitness-report").glob("sheets/rule-*"))
    assert (
        program("gate", "real", "fake.list", "--min-coverage", 2, env=environment).returncode == 1
    )
    assert Image.open("fidwitness-report/sheets/rule-1-min-coverage.png").height > 500  # two rows
    text = " ".join(program("gate", "--help", env=environment).stdout.split())
    assert "--min-coverage X Least coverage." in text and "a list of files" in text


def test_every_public_function_of_maths_is_documented():
    def functions(body):
        for node in body:
            if isinstance(node, ast.ClassDef | ast.FunctionDef) and not node.name.startswith("_"):
                yield from functions(node.body) if isinstance(node, ast.ClassDef) else [node]

    found = [
        (path.name, function.name, ast.get_docstring(function))
        for path in (ROOT / "fidwitness/maths").rglob("*.py")
        for function in functions(ast.parse(path.read_text()).body)
    ]
    assert len(found) > 80 and [entry for entry in found if not entry[2]] == []


def test_the_same_sets_under_other_paths_are_named_as_typed(cli):
    rng = np.random.default_rng(0)
    for name in "ab":
        shutil.copy(save_codes(name, mixture(rng, 60)[0]), f"{name}2.npy")
    for command in ("compare", "test", "batch"):
        cli(command, "a.npy", "b.npy", "--no-report")
        result = cli(command, "a2.npy", "b2.npy", "--no-report", "--json").json
        result = result.get("checkpoints", [result])[0]
        assert (result["real"]["source"], result["fake"]["source"]) == ("a2.npy", "b2.npy")
