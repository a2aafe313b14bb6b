"""How far does `--precision fast` move the distance on a CPU? This runs on one without bfloat16.

Usage: python -m benchmarks.rounding_study REAL FAKE...
"""

import sys
import tempfile
from contextlib import contextmanager
from unittest import mock

import fidwitness
from fidwitness.encoders import cpu_kernels, devices, encoder


@contextmanager
def emulated_bfloat16():
    """Take each layer's sums in float32 and round its output, as the instructions do."""
    genuine = cpu_kernels.convolution

    def convolution(weight, *rest):
        layer = genuine(weight.float(), *rest)
        return lambda x: layer(x.float()).to(x.dtype)

    with (
        mock.patch.object(cpu_kernels, "convolution", convolution),
        mock.patch.object(devices, "fast_number_type", lambda device: "bfloat16"),
        mock.patch.object(encoder, "MIN_FAST_GAIN", 0),
    ):
        yield


if __name__ == "__main__":
    real, *fakes = sys.argv[1:]
    with tempfile.TemporaryDirectory() as cache, emulated_bfloat16():
        for fake in fakes:
            exact = fidwitness.fid(real, fake, device="cpu").frechet_distance
            fast = fidwitness.fid(real, fake, device="cpu", precision="fast", cache_dir=cache)
            print(f"{fake}: {exact:.4f} exact, {fast.frechet_distance / exact - 1:+.2%} when fast")
