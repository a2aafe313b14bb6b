"""Check a device against pytorch-fid and torch-fidelity, then time all three on it.

It needs no network and no data, runs on a CPU too, and ends within five minutes. The output is
Markdown for a bug report. The exit code is 1 if a check failed or fidwitness could not run.
"""

import argparse
import contextlib
import io
import logging.handlers
import os
import platform
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from pytorch_fid import fid_score
from pytorch_fid import inception as blocks
from pytorch_fid.inception import InceptionV3
from torchvision.models.inception import Inception3

import fidwitness
from benchmarks import peers, probes
from benchmarks.processes import printed_number
from fidwitness.encoders import devices, networks, weights
from fidwitness.encoders.host import Host
from fidwitness.errors import cause
from fidwitness.workers import cores

DEADLINE = time.monotonic() + 270
TOLERANCE = 1e-4
PEER_SECONDS = 20  # of encoding, which sets the number of images
ROOT = Path(__file__).parents[1]


def picture(seed, size=(256, 256)):
    """Return an image with structure at several scales."""
    rng = np.random.default_rng(seed)
    coarse, fine = (
        Image.fromarray(rng.integers(0, 256, (cells, cells, 3), np.uint8)).resize(size)
        for cells in (4, int(rng.integers(8, 64)))
    )
    return Image.blend(coarse, fine, rng.uniform(0.2, 0.6))


def write_pictures(folder, seeds, size=(256, 256)):
    folder.mkdir(exist_ok=True)
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(lambda seed: picture(seed, size).save(folder / f"{seed:06}.jpg"), seeds))
    return folder


def architecture():
    """Return the FID network without weights. pytorch-fid's constructor insists on its download."""
    model = Inception3(num_classes=1008, aux_logits=False, init_weights=False)
    for name, width, pooled in (("5b", 192, 32), ("5c", 256, 64), ("5d", 288, 64)):
        setattr(model, f"Mixed_{name}", blocks.FIDInceptionA(width, pooled))
    for name, width in (("6b", 128), ("6c", 160), ("6d", 160), ("6e", 192)):
        setattr(model, f"Mixed_{name}", blocks.FIDInceptionC(768, width))
    model.Mixed_7b, model.Mixed_7c = blocks.FIDInceptionE_1(1280), blocks.FIDInceptionE_2(2048)
    return model


def random_state():
    """Return seeded weights whose batch norms are fitted, so that every layer keeps its scale."""
    torch.manual_seed(0)
    model = architecture()
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            # With no shift, random layers amplify rounding far more than trained ones do.
            torch.nn.init.uniform_(layer.bias, 0.5, 1.5)
    images = np.stack([picture(seed, (299, 299)) for seed in range(8)])
    with torch.no_grad():
        model.train()(torch.from_numpy(images).permute(0, 3, 1, 2) / 127.5 - 1)
    return model.state_dict()


def provide_weights(work):
    """Return the file for us, the same weights where the peers look, and what they are."""
    published = weights.fid_weights_on_disk()
    path = peers.write_stand_in(
        networks.read_state(published.path) if published else random_state(), work
    )
    os.environ["TORCH_HOME"] = str(work)
    return (published.path, path, "published") if published else (path, path, "random")


def describe(device, kind):
    def version(name):
        with contextlib.suppress(metadata.PackageNotFoundError):
            return f"{name} {metadata.version(name)}"
        return f"no {name}"

    packages = ("torch", "torchvision", "numpy", "scipy", "pillow", "pytorch-fid", "torch-fidelity")
    print(f"## fidwitness {fidwitness.__version__} on {devices.describe(device)}\n")
    print(f"- {platform.platform()}, Python {platform.python_version()}, {cores()} cores")
    print(f"- {', '.join(map(version, packages))}")
    if device.type == "cuda":
        print(f"- CUDA {torch.version.cuda}, cuDNN {torch.backends.cudnn.version()}")
    print(f"- The FID network with {kind} weights", flush=True)


@torch.inference_mode()
def parity(work, device, ours, theirs):
    """Print how far our codes on the device are from each peer's on the CPU."""
    folder = work / "parity"
    for start, size in enumerate([(32, 32), (256, 256), (900, 700)]):  # each takes its own route
        write_pictures(folder, (2 * start, 2 * start + 1), size)
    images = [
        torch.from_numpy(np.array(Image.open(path))).permute(2, 0, 1)[None]
        for path in sorted(folder.iterdir())
    ]
    model = InceptionV3().eval()
    expected = {"pytorch-fid": ("pytorch-fid", [model(x / 255)[0].flatten() for x in images])}
    if find_spec("torch_fidelity"):
        from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3

        model = FeatureExtractorInceptionV3("peer", ["2048"], str(theirs)).eval()
        expected["torch-fidelity"] = ("tensorflow", [model(x)[0].flatten() for x in images])

    print(f"\n| Check | Result | Measured (at most {TOLERANCE:g}) |\n|---|---|---|")
    notices, passed = logging.handlers.BufferingHandler(100), True
    logging.getLogger("fidwitness").addHandler(notices)
    for peer, (resize, codes) in expected.items():
        fidwitness.stats(
            folder,
            out=work / "parity.npz",
            codes=work / "parity.npy",
            weights=ours,
            resize=resize,
            device=device,
            cache_dir=work / "parity-cache",
        )
        found, codes = np.load(work / "parity.npy"), torch.stack(codes).numpy()
        error = np.max(np.linalg.norm(found - codes, axis=1) / np.linalg.norm(codes, axis=1))
        passed &= bool(error <= TOLERANCE)
        print(f"| Codes are {peer}'s | {'pass' if error <= TOLERANCE else 'FAIL'} | {error:.1e} |")
    said = " ".join(record.getMessage() for record in notices.buffer)
    print(f"| The tuned network is in use | {'FAIL' if said else 'pass'} | {said} |", flush=True)
    return passed and not said


def tune(work, device):
    """Return the peers' best batch size and workers, and how many images they encode a second."""
    files = sorted(write_pictures(work / "tuning", range(32)).iterdir())
    model = InceptionV3().to(device)

    def rate(count, batch, workers):
        some = (files * (count // len(files) + 1))[:count]
        run = (some, model, batch, 2048, device, workers)
        return count / probes.timed(lambda: fid_score.get_activations(*run))

    first = (4, 4, 0) if device.type == "cpu" else (256, 64, 0)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        count = int(np.clip(2 * max(rate(*first), rate(*first)), 16, 4096))
        best = probes.best_settings((files * 128)[:count], str(device))
        return best, rate(count, *best)


def race(work, device, ours, theirs, count):
    """Print whole processes' times, each from an empty cache. Return whether ours ran."""
    (batch, workers), rate = tune(work, device)
    if device.type == "cuda":
        torch.cuda.empty_cache()
    count = count or int(np.clip(rate * PEER_SECONDS / 2, 16, 5000))
    sides = [
        write_pictures(work / name, range(start, start + count))
        for name, start in (("real", 0), ("fake", count))
    ]
    fid = ["fidwitness", "fid", *sides, "--weights", ours, "--device", device, "--cache-dir"]
    runs = {
        "fidwitness": [*fid, work / "exact"],
        **{
            peer: ["benchmarks.peers", peer, *sides, theirs, device, batch, workers]
            for peer in ("pytorch-fid", "torch-fidelity")
        },
        "fidwitness --precision fast": [*fid, work / "fast", "--precision", "fast"],
    }
    results = {name: timed(command, work) for name, command in runs.items()}
    print(
        f"\n{count:,} + {count:,} JPEGs of 256 pixels; peers at batch {batch}, {workers} workers."
    )
    print("torch-fidelity resizes differently, and on a GPU the peers use TF32.\n")
    print("| Run | Seconds | Times fidwitness's | Distance |\n|---|---|---|---|")
    own = results["fidwitness"][0]
    for name, (seconds, said) in results.items():
        ratio = f"{seconds / own:.2f}" if seconds and own else ""
        print(f"| {name} | {f'{seconds:.1f}' if seconds else 'not measured'} | {ratio} | {said} |")
    return own is not None


def timed(command, work):
    """Return a module's seconds and the number that it printed, or None and why."""
    start = time.monotonic()
    with tempfile.TemporaryFile("w+") as log:  # a pipe would outlive a time-out, in the workers
        try:
            code = subprocess.run(
                [sys.executable, "-m", *map(str, command)],
                cwd=ROOT,
                stdout=log,
                stderr=log,
                timeout=max(0, DEADLINE - start),
            ).returncode
        except subprocess.TimeoutExpired:
            return None, "out of time"
        seconds = time.monotonic() - start
        log.seek(0)
        said = log.read().strip()
    if code:
        last = said.rpartition("\n")[2].replace(str(work), "").replace(str(Path.home()), "~")
        return None, f"exit {code}: {last[:200]}"
    return seconds, f"{printed_number(said):.6g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto", help="cuda, cuda:1, mps or cpu")
    parser.add_argument("--count", type=int, help="images a side; default: by the device's speed")
    parser.add_argument("--parity-only", action="store_true", help="leave out the timings")
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # the peers', which name the paths of their files
    for name in [name for name in os.environ if name.startswith("FIDWITNESS_")]:
        del os.environ[name]
    try:
        device = devices.choose(args.device, Host(notice=print))
        with tempfile.TemporaryDirectory() as folder:
            ours, theirs, kind = provide_weights(work := Path(folder))
            describe(device, kind)
            passed = parity(work, device, ours, theirs)
            return (args.parity_only or race(work, device, ours, theirs, args.count)) and passed
    except fidwitness.InputError as error:
        print(f"\nFAIL: {cause(error)}")
        return False


if __name__ == "__main__":
    sys.exit(not main())
