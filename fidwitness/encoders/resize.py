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
    x = pixels
    for _ in range(2):  # the rows, then the rows of the transpose
        length = x.shape[1]
        steps = torch.arange(_INCEPTION_SIDE, dtype=torch.float32, device=x.device)
        place = ((steps + centre) * (length / _INCEPTION_SIDE) - centre).clamp_(min=0)
        low = place.long()
        before, after = (
            x.index_select(1, i).float() for i in (low, (low + 1).clamp(max=length - 1))
        )
        x = before.lerp_(after, (place - low)[:, None, None]).transpose(1, 2).contiguous()
    return x


def _bicubic(plane: Tensor) -> Tensor:
    """Pillow's antialiased bicubic filter on float32, clipped to 0..255."""
    size = (_INCEPTION_SIDE, _INCEPTION_SIDE)
    resized = functional.interpolate(plane[:, None].float(), size, mode="bicubic", antialias=True)
    return resized[:, 0].clamp_(0, 255)
