"""The GPU's kernels against torch's operators in float64. Without a GPU, Triton interprets them."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest
import torch
from torch.nn import functional

from fidwitness.encoders import kernels
from fidwitness.encoders.convolution import Pooling
from tests.support import ROOT

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# Channels in and out, taps, stride, padding, and whether there is a bias.
LAYERS = [
    (3, 32, (3, 3), 2, (0, 0), True),
    (48, 80, (5, 5), 1, (2, 2), True),
    (32, 64, (1, 7), 1, (0, 3), True),
    (32, 96, (7, 1), 1, (3, 0), True),
    (80, 32, (1, 1), 1, (0, 0), False),
]
POOLS = [Pooling(2, 0), Pooling(), Pooling(mean=True), Pooling(mean=True, counts_padding=True)]


def assert_close(ours, expected, tolerance):
    assert ours.shape == expected.shape
    assert (ours.cpu() - expected).abs().max() <= tolerance * expected.abs().max()


def check():
    from fidwitness.encoders import tensor_cores

    torch.manual_seed(0)
    for kind, tolerance in ((torch.float32, 2e-6), (torch.float16, 2e-3)):
        for inputs, outputs, taps, stride, padding, biased in LAYERS:
            x, weight = torch.randn(2, inputs, 9, 8), torch.randn(outputs, inputs, *taps) / 100
            x, weight, bias = (part.to(kind) for part in (x, weight, torch.randn(outputs) / 100))
            expected = functional.conv2d(x.double(), weight.double(), None, stride, padding)
            layer = tensor_cores.Convolution(
                weight.to(DEVICE), bias.to(DEVICE) if biased else None, (stride, stride), padding
            )
            expected = (expected + bias[:, None, None]).relu() if biased else expected
            assert_close(layer(x.to(DEVICE)), expected, tolerance)
        for how in POOLS:
            x = torch.randn(2, 80, 7, 5).to(kind)
            assert_close(tensor_cores.pool(how, x.to(DEVICE)), how(x.double()), tolerance)

    # A value beyond float16 must reach the check for finite codes, and not turn into a zero.
    ones = torch.ones(32, 32, 1, 1, device=DEVICE)
    layer = tensor_cores.Convolution(-ones, ones[0].flatten(), (1, 1), (0, 0))
    assert not tensor_cores.pool(Pooling(), layer(1e6 * ones)).isfinite().any()


@pytest.mark.skipif(not find_spec("triton"), reason="needs Triton")
def test_the_kernels_give_torchs_values():
    interpreted = {} if kernels.has_triton(DEVICE) else {"TRITON_INTERPRET": "1"}
    command = [sys.executable, "-m", __name__]  # Triton reads the variable when it is imported
    ran = subprocess.run(command, cwd=ROOT, env=os.environ | interpreted, capture_output=True)
    assert ran.returncode == 0, ran.stderr.decode()


@pytest.mark.skipif(not find_spec("triton"), reason="needs Triton")
def test_a_run_that_loaded_triton_ends_quietly():
    script = "import triton, fidwitness.cli.main; fidwitness.cli.main.main()"
    ran = subprocess.run([sys.executable, "-c", script, "--version"], capture_output=True)
    assert (ran.returncode, ran.stderr) == (0, b"")


if __name__ == "__main__":
    check()
