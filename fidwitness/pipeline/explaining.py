"""What the network can tell besides codes: scores, heat maps and classes. All of it is cached."""

import hashlib
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fidwitness.encoders import weights as weight_files
from fidwitness.encoders.catalogue import has_classifier
from fidwitness.errors import WeightsUnavailable
from fidwitness.maths import inception_score as scores
from fidwitness.pipeline.codeset import CodeSet
from fidwitness.pipeline.encoding import in_streams
from fidwitness.pipeline.loader import Loader
from fidwitness.pipeline.pictures import Originals
from fidwitness.pipeline.workers import cores
from fidwitness.protocol import Protocol

if TYPE_CHECKING:
    from torch import Tensor

    from fidwitness.encoders.encoder import Encoder

_NAMER = "inception-imagenet"
_LIKELY = 0.15  # below this the classifier is guessing, as it does on tiny or abstract images
_RETRY_AFTER = 3600  # seconds; behind a firewall, every try waits for a time-out


@dataclass(frozen=True)
class Classifier:
    weight: np.ndarray
    bias: np.ndarray
    imagenet_classes: list[str]  # in the order of inception-imagenet; the FID weights differ


def classifier(loader: Loader) -> Classifier | None:
    """Return the last layer of the run's network, if it has one and its weights are at hand."""
    if not has_classifier(loader.protocol):
        return None
    return _classifier(loader, loader.protocol.weights_sha256, loader.weights)


def inception_score(loader: Loader, images: CodeSet) -> tuple[float, float] | None:
    """Return the score's mean and spread, if the set has enough images and a classifier."""
    if images.inception_score or images.codes is None or len(images.codes) < 2 * scores.SPLITS:
        return images.inception_score
    if (last := classifier(loader)) is None:
        return None
    compute = partial(scores.inception_score, images.codes, last.weight)
    return loader.cache.recall("scores", images.key, tuple[float, float], compute)


def heat_maps(
    loader: Loader, images: CodeSet, rows: Sequence[int], directions: np.ndarray
) -> np.ndarray | None:
    """Return where each image scores along its direction: maps whose mean is its witness score."""
    pictures, codes = images.pictures, images.codes
    if not (isinstance(pictures, Originals) and loader.protocol.encoder.startswith("inception")):
        return None
    assert codes is not None and images.digests is not None

    def compute() -> np.ndarray:
        encoder = loader.encoder()
        staged = _staged(encoder, pictures, rows)

        def work(start: int) -> np.ndarray:
            return encoder.maps(staged[start : start + 4], directions[start : start + 4])

        with loader.observer.task("Drawing heat maps"):
            maps = np.concatenate(list(in_streams(encoder, work, range(0, len(rows), 4), cores())))
        return maps / np.linalg.norm(codes[rows], axis=1).clip(min=1e-12)[:, None, None]

    mark = hashlib.sha256(images.digests[rows].tobytes() + directions.tobytes()).hexdigest()
    return loader.cache.recall("maps", (loader.protocol, mark), np.ndarray, compute)


def imagenet_labels(loader: Loader, images: CodeSet, rows: Sequence[int]) -> list[list[str]] | None:
    """Return up to three likely ImageNet classes per image, or None if they cannot be had."""
    if (
        loader.protocol.encoder == _NAMER
        and (last := classifier(loader))
        and images.codes is not None
    ):
        return _top_classes(last, images.codes[rows])
    if not isinstance(pictures := images.pictures, Originals) or images.digests is None:
        return None
    key = (loader.protocol.crop, images.digests[rows].tobytes())
    failed_at = loader.cache.load("offline", _NAMER, float) or 0
    with suppress(WeightsUnavailable):
        return loader.cache.recall(
            "labels", key, list[list[str]], partial(_label_anew, loader, pictures, rows, failed_at)
        )
    if time.time() - failed_at > _RETRY_AFTER:
        loader.cache.save("offline", _NAMER, time.time())
    loader.observer.notice(
        f"Findings go without 'looks like' names: {_NAMER} cannot be downloaded."
    )
    return None


def _label_anew(
    loader: Loader, pictures: Originals, rows: Sequence[int], failed_at: float
) -> list[list[str]]:
    if time.time() - failed_at <= _RETRY_AFTER:
        raise WeightsUnavailable(_NAMER)
    weights = weight_files.find(_NAMER, None, loader.observer.notice)
    encoder = loader.build(Protocol(_NAMER, weights.sha256, "pytorch-fid"), weights, 4)
    staged = _staged(encoder, pictures, rows)
    batches = (staged[start : start + 4] for start in range(0, len(rows), 4))
    with loader.observer.task("Naming findings"):
        codes = np.concatenate(list(in_streams(encoder, encoder.codes, batches, cores())))
    last = _classifier(loader, weights.sha256, weights)
    assert last is not None
    return _top_classes(last, codes)


def _staged(encoder: "Encoder", pictures: Originals, rows: Sequence[int]) -> list["Tensor"]:
    def stage(pair: tuple[int, np.ndarray]) -> tuple[int, "Tensor"]:
        return pair[0], encoder.stage([pair[1]])

    staged = dict(in_streams(encoder, stage, pictures.pixels(rows), 1))
    return [staged[row] for row in rows]


def _classifier(
    loader: Loader, sha256: str | None, weights: weight_files.Weights | None
) -> Classifier | None:
    found = loader.cache.load("classifiers", sha256, Classifier)
    if found is None and weights is not None:
        from fidwitness.encoders import networks

        found = Classifier(*networks.classifier(weights.path), networks.imagenet_classes())
        loader.cache.save("classifiers", sha256, found)
    return found


def _top_classes(last: Classifier, codes: np.ndarray) -> list[list[str]]:
    from scipy.special import softmax

    chances = softmax((codes @ last.weight.T + last.bias)[:, :1000], axis=1)
    return [
        [last.imagenet_classes[best] for best in np.argsort(-row)[:3] if row[best] >= _LIKELY]
        for row in chances
    ]
