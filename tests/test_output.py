"""Output never costs data, never shows an old verdict, and holds no path that was not typed."""

import errno
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

import fidwitness
from tests.support import PROGRAM, mixture, pictures, program, save, save_codes

OUT = Path("fidwitness-report")


@pytest.fixture
def codes():
    rng = np.random.default_rng(0)
    return [save_codes(name, mixture(rng, 60)[0]) for name in ("real", "one", "two")]


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_batch_that_reads_nothing_changes_nothing(cli, codes):
    cli("batch", *codes)
    before = snapshot(OUT)
    cli("batch", "real.npy", "oen.npy", "tow.npy").refused("2 of 2")
    assert snapshot(OUT) == before


@pytest.mark.parametrize("fault", ["mistyped", "deleted", "half-written"])
def test_a_batch_with_a_bad_checkpoint_keeps_the_earlier_reports(cli, codes, fault):
    cli("batch", *codes)
    before = snapshot(OUT / "checkpoints")
    if fault == "deleted":
        os.remove("two.npy")
    elif fault == "half-written":
        os.truncate("two.npy", 999)

    outcome = cli("batch", "real.npy", "one.npy", "tow.npy" if fault == "mistyped" else "two.npy")

    outcome.refused("1 of 2")
    assert "Kept from an earlier run, and not ranked: two.npy." in outcome.out
    assert snapshot(OUT / "checkpoints") == before
    result = json.loads((OUT / "result.json").read_text())
    (kept,) = result["earlier_reports"]
    assert [rank["source"] for rank in result["ranking"]] == ["one.npy"]
    page = (OUT / "index.html").read_text()
    assert re.search(f'Kept from an earlier run.*"{kept["report"]}">two.npy', page)


@pytest.mark.parametrize("command", [["compare"], ["gate", "--max-fid", 999]])
def test_a_page_replaces_the_whole_of_a_batch_report(cli, codes, command):
    cli("batch", *codes)
    before = snapshot(OUT)
    cli(*command, "real.npy", "absent").refused("absent")
    assert snapshot(OUT) == before
    assert cli(*command, *codes[:2]).code == 0
    assert not list(OUT.glob("checkpoints*"))


def test_the_only_record_of_deleted_samples_is_never_replaced(cli, codes):
    cli("batch", *codes)
    before = snapshot(OUT / "checkpoints")
    os.remove("one.npy")
    (kept,) = cli("batch", "real.npy", "two.npy", "--json").json["earlier_reports"]
    assert kept["source"] == "one.npy"
    cli("compare", "real.npy", "two.npy").refused("one.npy", "--out")
    assert snapshot(OUT / "checkpoints") == before


def test_a_checkpoints_page_follows_its_images(cli, shallow):
    save("real", pictures(30)), save("fake", pictures(30, seed=1))
    cli("stats", "real", "--out", "real.npz", "--thumbnails")
    cli("batch", "real.npz", "fake")
    (page,) = OUT.glob("checkpoints/*/index.html")
    with_pixels = page.read_text().count("<img")
    cli("stats", "real", "--out", "real.npz")  # the same result, but no reals to show
    cli("batch", "real.npz", "fake")
    assert page.read_text().count("<img") < with_pixels


def test_a_batch_that_is_stopped_leaves_the_earlier_one_whole(cli, codes, monkeypatch):
    from fidwitness.write import batch

    cli("batch", *codes)
    before = snapshot(OUT)
    save_codes("real", np.load("real.npy") * 2)
    with monkeypatch.context() as patch:
        patch.setattr(batch, "RunPage", lambda *_: signal.default_int_handler(signal.SIGINT, None))
        stopped = cli("batch", *codes)
    assert stopped.code == 130 and "the same command resumes" in stopped.err
    assert snapshot(OUT).items() >= before.items()
    cli("batch", *codes), cli("batch", *codes, "--out", "fresh")
    assert sorted(snapshot(OUT).values()) == sorted(snapshot("fresh").values())


def test_an_interrupted_batch_leaves_no_page_of_other_images(cli, codes, monkeypatch):
    cli("batch", "real.npy", "one.npy")
    before, replace = snapshot(OUT / "checkpoints"), os.replace

    def stop_at_the_result(source, target):
        if Path(target).name == "result.json" and Path(target) in before:
            raise KeyboardInterrupt
        replace(source, target)

    shutil.move("one.npy", "kept.npy"), shutil.copy("two.npy", "one.npy")
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", stop_at_the_result)
        assert cli("batch", "real.npy", "one.npy").code == 130
    shutil.move("kept.npy", "one.npy")
    cli("batch", "real.npy", "one.npy")
    assert snapshot(OUT / "checkpoints") == before


@pytest.mark.parametrize("command", [["compare"], ["reweight", "--out", "w.csv"]])
def test_a_full_disk_leaves_the_earlier_output_whole(cli, codes, command):
    cli(*command, "real.npy", "one.npy", "--cache-dir", "../cache")
    before = snapshot(".")
    most = sorted(len(data) for path, data in before.items() if path.suffix != ".npy")[-1] // 2

    outcome = program(
        *command,
        *("real.npy", "two.npy", "--cache-dir", "../cache"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most, most)),
    )

    assert outcome.returncode == 2 and "cannot write here" in outcome.stderr
    assert snapshot(".") == before


def test_stats_writes_both_of_its_files_or_neither(cli, codes):
    outputs = "--out", "r.npz", "--codes", "c.npy"
    cli("stats", "one.npy", *outputs)
    cli("stats", "two.npy", *outputs, "--thumbnails").refused("no pixels")
    assert np.array_equal(np.load("c.npy"), np.load("one.npy"))


@pytest.mark.parametrize("name", ["kept.npz", "kept.npy"])
@pytest.mark.parametrize("length", [50, 3000])
def test_stats_keeps_a_file_that_it_cannot_parse(cli, codes, name, length):
    (np.savez if name.endswith("z") else np.save)(name, np.ones((40, 40)))
    os.truncate(name, length)
    outputs = ["--out", name] if name.endswith("z") else ["--out", "r.npz", "--codes", name]
    cli("stats", "real.npy", *outputs).refused(name, "delete it first")
    assert os.path.getsize(name) == length


def test_a_table_that_starts_with_a_blank_line_is_not_taken_for_weights(cli, codes):
    Path("notes.csv").write_text("\nmine,1\n")
    cli("reweight", *codes[:2], "--out", "notes.csv").refused("notes.csv", "other data")


def test_a_test_and_a_reweighting_never_replace_each_other(cli, codes):
    cli("reweight", *codes[:2], "--out", "w.csv", "--select", 5)
    cli("test", *codes[:2], "--out", "t-report")
    before = snapshot("w-report") | snapshot("t-report")
    cli("test", *codes[:2], "--out", "w-report").refused("another command's report")
    cli("reweight", *codes[:2], "--out", "t.csv").refused("another command's report")
    assert snapshot("w-report") | snapshot("t-report") == before


def test_a_class_named_sheets_stays_in_the_data(cli, shallow):
    names = ["shirts/0.png", "shirts/1.png", "sheets/0.png", "sheets/under-9.png"]
    save("real", dict(zip(names, pictures(4), strict=True))), save("fake", pictures(4, seed=1))
    assert cli("compare", "real", "fake", "--out", "real").code == 0
    assert Path("real/sheets/under-1.png").exists()
    for source in ("real", *(shutil.make_archive("all", kind, "real") for kind in ("zip", "tar"))):
        assert cli("fid", source, "fake", "--json").json["real"]["count"] == 4


@pytest.mark.parametrize("out", [[], ["--out", "ci"], ["--out=ci"]], ids=str)
@pytest.mark.parametrize(
    "arguments",
    [
        ["absent", "--max-fid", 999],
        ["one.npy", "--max-fid", "twelve"],
        ["one.npy", "--max-fdi", 12],
        ["--max-fid", 999],
    ],
    ids=str,
)
def test_a_gate_that_exits_2_leaves_nothing_of_the_last_verdict(cli, codes, out, arguments):
    assert cli("gate", *codes[:2], "--max-fid", 999, *out).code == 0
    (mine := Path("ci" if out else OUT, "notes.txt")).write_text("mine")
    assert cli("gate", "--help", *out).code == 0 and mine.with_name("junit.xml").exists()
    assert cli("gate", "real.npy", *arguments, *out).code == 2
    assert list(snapshot(mine.parent)) == [mine]


def test_a_step_summary_that_cannot_be_written_does_not_overturn_the_verdict(
    cli, codes, monkeypatch
):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "absent/summary.md")
    outcome = cli("gate", *codes[:2], "--max-fid", 999)
    assert outcome.code == 0 and "absent/summary.md" in outcome.err


@pytest.mark.parametrize(
    ("options", "code"),
    [(["999"], 0), (["999", "--json"], 0), (["0.01"], 1), (["twelve"], 2), (["nan"], 2)],
)
def test_a_reader_that_has_gone_does_not_change_the_exit_code(codes, options, code):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*PROGRAM, "gate", *codes[:2], "--max-fid", *options]
    assert subprocess.run(command, stdout=writer, stderr=writer).returncode == code
    os.close(writer)


@pytest.mark.parametrize("closed", [1, 2])
def test_a_closed_stream_does_not_change_the_verdict(codes, closed):
    ran = program("gate", *codes[:2], "--max-fid", "0.01", preexec_fn=lambda: os.close(closed))
    assert ran.returncode == 1 and "Traceback" not in ran.stdout + ran.stderr


def test_a_folder_that_denies_writing_is_tried_once(cli, codes, monkeypatch):
    """On Windows, `tempfile` takes a denial for a clash of names, and keeps trying."""
    os.mkdir("locked")
    tries = []

    def denying(original):
        def call(path, *arguments, **options):
            if "locked" in str(path):
                tries.append(path)
                raise PermissionError(errno.EACCES, "Permission denied")
            return original(path, *arguments, **options)

        return call

    class Windows:
        name = "nt"
        open = staticmethod(denying(os.open))

        def __getattr__(self, name):
            return getattr(os, name)

    monkeypatch.setattr(tempfile, "_os", Windows())
    monkeypatch.setattr("builtins.open", denying(open))
    cli("compare", *codes[:2], "--out", "locked/report").refused("locked", "Permission denied")
    assert len(tries) == 1


@pytest.mark.parametrize(("written", "shown"), [("two.npy", "../two.npy"), ("~/two.npy",) * 2])
def test_a_baseline_from_pyproject_stays_relative(
    cli, codes, tmp_path, monkeypatch, written, shown
):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("pyproject.toml").write_text(f'[tool.fidwitness]\nbaseline = "{written}"\n')
    os.mkdir("deeper"), monkeypatch.chdir("deeper")
    assert cli("gate", "../real.npy", "../one.npy", "--json").json["baseline"]["source"] == shown
    assert not any(str(tmp_path).encode() in data for data in snapshot(OUT).values())


def test_a_home_folder_stays_out_of_results(codes, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    os.truncate("two.npy", 999)
    result = fidwitness.batch("~/real.npy", ["~/one.npy", "~/two.npy"], out=OUT)
    assert result.real.source == "~/real.npy" and "~/two.npy" in result.errors[0].message
    assert not any(str(tmp_path).encode() in data for data in snapshot(OUT).values())


def test_a_private_file_stays_private(cli, codes):
    cli("stats", "one.npy", "--out", "r.npz")
    os.chmod("r.npz", 0o600)
    cli("stats", "two.npy", "--out", "r.npz")
    assert os.stat("r.npz").st_mode & 0o777 == 0o600


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_result_that_cannot_be_printed_is_an_error(codes):
    with open("/dev/full", "w") as full:
        ran = subprocess.run([*PROGRAM, "fid", *codes[:2]], stdout=full, stderr=subprocess.PIPE)
    assert ran.returncode == 2 and b"standard output" in ran.stderr
