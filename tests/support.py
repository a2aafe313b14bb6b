"""Images and codes with known answers."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "sample_data"
PROGRAM = [sys.executable, "-m", "fidwitness"]


def program(*arguments, **options):
    """Run the real program in a process of its own."""
    return subprocess.run(
        [*PROGRAM, *map(str, arguments)], capture_output=True, text=True, **options
    )


def pictures(count, size=(32, 32), seed=0):
    """Return distinct colour images with structure at several scales; `size` is (width, height)."""
    rng = np.random.default_rng(seed)

    def layer(cells):
        coarse = rng.integers(0, 256, (cells, cells, 3), dtype=np.uint8)
        return np.asarray(Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC))

    stack = np.stack([0.9 * layer(4) + 0.6 * layer(16) - 64 for _ in range(count)])
    return stack.clip(0, 255).astype(np.uint8)


def save(folder, images, suffix=".png", **options):
    """Save arrays or Pillow images under numbered names, or a mapping of them under its own."""
    named = (
        images
        if isinstance(images, dict)
        else {f"{i:04}{suffix}": image for i, image in enumerate(images)}
    )
    for name, image in named.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(path, **options)
    return Path(folder)


def codes_of(cli, source, *options):
    outcome = cli("stats", source, "--out", "scratch.npz", "--codes", "scratch.npy", *options)
    assert outcome.code == 0, outcome.err
    return np.load("scratch.npy")


def assert_same_codes(ours, theirs, tolerance=1e-5):
    assert ours.shape == theirs.shape
    assert (
        np.linalg.norm(ours - theirs, axis=1) <= tolerance * np.linalg.norm(theirs, axis=1)
    ).all()


def mixture(rng, count, shares=(1,) * 10, width=48):
    """Return non-negative codes from overlapping classes, and their classes."""
    centres = np.random.default_rng(99).exponential(size=(16, width))
    classes = rng.choice(len(shares), count, p=np.array(shares) / sum(shares))
    codes = centres[classes] + rng.normal(scale=0.9, size=(count, width))
    return codes.clip(min=0).astype(np.float32), classes


def save_codes(name, codes, labels=None):
    """Save codes as a source, with labels as `class-N` if they are given."""
    if labels is None:
        np.save(f"{name}.npy", codes)
        return f"{name}.npy"
    np.savez(f"{name}.npz", codes, np.array([f"class-{label}" for label in labels]))
    return f"{name}.npz"
