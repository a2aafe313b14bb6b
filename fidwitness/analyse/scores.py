"""The numbers of a results table, by our conventions or by a peer's."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from fidwitness.analyse import distances
from fidwitness.analyse.compare import Frechet
from fidwitness.codeset import CodeSet, MomentSet
from fidwitness.errors import InputError, option
from fidwitness.maths import kid, neighbours
from fidwitness.maths.cmmd import cmmd
from fidwitness.maths.duplicates import first_equal
from fidwitness.maths.inception_score import in_groups, inception_score
from fidwitness.maths.pairs import HOST, Backend
from fidwitness.protocol import SPATIAL_WIDTH
from fidwitness.results.scores import METRICS

Values = dict[str, float | None]  # by a `Score`'s keys

ADMS = ("fid", "sfid", "is", "precision", "recall")
ADM_REALS = 10_000  # in its reference batches, against which it takes precision and recall
_USUAL = {
    "pytorch-fid": ("fid",),
    "torch-fidelity": ("fid", "is", "kid", "precision", "recall"),
    "clean-fid": ("fid", "kid"),
}
_KID_OVER_SUBSETS = ("torch-fidelity", "clean-fid")
OF_NEIGHBOURS = ("precision", "recall", "density", "coverage")


def metrics_named(given: str | Iterable[str] | None, preset: str | None) -> list[str]:
    """Return the metrics that were asked for, or else those that the preset's tool gives."""
    if given is None:
        return list(_USUAL.get(preset or "", ADMS))
    words = given.replace(",", " ").split() if isinstance(given, str) else given
    names = (
        [str(word).lower().replace("_", "-") for word in words]
        if isinstance(words, Iterable)
        else []
    )
    if not names or not METRICS.keys() >= set(names):
        raise InputError(f"{option('metrics', given)}: choose from {', '.join(METRICS)}.")
    return list(dict.fromkeys(names))


@dataclass(frozen=True)
class Scoring:
    """The `metrics` that one network's codes give."""

    metrics: tuple[str, ...]
    preset: str | None
    seed: int
    errors: bool = True

    def __call__(
        self,
        real: MomentSet,
        fake: MomentSet,
        classifier: np.ndarray | None,
        within: neighbours.Within | None = None,
        backend: Backend = HOST,
    ) -> Values:
        """`within` is the search among the `searched` reals, if it has been made."""
        found: Values = {}
        for name in {"fid", "sfid", "clip-fid", "fd-dinov2"}.intersection(self.metrics):
            sets = (_spatial(real), _spatial(fake)) if name == "sfid" else (real, fake)
            found[METRICS[name].key], found[str(METRICS[name].error)] = self._frechet(*sets)
        if real.protocol.is_fid:
            found |= {name: found.get(METRICS[name].key) for name in ("fid", "sfid")}
        if "is" in self.metrics:
            found["inception_score"], found["inception_score_std"] = self._is(fake, classifier)
        if not (isinstance(real, CodeSet) and isinstance(fake, CodeSet)):
            return found
        if "cmmd" in self.metrics:
            found["cmmd"] = cmmd(real.codes, fake.codes)
        if self.searches:
            found |= _of_neighbours(self.searched(real), fake.codes, within, backend, self.metrics)
        if "kid" in self.metrics and self.preset in _KID_OVER_SUBSETS:
            rng = np.random.RandomState(2020 if self.preset == "torch-fidelity" else self.seed)
            found["kid"], found["kid_std"] = kid.over_subsets(real.codes, fake.codes, rng)
        return found

    @property
    def searches(self) -> bool:
        of_all_pairs = "kid" in self.metrics and self.preset not in _KID_OVER_SUBSETS
        return of_all_pairs or not set(self.metrics).isdisjoint(OF_NEIGHBOURS)

    def searched(self, real: CodeSet) -> np.ndarray:
        return real.codes[np.sort(real.order[:ADM_REALS])] if self.preset == "adm" else real.codes

    def _frechet(self, real: MomentSet, fake: MomentSet) -> tuple[float, float | None]:
        if not self.errors:
            return distances.between(real, fake), None
        sets = {"real": real, "fake": fake}
        units = {side: first_equal(each.digests) for side, each in sets.items() if each.names}
        frechet, floor = Frechet(real, fake, units), None
        if isinstance(real, CodeSet) and fake.count:
            floor = distances.floor(real, fake.count, self.seed, units["real"])
        return frechet.value, frechet.error(floor)

    def _is(
        self, fake: MomentSet, classifier: np.ndarray | None
    ) -> tuple[float | None, float | None]:
        if classifier is None or not isinstance(fake, CodeSet):
            return (self.preset != "adm" and fake.inception_score) or (None, None)
        if self.preset == "adm":
            return in_groups(fake.codes, classifier), None
        return inception_score(fake.codes, classifier) or (None, None)


def _of_neighbours(
    real: np.ndarray,
    fake: np.ndarray,
    within: neighbours.Within | None,
    backend: Backend,
    wanted: tuple[str, ...],
) -> Values:
    both = within or neighbours.within(real, backend), neighbours.within(fake, backend)
    across = neighbours.across(real, fake, *both, backend)
    found = {"precision": across.precise, "recall": across.recalled, "coverage": across.covered}
    found |= {"density": across.density, "kid": across.kid}
    return {k: None if v is None else float(np.mean(v)) for k, v in found.items() if k in wanted}


def _spatial(images: MomentSet) -> MomentSet:
    """Return the set with sFID's features in place of its codes."""
    protocol, stored = replace(images.protocol, width=SPATIAL_WIDTH), images.spatial_moments
    if isinstance(images, CodeSet) and images.spatial is not None:
        own = {"codes": images.spatial, "whole": images.whole and _spatial(images.whole)}
        return replace(images, protocol=protocol, stored_moments=stored, **own)
    kept = {
        name: getattr(images, name) for name in ("source", "count", "fingerprint", "moments_by")
    }
    return MomentSet(protocol=protocol, stored_moments=stored, **kept)
