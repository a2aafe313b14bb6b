"""A training run's checkpoints, one in memory at a time. One that fails does not stop the rest."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from fidwitness.codeset import FEW_IMAGES, CodeSet
from fidwitness.errors import InputError
from fidwitness.load.labels import Labelling
from fidwitness.load.loader import Loader
from fidwitness.load.opening import as_given, by_name, open_source
from fidwitness.ordering import natural_key
from fidwitness.results.batch import Failure
from fidwitness.runtime.run import Run
from fidwitness.sources.pictures import Selection, report_key
from fidwitness.sources.reference import ReferenceFile
from fidwitness.sources.source import Images, Source


class Checkpoints:
    def __init__(
        self,
        run: Run,
        real: Any,
        fakes: Iterable[Any] | Mapping[str, Any],
        train: Any,
        labelling: Labelling,
    ) -> None:
        named = by_name(fakes, "checkpoint")
        if not isinstance(fakes, Mapping):
            named = {name: named[name] for name in sorted(named, key=natural_key)}
        roles = {"real": real} | ({} if train is None else {"train": train})
        every = as_given(run, [*roles.items(), *named.items()])
        self._given = dict(zip(named, every[len(roles) :], strict=True))
        self.errors = list[Failure]()
        shared, self.opened = (
            [open_source(given, run) for given in every[: len(roles)]],
            dict[str, Source](),
        )
        labelling.attach(run, shared[0], "labels")
        for source in shared[1:]:
            source.require_per_image("a search for copies")
        for name, given in self._given.items():
            with self.attempt(name):
                self.opened[name] = open_source(given, run)
                labelling.attach(run, self.opened[name])
        # All are ranked at the least count, which one that is still being written would set.
        for name, source in list(self.opened.items()):
            if (
                0
                < len(source.names)
                < FEW_IMAGES
                <= max(len(s.names) for s in self.opened.values())
            ):
                message = (
                    f"{name}: {len(source.names)} images are too few to rank beside the others. "
                    f"Give at least {FEW_IMAGES}, or leave it out."
                )
                self.errors.append(Failure(name, message))
                del self.opened[name]
        # Images follow a stored checkpoint's protocol only if all are stored, so that one stray
        # file cannot set the protocol for the rest.
        opened = list(self.opened.values())
        images = [checkpoint for checkpoint in opened if checkpoint.images]
        self._loader = Loader(run, [*shared, *(images or opened[:1])], may_fall_back=True)
        self.network, self._last = self._loader.network, dict[str, CodeSet]()
        with run.cache.pinning():
            self.shared = {source.given.role: self._loader.load(source) for source in shared}
        self.reals = self.shared["real"]
        # A result names the training set as it was typed.
        self._key = " ".join(
            [*map(report_key, self.shared.values()), *(s.name for s in shared[1:])]
        )

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            # The message goes into the report, so a `~` stays as it was typed.
            given, message = self._given[name], str(error)
            typed = message.replace(str(given.path), given.name) if given.is_path else message
            self.errors.append(Failure(name, typed))

    def load(self, name: str) -> CodeSet:
        if name not in self._last:
            self._last.clear()
            fakes = self._loader.load(self.opened[name]).with_codes("ranking at equal counts")
            self._last[name] = replace(fakes, source=name)
        return self._last[name]

    def pixels(self, name: str, images: list[str]) -> CodeSet | Selection | None:
        """Return the way to a checkpoint's `images`, though its codes may have left the cache."""
        if isinstance(source := self.opened[name], Images):
            return self._loader.selection(source, images)
        pictured = isinstance(source, ReferenceFile) and "thumbnails" in source.header.arrays
        return self.load(name) if pictured or source.images else None

    def key(self, name: str) -> str:
        """Identify all that a report can show of the reals and a checkpoint, without encoding."""
        if not isinstance(source := self.opened[name], Images):
            return f"{self._key} {report_key(self.load(name))}"
        with self.network.run.cache.pinning("hashes"):
            return f"{self._key} {self._loader.key(source)}"
