"""Choosing a CPU's kernels by trial, and rounding to bfloat16."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from benchmarks.rounding_study import emulated_bfloat16
from fidwitness.encoders import convolution, cpu_kernels, rounding
from fidwitness.load import encoding
from tests.support import assert_same_codes, codes_of, pictures, save


@pytest.fixture
def machine(monkeypatch):
    """A clock on which a tiled layer takes `tiled` seconds, and any other takes one."""
    state = SimpleNamespace(tiled=1.0, now=0.0, images=Counter())

    def charge(kind):
        forward = kind.forward

        def charged(layer, x):
            state.now += state.tiled if kind is convolution.Transformed else 1
            state.images[kind] += len(x)
            return forward(layer, x)

        monkeypatch.setattr(kind, "forward", charged)

    for kind in (convolution.Transformed, convolution.Packed, convolution.Direct):
        charge(kind)
    monkeypatch.setattr(cpu_kernels, "time", SimpleNamespace(perf_counter=lambda: state.now))
    return state


@pytest.mark.parametrize(("tiled", "stays"), [(0.5, True), (1.05, True), (2, False)])
def test_a_long_run_keeps_the_quicker_kernel_and_the_codes(cli, machine, monkeypatch, tiled, stays):
    options = save("d", pictures(8)), "--dims", 192, "--device", "cpu", "--num-workers", 1
    machine.tiled = tiled
    short = codes_of(cli, *options)
    assert machine.images.pop(convolution.Transformed) == 8  # no trial

    monkeypatch.setattr(encoding, "_WORTH_A_TRIAL", 8)
    assert_same_codes(codes_of(cli, *options, "--cache-dir", "other"), short)
    assert machine.images[convolution.Transformed] == 3 + stays * (4 + 8)


@pytest.mark.parametrize("taps", [(3, 3), (1, 7), (1, 1)])
def test_filters_that_ignore_a_level_still_do_in_bfloat16(taps):
    weight = torch.randn(64, 32, *taps, generator=torch.Generator().manual_seed(0))
    weight -= weight.mean((1, 2, 3), keepdim=True)
    rounded, plain = rounding.weights_in(torch.bfloat16, weight), weight.bfloat16()

    def leak(weight):
        return weight.float().sum((1, 2, 3)).norm()

    assert rounded.dtype == torch.bfloat16 and leak(rounded) < leak(plain) / 5
    assert (rounded - weight).norm() < 2 * (plain - weight).norm()


def test_fast_codes_are_within_two_percent(cli, samples):
    options = samples[0], "--count", 4, "--device", "cpu"
    exact = codes_of(cli, *options)
    with emulated_bfloat16():
        fast = codes_of(cli, *options, "--precision", "fast", "--cache-dir", "emulated")
    errors = np.linalg.norm(fast - exact, axis=1) / np.linalg.norm(exact, axis=1)
    assert 0.002 < errors.mean() < 0.02
