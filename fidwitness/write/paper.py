"""What goes into a paper: a table of numbers, and a sentence that says how they were made."""

from collections.abc import Sequence

from fidwitness.protocol import Protocol
from fidwitness.results.base import Record, Side
from fidwitness.results.batch import Batch
from fidwitness.results.comparison import Comparison
from fidwitness.write import tables, words

_NETWORKS = {
    "inception-fid": "Inception-v3",
    "inception-imagenet": "torchvision's Inception-v3",
}
_RESIZES = {
    "pytorch-fid": "resized bilinearly without antialiasing, as in pytorch-fid",
    "tensorflow": "resized bilinearly as in TensorFlow 1",
    "clean": "resized bicubically with antialiasing, as in clean-fid",
}
FILES = ("figures/numbers.md", "figures/numbers.tex", "figures/protocol.txt")


def computed(result: Record, metrics: str, real: Side, fakes: str) -> str:
    reals = f"{real.count:,} real images" if real.count else "stored statistics of the real images"
    tool = f"fidwitness {result.version} (seed {result.seed})"
    return f"We computed {metrics} with {tool} between {reals} and {fakes}."


def generated(counts: Sequence[int]) -> str:
    if not counts:
        return "stored statistics of the generated images"
    return f"{' to '.join(f'{n:,}' for n in sorted({min(counts), max(counts)}))} generated images"


def features(how: Protocol, whose: str, for_fid: bool) -> str:
    if not how.weights_sha256:
        return f"{whose} {how.width:,} features were given as arrays."
    network = _NETWORKS.get(how.encoder, how.encoder)
    weights = (
        "the published FID weights"
        if how.has_fid_weights
        else f"weights of SHA-256 {how.weights_sha256[:12]}"
    )
    steps = (
        [f"centre-cropped to {how.crop} pixels{' as in ADM' * bool(how.crop_style)}"]
        if how.crop
        else []
    )
    steps += [_RESIZES.get(how.resize, f"resized as for {how.resize}")] if how.resize else []
    return (
        f"{whose} {how.width:,} features are from {network} with {weights}, in {how.number_type}"
        + (f", after images were {' and '.join(steps)}" if steps else "")
        + ("; they do not give the published FID." if for_fid and not how.is_fid else ".")
    )


def protocol(result: Record, real: Side, fakes: str) -> str:
    name = "FID" if result.protocol.is_fid else "the Fréchet distance"
    return f"{computed(result, name, real, fakes)} {features(result.protocol, 'The', True)}"


def of_comparison(result: Comparison) -> dict[str, str]:
    name, count = result.protocol.distance_name, result.fake.count
    rows = [[name, words.number(result.frechet_distance)]]
    rows += [[title, value] for title, value, _ in words.context(result)]
    fakes = generated([count] if count else [])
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
