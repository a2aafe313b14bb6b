"""Tests that train a network. torch is imported only when one is asked for."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def training() -> Iterator[None]:
    """A training loop may call us with gradients off, or under autocast."""
    import torch

    with torch.inference_mode(False), torch.enable_grad(), torch.autocast("cpu", enabled=False):
        yield
