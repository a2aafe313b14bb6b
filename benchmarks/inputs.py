"""Image sets of any size for the speed benchmarks, as mosaics of 32-pixel pictures."""

import tarfile
from functools import cache

import numpy as np
from PIL import Image


def make(work, pictures, name, side, kind, count):
    """Return the path of `count` distinct images, which are written on first use."""
    path = work / f"{name}-{side}-{count}{'.' if kind == 'npz' else '-'}{kind}"
    if not path.exists():
        rng = np.random.default_rng(list(name.encode()))
        _write(path, kind, (mosaic(tiles(pictures), side, rng) for _ in range(count)))
    return path


def repeated(work, folder, kind, shards=100, times=5):
    """Return a folder of links to one shard, or to files, that repeats the images of `folder`."""
    if (path := work / f"repeated-{kind}").exists():
        return path
    files, shard = sorted(folder.iterdir()) * times, work / f"shard.{kind}"
    if kind == "npz":
        np.savez(shard, np.stack([np.asarray(Image.open(file)) for file in files]))
    elif kind == "tar":
        with tarfile.open(shard, "w", dereference=True) as archive:
            for number, file in enumerate(files):
                archive.add(file, f"{number:04}.jpg")
    elif kind == "parquet":
        import pyarrow.parquet

        rows = [{"image": {"bytes": file.read_bytes(), "path": None}} for file in files]
        options = {"row_group_size": 100, "use_dictionary": False}
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), shard, **options)
    path.mkdir()
    for number, file in enumerate((files if kind == "jpg" else [shard]) * shards):
        (path / f"{number:06}.{kind}").hardlink_to(file)
    return path


def in_classes(work, pictures, name, count, classes=1000):
    """Return a folder laid out as ImageNet is. Each JPEG blends its class's tile with two more."""
    if not (path := work / f"{name}-classes-{count}").exists():
        pool, rng = tiles(pictures), np.random.default_rng(list(name.encode()))
        for own in range(classes):
            (folder := _unfinished(path) / f"n{own:08}").mkdir(parents=True, exist_ok=True)
            others = pool[rng.integers(len(pool), size=(2, count // classes))].mean(axis=0)
            for number, image in enumerate(np.uint8(0.4 * pool[own % len(pool)] + 0.6 * others)):
                Image.fromarray(image).save(folder / f"{folder.name}_{number}.JPEG", quality=90)
        _unfinished(path).rename(path)
    return path


@cache
def tiles(folder):
    paths = [path for path in sorted(folder.rglob("*")) if path.suffix.lower() in (".png", ".jpg")]
    return np.stack(
        [
            np.asarray(Image.open(path).convert("RGB").resize((32, 32)))
            for path in paths[:: max(1, len(paths) // 5000)]
        ]
    )


def mosaic(pool, side, rng):
    across = side // 32
    grid = (
        pool[rng.integers(len(pool), size=(across, across))]
        .transpose(0, 2, 1, 3, 4)
        .reshape(side, side, 3)
    )
    return grid ^ rng.integers(0, 2, grid.shape, dtype=np.uint8)  # no two files are equal


def _unfinished(path):
    return path.with_name(f"{path.name}.partial")


def _write(path, kind, images):
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind == "npz":
        return np.savez(path, np.stack(list(images)))
    (partial := _unfinished(path)).mkdir(exist_ok=True)
    for number, image in enumerate(images):
        Image.fromarray(image).save(partial / f"{number:06}.{kind}", quality=90, compress_level=1)
    partial.rename(path)
