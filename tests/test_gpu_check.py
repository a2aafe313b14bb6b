"""The check that users run on their own device passes here, and can fail."""

import os
import subprocess
import sys
import time

import numpy as np

from benchmarks import gpu_check
from fidwitness.encoders import convolution
from tests.support import ROOT


def test_it_passes_with_no_weights_and_no_network(tmp_path, closed_port):
    outcome = subprocess.run(
        [sys.executable, "-m", "benchmarks.gpu_check", "--parity-only"],
        cwd=ROOT,
        env=os.environ | {"HF_ENDPOINT": closed_port, "HF_HOME": str(tmp_path / "hf")},
        capture_output=True,
        text=True,
    )
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    assert "random weights" in outcome.stdout and outcome.stdout.count("| pass |") == 3
    assert str(ROOT) not in outcome.stdout and str(tmp_path) not in outcome.stdout


def test_a_run_that_fails_or_overruns_is_not_given_a_time(tmp_path, monkeypatch):
    np.save(tmp_path / "a.npy", np.eye(3)), np.save(tmp_path / "b.npy", np.eye(3) + 2)
    monkeypatch.setattr(gpu_check, "DEADLINE", time.monotonic() + 100)

    def timed(name):
        return gpu_check.timed(["fidwitness", "fid", tmp_path / "a.npy", tmp_path / name], tmp_path)

    assert timed("b.npy")[1] == "12"
    assert timed("c.npy") == (
        None,
        "exit 2: Error: /c.npy: no such file or folder. Check the path.",
    )
    monkeypatch.setattr(gpu_check, "DEADLINE", 0)
    assert timed("b.npy") == (None, "out of time")


def test_it_fails_on_a_wrong_kernel(monkeypatch, capsys):
    forward = convolution.Transformed.forward
    monkeypatch.setattr(convolution.Transformed, "forward", lambda self, x: forward(self, x) * 1.01)
    monkeypatch.setattr(sys, "argv", ["gpu_check", "--device", "cpu", "--parity-only"])
    assert not gpu_check.main()
    assert "| The tuned network is in use | FAIL |" in capsys.readouterr().out
