"""What goes into a paper: a table of numbers, and a sentence that says how they were made."""

from collections.abc import Sequence

from fidwitness.results.base import Record, Side
from fidwitness.results.batch import Batch
from fidwitness.results.comparison import Comparison
from fidwitness.write import tables, words

_NETWORKS = {
    "inception-fid": "Inception-v3 (the FID architecture)",
    "inception-imagenet": "Inception-v3 trained on ImageNet (torchvision's architecture)",
}
_RESIZES = {
    "pytorch-fid": "resized bilinearly without antialiasing, as in pytorch-fid",
    "tensorflow": "resized bilinearly as in TensorFlow 1",
    "clean": "resized bicubically with antialiasing, as in clean-fid",
}
FILES = ("figures/numbers.md", "figures/numbers.tex", "figures/protocol.txt")


def protocol(result: Record, real: Side, fakes: str) -> str:
    """Return one sentence on the method. `fakes` says how many generated images were used."""
    how, network = result.protocol, _NETWORKS.get(result.protocol.encoder, result.protocol.encoder)
    if how.has_fid_weights:
        network = "Inception-v3 with the published FID weights"
    elif how.weights_sha256:
        network += f" with weights of SHA-256 {how.weights_sha256[:12]}"
    features = f"{how.width:,} features"
    features += f" of {network} in {how.number_type}" if how.weights_sha256 else " given as arrays"
    steps = [f"centre-cropped to {how.crop} pixels"] if how.crop else []
    steps += [_RESIZES.get(how.resize, f"resized as for {how.resize}")] if how.resize else []
    reals = f"{real.count:,} real images" if real.count else "stored statistics of the real images"
    return (
        f"We computed {'FID' if how.is_fid else 'the Fréchet distance'} with fidwitness "
        f"{result.version} (seed {result.seed}) between {reals} and {fakes}, from {features}"
        + (f", after images were {' and '.join(steps)}" if steps else "")
        + ("." if how.is_fid else "; it cannot be compared with published FID.")
    )


def of_comparison(result: Comparison) -> dict[str, str]:
    name, count = result.protocol.distance_name, result.fake.count
    rows = [[name, words.number(result.frechet_distance)]]
    rows += [[title, value] for title, value, _ in words.context(result)]
    fakes = f"{count:,} generated images" if count else "stored statistics of the generated images"
    return _files(["Metric", "Value"], rows, protocol(result, result.real, fakes))


def of_batch(result: Batch) -> dict[str, str]:
    rows = [
        [
            rank.name,
            f"{words.number(rank.frechet_distance)} ± {words.number(rank.standard_error)}",
            *map(words.number, (each.kid, each.precision, each.recall)),
        ]
        for each, rank in zip(result.checkpoints, result.ranks, strict=True)
    ]
    header = ["Checkpoint", result.protocol.distance_name, "KID", "Precision", "Recall"]
    fakes = f"{result.common_count or 0:,} generated images of each checkpoint"
    return _files(header, rows, protocol(result, result.real, fakes))


def _files(header: Sequence[str], rows: list[list[str]], sentence: str) -> dict[str, str]:
    texts = tables.as_markdown(header, rows), tables.as_latex(header, rows), sentence + "\n"
    return dict(zip(FILES, texts, strict=True))
