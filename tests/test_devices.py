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
from fidwitness.encoders import devices, networks
from fidwitness.encoders import encoder as encoders
from fidwitness.encoders.encoder import Encoder
from fidwitness.encoders.host import Host
from fidwitness.protocol import Protocol
from fidwitness.workers import cores
from tests.support import PROGRAM, assert_same_codes, codes_of, mixture, pictures, save, save_codes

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


@pytest.mark.parametrize(
    "error",
    [
        torch.cuda.OutOfMemoryError("Tried to allocate 2 GiB"),
        RuntimeError("MPS backend out of memory"),
        RuntimeError("cuDNN error: CUDNN_STATUS_ALLOC_FAILED"),
        RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    ],
    ids=str,
)
def test_the_batch_halves_until_it_fits(imagenet_weights, error):
    encoder = Encoder(SHALLOW, Path(imagenet_weights), "cpu", None)
    staged = [encoder.stage(list(pictures(7))), encoder.stage(list(pictures(2, (20, 50))))]
    expected, network, room = encoder.codes(staged), encoder.network, 3

    def small_device(images):
        if len(images) > room:
            raise error
        return network(images)

    encoder.network, encoder.on_cpu, encoder.batch_size = small_device, False, 16
    assert_same_codes(encoder.codes(staged), expected)
    assert encoder.batch_size == 2
    room = 0
    with pytest.raises(fidwitness.InputError, match="out of memory"):
        encoder.codes(staged)


@pytest.fixture
def four_gpus(monkeypatch):
    """Pretend so far that a device can be chosen. The caller's current one is the third."""
    zeros = torch.zeros
    monkeypatch.setattr(torch, "zeros", lambda *shape, device=None: zeros(*shape))
    for name, value in (("is_available", True), ("device_count", 4), ("current_device", 2)):
        monkeypatch.setattr(torch.cuda, name, lambda value=value: value)


@pytest.mark.parametrize("name", ["cuda", "auto"])
def test_a_bare_cuda_is_the_current_device_but_in_our_own_ranks(four_gpus, monkeypatch, name):
    monkeypatch.setenv("LOCAL_RANK", "1")  # of the user's own job
    chosen = [devices.choose(name, Host(local_rank=rank)).index for rank in (None, 0, 7)]
    assert chosen == [2, 0, 3]


def test_auto_names_its_device(cli, shallow):
    assert "Using " in cli("fid", save("d", pictures(2)), "d").err
    assert "Using " not in cli("fid", save("e", pictures(2, seed=1)), "e", "--device", "cpu").err


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a GPU that does not work")
def test_auto_goes_to_the_cpu_when_the_gpu_does_not_work(cli, shallow, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    cli("fid", save("d", pictures(2)), "d", "--device", "cuda").refused("--device cpu")
    outcome = cli("fid", "d", "d")
    assert outcome.code == 0 and "GPU cannot be used" in outcome.err and "Using cpu" in outcome.err


def test_auto_goes_to_the_cpu_when_the_gpu_is_full(cli, shallow, monkeypatch):
    build = networks.build

    def only_on_the_cpu(protocol, path, device, host):
        if device.type != "cpu":
            raise torch.cuda.OutOfMemoryError
        return build(protocol, path, device, host)

    monkeypatch.setattr(devices, "choose", lambda name, host: torch.device("mps"))
    monkeypatch.setattr(networks, "build", only_on_the_cpu)
    cli("fid", save("d", pictures(2)), "d", "--device", "mps").refused("out of memory")
    outcome = cli("fid", "d", "d")
    assert outcome.code == 0 and "no room" in outcome.err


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
def test_a_gpu_uses_the_tuned_network_in_both_precisions(cli):
    exact = codes_of(cli, save("d", pictures(9)), "--device", "cpu", "--cache-dir", "cpu")
    for precision, tolerance in (("exact", 1e-5), ("fast", 0.03)):
        outcome = cli("stats", "d", "--out", "s.npz", "--codes", "s.npy", "--precision", precision)
        assert "Using cuda" in outcome.err and "plain network" not in outcome.err
        assert_same_codes(np.load("s.npy"), exact, tolerance)


@needs_gpu
def test_codes_alone_are_searched_on_a_gpu(monkeypatch):
    rng, used, backend = np.random.default_rng(0), [], devices.neighbour_backend
    sides = [save_codes(name, mixture(rng, 500)[0]) for name in ("real", "fake")]
    monkeypatch.setattr(devices, "neighbour_backend", lambda d: used.append(d) or backend(d))
    monkeypatch.setattr("fidwitness.runtime.network._WORTH_A_GPU", 0)
    cpu = fidwitness.compare(*sides, device="cpu", cache_dir="cpu")
    assert not used
    assert fidwitness.compare(*sides).scalars() == pytest.approx(cpu.scalars(), rel=1e-3)
    assert used


@needs_gpu
def test_a_gpu_gives_the_cpus_comparison(samples):
    cpu, gpu = (
        fidwitness.compare(*samples, device=device, cache_dir=device, out=f"{device}-report")
        for device in ("cpu", "cuda")
    )
    assert gpu.scalars() == pytest.approx(cpu.scalars(), rel=1e-3)


@needs_gpu
def test_a_metric_on_a_gpu_gives_the_cpus_numbers():
    found = {}
    for device in ("cpu", "cuda"):
        metric = fidwitness.Metric(metrics="fid,kid,precision,sfid", device=device)
        for seed, real in enumerate((True, False)):
            batch = torch.from_numpy(pictures(12, seed=seed)).permute(0, 3, 1, 2).to(device)
            metric.update(batch / 127.5 - 1, real=real)
        found[device] = metric.compute().scalars()
    assert found["cuda"] == pytest.approx(found["cpu"], rel=1e-3, abs=1e-6)


@pytest.mark.parametrize(("gigabytes", "size"), [(1, 128), (15, 128), (23, 256), (79, 512)])
def test_the_batch_follows_a_gpus_free_memory(monkeypatch, gigabytes, size):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (gigabytes << 30, 80 << 30))
    assert devices.usual_batch(torch.device("cuda", 0)) == size


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def test_three_ranks_give_one_process_result(cli, shallow):
    twelve_bits = np.rint(pictures(11)[..., 0] * (4095 / 255)).astype(np.uint16)
    sides = save("real", twelve_bits), save("fake", pictures(2, seed=1))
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


@pytest.mark.skipif(cores() < 2, reason="needs two cores")
def test_rank_0_analyses_on_every_core():
    script = (
        "import runpy, threadpoolctl\n"
        "try: runpy.run_module('fidwitness', run_name='__main__')\n"
        "finally: print(min(pool['num_threads'] for pool in threadpoolctl.threadpool_info()))"
    )
    as_torchrun_sets = {
        "TORCHELASTIC_RUN_ID": "test",
        "OMP_NUM_THREADS": "1",
        "RANK": "0",
        "WORLD_SIZE": "1",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": free_port(),
    }
    np.save("a.npy", np.eye(9))
    ran = subprocess.run(
        [sys.executable, "-c", script, "fid", "a.npy", "a.npy"],
        env=os.environ | as_torchrun_sets,
        capture_output=True,
        text=True,
    )
    assert int(ran.stdout.split()[-1]) > 1, ran.stderr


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
