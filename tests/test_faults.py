"""Runs that are killed, that share a cache, or that meet input past a limit."""

import io
import json
import os
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support import PROGRAM, pictures, program, save

pytestmark = [
    pytest.mark.usefixtures("shallow"),
    pytest.mark.skipif(sys.platform != "linux", reason="these need fork and resource limits"),
]

# Runs are forked from a process that has imported torch, so that kills land in the work and not in
# the import. Codes are saved after every batch, so that many land in a write.
KILLER = """
import os, random, signal, sys, time
import scipy.optimize, fidwitness.api, fidwitness.analyse.compare, fidwitness.write.comparison
import fidwitness.encoders.encoder, fidwitness.encoders.inception
from fidwitness.cli.main import run
from fidwitness.encoders import resize
from fidwitness.store import shards
from fidwitness.write import pages

for name in pages._environment().list_templates():
    pages._environment().get_template(name)
shards._SAVE_EVERY, resize._INCEPTION_SIDE = 0, 139
random.seed(0)

def start(name):
    if child := os.fork():
        return child
    sys.argv[1:] = f"compare real fake --out {name} --cache-dir {name}-cache".split()
    try:
        run()
    except SystemExit as stop:
        os._exit(stop.code or 0)

began = time.monotonic()
assert os.waitpid(start("clean"), 0)[1] == 0
whole, kills = time.monotonic() - began, 0
for attempt in range(60):
    child = start(f"run-{attempt}")
    time.sleep(random.uniform(0.1, 1) * whole)
    os.kill(child, signal.SIGKILL)
    if not os.WIFSIGNALED(os.waitpid(child, 0)[1]):
        whole *= 0.7  # the first run was slowed by other work
        continue
    kills += 1
    assert os.waitpid(start(f"run-{attempt}"), 0)[1] == 0
    if kills == 20:
        break
assert kills == 20
"""


def assert_same_result(result, clean):
    for name in ("frechet_distance", "kid", "precision", "recall"):
        assert result[name] == pytest.approx(clean[name], rel=1e-4)
    for ours, theirs in zip(result["witnesses"], clean["witnesses"], strict=True):
        assert ours["real_images"][:3] == theirs["real_images"][:3]


def visible_files(folder):
    return {path.relative_to(folder) for path in Path(folder).rglob("[!.]*")}


def test_twenty_kills_at_random_moments():
    save("real", pictures(8)), save("fake", pictures(8, seed=1))
    outcome = subprocess.run([sys.executable, "-c", KILLER], capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stderr
    clean = json.loads(Path("clean/result.json").read_text())
    reruns = list(Path().glob("run-*/result.json"))
    assert len(reruns) >= 20
    for path in reruns:
        assert_same_result(json.loads(path.read_text()), clean)
        assert visible_files(path.parent) == visible_files("clean")


def test_four_runs_at_once_on_one_cache(cli):
    command = ["compare", save("real", pictures(16)), save("fake", pictures(16, seed=1)), "--json"]
    runs = [subprocess.Popen([*PROGRAM, *command], stdout=subprocess.PIPE) for _ in range(4)]
    results = [json.loads(run.communicate()[0]) for run in runs]
    clean = cli(*command, "--cache-dir", "fresh").json
    for result in (*results, cli(*command).json):
        assert_same_result(result, clean)


def array(shape, descr="|u1", fortran_order=False):
    """Write an array of zeros that takes no room on the disk."""
    with open("large.npy", "wb") as file:
        header = {"descr": descr, "fortran_order": fortran_order, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        file.truncate(file.tell() + int(np.prod(shape)) * np.dtype(descr).itemsize)
    return "large.npy"


def large_member():
    with zipfile.ZipFile("large.zip", "w") as archive:
        archive.writestr("a.png", b"x")
        archive.filelist[0].file_size = 2**31
    return "large.zip"


def many_members():
    """Write only the closing records of a zip of six million members."""
    counts = struct.pack("<4sQHHIIQQQQ", b"PK\x06\x06", 44, 45, 45, 0, 0, *[6_000_000] * 2, 0, 0)
    locator = struct.pack("<4sIQI", b"PK\x06\x07", 0, 0, 1)
    Path("large.zip").write_bytes(
        counts + locator + b"PK\x05\x06" + bytes(4) + b"\xff" * 4 + bytes(10)
    )
    return "large.zip"


def large_picture():
    Image.new("1", (13_000, 13_000)).save(buffer := io.BytesIO(), "png")
    for name in "ab":
        (Path("large") / f"{name}.png").write_bytes(buffer.getvalue())
    return "large"


def large_file():
    for name in "ab":
        with open(Path("large") / f"{name}.png", "wb") as file:
            file.truncate(2**31)
    return "large"


@pytest.mark.parametrize(
    "make",
    [
        lambda: array((6_000_000, 32, 32, 3)),
        lambda: array((6_000_000, 32, 32, 3), fortran_order=True),
        lambda: array((2, 40_000, 40_000, 3)),
        lambda: array((50_000, 20_000), "<f4"),
        large_member,
        many_members,
        large_picture,
        large_file,
    ],
)
def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_time(make):
    import resource

    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (600 * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    os.mkdir("large")
    source, environment = make(), os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    if source == "large.npy" and np.load(source, mmap_mode="r").ndim == 2:
        del environment["FIDWITNESS_DIMS"], environment["FIDWITNESS_ENCODER"]
    outcome = program("fid", source, source, preexec_fn=capped, env=environment)
    assert outcome.returncode == 2, outcome.stderr
    assert source in outcome.stderr and "limit" in outcome.stderr
