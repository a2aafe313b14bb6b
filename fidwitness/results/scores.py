"""The result of `score`, and the metrics that it offers."""

from dataclasses import dataclass, field

from fidwitness.protocol import Protocol
from fidwitness.results.base import Check, Record, Side, plain


@dataclass(frozen=True)
class Metric:
    title: str
    key: str  # in a `Score`
    error: str | None = None  # the key of what follows its ±
    higher_is_better: bool = False
    encoder: str | None = None  # unless it takes the run's own


METRICS = {
    "fid": Metric("FID", "frechet_distance", "standard_error"),
    "sfid": Metric("sFID", "spatial_frechet_distance", "spatial_standard_error"),
    "is": Metric("IS", "inception_score", "inception_score_std", True),
    "kid": Metric("KID", "kid", "kid_std"),
    **{
        name: Metric(name.capitalize(), name, higher_is_better=True)
        for name in ("precision", "recall", "density", "coverage")
    },
    "cmmd": Metric("CMMD", "cmmd", encoder="clip-l14-336"),
    "clip-fid": Metric("CLIP-FID", "clip_fid", "clip_standard_error", encoder="clip-b32"),
    "fd-dinov2": Metric("FD-DINOv2", "fd_dinov2", "dinov2_standard_error", encoder="dinov2-large"),
}


@dataclass(frozen=True)
class Score:
    """One set of samples. What was not asked for is None."""

    source: str
    count: int | None
    fid: float | None = None  # this and `sfid` are None unless the weights are the published ones
    frechet_distance: float | None = None
    standard_error: float | None = None
    sfid: float | None = None
    spatial_frechet_distance: float | None = None
    spatial_standard_error: float | None = None
    inception_score: float | None = None
    inception_score_std: float | None = None
    kid: float | None = None
    kid_std: float | None = None  # over subsets, where a preset takes them
    precision: float | None = None
    recall: float | None = None
    density: float | None = None
    coverage: float | None = None
    cmmd: float | None = None
    clip_fid: float | None = None
    clip_standard_error: float | None = None
    fd_dinov2: float | None = None
    dinov2_standard_error: float | None = None

    def scalars(self, prefix: str = "") -> dict[str, float]:
        """Return the measured numbers under flat names, for TensorBoard or Weights & Biases."""
        return {prefix + k: float(v) for k, v in plain(self).items() if isinstance(v, int | float)}


@dataclass(frozen=True, kw_only=True)
class Scores(Record):
    real: Side
    preset: str | None
    metrics: list[str]
    scores: list[Score]
    protocols: dict[str, Protocol]  # of each metric that has a network of its own
    checks: list[Check]
    method: str = ""  # to paste into a paper
    table: str = field(default="", repr=False)

    def scalars(self, prefix: str = "") -> dict[str, float]:
        parts = (row.scalars(f"{prefix}{row.source}/") for row in self.scores)
        return {name: value for part in parts for name, value in part.items()}
