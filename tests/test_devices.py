"""Fast precision, backing off, GPUs, and ranks."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import fidwitness
from fidwitness.encoders import devices
from fidwitness.encoders import encoder as encoders
from fidwitness.encoders.encoder import Encoder
from fidwitness.protocol import Protocol
from tests.support import PROGRAM, assert_same_codes, codes_of, pictures, save

SHALLOW = Protocol("inception-imagenet", resize="pytorch-fid", width=64)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture
def any_bfloat16(monkeypatch):
    """Let a CPU without the instructions emulate bfloat16, and pretend that it is quick."""
    monkeypatch.setattr(devices, "fast_number_type", lambda device: "bfloat16")
    monkeypatch.setattr(encoders, "MIN_FAST_GAIN", 0)


def test_fast_codes_are_close_checked_and_kept_apart(cli, any_bfloat16):
    save("d", pictures(2))
    exact = codes_of(cli, "d", "--device", "cpu")
    outcome = cli(
        "stats",
        "d",
        "--out",
        "fast.npz",
        "--codes",
        "fast.npy",
        "--precision",
        "fast",
        "--device",
        "cpu",
        "--json",
    )

    error = np.mean(
        np.linalg.norm(np.load("fast.npy") - exact, axis=1) / np.linalg.norm(exact, axis=1)
    )
    assert 1e-3 < error < 0.03
    assert float(outcome.err.split("within ")[1].split("%")[0]) == pytest.approx(
        100 * error, rel=0.3
    )
    assert outcome.json["protocol"]["number_type"] == "bfloat16"
    cli("fid", "scratch.npz", "fast.npz").refused("precision fast against exact")


@pytest.mark.parametrize(
    ("limit", "value", "phrase"),
    [("MAX_FAST_ERROR", -1, "would be off by"), ("MIN_FAST_GAIN", 1000, "gain nothing")],
)
def test_fast_refuses_when_it_is_wrong_or_no_quicker(
    cli, shallow, any_bfloat16, monkeypatch, limit, value, phrase
):
    monkeypatch.setattr(encoders, limit, value)
    cli("fid", save("d", pictures(2)), "d", "--precision", "fast", "--device", "cpu").refused(
        phrase, "--precision exact"
    )


def test_the_batch_halves_until_it_fits(imagenet_weights):
    encoder = Encoder(SHALLOW, Path(imagenet_weights), "cpu", None)
    staged = [encoder.stage(list(pictures(7))), encoder.stage(list(pictures(2, (20, 50))))]
    expected, network, room = encoder.codes(staged), encoder.network, 3

    def small_device(images):
        if len(images) > room:
            raise torch.cuda.OutOfMemoryError("CUDA out of memory")
        return network(images)

    encoder.network, encoder.on_cpu, encoder.batch_size = small_device, False, 16
    assert_same_codes(encoder.codes(staged), expected)
    assert encoder.batch_size == 2
    room = 0
    with pytest.raises(fidwitness.InputError, match="out of memory"):
        encoder.codes(staged)


def test_matrix_threads_keep_to_the_quota(monkeypatch):
    from threadpoolctl import threadpool_info

    from fidwitness.pipeline import workers

    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(workers, "cores", lambda: 1)
    with workers.within_quota():
        assert {
            pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"
        } == {1}


@needs_gpu
@pytest.mark.parametrize("resize", ["pytorch-fid", "tensorflow", "clean"])
def test_a_gpu_gives_the_cpus_codes(imagenet_weights, resize):
    images = [pictures(5), pictures(2, (900, 700)), pictures(2, (200, 300))]
    codes = []
    for device in ("cpu", "cuda"):
        encoder = Encoder(
            replace(SHALLOW, width=2048, resize=resize), Path(imagenet_weights), device, 4
        )
        with encoder.running():
            codes.append(encoder.codes([encoder.stage(list(group)) for group in images]))
    assert_same_codes(codes[1], codes[0], 1e-4)


@needs_gpu
def test_a_gpu_gives_the_cpus_comparison(samples):
    cpu, gpu = (
        fidwitness.compare(*samples, device=device, cache_dir=device, out=f"{device}-report")
        for device in ("cpu", "cuda")
    )
    assert gpu.scalars() == pytest.approx(cpu.scalars(), rel=1e-3)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def test_three_ranks_give_one_process_result(cli, shallow):
    sides = save("real", pictures(11)), save("fake", pictures(2, seed=1))
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=3",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
        "-m",
        "fidwitness",
    ]
    ran = subprocess.run(
        [*torchrun, "fid", *sides, "--json"], capture_output=True, text=True, timeout=300
    )
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout)["real"]["count"] == 11  # one rank printed
    for side in sides:
        assert_same_codes(codes_of(cli, side), codes_of(cli, side, "--cache-dir", "fresh"))


def test_a_killed_rank_ends_the_job_and_the_rerun_resumes(cli, shallow, encoded):
    sides = save("real", pictures(900)), save("fake", pictures(4, seed=1))
    shared = {
        "TORCHELASTIC_RUN_ID": "test",
        "WORLD_SIZE": "2",
        "LOCAL_WORLD_SIZE": "2",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": free_port(),
    }
    ranks = [
        subprocess.Popen(
            [*PROGRAM, "fid", *sides],
            env=os.environ | shared | {"RANK": str(rank), "FIDWITNESS_CACHE_DIR": f"cache-{rank}"},
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in range(2)
    ]
    while not list(Path("cache-0").glob("*/codes-*/*.npz")) and ranks[0].poll() is None:
        time.sleep(0.02)
    ranks[1].send_signal(signal.SIGKILL)
    message = ranks[0].communicate(timeout=120)[1]
    ranks[1].communicate()

    assert (
        ranks[0].returncode == 2 and "Rank 1 has stopped" in message and "Traceback" not in message
    )
    assert not Path("cache-1").exists()
    assert cli("fid", *sides, "--cache-dir", "cache-0").code == 0 and 4 <= sum(encoded) < 904
