"""Words and questions through the cache. The model's vectors are kept by content, like codes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial

import numpy as np

from fidwitness.analyse.words import vocabulary
from fidwitness.analyse.words.findings import with_words
from fidwitness.analyse.words.seen import Seen, Wording, images_to_see
from fidwitness.cached.analyse import CachedAnalysis
from fidwitness.codeset import CodeSet, MomentSet
from fidwitness.errors import InputError, option
from fidwitness.examine.words import VERSION, WIDTH, TextImageModel
from fidwitness.results.comparison import Comparison
from fidwitness.runtime.run import Run
from fidwitness.sources.pictures import ImageSet, ThumbnailSet, report_key
from fidwitness.sources.source import digest
from fidwitness.store.shards import Shards

Compute = Callable[[list[int]], Iterator[tuple[list[int], np.ndarray]]]


class CachedWords:
    def __init__(self, run: Run, naming: bool, own: list[str], questions: list[str]) -> None:
        """Read the phrases at once, so that a model that cannot be had stops the run early."""
        self.vectors, phrases = CachedVectors(run), vocabulary.phrases(own)
        sentences = [phrase.sentence for phrase in phrases] + questions
        self.wording = Wording(naming, phrases, questions, self.vectors.phrases(sentences))

    def added(
        self, analysis: CachedAnalysis, result: Comparison, sets: Mapping[str, MomentSet]
    ) -> Comparison:
        """Return `result` with the words and the answers."""
        real, fake = sets["real"], sets["fake"]
        wording, visible = self.wording, self._visible(sets)
        small = any(isinstance(images, ThumbnailSet) for images in visible.values())

        def compute() -> Comparison:
            pair, seen = None, {}
            if isinstance(real, CodeSet) and isinstance(fake, CodeSet):
                pair = analysis.pair(real, fake)
            for side, images in visible.items():
                rows, sampled = images_to_see(result, side, images, pair, wording.naming)
                if len(rows):
                    vectors = self.vectors.images(images, rows.tolist(), small)
                    seen[side] = Seen.of(rows, sampled, vectors, wording)
            return with_words(result, pair, seen, wording)

        asked = wording.naming, wording.phrases, wording.questions
        key = [report_key(images) for images in sets.values()], asked
        return analysis.later_pass("worded", result, key, compute)

    def _visible(self, sets: Mapping[str, MomentSet]) -> dict[str, ImageSet | ThumbnailSet]:
        found = {}
        for side, images in sets.items():
            lack = f"{images.source} has no pixels"
            remedy = f"Give the images, or a reference file made with {option('thumbnails')}."
            if side == "train":
                continue
            if isinstance(images, ImageSet | ThumbnailSet):
                found[side] = images
            elif self.wording.questions and side != "baseline":
                raise InputError(f"{lack}, which {option('ask')} needs. {remedy}")
            elif self.wording.naming:
                self.vectors.run.observer.notice(f"{lack}, so its images get no words. {remedy}")
        return found


class CachedVectors:
    def __init__(self, run: Run) -> None:
        self.run, self.model = run, TextImageModel(run)

    def phrases(self, sentences: Sequence[str]) -> np.ndarray:
        digests = np.array([list(digest(each.encode())) for each in sentences], np.uint8)
        compute = partial(self.model.phrases, sentences)
        return self._vectors("phrases", "Reading phrases", digests, range(len(digests)), compute)

    def images(
        self, images: ImageSet | ThumbnailSet, rows: Sequence[int], small: bool
    ) -> np.ndarray:
        kind = f"words-{images.protocol.pixels_key}-{small:d}"
        compute = partial(self.model.images, images, small)
        return self._vectors(kind, f"Describing {images.source}", images.digests, rows, compute)

    def _vectors(
        self, kind: str, title: str, digests: np.ndarray, rows: Sequence[int], compute: Compute
    ) -> np.ndarray:
        store = Shards(self.run.cache, f"{kind}-{VERSION}")
        vectors = np.empty((len(rows), WIDTH), np.float16)
        done = store.fetch(digests[list(rows)], vectors=vectors)
        if missing := {row: place for place, row in enumerate(rows) if not done[place]}:
            parts = compute(list(missing))
            with self.run.observer.task(title, len(missing)) as advance, closing(store):
                for own, found in parts:
                    vectors[places := [missing[row] for row in own]] = found
                    store.add(digests[own], vectors=vectors[places])
                    advance(len(own))
        return vectors.astype(np.float32)
