"""The small model and the data that the three metric_*.py examples train."""

import sys
from pathlib import Path

import torch
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader
from torchvision.transforms.functional import to_tensor

EPOCHS = 2


def real_folder():
    return sys.argv[1] if len(sys.argv) > 1 else "sample_data/real"


def batches():
    paths = sorted(Path(real_folder()).rglob("*.png"))
    return DataLoader([to_tensor(Image.open(path).convert("RGB")) for path in paths], batch_size=4)


def model():
    """Maps images in 0..1 to their reconstructions."""
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Conv2d(3, 32, 4, 2, 1), nn.ReLU(), nn.ConvTranspose2d(32, 3, 4, 2, 1), nn.Sigmoid()
    )


def optimiser(network):
    return torch.optim.Adam(network.parameters(), 0.01)
