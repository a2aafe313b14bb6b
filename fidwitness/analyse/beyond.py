"""The second pass: how much the simulated faults explain, and what differs beyond them."""

from dataclasses import replace

import numpy as np

from fidwitness.analyse import findings, witnesses
from fidwitness.analyse.faults.overall import SAMPLE, Overall, diagnose
from fidwitness.analyse.pair import Pair
from fidwitness.codeset import CodeSet, Spoiled
from fidwitness.maths import kid
from fidwitness.maths.embedding import unit
from fidwitness.maths.simulations import SIMULATIONS
from fidwitness.results.comparison import Comparison
from fidwitness.results.witness import Witness

SIMULATED_IMAGES, _SIMULATED_FAULTS = 300, 2  # each fault costs that many encodings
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
    frechet_share: witnesses.FrechetShare,
) -> Comparison:
    """Return `result`, whose faults were `first`, as the `spoiled` reals show it to be."""
    (shares, error), faults = _shares_of_kid(pair, spoiled), first.of_pixels
    explained = sum(shares.values())
    if shares:
        faults = [replace(fault, explained=shares.get(fault.kind)) for fault in faults]
        faults.sort(key=lambda fault: -(fault.explained or 0))
        result = replace(result, unexplained=max(0.0, 1 - explained), unexplained_error=error)
    gross = [fault for fault in first.of_spread if fault.kind != "low-variety"]
    if explained < _MATTERS:
        kept = result.witnesses
        if not result.witness_title:  # a witness that the user chose is left as it is
            kept = [_unless_caused(w, pair, spoiled) for w in kept]
        # The faults did not crowd the codes, so low variety is no consequence of theirs.
        return replace(result, overall=(gross or first.of_spread) + faults, witnesses=kept)

    second = _with_spoiled(pair, spoiled)
    rest = diagnose(second, result.seed)
    spread = [fault for fault in gross if fault.kind == "collapse" or rest.has(fault.kind)]
    result = replace(result, overall=spread + faults)
    if spread or result.witness_title:
        return result
    search = findings.search(second, result.seed, pixels=not rest.of_pixels)
    found = [_among_all(w, pair, spoiled.rows) for w in witnesses.of_search(search, frechet_share)]
    return replace(
        result,
        witnesses=witnesses.with_repeats(found, pair),
        witnesses_beyond=spoiled.kinds,
        all_differ=second.all_differ,
    )


def _shares_of_kid(pair: Pair, spoiled: Spoiled) -> tuple[dict[str, float], float]:
    """Return each fault's share, and the error of what is left.

    KID is quadratic, so shares do not add: each fault gets what it removes after the last.
    """
    others = pair.rows[0][~np.isin(pair.rows[0], spoiled.rows)]
    reals = pair.real.codes[np.concatenate([spoiled.rows, others])[:SAMPLE]]
    fakes = pair.fake.codes[pair.fake.order[:SAMPLE]]
    whole, error = kid.with_error(reals, fakes)
    if not whole > _MEASURABLE * error:
        return {}, 0.0
    left = [1.0, *(1 - kid.removed(reals, fakes, codes) / whole for codes in spoiled.codes)]
    steps = np.diff(1 - np.minimum.accumulate(left).clip(min=0))
    return dict(zip(spoiled.kinds, steps.tolist(), strict=True)), error / whole


def _unless_caused(witness: Witness, pair: Pair, spoiled: Spoiled) -> Witness:
    """Withdraw a finding if the faults move the reals most of the way to the fakes' share.

    The same reals are counted before and after, so a few hundred measure that step closely.
    """
    if not witness.significant or not len(witness.direction):
        return witness
    before, after = (
        np.mean(unit(codes) @ witness.direction > witness.threshold)
        for codes in (pair.real.codes[spoiled.rows], spoiled.codes[-1])
    )
    if (after - before) * (1 if witness.side == "over" else -1) < witness.difference / 2:
        return witness
    return replace(witness, significant=False, whole_class=False, consequence=True)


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
        spoiled=True,
        real_scores=scores,
        rows=witness.rows | {"real": rows[witness.rows["real"]].tolist()},
        ranked=rows[witness.ranked].tolist() if witness.heavy == "real" else witness.ranked,
    )
