"""Which arrays of an .npz file are the images or codes, and which the labels."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from fidwitness.errors import InputError
from fidwitness.sources import stacks
from fidwitness.sources.arrays import holds_images, open_stack
from fidwitness.sources.source import Kind

Opener = Callable[[str], stacks.Stack]
_DATA = ("arr_0", "images", "samples", "x")
_LABELS = ("arr_1", "labels", "label", "y")
_EITHER = ("arr_1", "y")  # as in numpy.savez(file, real, fake)


def read(path: Path) -> tuple[stacks.Stack, list[Any] | None]:
    """Return the images or codes of a file, and their labels."""
    return choose(path, stacks.members(path), partial(stacks.in_file, path))


def choose(path: Path, names: list[str], array: Opener) -> tuple[stacks.Stack, list[Any] | None]:
    choices = _choices(names, array)
    if len(choices) != 1:
        raise InputError(
            f"{path}: cannot tell which of its arrays ({', '.join(choices or names) or 'none'}) "
            "holds the images. Save them in a file of their own as arr_0, and any labels as arr_1."
        )
    labels = next((array(name) for name in _LABELS if name in names), None)
    usable = labels is not None and len(labels.shape) in (1, 2)
    return array(choices[0]), list(labels.whole()) if labels and usable else None


def _choices(names: list[str], array: Opener) -> list[str]:
    """Return every array that its owner might mean."""
    usual = [name for name in names if name in _DATA]
    unlabelled = [name for name in names if name not in _LABELS]
    others = {}
    for name in names:
        if name not in usual and (name not in _LABELS or name in _EITHER):
            with suppress(InputError):  # such as pickled prompts
                others[name] = array(name)
    images = [name for name, stack in others.items() if holds_images(stack)]
    if not usual:
        return (
            [name for name in images if not _may_be_latents(others[name])] or images or unlabelled
        )
    shape = array(usual[0]).shape[1:]
    return usual + [
        name
        for name, stack in others.items()
        if stack.shape[1:] == shape or (name in images and not _may_be_latents(stack))
    ]


def _may_be_latents(stack: stacks.Stack) -> bool:
    """Latents and embeddings come along with images. They are floats, and not of 1 or 3 bands."""
    bands = {stack.shape[1], stack.shape[3]} if len(stack.shape) == 4 else set()
    return stack.dtype.kind == "f" and bands.isdisjoint({1, 3})


NPZ = Kind(
    "an .npz of arrays",
    lambda given: given.is_file(".npz"),
    lambda given: open_stack(given, *read(given.path)),
)
