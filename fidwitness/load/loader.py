"""Opened sources become sets: look up, encode what is missing, store."""

import sys
from collections.abc import Generator, Sequence
from contextlib import closing
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from fidwitness.codeset import CodeSet, MomentSet, fingerprint
from fidwitness.errors import InputError, option
from fidwitness.load import agreement, assembling, encoding
from fidwitness.load.encoding import Encoded
from fidwitness.load.hashing import Hashes, hash_images
from fidwitness.load.space import Space, only
from fidwitness.maths.duplicates import first_equal
from fidwitness.maths.moments import blocks
from fidwitness.protocol import SPATIAL_WIDTH
from fidwitness.runtime.run import Run
from fidwitness.sources import grids
from fidwitness.sources.facts import FACTS
from fidwitness.sources.pictures import ImageSet, Selection
from fidwitness.sources.reference import ReferenceFile
from fidwitness.sources.source import Codes, Images, PeerMoments, Source
from fidwitness.sources.summaries import SUMMARIES
from fidwitness.store.shards import Shards
from fidwitness.workers import in_background

if TYPE_CHECKING:
    from fidwitness.load.ranks import Ranks

# Under torchrun the command line puts here the other processes, which share the encoding.
RANKS: ContextVar[Ranks | None] = ContextVar("ranks", default=None)


class UnreadableImages(InputError):
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        super().__init__(
            "\n".join(lines) + f"\nRegenerate or remove {'it' if len(lines) == 1 else 'them'}, or "
            f"pass {option('skip_unreadable', True)}. The images encoded so far are kept."
        )


class Loader:
    """Loads sources under the one protocol that they and the options agree on."""

    def __init__(
        self,
        run: Run,
        sources: Sequence[Source],
        may_fall_back: bool = False,
        extras: Sequence[str] = ("summaries",),
    ) -> None:
        """`extras` is what to get of each image, besides its code and its facts."""
        self.run, self.sources, self.extras = run, sources, list(extras)
        self.network = agreement.agree(run, sources, may_fall_back)
        self.settings, self.observer = run.settings, run.observer
        self.protocol = self.network.protocol
        self.store = Shards(run.cache, f"codes-{self.protocol.key}")
        # These are of the pixels alone, so all encoders share them.
        self.summaries = Shards(run.cache, f"summaries-{self.protocol.pixels_key}")
        self.spatial = Shards(run.cache, f"spatial-{self.protocol.key}")
        self._fast_checked = self.protocol.precision == "exact"
        self._hashed: dict[Images, Hashes] = {}

    def load_all(self, per_image: bool = True) -> dict[str, MomentSet]:
        """Return every source's set by role, or raise one error that lists all their bad files."""
        for source in self.sources:
            agreement.check(source, self.protocol)
        self._hash_while_loading()
        sets, unreadable = dict[str, MomentSet](), list[str]()
        for source in self.sources:
            try:
                sets[source.given.role] = self.load(source, per_image, check_only=bool(unreadable))
            except UnreadableImages as error:
                unreadable += error.lines
        if unreadable:
            raise UnreadableImages(unreadable)
        return sets

    def load(self, source: Source, per_image: bool = True, check_only: bool = False) -> MomentSet:
        """Load one source. Without `per_image`, a file that has moments gives only those.

        Images then go without summaries, which take as long as decoding.
        Once a run has met a bad file it has `check_only`, to list the others without encoding.
        """
        agreement.check(source, self.protocol)
        space = Space.of(self.run, source, per_image)
        images = self._load(source, per_image, check_only, space)
        if not isinstance(images, CodeSet):
            return images
        if source.table:
            rows = (
                images.selection.rows if isinstance(images, ImageSet) else range(len(images.names))
            )
            images = replace(images, table=source.table.of_rows(list(rows)))
        return images.sampled() if space.is_large else images

    def _load(self, source: Source, per_image: bool, check_only: bool, space: Space) -> MomentSet:
        spatial = "spatial" in self.extras
        if isinstance(source, ReferenceFile):
            return assembling.from_reference(source, per_image, spatial, space)
        if isinstance(source, Codes):
            return assembling.from_codes(source, self.protocol, space)
        peer = {}
        if isinstance(source, PeerMoments) and (not source.sample or self._uses_moments(source)):
            peer = assembling.moments_of_peer(source, spatial)
        if source.images and (per_image or not peer):
            summarise = per_image and "summaries" in self.extras
            return self._from_images(source.images, summarise, check_only, peer, space)
        return MomentSet(source=source.name, protocol=self.protocol, count=None, **peer)

    def key(self, images: Images) -> str:
        """Identify images by content, names and labels, without fetching their codes."""
        listing = images.names, images.labels, images.refused, self.settings.skip_unreadable
        digests, table = self._hashes(images).digests, images.table.key if images.table else b""
        return fingerprint(repr((self.protocol, listing)).encode(), digests, table)

    def selection(self, images: Images, names: list[str]) -> Selection:
        """Return the way to some images' pixels, without fetching their codes."""
        hashes, rows = self._hashes(images), {name: row for row, name in enumerate(images.names)}
        chosen = [rows[name] for name in names]
        return Selection(images, chosen, hashes.digests, self.protocol.cropping, hashes.pixel_range)

    def _hashes(self, images: Images) -> Hashes:
        """Hash a source once, so that all that a run says of it is of the same images."""
        if images not in self._hashed:
            named = self.settings.pixel_range
            self._hashed[images] = hash_images(images, named, self.run)
        return self._hashed[images]

    def _hash_while_loading(self) -> None:
        """With much to encode and nothing cached, load the network meanwhile."""
        sources = [source for source in self.sources if isinstance(source, Images)]
        # A caller that has imported torch may have a current GPU, which only its own thread knows.
        if "torch" in sys.modules or any(images.refused for images in sources):
            return
        if sum(len(images.names) for images in sources) > 5000 and not self.store.shards():
            in_background(self.network.encoder)
            for images in sources:
                self._hashes(images)

    def _uses_moments(self, source: PeerMoments) -> bool:
        """Whether an ADM reference's moments suit this run; the user is told."""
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

    def _from_images(
        self, images: Images, summarise: bool, check_only: bool, peer: dict[str, Any], space: Space
    ) -> ImageSet:
        strict = not self.settings.skip_unreadable
        check_only = check_only or (strict and bool(images.refused))
        hashes = self._hashes(images)
        digests, failures = hashes.digests, dict(hashes.failures)
        arrays: dict[str, Any] = {
            "codes": space.zeros((len(digests), self.protocol.width), np.float32),
            "facts": np.zeros(len(digests), FACTS),
        }
        done = self.store.fetch(digests, codes=arrays["codes"], facts=arrays["facts"])
        if "spatial" in self.extras:
            arrays["spatial"] = space.zeros((len(digests), SPATIAL_WIDTH), np.float32)
            done &= self.spatial.fetch(digests, spatial=arrays["spatial"])
        summarised = np.ones(len(digests), dtype=bool)
        if summarise:
            arrays["summaries"] = space.zeros((len(digests),), SUMMARIES)
            summarised = self.summaries.fetch(digests, summaries=arrays["summaries"])
        done[list(failures)] = summarised[list(failures)] = True

        # Equal files are encoded once.
        twin = first_equal(digests)
        original = twin == np.arange(len(twin))
        rows = np.flatnonzero(original & ~done).tolist()
        job = Selection(images, rows, digests, self.protocol.cropping, hashes.pixel_range)
        rest = replace(job, rows=np.flatnonzero(original & done & ~summarised).tolist())
        copies = np.flatnonzero(~original & ~(done & summarised)).tolist()
        for part, encode in ((job, True), (rest, False)):
            if part.rows and not check_only and not (strict and failures):
                failures |= _fill(arrays, done, self._process(part, encode, summarised), strict)
        if check_only or (strict and failures):
            failures |= encoding.find_unreadable(
                replace(job, rows=[row for row in job.rows if not done[row]]), self.run.readers
            )
        for array, some in product(arrays.values(), blocks(len(copies))):
            array[copies[some]] = array[twin[copies[some]]]
        failures |= {row: failures[twin[row]] for row in copies if twin[row] in failures}

        lines = [
            f"{images.name.rstrip('/')}/{name}: {why}." for name, why in images.refused.items()
        ]
        lines += [f"{images.locate(row)}: {failures[row]}." for row in sorted(failures)]
        if check_only or (strict and failures):
            raise UnreadableImages(lines)
        for line in lines:
            self.observer.notice(f"Left out {line}")
        if len(kept := [row for row in range(len(digests)) if row not in failures]) < 2:
            raise InputError(
                f"{images.name}: {len(lines):,} of its {len(lines) + len(kept):,} images cannot be "
                "read, and a covariance needs at least two that can. Regenerate or convert them."
            )
        if failures:
            digests, arrays = (
                digests[kept],
                {name: only(array, kept) for name, array in arrays.items()},
            )
        selection, identity = replace(job, rows=kept), assembling.identity_of(digests)
        notice = partial(grids.noticed, selection, arrays["facts"])
        return ImageSet(
            source=images.name,
            protocol=self.protocol,
            names=[images.names[row] for row in kept],
            labels=[images.labels[row] for row in kept],
            skipped=sorted([*images.refused, *(images.names[row] for row in failures)]),
            selection=selection,
            sheets=self.run.cache.get_or_compute(
                "sheets", self.key(images), list[tuple[str, int, int]], notice
            ),
            **identity | arrays | peer,
        )

    def _process(self, job: Selection, encode: bool, summarised: np.ndarray) -> Generator[Encoded]:
        """Yield the job's summaries, and with `encode` its codes, caching them as they come."""
        title = f"{'Encoding' if encode else 'Decoding'} {job.source.name}"
        lacking = [e for e in self.extras if e != "summaries" or not summarised[job.rows].all()]
        parts = (
            self._encode(job, lacking) if encode else encoding.summarise_only(job, self.run.readers)
        )
        with (
            self.observer.task(title, len(job.rows)) as advance,
            closing(self.store),
            closing(self.summaries),
            closing(self.spatial),
            closing(parts) as chunks,
        ):
            for chunk in chunks:
                digests, found = job.digests[chunk.rows], chunk.arrays
                if encode and chunk.rows:
                    self.store.add(digests, codes=found["codes"], facts=found["facts"])
                if "spatial" in found:
                    self.spatial.add(digests, spatial=found["spatial"])
                if not summarised[chunk.rows].all():
                    self.summaries.add(digests, summaries=found["summaries"])
                advance(len(chunk.rows) + len(chunk.failures))
                yield chunk

    def _encode(self, job: Selection, extras: list[str]) -> Generator[Encoded]:
        if not self._fast_checked:
            self._check_fast(job)
        if ranks := RANKS.get():
            yield from ranks.share(job, self.network, extras)
        else:
            yield from encoding.encode(job, self.network.encoder, self.run.readers, extras)

    def _check_fast(self, job: Selection) -> None:
        rows = job.rows[:: max(1, len(job.rows) // 8)][:8]
        images = [image.pixels for _, image in job.decodable(list(job.source.items(rows)), {})]
        if images:
            encoder, self._fast_checked = self.network.encoder(), True

            def check(images: list[np.ndarray]) -> float:
                return encoder.check_fast([encoder.stage([image]) for image in images])

            (error,) = encoder.in_streams(check, [images], 1)
            self.observer.notice(
                f"{option('precision', 'fast')}: {self.protocol.number_type} codes are within "
                f"{error:.2%} of exact ones on {len(images)} of these images."
            )


def _fill(
    arrays: dict[str, np.ndarray],
    done: np.ndarray,
    chunks: Generator[Encoded],
    strict: bool,
) -> dict[int, str]:
    """Put the chunks in their rows, and return the failures. If `strict`, stop at the first."""
    failures = dict[int, str]()
    with closing(chunks):
        for chunk in chunks:
            for name, values in chunk.arrays.items():
                arrays[name][chunk.rows] = values
            done[chunk.rows] = True
            failures |= chunk.failures
            if strict and failures:
                break
    return failures
