"""Measurements that need torch, kept in a process of their own so that the timer stays small.

Usage: python -m benchmarks.probes WORK FOLDER DEVICE [WEIGHTS]
Writes the stand-in weights, and prints the arithmetic peak and the peers' best settings as JSON.
"""

import json
import sys
import time
from pathlib import Path

import torch
from pytorch_fid import fid_score
from pytorch_fid.inception import InceptionV3
from safetensors.torch import load_file

from benchmarks.peers import write_stand_in
from fidwitness.encoders import weights
from fidwitness.workers import cores


def peak(device):
    """Return the best float32 FLOP/s of a large matrix product and of a convolution."""
    matrix = torch.randn((8192 if device == "cuda" else 2048,) * 2, device=device)
    x = torch.randn(4, 80, 73, 73).to(memory_format=torch.channels_last)
    kernel = torch.randn(192, 80, 3, 3)
    works = [
        (2 * len(matrix) ** 3, lambda: matrix @ matrix),
        (2 * 4 * 71 * 71 * kernel.numel(), lambda: torch.conv2d(x, kernel)),
    ]
    return max(
        flop / timed(lambda work=work: work()[0, 0].cpu()) for flop, work in works for _ in range(8)
    )


def best_settings(files, device):
    """Search with pytorch-fid's loop; all three peers run the same network the same way."""
    model, on_gpu = InceptionV3().to(device), device != "cpu"

    def seconds(batch, workers):
        run = (files, model, batch, 2048, device, workers)
        try:
            return timed(lambda: fid_score.get_activations(*run))
        except torch.cuda.OutOfMemoryError:
            return float("inf")

    some = min(8, cores()) if on_gpu else 0
    seconds(128 if on_gpu else 4, some)
    batch = min(
        (64, 128, 256, 512) if on_gpu else (1, 2, 4, 8, 16), key=lambda size: seconds(size, some)
    )
    counts = {min(count, cores()) for count in ((4, 8, cores()) if on_gpu else (0, 1, cores()))}
    return batch, min(sorted(counts), key=lambda count: seconds(batch, count))


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


if __name__ == "__main__":
    work, folder, device, *given = sys.argv[1:]
    source = weights.find(
        "inception-imagenet", Path(given[0]) if given else None, lambda text: None
    )
    path = write_stand_in(load_file(source.path), Path(work, "torch"))
    files = sorted(Path(folder).iterdir())[: 4096 if device == "cuda" else 32]
    best = best_settings(files, device)
    print(json.dumps({"weights": str(path), "peak": peak(device), "best": best}))
