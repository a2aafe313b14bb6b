"""Each peer's way of turning pixels into the network's input."""

import torch
from torch import Tensor
from torch.nn import functional

_INCEPTION_SIDE = 299


def network_input(pixels: Tensor, preset: str) -> Tensor:
    """Map uint8 (n, height, width, 3) to float32 (n, 3, side, side), on the same device."""
    if preset == "clean":
        x = (torch.stack([_bicubic(pixels[..., c]) for c in range(3)], dim=3) - 128) / 128
    elif preset == "tensorflow":
        x = _bilinear(pixels, centre=0.0).sub_(128).div_(128)
    elif preset == "pytorch-fid":
        x = _bilinear(pixels, centre=0.5).mul_(2 / 255).sub_(1)
    else:  # a model's own resize has been applied
        x = pixels / 255
    return x.permute(0, 3, 1, 2)


def _bilinear(pixels: Tensor, centre: float) -> Tensor:
    """Interpolate without antialiasing; `centre` is where a pixel's value sits within it.

    Only the rows that are sampled become floats, so a large image costs little.
    """
    _, height, width, channels = pixels.shape
    # Both passes see a row as one run of values. With three innermost, each is three times slower.
    rows = pixels.flatten(2)
    *ends, share = _between(height, centre, pixels.device)
    above, below = (rows.index_select(1, end).float() for end in ends)
    rows = above.lerp_(below, share[:, None])
    *ends, share = _between(width, centre, pixels.device)
    places = (
        (end[:, None] * channels + torch.arange(channels, device=end.device)).flatten()
        for end in ends
    )
    left, right = (rows.gather(2, place.expand(*rows.shape[:2], -1)) for place in places)
    return left.lerp_(right, share.repeat_interleave(channels)).unflatten(2, (-1, channels))


def _between(length: int, centre: float, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """Return the two pixels around each output along one axis, and the share of the second."""
    steps = torch.arange(_INCEPTION_SIDE, dtype=torch.float32, device=device)
    place = ((steps + centre) * (length / _INCEPTION_SIDE) - centre).clamp_(min=0)
    low = place.long()
    return low, (low + 1).clamp(max=length - 1), place - low


def _bicubic(plane: Tensor) -> Tensor:
    """Pillow's antialiased bicubic filter on float32, clipped to 0..255."""
    size = (_INCEPTION_SIDE, _INCEPTION_SIDE)
    resized = functional.interpolate(plane[:, None].float(), size, mode="bicubic", antialias=True)
    return resized[:, 0].clamp_(0, 255)
