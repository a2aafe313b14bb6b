"""The matrix jobs that `benchmarks.speed` times. Usage: python -m benchmarks.matrices JOB A B"""

import sys
import time
from pathlib import Path

import numpy as np

from fidwitness.maths import bures as solver
from fidwitness.maths import neighbours as search
from fidwitness.maths.moments import blocks, moments_of
from fidwitness.store import files


def write(table, work):
    codes = np.load(table)["codes"].astype(np.float32)
    if len(codes) < 20_000:
        sys.exit(f"{table} has {len(codes):,} codes. Prepare it with --cifar-count 20000.")
    for side, part in (("real", codes[:10_000]), ("fake", codes[10_000:20_000])):
        moments = moments_of(part)
        np.save(Path(work, f"{side}-codes.npy"), part)
        np.savez(Path(work, f"{side}-moments.npz"), mu=moments.mean, sigma=moments.covariance)
    for step in range(3):
        np.save(Path(work, f"step-{step}.npy"), codes[10_000 + 2000 * step :][:2000])


def enlarge(table, work):
    """Write 50,000 codes a side, as blends of real ones, which serve to measure memory."""
    codes, rng = np.load(table)["codes"].astype(np.float32), np.random.default_rng(0)
    for side in ("real", "fake"):
        first, second = rng.integers(len(codes), size=(2, 50_000))
        np.save(Path(work, f"{side}-many.npy"), 0.6 * codes[first] + 0.4 * codes[second])


def imagenet(table, work):
    """Write 1.28 million reals in 1,000 classes, and 50,000 fakes of which 500 nearly copy one.

    Each code blends its class's own real code with two others.
    """
    codes, rng = np.load(table)["codes"].astype(np.float32), np.random.default_rng(0)
    copied = []

    def blends(classes):
        for rows in blocks(len(classes), 2560):
            a, b = codes[rng.integers(len(codes), size=(2, rows.stop - rows.start))]
            copied.append((part := 0.4 * codes[classes[rows]] + 0.3 * (a + b))[0].copy())
            yield from part

    labels = np.arange(1_280_000) % 1000
    reals = files.Streamed((len(labels), 2048), codes.dtype, blends(labels))
    files.replace_together(
        {Path(work, "real-huge.npz"): files.npz({"arr_0": reals, "arr_1": labels})}
    )
    near = np.array(copied) * rng.normal(1, 0.01, (500, 2048)).astype(np.float32)
    np.save(
        Path(work, "fake-huge.npy"),
        np.vstack([near, list(blends(rng.integers(20, 1000, size=49_500)))]),
    )


def prdc(real, fake):
    from prdc import compute_prdc

    print("density: ", compute_prdc(np.load(real), np.load(fake), 5)["density"])


def neighbours(real, fake):
    """Precision, recall, density, coverage and realism; KID comes from the same pass."""
    real, fake = np.load(real), np.load(fake)
    print("density: ", search.across(real, fake, search.within(real), search.within(fake)).density)


def root(real, fake):
    """pytorch-fid's matrix root alone."""
    from scipy.linalg import sqrtm

    product = np.load(real)["sigma"] @ np.load(fake)["sigma"]
    start = time.perf_counter()
    sqrtm(product)
    print(f"\npytorch-fid's matrix root alone takes {time.perf_counter() - start:.2f} s")


def bures(real, fake):
    """Both sides against the paper's search: a bounded line search on γ, a dense eigh per step."""
    from scipy.linalg import eigh
    from scipy.optimize import minimize_scalar

    def paper(a, b):
        def loss(gamma):
            w = eigh(gamma * a - b, subset_by_index=[len(a) - 1] * 2)[1][:, 0]
            return np.sqrt(w @ b @ w) - np.sqrt(w @ a @ w)

        return -minimize_scalar(loss, bounds=(0, 1), options={"xatol": 1e-4}).fun

    a, b = (moments_of(np.load(path)).second() for path in (real, fake))
    print(
        "\n### Both max-sliced Bures sides, 2048 wide\n\n| Search | Seconds | Under | Over "
        "|\n|---|---|---|---|"
    )
    for name, solve in (
        ("the paper's", paper),
        ("fidwitness", lambda a, b: solver.one_sided(a, b).gap),
    ):
        start = time.perf_counter()
        under, over = solve(a, b), solve(b, a)
        print(f"| {name} | {time.perf_counter() - start:.2f} | {under:.7f} | {over:.7f} |")


if __name__ == "__main__":
    {job.__name__: job for job in (write, enlarge, imagenet, prdc, neighbours, root, bures)}[
        sys.argv[1]
    ](*sys.argv[2:])
