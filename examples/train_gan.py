"""Train a small GAN on Fashion-MNIST with the Scaled MMD loss, and watch it with fidwitness.

    python examples/train_gan.py --data /usr/share/datasets/fashion-mnist
    fidwitness batch sample_data/real run/step-*.npz

--data holds the two training .gz files from github.com/zalandoresearch/fashion-mnist, which
Debian's dataset-fashion-mnist installs. The loss is that of Arbel, Sutherland, Bińkowski and
Gretton (2018).
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
import torch
from torch import nn

import fidwitness

CLASSES = [1, 2, 3, 7, 8]  # trouser, pullover, dress, sneaker and bag, as in sample_data/real
LATENT, BATCH = 32, 64


def load(folder):
    def read(name, header):
        data = gzip.decompress((folder / f"train-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(data, np.uint8, offset=header)

    images = read("images-idx3", 16).reshape(-1, 28 * 28)
    return torch.from_numpy(images[np.isin(read("labels-idx1", 8), CLASSES)]) / 255


def networks():
    generator = nn.Sequential(
        nn.Linear(LATENT, 128),
        nn.ReLU(),
        nn.Linear(128, 24 * 7 * 7),
        nn.ReLU(),
        nn.Unflatten(1, (24, 7, 7)),
        nn.ConvTranspose2d(24, 12, 4, 2, 1),
        nn.ReLU(),
        nn.ConvTranspose2d(12, 1, 4, 2, 1),
        nn.Sigmoid(),
        nn.Flatten(),
    )
    critic = nn.Sequential(
        nn.Linear(28 * 28, 256),
        nn.LeakyReLU(0.2),
        nn.Linear(256, 128),
        nn.LeakyReLU(0.2),
        nn.Linear(128, 1),
    )
    return generator, critic


def scaled_mmd(critic, real, fake):
    """MMD² under a Gaussian kernel on the critic's output, over how steep the critic is."""
    real = real.clone().requires_grad_()
    x, y = critic(real), critic(fake)
    (slope,) = torch.autograd.grad(x.sum(), real, create_graph=True)

    def likeness(a, b):
        kernel = torch.exp(-0.5 * (a - b.T) ** 2)
        return (kernel.sum() - kernel.trace()) / (len(a) * (len(a) - 1))

    mmd = likeness(x, x) + likeness(y, y) - 2 * likeness(x, y)
    return mmd / (1 + 10 * slope.square().sum(1).mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--real", default=Path(__file__).parents[1] / "sample_data" / "real")
    parser.add_argument("--out", type=Path, default=Path("run"))
    parser.add_argument("--steps", type=int, nargs="+", default=[100, 500, 2000, 5000])
    parser.add_argument("--samples", type=int, default=100, help="images a checkpoint")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)

    torch.manual_seed(0)
    images = load(args.data)
    generator, critic = networks()
    generating, criticising = (
        torch.optim.Adam(model.parameters(), 5e-4, (0.5, 0.9)) for model in (generator, critic)
    )
    slowing = torch.optim.lr_scheduler.LinearLR(generating, 1, 0.01, max(args.steps))
    fixed = torch.randn(args.samples, LATENT)

    for step in range(1, max(args.steps) + 1):
        for optimiser, sign in [(criticising, -1)] * 2 + [(generating, 1)]:
            real = images[torch.randint(len(images), (BATCH,))]
            loss = sign * scaled_mmd(critic, real, generator(torch.randn(BATCH, LATENT)))
            optimiser.zero_grad()
            loss.backward(inputs=optimiser.param_groups[0]["params"])
            optimiser.step()
        slowing.step()

        if step in args.steps:
            samples = (255 * generator(fixed)).round().byte().view(-1, 28, 28).numpy()
            np.savez_compressed(args.out / f"step-{step}.npz", samples)
            result = fidwitness.compare(args.real, samples)
            print(f"step {step}: {result.protocol.distance_name} {result.frechet_distance:.1f}")
            for finding in result.findings:
                print(f"  {finding.side}: {finding.description}")


if __name__ == "__main__":
    main()
