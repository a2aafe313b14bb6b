"""The small network that the learned tests share, and its training."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fidwitness.maths.candidates import Pool
from fidwitness.maths.embedding import Embedding
from fidwitness.maths.moments import blocks, sample
from fidwitness.maths.two_sample.discrepancy import balanced

WIDTH, HIDDEN = 32, 50
BATCH = 256  # images a side


def prepared(pool: Pool, rng: np.random.Generator) -> Pool:
    """Return the pool on its leading principal axes, with unit variance on average."""
    some = sample([pool.points], 8000, rng)
    centre = some.mean(axis=0)
    axes = Embedding.of_rows(some - centre, WIDTH, rng).axes.astype(some.dtype)
    points = np.vstack([(pool.points[rows] - centre) @ axes for rows in blocks(len(pool.points))])
    return replace(pool, points=(points / (points.std() or 1)).astype(np.float32))


def gram(x: Tensor) -> Tensor:
    """Return exp(-|a - b|²) for all pairs of rows."""
    x = x - x.mean(0)
    lengths = (x * x).sum(1)
    return torch.addmm(lengths[:, None] + lengths, x, x.T, alpha=-2).clamp(0, 30).neg().exp()


def parameter(values: np.ndarray | float) -> Tensor:
    return torch.from_numpy(np.array(values, np.float32)).requires_grad_()


class Network:
    """Three softplus layers, as in Liu et al. Its start leaves torch's own generator alone."""

    def __init__(self, inputs: int, outputs: int, rng: np.random.Generator) -> None:
        self.layers = [
            (parameter(rng.normal(size=(b, a)) * (2 / a) ** 0.5), parameter(rng.normal(size=b)))
            for a, b in pairwise([inputs, HIDDEN, HIDDEN, HIDDEN, outputs])
        ]
        with torch.no_grad():  # in two or three dimensions, gentler features take too long to bend
            for tensor in self.layers[0]:
                tensor *= max(1, 6 / inputs)
        self.parameters = [tensor for layer in self.layers for tensor in layer]

    def __call__(self, x: Tensor) -> Tensor:
        for layer in self.layers[:-1]:
            x = functional.softplus(functional.linear(x, *layer))
        return functional.linear(x, *self.layers[-1])


def train(
    parameters: list[Tensor],
    loss: Callable[[Tensor], Tensor],
    pool: Pool,
    rows: np.ndarray,
    steps: int,
    rate: float,
    rng: np.random.Generator,
) -> None:
    """Lower the `loss` of batches of n reals and n fakes from the marked `rows`.

    There is no early stop: these losses lie flat for long, and a validation set is too noisy.
    """
    points, optimiser = torch.from_numpy(pool.points), torch.optim.Adam(parameters, rate)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = rate * min(1, 3 * (1 - step / steps))
        optimiser.zero_grad()
        loss(points[balanced(rows, pool.is_fake, BATCH, rng)]).backward()
        optimiser.step()


def steps_for(pool: Pool, rows: np.ndarray) -> int:
    """Return how long to train: few images of many dimensions are soon learnt by heart."""
    fewer = min(np.sum(rows & side) for side in (pool.is_fake, ~pool.is_fake))
    return int(np.clip(4.5 * fewer / pool.points.shape[1], 30, 800))


def classifier(pool: Pool, rows: np.ndarray, outputs: int, rng: np.random.Generator) -> Network:
    """Return a network whose first output is the logit of being real. Any others start small."""
    network = Network(pool.points.shape[1], outputs, rng)
    with torch.no_grad():
        network.layers[-1][0][1:] *= 0.02

    def loss(batch: Tensor) -> Tensor:
        real, fake = network(batch)[:, 0].chunk(2)
        return (functional.softplus(-real) + functional.softplus(fake)).mean()

    train(network.parameters, loss, pool, rows, steps_for(pool, rows), 5e-3, rng)
    return network
