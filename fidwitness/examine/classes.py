"""What ImageNet's classifier sees in a few images."""

from collections.abc import Sequence

import numpy as np

from fidwitness.codeset import CodeSet
from fidwitness.encoders import weights as weight_files
from fidwitness.errors import WeightsUnavailable
from fidwitness.examine.heat import staged_batches
from fidwitness.protocol import Protocol
from fidwitness.runtime.network import Network
from fidwitness.sources.pictures import ImageSet
from fidwitness.workers import collector_paused, cores

NAMER = "inception-imagenet"
_LIKELY = 0.15  # below this the classifier is guessing, as it does on tiny or abstract images


def imagenet_classes(
    network: Network, images: CodeSet, rows: Sequence[int], may_download: bool
) -> dict[int, list[str]] | None:
    """Return up to three likely classes for each row, or None if there are no pixels to see."""
    from scipy.special import softmax

    if network.protocol.encoder == NAMER and (last := network.classifier()):
        codes = images.codes[rows]
    elif not isinstance(images, ImageSet):
        return None
    elif not may_download:
        raise WeightsUnavailable(NAMER)
    else:
        weights = weight_files.find(NAMER, None, network.run.observer.notice)
        namer = Network(network.run, Protocol(NAMER, weights.sha256, "pytorch-fid"), weights)
        encoder, last = namer.encoder(), namer.classifier()
        batches = staged_batches(encoder, images, rows)
        with network.run.observer.task("Naming findings"):
            codes = np.concatenate(list(encoder.in_streams(encoder.codes, batches, cores())))
    assert last is not None
    probabilities = softmax((codes @ last.weight.T + last.bias)[:, :1000], axis=1)
    likely = ([i for i in np.argsort(-each)[:3] if each[i] >= _LIKELY] for each in probabilities)
    names = network.run.cache.get_or_compute("classes", NAMER, list[str], _class_names)
    return dict(zip(rows, ([names[i] for i in best] for best in likely), strict=True))


def _class_names() -> list[str]:
    with collector_paused():
        from torchvision.models import Inception_V3_Weights

    return list(Inception_V3_Weights.IMAGENET1K_V1.meta["categories"])
