"""The processes that read images for a GPU, and the batches that they feed."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest

from fidwitness.encoders.encoder import Encoder
from fidwitness.sources import readers
from tests.support import assert_same_codes, pictures, save

pytestmark = pytest.mark.usefixtures("shallow")


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    """Return a call that sends later runs down a GPU's route, and lists the processes they use."""
    build, take, taken = Encoder.__init__, readers.Readers._take, []

    def built(self, *arguments):
        build(self, *arguments)
        self.on_cpu, self.batch_size = False, 5

    def start(kill=False):
        def taking(self):
            taken.append(process := take(self))
            if kill:
                os.kill(process.pid, signal.SIGKILL)
            return process

        monkeypatch.setattr(Encoder, "__init__", built)
        monkeypatch.setattr(readers.Readers, "repay", lambda self, *size: True)
        monkeypatch.setattr(readers.Readers, "_take", taking)
        return taken

    return start


def stored(cli, source, cache, *options):
    outcome = cli(
        "stats", source, "--out", "s.npz", "--codes", "s.npy", "--cache-dir", cache, *options
    )
    assert outcome.code == 0, outcome.err
    with np.load("s.npz") as file:
        return np.load("s.npy"), {name: file[name] for name in ("digests", "facts", "summaries")}


@pytest.mark.parametrize("source", ["d", "a.npy"])
def test_processes_give_what_threads_do(cli, as_on_a_gpu, source):
    save("d", pictures(9))
    save("d", {"größer.jpg": pictures(1, (700, 640))[0], "grey.png": pictures(1)[0, :, :20, 0]})
    Path("d/0004.png").write_bytes(Path("d/0004.png").read_bytes()[:200])
    np.save("a.npy", pictures(7))
    codes, notes = stored(cli, source, "threads", "--skip-unreadable")
    taken = as_on_a_gpu()
    other_codes, other_notes = stored(cli, source, "processes", "--skip-unreadable")

    assert_same_codes(other_codes, codes)
    assert all(notes[name].tobytes() == other_notes[name].tobytes() for name in notes)
    assert taken and all(process.poll() is not None for process in taken)


def test_every_bad_file_is_named(cli, as_on_a_gpu):
    for row in (1, 38):
        path = save("d", {f"{row}.png": pictures(1, seed=row)[0]}) / f"{row}.png"
        path.write_bytes(path.read_bytes()[:200])
    as_on_a_gpu()
    cli("fid", save("d", pictures(4)), "d").refused("d/1.png", "d/38.png", "--skip-unreadable")


def test_a_killed_process_ends_the_run_with_a_remedy(cli, as_on_a_gpu):
    as_on_a_gpu(kill=True)
    cli("fid", save("d", pictures(4)), "d").refused("has stopped", "--num-workers 4")


@pytest.mark.parametrize(("side", "started"), [(256, False), (1024, True)])
def test_a_few_large_images_repay_processes(cli, monkeypatch, side, started):
    taken, take = [], readers.Readers._take
    monkeypatch.setattr(readers, "_WORTH_IT", 40)
    monkeypatch.setattr(readers.Readers, "_take", lambda self: taken.append(self) or take(self))
    assert cli("fid", save("d", pictures(3, (side, side))), "d").code == 0
    # The codes are cached, so this only decodes.
    assert cli("stats", "d", "--out", "s.npz", "--num-workers", 5).code == 0
    assert bool(taken) == started
