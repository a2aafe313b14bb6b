"""What the report costs: its share of a cold `compare`, and a page's size and loading time.

Usage: python -m benchmarks.page_study share REAL FAKE
   or: python -m benchmarks.page_study large|run PICTURES
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import fidwitness
from benchmarks import inputs
from fidwitness import api
from fidwitness.cached.analyse import CachedAnalysis
from fidwitness.load.assembling import from_array
from fidwitness.protocol import Protocol
from fidwitness.runtime.network import Network
from fidwitness.runtime.run import start
from fidwitness.sources.pictures import ImageSet

OUT = Path("benchmarks/work/page")


def share(real, fake):
    """Timed within one run, since two runs differ by more than the report takes."""
    began, gallery = [], api._gallery
    api._gallery = lambda *given: began.append(time.perf_counter()) or gallery(*given)
    with tempfile.TemporaryDirectory() as cache:
        first = time.perf_counter()
        fidwitness.compare(real, fake, count=1000, out=OUT, cache_dir=cache)
        report, rest = time.perf_counter() - began[0], began[0] - first
    print(f"The report adds {report:.2f} s to {rest:.1f} s: {report / rest:.1%}")


def mixture(rng, count, shares, width=64):
    centres = np.random.default_rng(0).exponential(size=(len(shares), width))
    classes = rng.choice(len(shares), count, p=np.array(shares) / sum(shares))
    return (centres[classes] + rng.normal(0, 0.9, (count, width))).clip(min=0).astype(np.float32)


def large(pictures):
    """50,000 made-up codes a side with eight findings, and a mosaic of 1,024 pixels for each."""

    class Mosaics(ImageSet):
        def pixels(self, rows):
            tiles = inputs.tiles(Path(pictures))
            return ((row, inputs.mosaic(tiles, 1024, np.random.default_rng(row))) for row in rows)

    rng, protocol, sets = np.random.default_rng(0), Protocol("codes", width=64), {}
    for side, shares in (("real", [0] * 4 + [1] * 10), ("fake", [1] * 10 + [0] * 4)):
        found = vars(from_array(side, protocol, mixture(rng, 50_000, shares)))
        names = [f"samples/class-{row % 1000:04}/seed-{row:08}.png" for row in range(50_000)]
        sets[side] = Mosaics(**found | {"names": names}, selection=None)
    with tempfile.TemporaryDirectory() as cache, start({"cache_dir": cache}) as run:
        analysis = CachedAnalysis(network := Network(run, protocol, None))
        result = api._finished(analysis, sets, api._unsimulated(analysis, sets))[0]
        api.write.comparison_report(OUT, result, api._gallery(network, result, sets, OUT))
    print(f"{len(result.findings)} findings")


def run(pictures):
    """200 checkpoints of 60 images with long names, of which the later lose a colour."""
    rng, tiles = np.random.default_rng(0), inputs.tiles(Path(pictures))
    blue = tiles[..., 2].mean((1, 2)) > tiles[..., 0].mean((1, 2))
    fakes = {
        f"runs/2027-unet-large-ema-step-{500 * step:06}-samples": rng.choice(
            tiles[1000:][~blue[1000:] | (step < 120)], 60
        )
        for step in range(1, 201)
    }
    fidwitness.batch(tiles[:1000], fakes, dims=64, out=OUT)


def loading():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        (page := browser.new_page()).wait_for_timeout(1500)  # the browser itself is still starting
        first = time.perf_counter()
        page.goto((path := OUT / "index.html").absolute().as_uri())
        page.click(".frame[role]")
        page.wait_for_selector("#viewer img")
        seconds = time.perf_counter() - first
    print(
        f"{path.stat().st_size / 1e6:.1f} MB; an image is open in the viewer after {seconds:.2f} s"
    )


if __name__ == "__main__":
    shutil.rmtree(OUT, ignore_errors=True)
    {"share": share, "large": large, "run": run}[sys.argv[1]](*sys.argv[2:])
    loading()
