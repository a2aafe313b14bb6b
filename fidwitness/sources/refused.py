"""Files that we know and do not read, each with the way to export it."""

import re
from typing import NoReturn

from fidwitness.errors import InputError
from fidwitness.sources.source import Given, Kind, text

_FORMATS = {
    r"pkl|pickle": "pickles are never loaded, because they can run code. Save its images, or its "
    "mu and sigma, with numpy.savez.",
    r"l?mdb": "this is an LMDB database, which is not read. Export its images to a folder: with "
    "the lmdb package, write each value of a cursor to a file. LSUN's data.py has `export`.",
    r"h5|hdf5?": "this is an HDF5 file, which is not read. Export its images with "
    "numpy.save('images.npy', h5py.File(path)[key]).",
    r"nii|nii\.gz": "this is a NIfTI volume, which is not read. Choose its slices, and save them "
    "as PNG or as one .npy array; nibabel.load(path).get_fdata() gives the voxels.",
    r"tfrecords?|tfrec|tfrecord-\d+-of-\d+": "this is a TFRecord file, which is not read. Parse "
    "it with tf.data.TFRecordDataset and save the images as PNG. StyleGAN's dataset_tool.py has "
    "`extract`.",
    r"mp4|m4v|mov|avi|mkv|webm|mpe?g|wmv": "this is a video, which is not read. Export its frames "
    "with `ffmpeg -i VIDEO frames/%06d.png`.",
    r"arrow": "this is an Arrow file of Hugging Face's datasets, which is not read. Export it "
    "with the data set's to_parquet method.",
}
_ENDING = re.compile(rf"\.(?:{'|'.join(f'({ending})' for ending in _FORMATS)})$", re.I)


def why(file: str) -> str | None:
    match = _ENDING.search(file)
    return list(_FORMATS.values())[match.lastindex - 1] if match and match.lastindex else None


def _refuse(given: Given) -> NoReturn:
    raise InputError(f"{given.name}: {why(given.name)}")


UNREAD = Kind("", lambda given: given.is_file("") and bool(why(given.name)), _refuse)


def refuse_among(folder: str, files: list[str]) -> None:
    """Name the first such file, of a folder or an archive that has nothing else to read."""
    if file := min(filter(why, files), default=None):
        raise InputError(f"{folder.rstrip('/')}/{text(file)}: {why(file)}")
