"""What Python callers hand over: arrays, tensors, Pillow images, and iterables of them."""

import tempfile
import weakref
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import numpy as np

from fidwitness.errors import InputError, reading, writing
from fidwitness.sources import decode
from fidwitness.sources.arrays import open_stack
from fidwitness.sources.source import Kind, Unreadable
from fidwitness.sources.stacks import Stack, in_memory, streamed


def _spooled(name: str, batches: Iterable[Any]) -> tuple[Stack, list[Any] | None]:
    """Write batches, or (batch, labels) pairs, to a temporary file; return it and the labels.

    An iterable can be walked only once, but the sheets need a few of its images afterwards.
    """
    file = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as the stack
    first, single, count, labels = None, False, 0, list[Any]()
    for number, batch in enumerate(batches):
        array, own = _images_and_labels(f"{name}[{number}]", batch)
        labels += own
        if first is None:
            # Three grey images have the shape of one in colour; only their labels can tell.
            picture = array.ndim == 3 and (array.shape[0] == 3 or array.shape[2] in (1, 3, 4))
            single = picture and len(own) <= 1
        array = array[None] if single else array
        if array.dtype.kind not in "buif" or array.ndim < 2:
            raise InputError(
                f"{name}: got a {type(batch).__name__} where a batch was expected. "
                "Yield arrays or tensors of images, or (images, labels) pairs."
            )
        first = array[:0] if first is None else first
        if (array.shape[1:], array.dtype) != (first.shape[1:], first.dtype):
            raise InputError(
                f"{name}: one batch holds {first.dtype} {first.shape[1:]} and another "
                f"{array.dtype} {array.shape[1:]}. Make them alike, or save the images as files."
            )
        with writing(tempfile.gettempdir()):
            file.write(array.tobytes())
        count += len(array)
    if first is None:
        raise InputError(f"{name}: the iterable is empty. A generator can be used only once.")
    stack = streamed(lambda: nullcontext(file), 0, (count, *first.shape[1:]), first.dtype)
    weakref.finalize(stack, file.close)
    return stack, labels if len(labels) == count else None


def _images_and_labels(name: str, batch: Any) -> tuple[np.ndarray, list[Any]]:
    """Take apart a batch, an (images, labels) pair, or a list of single images."""
    if not isinstance(batch, tuple | list) or not batch:
        return _as_array(name, batch), []
    first = _as_array(name, batch[0])
    if len(batch) == 1:
        return first[None] if hasattr(batch[0], "getbands") else first, []
    second = _as_array(name, batch[1])
    if second.ndim < 3 and second.shape != first.shape:
        return first, np.atleast_1d(second).tolist()
    images = [_as_array(name, image) for image in batch]
    if first.ndim > 3 or any(image.shape != first.shape for image in images):
        raise InputError(
            f"{name}: a batch holds arrays of shapes {first.shape} and {second.shape}, which are "
            "neither images of one size nor images and labels. Yield the images alone."
        )
    return np.stack(images), []


def _as_array(name: str, value: Any) -> np.ndarray:
    if hasattr(value, "getbands"):
        try:
            return decode.of_pillow(value)
        except Unreadable as error:
            file = f" ({value.filename})" if getattr(value, "filename", "") else ""
            raise InputError(f"{name}{file}: {error}. Mend that or leave it out.") from error
    if hasattr(value, "detach"):  # a torch tensor, told without importing torch
        with reading(name, "the tensor", "Pass a dense one of integers or floats."):
            value = value.detach().cpu()
            return (value.float() if str(value.dtype) == "torch.bfloat16" else value).numpy()
    with reading(name, "it as an array", "Pass images of one shape."):
        return np.asarray(value)


ARRAY = Kind(
    "",
    lambda given: hasattr(given.value, "shape"),
    lambda given: open_stack(given, in_memory(_as_array(given.name, given.value))),
)
BATCHES = Kind(
    "",
    lambda given: not given.is_path and isinstance(given.value, Iterable),
    lambda given: open_stack(given, *_spooled(given.name, given.value)),
)
