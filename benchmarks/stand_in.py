"""The command line, with a random projection of 32-pixel images in place of the network's work.

Two cores would need a day to encode ImageNet. The network is still built and run once in each
thread, so that it takes its memory. Usage: python -m benchmarks.stand_in ARGUMENTS
"""

import threading

import torch

from fidwitness.cli.main import run
from fidwitness.encoders.encoder import Encoder

PROJECTION = torch.randn(192, 2048, generator=torch.Generator().manual_seed(0)) / 1000
genuine, threads = Encoder.codes, set()


def projected(encoder, staged, spatial=False):
    if (thread := threading.current_thread()) not in threads:
        threads.add(thread)
        genuine(encoder, staged, spatial)
    pixels = torch.cat(staged)[:, ::4, ::4].flatten(1) - 128.0
    return (pixels @ PROJECTION).relu_().numpy()


if __name__ == "__main__":
    Encoder.codes = projected
    run()
