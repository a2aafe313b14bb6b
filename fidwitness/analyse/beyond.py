"""The second pass: how much the simulated faults explain, and what differs beyond them."""

from dataclasses import replace

import numpy as np

from fidwitness.analyse import findings
from fidwitness.analyse.faults.overall import Overall, diagnose
from fidwitness.analyse.pair import Pair
from fidwitness.codeset import CodeSet, Spoiled
from fidwitness.maths import kid
from fidwitness.maths.simulations import SIMULATIONS
from fidwitness.results.comparison import Comparison, Witness

SIMULATED_IMAGES, _SIMULATED_FAULTS = 300, 2  # each fault costs that many encodings
_FAKES = 2000  # that KID is taken on; with more, the reals' error is all there is
_MEASURABLE = 5  # standard deviations of KID by chance, for a share of it to be good to a fifth
# Faults that explain less hardly move the codes, so the search keeps all the reals and its power.
_MATTERS = 0.2


def faults_to_simulate(result: Comparison) -> list[str]:
    return [fault.kind for fault in result.overall if fault.kind in SIMULATIONS][:_SIMULATED_FAULTS]


def explain(
    result: Comparison,
    pair: Pair,
    first: Overall,
    spoiled: Spoiled,
    frechet_share: findings.FrechetShare,
) -> Comparison:
    """Return `result`, whose faults were `first`, as the `spoiled` reals show it to be."""
    fakes = pair.fake.codes[pair.fake.order[:_FAKES]]
    whole, error = kid.with_error(pair.real.codes[spoiled.rows], fakes)
    if not whole > _MEASURABLE * error:
        return result
    # KID is quadratic, so shares do not add: each fault gets what it removes after the last.
    left = [1.0, *(kid.with_error(codes, fakes)[0] / whole for codes in spoiled.codes)]
    left = np.minimum.accumulate(left).clip(min=0).tolist()
    explained = dict(zip(spoiled.kinds, (-np.diff(left) + 0).tolist(), strict=True))
    faults = [replace(fault, explained=explained.get(fault.kind)) for fault in first.of_pixels]
    faults.sort(key=lambda fault: -(fault.explained or 0))
    result = replace(result, unexplained=left[-1])
    if 1 - left[-1] < _MATTERS:
        spread = (
            first.of_spread[:1]
            if first.has("no-overlap") and not first.has("collapse")
            else first.of_spread
        )
        return replace(result, overall=spread + faults)

    second = _with_spoiled(pair, spoiled)
    rest = diagnose(second, result.seed)
    spread = [
        f
        for f in first.of_spread
        if f.kind == "collapse" or f.kind == "no-overlap" and rest.has(f.kind)
    ]
    result = replace(
        result,
        overall=spread + faults if left[-1] > 0.5 or first.has("collapse") else faults + spread,
    )
    if spread or result.witness_title:  # there is nothing to test, or the user chose the witness
        return result
    search = findings.search(second, result.seed, pixels=not rest.of_pixels)
    found = [_among_all(w, pair, spoiled.rows) for w in findings.witnesses(search, frechet_share)]
    return replace(
        result,
        witnesses=findings.with_repeats(found, pair),
        witnesses_beyond=spoiled.kinds,
        all_differ=second.all_differ,
    )


def _with_spoiled(pair: Pair, spoiled: Spoiled) -> Pair:
    real, rows = pair.real, spoiled.rows
    some = CodeSet(
        source=real.source,
        protocol=real.protocol,
        count=len(rows),
        fingerprint="",
        names=[real.names[row] for row in rows],
        labels=[real.labels[row] for row in rows],
        digests=real.digests[rows],
        codes=spoiled.codes[-1],
        facts=spoiled.facts,
        summaries=spoiled.summaries,
    )
    real_units, fake_units = pair.units_by_side
    return Pair(some, pair.fake, np.concatenate([real_units[rows], fake_units]))


def _among_all(witness: Witness, pair: Pair, rows: np.ndarray) -> Witness:
    scores = np.full(len(pair.real.names), np.nan, np.float32)
    scores[rows] = witness.real_scores
    return replace(
        witness,
        real_scores=scores,
        rows=witness.rows | {"real": rows[witness.rows["real"]].tolist()},
        ranked=rows[witness.ranked].tolist() if witness.heavy == "real" else witness.ranked,
    )
