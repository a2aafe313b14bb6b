"""FID and its companions inside a training loop."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from fidwitness import analyse, load
from fidwitness.cached.analyse import CachedAnalysis
from fidwitness.codeset import MomentSet
from fidwitness.errors import InputError, option
from fidwitness.load import assembling, live, scoring
from fidwitness.protocol import SPATIAL_WIDTH
from fidwitness.results.scores import METRICS, Score
from fidwitness.runtime.run import start
from fidwitness.runtime.settings import Settings
from fidwitness.sources import pixel_range as ranges
from fidwitness.sources.source import Given, Images, Item
from fidwitness.workers import cores


class Metric:
    """Takes batches with `update`, and gives the numbers of `score` with `compute`.

    `real` is any source, or else reals come through `update(images, real=True)`. The `options`
    are those that all functions share. With a process group, every rank must call `compute`.
    """

    def __init__(
        self,
        real: Any = None,
        *,
        metrics: str | Iterable[str] = "fid",
        process_group: Any = None,
        **options: Any,
    ) -> None:
        known = {item.name for item in fields(Settings)} - {"count", "grid"}
        if unknown := options.keys() - known:
            raise TypeError(f"Metric() got an unexpected keyword argument {min(unknown)!r}")
        self.real, self.process_group, self.options = real, process_group, options
        self.metrics = analyse.metrics_named(metrics, None)
        if apart := [name for name in self.metrics if METRICS[name].encoder]:
            if len(self.metrics) > 1:
                raise InputError(f"{option('metrics')}: {apart[0]} needs a Metric of its own.")
            self.options = options | {"encoder": METRICS[apart[0]].encoder}
        self._codes: dict[str, list[np.ndarray]] = {"real": [], "fake": []}
        self._ranges: dict[str, str] = {}
        self._loader  # noqa: B018 - bad options and files fail now, and not after an epoch

    def update(self, images: Any, real: bool = False) -> None:
        """Encode a batch of uint8 or float images, on its own device. Only its codes are kept."""
        side = "real" if real else "fake"
        if real and self.real is not None:
            raise InputError("This Metric was given its reals. Pass it only generated images.")
        if not len(batch := live.as_batch(f"the {side} batch", images)):
            return
        name, network, settings = f"the {side} batch", self._loader.network, self._loader.settings
        if batch.is_floating_point() and side not in self._ranges:
            self._ranges[side] = ranges.of_others(
                name, ends := live.extremes(batch), settings.pixel_range
            )
            if ranges.evident(*ends) not in (None, self._ranges[side]):
                self._loader.observer.notice(
                    f"Values of {name} run from {ends[0]:.3g} to {ends[1]:.3g}, but are read as "
                    f"{self._ranges[side]}. Check {option('pixel_range')}."
                )
        pixels = live.to_uint8(name, batch, self._ranges.get(side, ""))
        if settings.device == "auto" and not network.built and batch.device.type != "cpu":
            network.run = replace(network.run, settings=replace(settings, device=str(batch.device)))
        spatial, threads = "sfid" in self.metrics, settings.num_workers or cores()
        self._codes[side].append(live.encoded(network.encoder(), pixels, spatial, threads))

    def compute(self) -> Score:
        """Return the scores of all ranks' images since the last `reset`."""
        fake = self._gathered("fake")
        real = self._gathered("real") if self.real is None else self._reals
        network, settings = self._loader.network, self._loader.settings
        scoring = analyse.Scoring(tuple(self.metrics), settings.preset, settings.seed, errors=False)
        classifier = network.classifier() if "is" in self.metrics else None
        with start(self.options), network.backend((real.count or 0) * len(fake.names)) as backend:
            values = scoring(real, fake, classifier and classifier.weight, backend=backend)
        return Score("fake", fake.count, **values)

    def reset(self, real: bool = False) -> None:
        """Forget the generated images; with `real`, also the reals that came through `update`."""
        for side in ("real", "fake") if real else ("fake",):
            self._codes[side] = []

    def _gathered(self, side: str) -> MomentSet:
        protocol = self._loader.protocol
        none = np.empty((0, protocol.width + SPATIAL_WIDTH * ("sfid" in self.metrics)), np.float32)
        codes = live.gathered(np.concatenate([none, *self._codes[side]]), self.process_group)
        if len(codes) < 2:
            how = "update(images, real=True)" if side == "real" else "update(images)"
            raise InputError(f"There are {len(codes)} {side} images so far. Call {how} first.")
        return assembling.from_array(side, protocol, codes)

    @cached_property
    def _loader(self) -> load.Loader:
        with start(self.options) as run:
            (real,) = (
                [_Awaited("real")] if self.real is None else load.open_sources(run, real=self.real)
            )
            weights = {name: run.settings.weights for name in self.metrics if METRICS[name].encoder}
            named = {name: file for name, file in weights.items() if file}
            return scoring.loaders(run, [real, _Awaited("fake")], self.metrics, True, named)[0][0]

    @cached_property
    def _reals(self) -> MomentSet:
        loader = self._loader
        with closing(loader.run.readers):
            return CachedAnalysis(loader.network).with_moments(loader.load(loader.sources[0]))

    def __getstate__(self) -> dict[str, Any]:
        """Trainers copy and pickle modules. The network is built again where it is next needed."""
        return {
            name: value for name, value in vars(self).items() if name not in ("_loader", "_reals")
        }


class _Awaited(Images):
    """Stands for the batches to come, while the protocol is settled."""

    def __init__(self, role: str) -> None:
        super().__init__(Given(None, role))

    def items(self, rows: Sequence[int]) -> Iterator[tuple[int, Item]]:
        return iter(())
