"""Give some reals the faults of the fakes, and encode them again.

A fault's strength is fitted on pixels alone, so its effect on a distance is measured, not tuned.
"""

import io
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from fidwitness.codeset import CodeSet, Spoiled
from fidwitness.maths.measures import quartiles
from fidwitness.maths.simulations import SIMULATIONS, Simulation
from fidwitness.runtime.network import Network
from fidwitness.sources.decode import decode
from fidwitness.sources.facts import describe
from fidwitness.sources.pictures import ImageSet
from fidwitness.sources.source import chunks
from fidwitness.sources.summaries import summarise
from fidwitness.workers import cores

_FITTED, _FITTED_PIXELS = 64, 2**23  # images that settle a strength, and fewer if they are large
_ROUNDS, _STEP = 6, 0.7  # a measure can move twice as far as its strength, so steps are damped
Step = tuple[Simulation, np.ndarray]  # a fault, and its strength


def spoil(
    network: Network, real: ImageSet, fake: CodeSet, kinds: Sequence[str], rows: np.ndarray
) -> Spoiled:
    """Apply the first of `kinds` to some `rows` of the reals, then the first two, and so on."""
    assert real.summaries is not None and fake.summaries is not None
    place = {row: number for number, row in enumerate(rows.tolist())}
    area = max(pixels.size // 3 for _, pixels in real.pixels(rows[:4].tolist()))
    some = rows[: int(np.clip(_FITTED_PIXELS // area, 8, _FITTED))].tolist()
    originals = [(place[row], pixels) for row, pixels in real.pixels(some)]
    quality, encoder, codes = _jpeg_quality(real, fake), network.encoder(), []

    def work(steps: list[Step], chunk: list[tuple[int, Any]]) -> tuple[np.ndarray, ...]:
        images = [_spoiled(steps, place[row], pixels, quality) for row, pixels in chunk]
        found = encoder.codes([encoder.stage([image]) for image in images])
        facts = np.concatenate([describe([decode(image)]) for image in images])
        return np.array([place[row] for row, _ in chunk]), found, facts, _summaries(images)

    for count, kind in enumerate(kinds, start=1):
        makers = (make for name, make in SIMULATIONS.items() if name in kinds[:count])
        chosen = [make(real.summaries, fake.summaries) for make in makers]
        # The aim is the step from all reals to all fakes, so these few need not be typical.
        aims = [
            _level(s, fake.summaries) - _level(s, real.summaries) + _level(s, real.summaries[some])
            for s in chosen
        ]
        steps, done = _fitted(chosen, aims, originals, quality), []
        tasks = chunks(real.pixels(place), encoder.batch_size)
        with network.run.observer.task(f"Simulating {kind}", len(rows)) as advance:
            for part in encoder.in_streams(partial(work, steps), tasks, cores()):
                done.append(part)
                advance(len(part[0]))
        numbers, *arrays = map(np.concatenate, zip(*done, strict=True))
        own, facts, summaries = (array[np.argsort(numbers)] for array in arrays)
        codes.append(own)
    return Spoiled(list(kinds), rows, codes, facts, summaries)


def _fitted(
    chosen: list[Simulation],
    aims: list[np.ndarray],
    originals: list[tuple[int, np.ndarray]],
    quality: int,
) -> list[Step]:
    """Fit the faults together, as one can hide another: noise fills in what blur has taken."""
    steps = [(simulation, 0 * aim) for simulation, aim in zip(chosen, aims, strict=True)]
    for _ in range(_ROUNDS * len(chosen)):
        trial = _summaries([_spoiled(steps, *pair, quality) for pair in originals])
        steps = [
            (simulation, strength + _STEP * (aim - _level(simulation, trial)))
            for (simulation, strength), aim in zip(steps, aims, strict=True)
        ]
    return steps


def _level(simulation: Simulation, summaries: np.ndarray) -> np.ndarray:
    return quartiles(simulation.measure(summaries)).mean(axis=0)


def _summaries(images: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([summarise([image]) for image in images])


def _jpeg_quality(real: CodeSet, fake: CodeSet) -> int:
    """Return the fakes' quality if both sides are JPEGs: their fault was compressed, so ours is."""
    qualities = [0 if s.facts is None else int(np.median(s.facts["quality"])) for s in (real, fake)]
    return qualities[0] and qualities[1]


def _spoiled(steps: list[Step], number: int, pixels: np.ndarray, quality: int) -> np.ndarray:
    values = pixels.astype(np.float32)
    for simulation, strength in steps:
        values = simulation.apply(strength, number, values)
    pixels = np.rint(values).clip(0, 255).astype(np.uint8)
    if not quality:
        return pixels
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return decode(buffer.getvalue()).pixels
