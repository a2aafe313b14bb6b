"""Opened sources become `CodeSet`s: look up, encode what is missing, store."""

import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fidwitness.encoders.host import Host
from fidwitness.encoders.weights import Weights
from fidwitness.errors import InputError, option
from fidwitness.maths.duplicates import first_equal
from fidwitness.maths.pairs import HOST, Backend
from fidwitness.pipeline import agreement, assembling, encoding, pictures
from fidwitness.pipeline.codeset import CodeSet, fingerprint
from fidwitness.pipeline.encoding import Encoded, Job
from fidwitness.pipeline.hashing import Hashes, hash_images
from fidwitness.pipeline.observer import Observer
from fidwitness.pipeline.opening import Opened, require_two
from fidwitness.pipeline.settings import Settings
from fidwitness.pipeline.workers import collector_paused, in_background
from fidwitness.protocol import Protocol
from fidwitness.sources.facts import FACTS
from fidwitness.sources.source import Source
from fidwitness.store.cache import Cache
from fidwitness.store.codes import CodeStore

if TYPE_CHECKING:
    from fidwitness.encoders.encoder import Encoder
    from fidwitness.pipeline.ranks import Ranks


class UnreadableImages(InputError):
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        super().__init__(
            "\n".join(lines) + f"\nRegenerate or remove {'it' if len(lines) == 1 else 'them'}, or "
            f"pass {option('skip_unreadable', True)}. The images encoded so far are kept."
        )


class Loader:
    """Loads sources under one protocol. The network is built on the first cache miss."""

    def __init__(
        self,
        sources: Sequence[Opened],
        settings: Settings,
        cache: Cache,
        observer: Observer,
        may_switch: bool = False,
        ranks: "Ranks | None" = None,
    ) -> None:
        self.settings, self.cache, self.observer, self.ranks = settings, cache, observer, ranks
        self.protocol, self.weights = agreement.agree(
            sources, settings, cache, observer, may_switch
        )
        self.store = CodeStore(cache, self.protocol)
        self._encoder: Encoder | None = None
        self._building = threading.Lock()
        self._fast_checked = self.protocol.precision == "exact"
        self._hashed: dict[Source, Hashes] = {}

    def encoder(self) -> "Encoder":
        with self._building:
            if self._encoder is None:
                assert self.weights is not None
                self._encoder = self.build(self.protocol, self.weights, self.settings.batch_size)
            return self._encoder

    def build(self, protocol: Protocol, weights: Weights, batch_size: int | None) -> "Encoder":
        def remember(key: object, compute: Callable[[], str]) -> str:
            return self.cache.recall("parity", key, str, compute)

        host = Host(self.observer.notice, self.observer.remark, remember)
        with collector_paused():
            from fidwitness.encoders.encoder import Encoder

            return Encoder(protocol, weights.path, self.settings.device, batch_size, host)

    @contextmanager
    def backend(self) -> Iterator[Backend]:
        """Yield where neighbour searches should run: on the GPU, if the encoder already is."""
        if self._encoder is None or self._encoder.device.type != "cuda":
            yield HOST
        else:
            from fidwitness.encoders.devices import neighbour_backend

            with self._encoder.running():
                yield neighbour_backend(self._encoder.device)

    def load_all(self, sources: Sequence[Opened], per_image: bool = True) -> list[CodeSet]:
        """Load every source, or raise one error that lists the bad files of them all."""
        for source in sources:
            agreement.check(source, self.protocol)
        sets, unreadable = list[CodeSet](), list[str]()
        for source in sources:
            if sets and self._encoder and not self._encoder.on_cpu:
                # The cores are nearly idle while a GPU encodes the next source.
                in_background(partial(getattr, sets[-1], "moments"))
            try:
                sets.append(self.load(source, per_image, doomed=bool(unreadable)))
            except UnreadableImages as error:
                unreadable += error.lines
        if unreadable:
            raise UnreadableImages(unreadable)
        return sets

    def load(self, source: Opened, per_image: bool = True, doomed: bool = False) -> CodeSet:
        """Load one source. Without `per_image`, a file that has moments gives only those.

        A `doomed` run has already met a bad file, so its images are only checked, to list the rest.
        """
        agreement.check(source, self.protocol)
        if source.header:
            return assembling.from_reference(source, source.header, per_image)
        if source.codes:
            return assembling.from_table(source, self.protocol, self.cache)
        if source.images and not self._uses_moments_of(source):
            return self._from_images(source, source.images, doomed)
        sample = (
            self._from_images(source, source.images, doomed)
            if source.images and per_image
            else None
        )
        return assembling.from_peer(source, self.protocol, sample)

    def mark(self, source: Opened) -> str | None:
        """Identify a set of images by content, names and labels, without fetching its codes."""
        if source.images is None or source.moments_width:
            return None
        images = source.images
        described = (
            self.protocol,
            images.names,
            images.labels,
            images.refused,
            self.settings.skip_unreadable,
        )
        return fingerprint(repr(described).encode(), self._hashes(images).digests.tobytes())

    def _hashes(self, images: Source) -> Hashes:
        """Hash a source once, so that all that a run says of it is of the same images."""
        if images not in self._hashed:
            named = self.settings.pixel_range
            self._hashed[images] = hash_images(images, named, self.cache, self.observer)
        return self._hashed[images]

    def _uses_moments_of(self, source: Opened) -> bool:
        """Whether a source is an ADM reference whose moments suit this run; the user is told."""
        if not source.moments_width:
            return False
        if agreement.suits_moments(source, self.protocol):
            self.observer.notice(
                f"{source.name} is an ADM reference: the distance uses its whole-set moments, and "
                f"{option('resize', self.protocol.resize)}."
            )
            return True
        self.observer.notice(
            f"{source.name}: its moments are of exact, uncropped inception-fid codes, so only its "
            "images are used."
        )
        return False

    def _from_images(self, source: Opened, images: Source, doomed: bool) -> CodeSet:
        strict = not self.settings.skip_unreadable
        doomed = doomed or (strict and bool(images.refused))
        # A caller that has imported torch may have a current GPU, which only its own thread knows.
        early = not doomed and len(images.names) > 5000 and "torch" not in sys.modules
        if early and not self.store.shards():
            in_background(self.encoder)  # nothing is cached; load while hashing
        hashes = self._hashes(images)
        digests, failures = hashes.digests, dict(hashes.failures)
        codes = np.empty((len(digests), self.protocol.width), np.float32)
        facts = np.zeros(len(digests), FACTS)
        done = self.store.fetch(digests, codes, facts)
        done[list(failures)] = True

        # Equal files are encoded once.
        twin = first_equal(digests)
        original = twin == np.arange(len(twin))
        rows = np.flatnonzero(original & ~done).tolist()
        job = Job(images, rows, digests, self.protocol.crop, hashes.pixel_range)
        copies = np.flatnonzero(~original & ~done).tolist()
        if job.rows and not doomed and not (strict and failures):
            with (
                self.observer.task(f"Encoding {source.name}", len(job.rows)) as advance,
                closing(self._encode(job)) as chunks,
            ):
                for chunk in chunks:
                    if chunk.rows:
                        codes[chunk.rows], facts[chunk.rows] = chunk.codes, chunk.facts
                        done[chunk.rows] = True
                    failures |= chunk.failures
                    advance(len(chunk.rows) + len(chunk.failures))
                    if strict and failures:
                        break
        if doomed or (strict and failures):
            failures |= encoding.find_unreadable(
                replace(job, rows=[row for row in job.rows if not done[row]])
            )
        codes[copies], facts[copies] = codes[twin[copies]], facts[twin[copies]]
        failures |= {row: failures[twin[row]] for row in copies if twin[row] in failures}

        if doomed or (strict and failures):
            lines = [
                f"{source.name.rstrip('/')}/{name}: {why}." for name, why in images.refused.items()
            ]
            raise UnreadableImages(
                lines + [f"{images.locate(row)}: {failures[row]}." for row in sorted(failures)]
            )
        kept = [row for row in range(len(digests)) if row not in failures]
        require_two(source.name, len(kept))
        originals = pictures.Originals(replace(job, rows=kept))
        if failures:
            codes, digests, facts = codes[kept], digests[kept], facts[kept]
        names, labels = [images.names[row] for row in kept], [images.labels[row] for row in kept]
        skipped = sorted([*images.refused, *(images.names[row] for row in failures)])
        whole = assembling.from_codes(
            source.name, self.protocol, names, labels, codes, digests, self.cache
        )
        return replace(whole, facts=facts, pictures=originals, skipped=skipped)

    def _encode(self, job: Job) -> Generator[Encoded, None, None]:
        """Yield the job's codes, caching them as they come."""
        if not self._fast_checked:
            self._check_fast(job)
        local = partial(encoding.encode, encoder=self.encoder, threads=self.settings.num_workers)
        chunks = (
            self.ranks.share(job, self.protocol, self.settings, local) if self.ranks else local(job)
        )
        try:
            with closing(chunks):
                for chunk in chunks:
                    if chunk.rows:
                        self.store.add(job.digests[chunk.rows], chunk.codes, chunk.facts)
                    yield chunk
        finally:
            self.store.close_shard()

    def _check_fast(self, job: Job) -> None:
        rows = job.rows[:: max(1, len(job.rows) // 8)][:8]
        images = [image.pixels for _, image in job.decodable(list(job.source.items(rows)), {})]
        if images:
            encoder, self._fast_checked = self.encoder(), True

            def check(images: list[np.ndarray]) -> float:
                return encoder.check_fast([encoder.stage([image]) for image in images])

            (error,) = encoding.in_streams(encoder, check, [images], 1)
            self.observer.notice(
                f"{option('precision', 'fast')}: {self.protocol.number_type} codes are within "
                f"{error:.2%} of exact ones on {len(images)} of these images."
            )
