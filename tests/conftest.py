import json
import os
import socket
import sys
from dataclasses import dataclass

import pytest
import torch
from safetensors.torch import load_file

from fidwitness.cli.main import run
from fidwitness.encoders import networks, resize, weights
from tests.browsing import chromium
from tests.support import SAMPLES

OF_THE_NETWORK = {"test_devices", "test_gpu_check", "test_guest", "test_parity", "test_weights"}


@pytest.fixture(scope="session")
def closed_port():
    """An address on this machine where nothing answers."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch, closed_port):
    """Give each test its own folder, cache and torch hub, and no way to the FID weights."""
    for name in list(os.environ):
        if name.startswith("FIDWITNESS_") or name == "GITHUB_STEP_SUMMARY":
            monkeypatch.delenv(name)
    monkeypatch.setenv("FIDWITNESS_ENCODER", "inception-imagenet")
    monkeypatch.setenv("FIDWITNESS_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("FIDWITNESS_WEIGHTS_URL", f"{closed_port}/weights.pth")
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def checked_before(request, monkeypatch):
    """Each new cache would check the tuned network again, which takes a tenth of the time."""
    if request.path.stem not in OF_THE_NETWORK:
        monkeypatch.setattr(networks, "_fault", lambda *given: "")


@pytest.fixture
def shallow(monkeypatch):
    """Take codes from Inception's first block, which is six times quicker."""
    monkeypatch.setenv("FIDWITNESS_DIMS", "64")


@pytest.fixture
def coarse(shallow, monkeypatch, request):
    """Also halve the network's input, for tests of what comes after it. Not for subprocesses."""
    if not request.node.get_closest_marker("whole_input"):
        monkeypatch.setattr(resize, "_INCEPTION_SIDE", 139)


@pytest.fixture(scope="session")
def samples_cache(tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    return (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "samples-cache"


@pytest.fixture
def samples(samples_cache, monkeypatch, request):
    """The sample data, with a cache that all tests share so that it is encoded once."""
    whole = "coarse" not in request.fixturenames or request.node.get_closest_marker("whole_input")
    monkeypatch.setenv(
        "FIDWITNESS_CACHE_DIR", str(samples_cache / ("whole" if whole else "coarse"))
    )
    return SAMPLES / "real", SAMPLES / "fake"


@pytest.fixture(scope="session")
def imagenet_weights():
    return str(weights.find("inception-imagenet", None, print).path)


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory, imagenet_weights):
    """The ImageNet weights in the shape of the FID weights, inside a torch hub folder."""
    from benchmarks.peers import write_stand_in

    path = write_stand_in(load_file(imagenet_weights), tmp_path_factory.mktemp("hub"))
    assert len(torch.load(path, weights_only=True)["fc.bias"]) == 1008
    return path


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code in (0, 1), self.err
        return json.loads(self.out)

    def refused(self, *phrases):
        """Assert an exit with 2, no traceback, and a message with every phrase."""
        assert self.code == 2, self.out + self.err
        assert "Traceback" not in self.err
        for phrase in phrases:
            assert str(phrase) in self.err


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the program's entry point in this process, which saves importing torch each time."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["fidwitness", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            run()
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return call


@pytest.fixture
def encoded(monkeypatch):
    """Count the images that go through the network."""
    from fidwitness.encoders.encoder import Encoder

    counts, original = [], Encoder.codes

    def counting(self, staged, *more):
        counts.append(sum(map(len, staged)))
        return original(self, staged, *more)

    monkeypatch.setattr(Encoder, "codes", counting)
    return counts


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running
