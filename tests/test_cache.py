import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from fidwitness.load import hashing
from fidwitness.sources import reading
from tests.support import PROGRAM, pictures, program, save, save_codes

pytestmark = pytest.mark.usefixtures("shallow")


@pytest.fixture
def sides(monkeypatch):
    monkeypatch.setattr(hashing, "_SETTLED_NS", 0)  # trust stamps at once, as of an old data set
    return save("real", pictures(8)), save("fake", pictures(8, seed=1), ".bmp")


def number(cli, *arguments):
    return cli("fid", *arguments, "--json").json["frechet_distance"]


def shards():
    return list(Path("cache").glob("*/codes-*/*.npz"))


def test_a_repeat_never_imports_torch(cli, samples):
    first = cli("compare", *samples, "--json").json
    script = (
        "import sys\nfrom fidwitness.cli.main import run\ntry: run()\nfinally: assert 'torch' "
        "not in sys.modules"
    )
    repeat = subprocess.run(
        [sys.executable, "-c", script, "compare", *samples, "--json"],
        capture_output=True,
        text=True,
    )
    assert repeat.returncode == 0, repeat.stderr
    assert json.loads(repeat.stdout) == first


def test_a_repeat_reads_no_image(cli, sides, monkeypatch):
    first = number(cli, *sides)
    monkeypatch.setattr(reading, "content", None)
    assert number(cli, *sides) == first


def test_only_new_content_is_encoded(cli, sides, encoded):
    number(cli, *sides)
    encoded.clear()
    os.rename("fake/0000.bmp", "fake/renamed.bmp")
    os.remove("fake/0001.bmp")
    save("fake", dict.fromkeys(["new.png", "same.png"], pictures(1, seed=2)[0]))
    warm = number(cli, *sides)
    assert sum(encoded) == 1
    assert warm == pytest.approx(number(cli, *sides, "--cache-dir", "fresh"), rel=1e-5)


def test_content_decides_even_with_the_same_name_size_and_time(cli, sides):
    before, status = number(cli, *sides), os.stat("fake/0000.bmp")
    save("fake", pictures(1, seed=5), ".bmp")
    os.utime("fake/0000.bmp", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert os.stat("fake/0000.bmp").st_size == status.st_size
    after = number(cli, *sides)
    assert after != pytest.approx(before, rel=1e-3)
    assert after == pytest.approx(number(cli, *sides, "--cache-dir", "fresh"), rel=1e-5)


def test_a_file_that_changes_mid_run_is_not_cached_under_its_old_hash(cli, sides, monkeypatch):
    from fidwitness.load import loader

    def hash_then_overwrite(*arguments):
        found = hashing.hash_images(*arguments)
        save("real", pictures(1, seed=5))
        return found

    monkeypatch.setattr(loader, "hash_images", hash_then_overwrite)
    cli("fid", *sides).refused("real/0000.png", "changed while")


def test_protocols_do_not_share_codes(cli, sides):
    assert (
        len(
            {
                number(cli, *sides, *options)
                for options in ([], ["--resize", "clean"], ["--crop", 16])
            }
        )
        == 3
    )


def test_damaged_cache_files_never_change_the_result(cli, sides):
    expected, rng = cli("compare", *sides, "--json").json, np.random.default_rng(0)
    for _ in range(6):
        for path in Path("cache").rglob("*.npz"):
            data = bytearray(path.read_bytes() or b" ")  # one that nothing read is still cut short
            place = int(rng.integers(len(data) if rng.random() < 0.5 else min(len(data), 200)))
            data[place] ^= 1 << int(rng.integers(8))
            path.write_bytes(data if rng.random() < 0.7 else data[:place])
        assert cli("compare", *sides, "--json").json == expected


def test_a_cache_that_cannot_be_written(cli, sides):
    Path("file").touch()
    outcome = cli("fid", *sides, "--cache-dir", "file/cache", "--json")
    assert outcome.json["frechet_distance"] == number(cli, *sides)
    assert outcome.err.count("cannot write to the cache") == 1


def test_a_full_disk_costs_only_a_notice(cli, sides):
    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    outcome = program("fid", *sides, preexec_fn=fill_up)
    assert outcome.stderr.count("cannot write to the cache") == 1
    assert not list(Path("cache").rglob("*.partial"))
    assert outcome.stdout == cli("fid", *sides).out


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes(cli, encoded, stop):
    # The reals are saved when they end, at the latest, and the fakes are then still to do.
    sides = save("real", pictures(150)), save("fake", pictures(150, seed=1))
    with subprocess.Popen(
        [*PROGRAM, "fid", *sides, "--num-workers", "1"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        while not shards() and run.poll() is None:
            time.sleep(0.02)
        run.send_signal(stop)
        said = run.stderr.read()
    assert "Traceback" not in said and ("resumes" in said) == (stop == signal.SIGINT)
    resumed = number(cli, *sides)
    assert 8 <= sum(encoded) < 300
    assert resumed == pytest.approx(number(cli, *sides, "--cache-dir", "fresh"), rel=1e-5)


def test_codes_take_at_most_9_kb_each_in_few_files(cli, sides, monkeypatch):
    monkeypatch.delenv("FIDWITNESS_DIMS")
    number(cli, *sides)
    assert [np.load(path)["codes"].shape for path in shards()] == [(8, 2048)] * 2
    assert sum(path.stat().st_size for path in shards()) <= 9000 * 16


def test_info_and_prune(cli, sides):
    number(cli, *sides)
    old, recent = shards()
    os.utime(old, (0, time.time() - 40 * 86400))
    (mine := old.with_name("notes.npz")).write_text("not the cache's")
    before = cli("cache", "info", "--json").json
    assert before["bytes_by_kind"]["codes"] == old.stat().st_size + recent.stat().st_size

    assert (
        cli("cache", "prune", "--older-than", "30d", "--json").json["files"] == before["files"] - 1
    )
    assert (old.exists(), recent.exists()) == (False, True)
    assert cli("cache", "prune", "--max-size", "0", "--json").json["bytes"] == 0
    assert mine.exists()
    cli("cache", "prune", "--max-size", "lots").refused("lots", "20GB")


def test_the_limit_drops_the_least_recently_used(cli, sides):
    number(cli, *sides)
    for path in shards():
        os.utime(path, (0, 0))
    kept = set(shards())
    number(cli, "real", "real")  # uses one of the two
    (used,) = (path for path in kept if path.stat().st_mtime > 0)
    limit = cli("cache", "info", "--json").json["bytes"]
    number(cli, "real", save("more", pictures(3, seed=2)), "--cache-limit", limit)
    assert kept & set(shards()) == {used}


def test_help_and_version_import_nothing_heavy():
    for option in ("--help", "--version"):
        outcome = program(option, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
        assert outcome.returncode == 0 and "fidwitness" in outcome.stdout
        assert "click" in outcome.stderr and "numpy" not in outcome.stderr


def test_bare_codes_need_no_torch():
    rng = np.random.default_rng(0)
    sides = [save_codes(name, rng.normal(size=(60, 8))) for name in "ab"]
    outcome = program("compare", *sides, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert outcome.returncode == 0
    assert " torch\n" not in outcome.stderr and " numpy\n" in outcome.stderr
