"""Shards, patterns, lists, tensors and sheets give the codes of their PNG twins."""

import io
import json
import os
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import torch
from PIL import Image
from pyarrow import parquet
from torchvision.utils import save_image

import fidwitness
from fidwitness.sources import grids
from fidwitness.sources.decode import decode
from fidwitness.sources.reference import read_header
from tests.support import assert_same_codes, codes_of, pictures, save

pytestmark = pytest.mark.usefixtures("coarse")
IMAGES = pictures(12)
TENSOR = torch.from_numpy(IMAGES).permute(0, 3, 1, 2)
CLASSES = [str(i // 4) for i in range(12)]
# Sorted as text, the shard numbered 10 would come first.
SHARDS = {2: slice(0, 5), 9: slice(5, 6), 10: slice(6, 12)}


@pytest.fixture(autouse=True)
def one_cache(samples, isolated):
    os.mkdir("d")


def png(image):
    Image.fromarray(image).save(buffer := io.BytesIO(), "png")
    return buffer.getvalue()


def npz_shards():
    for n, rows in SHARDS.items():
        np.savez(f"d/samples_{n}.npz", samples=IMAGES[rows], labels=np.arange(12)[rows] // 4)
    return "d"


def tar_shards():
    for n, rows in SHARDS.items():
        with tarfile.open(f"d/shard-{n}.tar", "w") as archive:
            for i in range(12)[rows]:
                for ending, data in ("png", png(IMAGES[i])), ("cls", CLASSES[i].encode()):
                    (member := tarfile.TarInfo(f"{i:03}.{ending}")).size = len(data)
                    archive.addfile(member, io.BytesIO(data))
    return "d"


def parquet_shards():
    features = {"info": {"features": {"label": {"names": ["2", "1", "0"], "_type": "ClassLabel"}}}}
    for n, part in SHARDS.items():
        rows = [
            {"image": {"bytes": png(IMAGES[i]), "path": None}, "label": 2 - i // 4, "text": "a"}
            for i in range(12)[part]
        ]
        table = pa.Table.from_pylist(rows, metadata={"huggingface": json.dumps(features)})
        parquet.write_table(table, f"d/train-{n:05}.parquet", row_group_size=4)
    return "d"


def npy_each():
    for i, image in enumerate(TENSOR.numpy()):
        os.makedirs(f"d/{CLASSES[i]}", exist_ok=True)
        np.save(f"d/{CLASSES[i]}/{i}.npy", image / 127.5 - 1)
    return "d"


def listed(line, encoding="utf-8"):
    save("d/my images", IMAGES), save("d/other", pictures(2, seed=1))
    os.mkdir("lists")
    lines = ["# made by hand", *(line(i) for i in reversed(range(12))), ""]
    Path("lists/some.txt").write_bytes("\r\n".join(lines).encode(encoding))
    return "lists/some.txt"


def saved(value, **options):
    torch.save(value, "d.pt", **options)
    return "d.pt"


def translated():
    for ending, images in (("fake_B", IMAGES), ("real_A", pictures(12, seed=1))):
        save("d/[run]", {f"{i:02}_{ending}.png": image for i, image in enumerate(images)})
    return "d/[run]/*_fake_B.png"


def own_key():
    np.savez("d.npz", pics=IMAGES, ids=np.arange(12), z=np.zeros((12, 4, 8, 8), np.float32))
    return "d.npz"


LABELLED = {
    "npz shards": npz_shards,
    "tar shards": tar_shards,
    "parquet": parquet_shards,
    "npy each": npy_each,
    "dict": lambda: saved({"images": TENSOR, "labels": torch.arange(12) // 4, "step": 9}),
    "pair": lambda: saved((TENSOR / 255, torch.arange(12) // 4)),
    "list": lambda: listed(lambda i: f"../d/my images/{i:04}.png {CLASSES[i]}"),
    "pattern of shards": lambda: tar_shards() + "/shard-*.tar",
}
UNLABELLED = {
    "tensor": lambda: saved((TENSOR / 127.5 - 1).requires_grad_()),
    "old tensor": lambda: saved(TENSOR, _use_new_zipfile_serialization=False),
    "tensors": lambda: saved(list(TENSOR)),
    "batches": lambda: saved(TENSOR.split(5)),
    "windows list": lambda: listed(lambda i: f'"..\\d\\my images\\{i:04}.png"', "utf-16"),
    "absolute list": lambda: listed(lambda i: os.path.abspath(f"d/my images/{i:04}.png")),
    "pattern": translated,
    "own key": own_key,
}


@pytest.mark.parametrize("kind", LABELLED | UNLABELLED)
def test_the_same_codes_as_the_pngs(cli, kind):
    twin = codes_of(cli, save("twin", IMAGES))
    assert_same_codes(codes_of(cli, source := (LABELLED | UNLABELLED)[kind]()), twin)
    assert read_header(Path("scratch.npz")).labels == (CLASSES if kind in LABELLED else [None] * 12)
    assert_same_codes(codes_of(cli, source, "--count", 5), codes_of(cli, "twin", "--count", 5))


@pytest.mark.parametrize("pack", [npz_shards, tar_shards, parquet_shards, npy_each])
@pytest.mark.parametrize("kept", [0, 0.3])
def test_a_damaged_shard_is_named(cli, pack, kept):
    *_, shard = sorted(path for path in Path(pack()).rglob("*") if path.is_file())
    os.truncate(shard, int(kept * shard.stat().st_size))
    cli("fid", "d", "d", "--skip-unreadable").refused(shard)


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("codes", [False, True])
def test_one_changed_bit_in_an_npz_is_noticed(cli, write, order, codes):
    array = np.random.default_rng(0).normal(size=(200, 64)) if codes else IMAGES
    write("d/a.npz", np.asarray(array, order=order))
    data = bytearray(Path("d/a.npz").read_bytes())
    data[len(data) // 2] ^= 1
    Path("d/a.npz").write_bytes(data)
    for source in ["d/a.npz"] if codes else ["d/a.npz", "d", "d/a.npz"]:  # nothing is remembered
        cli("fid", source, source).refused("a.npz", "Save it again")


def test_an_overwritten_shard_is_read_again(cli, monkeypatch):
    monkeypatch.setattr("fidwitness.load.hashing._SETTLED_NS", -(10**9))
    before = codes_of(cli, npz_shards())
    np.savez("d/samples_9.npz", samples=IMAGES[:1], labels=[0])
    assert_same_codes(codes_of(cli, "d"), before[[*range(5), 0, *range(6, 12)]])


def test_what_is_ambiguous_is_refused(cli):
    parquet_shards(), os.rename("d/train-00002.parquet", "d/test-00000.parquet")
    cli("fid", "d", "d").refused("several splits (test, train)", "quoted pattern")
    assert len(codes_of(cli, "d/**/train*")) == 7
    os.mkdir("e"), np.savez("e/statistics_0.npz", pool_3=np.ones((5, 2048)))
    cli("fid", "e", "e").refused("statistics_0.npz", "quoted pattern")
    cli("fid", "e/*.png", "e").refused("e/*.png", "no image matches")
    cli("fid", "[de]", "e").refused("matches folders")
    Path("notes.txt").write_text("d/0.png\n")
    cli("fid", "notes.txt", "e").refused("notes.txt", "relative to the folder")


def test_shards_that_are_incomplete_or_unalike_are_refused(cli):
    save(npz_shards(), IMAGES[:3])
    cli("fid", "d", "d").refused("3 image files, and 12 images", "quoted pattern")
    for path in Path("d").glob("*.png"):
        path.unlink()
    os.rename("d/samples_9.npz", "d/samples_9.npz.part")
    cli("fid", "d", "d").refused("samples_9.npz.part", "unfinished")
    os.mkdir("e")
    for name, images in (("a-0-of-3", IMAGES / 255), ("a-2-of-3", IMAGES / 127.5 - 1)):
        np.save(f"e/{name}.npy", images)
    cli("fid", "e", "e").refused("2 of the 3 shards")
    cli("fid", "e/*", "e").refused("a-0-of-3.npy is in 0..1", "-1..1")
    cli("fid", saved((TENSOR, TENSOR)), "e").refused("arr_0, arr_1")


def test_a_tar_with_a_hole_or_with_masks_is_refused(cli):
    with tarfile.open(tar_shards() + "/shard-2.tar") as archive, open(archive.name, "r+b") as file:
        file.seek(archive.getmembers()[4].offset)
        file.write(bytes(1024))
    cli("fid", "d", "d").refused("shard-2.tar", "damaged")
    with tarfile.open("d/shard-2.tar", "w") as archive:
        archive.add(save("e", {f"{i}.{e}": IMAGES[i] for i in (0, 1) for e in ("png", "seg.png")}))
    cli("fid", "d", "d").refused("shard-2.tar", "png, seg.png")


def test_nothing_is_passed_over_in_silence(cli):
    save(npz_shards(), IMAGES)
    assert "3 of its files, such as samples_10.npz, were passed over" in cli("fid", "d", "d").err
    source = listed(lambda i: f"../d/my images/{i + 1:04}.png")
    cli("fid", source, source).refused("0012.png", "cannot be opened")


def test_no_code_in_a_file_is_run(cli):
    class Payload:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    cli("fid", saved({"images": TENSOR, "x": Payload()}), "d").refused("d.pt", "never loaded")
    np.save("d/0.npy", np.array([Payload()]), allow_pickle=True)
    cli("fid", "d", "d").refused("0.npy", "never loaded")
    assert not os.path.exists("ran")
    cli("fid", saved(torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3)).state_dict()), "d").refused(
        "a model"
    )


@pytest.mark.parametrize(
    ("file", "phrases"),
    [
        ("data.mdb", ("LMDB", "Export")),
        ("a.H5", ("HDF5", "h5py")),
        ("a.nii.gz", ("NIfTI", "nibabel")),
        ("a.tfrecord-00000-of-00004", ("TFRecord", "TFRecordDataset")),
        ("a.mp4", ("video", "ffmpeg")),
    ],
)
def test_what_is_not_read_is_named(cli, file, phrases):
    Path("d", file).write_text("x")
    for source in ("d", f"d/{file}", "d/*"):
        cli("fid", source, source).refused(file, *phrases)


def test_a_count_encodes_only_its_subset(cli, encoded, tmp_path):
    save("d", IMAGES)
    Path("d/metadata.csv").write_text(
        "file_name,odd\n" + "".join(f"{i:04}.png,{i % 2}\n" for i in range(12))
    )
    first = codes_of(cli, "d", "--count", 8, "--cache-dir", tmp_path / "new")
    rows = [int(name[:4]) for name in read_header(Path("scratch.npz")).names]
    assert sum(encoded) == 8 and np.load("scratch.npz")["categories"].ravel().tolist() == [
        r % 2 for r in rows
    ]
    assert_same_codes(first, codes_of(cli, "d")[rows])
    assert not np.allclose(first, codes_of(cli, "d", "--count", 8, "--seed", 1))
    assert "only 12 images" in cli("fid", "d", "d", "--count", 13).err


@pytest.mark.parametrize(
    "layout", [{}, {"nrow": 3, "pad_value": 1}, {"padding": 8}, {"padding": 0}]
)
def test_sheets_are_noticed_and_cut(cli, layout):
    for n, part in enumerate((TENSOR[:10], TENSOR[10:])):
        save_image(part / 255, f"d/{n}.png", **layout)
    twin = save("twin", IMAGES)
    assert_same_codes(codes_of(cli, "d", "--grid", 32), codes_of(cli, twin))
    cli("fid", twin, "d", "--grid", 30).refused("0.png", "no sheet of cells of 30")
    if layout.get("padding") != 0:
        assert "--grid 32" in (said := cli("fid", twin, "d").err) and "--crop" not in said


@pytest.mark.parametrize("name", ["sheet.png", "sheet.jpg"])
def test_a_sheet_is_noticed_from_a_sample_of_its_gutters(name):
    save_image(TENSOR.repeat(192, 1, 1, 1) / 255, name, nrow=48)
    sheet = decode(Path(name).read_bytes())
    assert grids.guessed(sheet) == grids.Layout(32, 2)
    assert not grids.guessed(replace(sheet, pixels=np.roll(sheet.pixels, 9, axis=1)))


def test_a_preview_among_the_samples_is_noticed_and_counts_once(cli):
    save_image(TENSOR / 255, save("d", IMAGES) / "grid.png")
    checks = fidwitness.fid(large := save("large", pictures(4, (64, 64))), "d").checks
    assert ["grid.png" in check.message for check in checks if check.kind == "grids"] == [True]
    cut = fidwitness.fid(large, "d", grid=32)
    assert (cut.real.count, cut.fake.count) == (4, 12)  # reals of twice the cell are no sheets


def test_a_sheet_saved_as_jpeg_is_cut(cli):
    save_image(TENSOR / 255, "d/0.jpg")
    assert len(codes_of(cli, "d/0.jpg", "--grid", 32)) == 12
    save_image(TENSOR.flip(0) / 255, "d/1.jpg")
    assert "--grid 32" in cli("fid", "d", "d").err
