"""A results table, filled in one network and one set of samples at a time."""

from collections.abc import Iterator
from dataclasses import replace

from fidwitness.analyse import checks
from fidwitness.analyse.scores import Values
from fidwitness.codeset import MomentSet
from fidwitness.errors import option
from fidwitness.protocol import Protocol
from fidwitness.results.base import Check, Side
from fidwitness.results.scores import METRICS, Score, Scores

_NOT_VGG = Check(
    "not-vgg",
    "Precision and recall are taken on the encoder's features, as ADM takes them. torch-fidelity "
    "and StyleGAN use VGG-16 by default, so their figures differ from these.",
)


class ResultsTable:
    def __init__(self, metrics: list[str], preset: str | None, seed: int) -> None:
        self.metrics, self.preset, self.seed = metrics, preset, seed
        self.rows, self.checks = dict[str, Score](), dict[str, list[Check]]()
        self.protocols = dict[str, Protocol]()  # by metric

    def add(
        self, name: str, real: MomentSet, fake: MomentSet, metrics: tuple[str, ...], values: Values
    ) -> None:
        if name not in self.rows:
            self.real, self.protocol = Side.of(real), real.protocol
            self.rows[name] = Score(name, fake.count)
            self.checks[name] = checks.without_a_search(real, fake)
        self.rows[name] = replace(self.rows[name], **values)  # type: ignore[arg-type]
        self.protocols |= dict.fromkeys(metrics, real.protocol)

    def result(self) -> Scores:
        return Scores(
            seed=self.seed,
            protocol=self.protocol,
            real=self.real,
            preset=self.preset,
            metrics=[name for name in self.metrics if name in self.protocols],
            scores=list(self.rows.values()),
            protocols={name: how for name, how in self.protocols.items() if METRICS[name].encoder},
            checks=list(self._checks()),
        )

    def _checks(self) -> Iterator[Check]:
        """Yield each set's checks, under its name unless all share them, and then the table's."""
        shared = set.intersection(*({c.message for c in own} for own in self.checks.values()))
        yield from (c for c in next(iter(self.checks.values())) if c.message in shared)
        for name, own in self.checks.items():
            yield from (
                replace(c, message=f"{name}: {c.message}") for c in own if c.message not in shared
            )
        if len(counts := {row.count for row in self.rows.values() if row.count}) > 1:
            yield Check(
                "unequal-counts",
                f"The sets of samples have from {min(counts):,} to {max(counts):,} images. Most "
                "metrics depend on the count, so the rows do not compare. Use "
                f"{option('count', min(counts))}.",
            )
        if not self.protocols.keys().isdisjoint(("precision", "recall")):
            yield _NOT_VGG
