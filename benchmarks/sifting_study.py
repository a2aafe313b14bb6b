"""How many of the copies that an exact search finds does the sifting of a very large set miss?

Usage: python -m benchmarks.sifting_study IMAGES, a source of a few thousand. Half of them stand
for the sample, and the others are copied.
"""

import io
import sys
from dataclasses import replace

import numpy as np
from PIL import Image

from fidwitness import load
from fidwitness.analyse import neighbours, originals
from fidwitness.runtime.run import start


def recompressed(image):
    image.save(buffer := io.BytesIO(), "JPEG", quality=50)
    return Image.open(buffer)


CHANGES = {
    "recompressed": recompressed,
    "resized": lambda image: image.resize([side * 3 // 2 for side in image.size]).resize(
        image.size
    ),
    "mirrored": lambda image: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "shifted": lambda image: image.crop((1, 1, *image.size)).resize(image.size),
}

if __name__ == "__main__":
    with start({}) as run:
        whole = load.Loader(run, load.open_sources(run, real=sys.argv[1])).load_all()["real"]
        half, among = len(whole.names) * 11 // 20, neighbours.duplicates_in(whole)
        sample = replace(whole.take(whole.order[:half]), whole=whole)
        images = [
            Image.fromarray(pixels) for _, pixels in whole.pixels(whole.order[-100:].tolist())
        ]
        for name, change in CHANGES.items():
            changed = np.stack([change(image) for image in images])
            fake = load.Loader(run, load.open_sources(run, fake=changed)).load_all()["fake"]
            exact = (found := neighbours.copies(whole, fake, among))[found >= 0]
            kept = np.isin(exact, originals.suspects(sample, fake))
            print(f"{name}: of {len(exact)} that the exact search finds, it misses {np.sum(~kept)}")
