"""Image sets of any size for the speed benchmarks, as mosaics of 32-pixel pictures."""

from functools import cache

import numpy as np
from PIL import Image


def make(work, pictures, name, side, kind, count):
    """Return the path of `count` distinct images, which are written on first use."""
    path = work / f"{name}-{side}-{count}{'.' if kind == 'npz' else '-'}{kind}"
    if not path.exists():
        rng = np.random.default_rng(list(name.encode()))
        _write(path, kind, (_mosaic(_tiles(pictures), side, rng) for _ in range(count)))
    return path


@cache
def _tiles(folder):
    paths = [path for path in sorted(folder.rglob("*")) if path.suffix.lower() in (".png", ".jpg")]
    return np.stack(
        [
            np.asarray(Image.open(path).convert("RGB").resize((32, 32)))
            for path in paths[:: max(1, len(paths) // 5000)]
        ]
    )


def _mosaic(tiles, side, rng):
    across = side // 32
    grid = (
        tiles[rng.integers(len(tiles), size=(across, across))]
        .transpose(0, 2, 1, 3, 4)
        .reshape(side, side, 3)
    )
    return grid ^ rng.integers(0, 2, grid.shape, dtype=np.uint8)  # no two files are equal


def _write(path, kind, images):
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind == "npz":
        return np.savez(path, np.stack(list(images)))
    (partial := path.with_name("partial")).mkdir(exist_ok=True)
    for number, image in enumerate(images):
        Image.fromarray(image).save(partial / f"{number:06}.{kind}", quality=90, compress_level=1)
    partial.rename(path)
