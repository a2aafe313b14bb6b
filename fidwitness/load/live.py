"""Batches from a training loop become codes at once, on the device where they are."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed

from fidwitness.encoders.catalogue import ENCODERS
from fidwitness.encoders.encoder import Encoder
from fidwitness.errors import InputError
from fidwitness.sources import pixel_range as ranges
from fidwitness.sources.decode import decode

_CHANNELS = (1, 3, 4)


def as_batch(name: str, images: Any) -> Tensor:
    """Return (n, height, width, channels), without moving or changing the caller's images."""
    batch = torch.tensor(images) if isinstance(images, np.ndarray) else images
    if torch.is_tensor(batch) and batch.ndim == 4:
        if batch.shape[3] in _CHANNELS:
            return batch.detach()
        if batch.shape[1] in _CHANNELS:
            return batch.detach().permute(0, 2, 3, 1)
    got = f"the shape {tuple(batch.shape)}" if torch.is_tensor(batch) else type(images).__name__
    raise InputError(
        f"{name}: got {got} where a batch was expected. Pass a tensor or an array of "
        "(n, channels, height, width) or (n, height, width, channels)."
    )


def extremes(batch: Tensor) -> np.ndarray:
    return torch.stack(batch.float().aminmax()).cpu().numpy()


def to_uint8(name: str, batch: Tensor, pixel_range: str) -> Tensor:
    """Return the pixels that `save_image` would write."""
    if batch.dtype == torch.uint8:
        return batch.contiguous()
    if not batch.is_floating_point():
        raise InputError(f"{name}: its type is {batch.dtype}. Pass uint8, or floats.")
    low, high = ranges.checked_bounds(name, extremes(batch), pixel_range)
    unit = (batch.float() - low) / (high - low)
    return (
        unit.mul_(255)
        .add_(0.5)
        .clamp_(0, 255)
        .to(torch.uint8, memory_format=torch.contiguous_format)
    )


def encoded(encoder: Encoder, pixels: Tensor, spatial: bool, threads: int) -> np.ndarray:
    crop = encoder.protocol.cropping
    by_pillow = crop or pixels.shape[3] == 4 or ENCODERS[encoder.protocol.encoder].own_resize
    if pixels.is_cuda:  # our threads do not share the caller's stream
        torch.cuda.current_stream(pixels.device).synchronize()

    def work(part: Tensor) -> np.ndarray:
        if by_pillow:
            part = encoder.stage([decode(image, crop).pixels for image in part.cpu().numpy()])
        return encoder.codes([part if by_pillow else part.expand(-1, -1, -1, 3)], spatial)

    size = min(encoder.batch_size, -(-len(pixels) // threads)) if encoder.on_cpu else len(pixels)
    return np.concatenate(list(encoder.in_streams(work, pixels.split(size), threads)))


def gathered(codes: np.ndarray, group: Any) -> np.ndarray:
    """Return every rank's rows, in the order of the ranks. Each may have any number."""
    if not (distributed.is_available() and distributed.is_initialized()):
        return codes
    device = (
        "cpu"
        if "gloo" in str(distributed.get_backend(group))
        else torch.accelerator.current_accelerator()
    )

    def everyones(own: Tensor) -> list[Tensor]:
        parts = [
            torch.empty_like(own, device=device) for _ in range(distributed.get_world_size(group))
        ]
        distributed.all_gather(parts, own.to(device), group)
        return [part.cpu() for part in parts]

    counts = [int(count) for count in everyones(torch.tensor([len(codes)]))]
    if not max(counts):
        return codes
    padded = np.pad(codes, ((0, max(counts) - len(codes)), (0, 0)))
    parts = zip(everyones(torch.from_numpy(padded)), counts, strict=True)
    return np.concatenate([part[:count].numpy() for part, count in parts])
