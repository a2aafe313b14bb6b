"""Write real/ and fake/ from Fashion-MNIST, with two faults planted in fake/.

Run from the repository root: python -m sample_data.make
"""

import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import data

CLASSES = ["bag", "dress", "pullover", "sneaker", "trouser"]
MISSING = "bag"
PER_SIDE, BLURRED, BLUR_RADIUS = 220, 35, 1.5


def main():
    here = Path(__file__).parent
    images, labels = data.fashion()
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.flatnonzero(np.isin(labels, CLASSES)))
    real, rest = rows[:PER_SIDE], rows[PER_SIDE:]
    fake = images[rest[labels[rest] != MISSING][:PER_SIDE]]
    fake[-BLURRED:] = data.blurred(fake[-BLURRED:], BLUR_RADIUS)

    files = {f"real/{labels[row]}/{i:03}.png": images[row] for i, row in enumerate(real)}
    files |= {f"fake/{i:03}.png": image for i, image in enumerate(fake)}
    for side in ("real", "fake"):
        shutil.rmtree(here / side, ignore_errors=True)
    for name, image in files.items():
        (here / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(here / name, optimize=True)


if __name__ == "__main__":
    main()
