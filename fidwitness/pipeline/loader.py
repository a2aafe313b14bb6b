"""Opened sources become `CodeSet`s: look up, encode what is missing, store."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fidwitness.errors import InputError
from fidwitness.maths.duplicates import first_equal
from fidwitness.maths.moments import Moments, moments_of
from fidwitness.maths.neighbours import HOST, Backend
from fidwitness.pipeline import agreement, encoding, pictures
from fidwitness.pipeline.codeset import CodeSet, fingerprint
from fidwitness.pipeline.encoding import Encoded, Job
from fidwitness.pipeline.hashing import hash_images
from fidwitness.pipeline.opening import Opened, require_two
from fidwitness.pipeline.settings import Observer, Settings
from fidwitness.sources import arrays
from fidwitness.sources.facts import FACTS
from fidwitness.sources.source import Source, digest
from fidwitness.store import reference
from fidwitness.store.cache import Cache
from fidwitness.store.codes import CodeStore, keys

if TYPE_CHECKING:
    from fidwitness.encoders.encoder import Encoder
    from fidwitness.pipeline.ranks import Ranks


class UnreadableImages(InputError):
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        super().__init__(
            "\n".join(lines) + f"\nRegenerate or remove {'it' if len(lines) == 1 else 'them'}, or "
            "pass --skip-unreadable. The images encoded so far are kept."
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

    def encoder(self) -> "Encoder":
        with self._building:
            if self._encoder is None:
                from fidwitness.encoders.encoder import Encoder

                assert self.weights is not None
                self._encoder = Encoder(
                    self.protocol, self.weights.path, self.settings.device, self.settings.batch_size
                )
            return self._encoder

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
                _in_background(partial(getattr, sets[-1], "gaussian"))
            try:
                sets.append(self.load(source, per_image, doomed=bool(unreadable)))
            except UnreadableImages as error:
                unreadable += error.lines
        if unreadable:
            raise UnreadableImages(unreadable)
        return sets

    def load(self, source: Opened, per_image: bool = True, doomed: bool = False) -> CodeSet:
        """Load one source. Without `per_image`, a file that has moments gives only those."""
        agreement.check(source, self.protocol)
        if source.header:
            return _from_reference(source, source.header, per_image)
        if source.codes:
            codes = arrays.read_codes(source.name, source.codes)
            digests = np.frombuffer(b"".join(map(digest, codes)), np.uint8).reshape(-1, 16)
            names = [str(row) for row in range(len(codes))]
            return self._assemble(
                source,
                names,
                arrays.row_labels(source.name, source.labels, len(codes)),
                codes,
                digests,
            )
        usable = (self.protocol.encoder, self.protocol.precision, self.protocol.width) == (
            "inception-fid",
            "exact",
            source.moments_width,
        )
        if source.images and not usable:
            if source.moments_width:
                self.observer.notice(
                    f"{source.name}: its stored moments are exact inception-fid's, so only its "
                    "images are used."
                )
            return self._from_images(source, source.images, doomed)
        assert source.path is not None
        moments = reference.read_moments(source.path, None)
        mark = fingerprint(moments.mean.tobytes(), moments.covariance.tobytes())
        if source.images and per_image:
            sample = self._from_images(source, source.images, doomed)
            return replace(
                sample, fingerprint=mark, find_moments=lambda: moments, foreign_moments=True
            )
        return CodeSet(
            source.name, self.protocol, None, mark, lambda: moments, foreign_moments=True
        )

    def _from_images(self, source: Opened, images: Source, doomed: bool) -> CodeSet:
        strict = not self.settings.skip_unreadable
        doomed = doomed or (strict and bool(images.refused))
        if not doomed and len(images.names) > 5000 and not self.store.shards():
            _in_background(self.encoder)  # nothing is cached; load while hashing
        digests, failures = hash_images(images, self.cache, self.observer)
        codes = np.empty((len(digests), self.protocol.width), np.float32)
        facts = np.zeros(len(digests), FACTS)
        done = self.store.fetch(digests, codes, facts)
        done[list(failures)] = True

        # Equal files are encoded once.
        twin = first_equal(digests)
        original = twin == np.arange(len(twin))
        job = Job(images, np.flatnonzero(original & ~done).tolist(), digests, self.protocol.crop)
        copies = np.flatnonzero(~original & ~done).tolist()
        if job.rows and not doomed and not (strict and failures):
            with (
                self.observer.task(f"Encoding {source.name}", len(job.rows)) as advance,
                closing(self._encode(job)) as chunks,
            ):
                for chunk in chunks:
                    if chunk.rows:
                        codes[chunk.rows], facts[chunk.rows], done[chunk.rows] = (
                            chunk.codes,
                            chunk.facts,
                            True,
                        )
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
        names, labels = ([values[row] for row in kept] for values in (images.names, images.labels))
        skipped = sorted([*images.refused, *(images.names[row] for row in failures)])
        whole = self._assemble(source, names, labels, codes, digests)  # type: ignore[arg-type]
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
            with encoder.running():
                error = encoder.check_fast([encoder.stage([image]) for image in images])
            self.observer.notice(
                f"--precision fast: {self.protocol.number_type} codes are within {error:.2%} of "
                f"exact ones on {len(images)} of these images."
            )

    def _assemble(
        self,
        source: Opened,
        names: list[str],
        labels: list[Any],
        codes: np.ndarray,
        digests: np.ndarray,
    ) -> CodeSet:
        mark = fingerprint(*sorted(keys(digests)))

        def moments() -> Moments:
            if len(codes) <= codes.shape[1]:  # quicker to compute than to read
                return moments_of(codes)
            return self.cache.recall(
                "moments", (self.protocol, mark), Moments, lambda: moments_of(codes)
            )

        return CodeSet(
            source.name, self.protocol, len(codes), mark, moments, names, labels, codes, digests
        )


def _in_background(work: Callable[[], object]) -> None:
    """Start work whose result is remembered. The call that needs it will meet any error again."""

    def quietly() -> None:
        with suppress(Exception):
            work()

    threading.Thread(target=quietly).start()


def _from_reference(source: Opened, header: reference.Header, per_image: bool) -> CodeSet:
    path = source.path
    assert path is not None
    # What the quick checks read is small, so it comes along even without the codes.
    wanted = [
        name
        for name in ("facts", "digests", *(["codes"] if per_image else []))
        if name in header.arrays
    ]
    stored = reference.read_arrays(path, wanted) if wanted else {}
    return CodeSet(
        source.name,
        header.protocol,
        header.count,
        header.fingerprint,
        lambda: reference.read_moments(path, None if header.whole_set_moments else header.count),
        header.names,
        header.labels,
        stored.get("codes"),
        stored.get("digests"),
        stored.get("facts"),
        pictures.Stored(path) if "thumbnails" in header.arrays else None,
        header.skipped,
        header.whole_set_moments,
    )
