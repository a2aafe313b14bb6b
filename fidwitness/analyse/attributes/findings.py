"""A later pass: the table's values are measured, name findings, and are findings themselves."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fidwitness.analyse import witnesses
from fidwitness.analyse.attributes import rows
from fidwitness.analyse.attributes.model import HAS, Attributes
from fidwitness.analyse.labels import NAMED, choosing, holds
from fidwitness.analyse.pair import Pair
from fidwitness.codeset import MomentSet
from fidwitness.maths.discovery import MAX_PER_SIDE
from fidwitness.maths.shares import z_score
from fidwitness.results.attribute import Attribute, TableUsed
from fidwitness.results.base import SHOWN, Check
from fidwitness.results.comparison import Comparison
from fidwitness.results.witness import Witness


def with_attributes(result: Comparison, pair: Pair, model: Attributes | None) -> Comparison:
    """Return `result` with all that the tables of its two sides add."""
    measured = rows.measure(pair, model, result.seed) if pair.real.table else []
    off = [each for each in measured if each.row.significant]
    sizes = [(each.column, each.row.real_share, each.row.fake_share or 0) for each in off]
    sets, found = dict(zip(("real", "fake"), pair.sets, strict=True)), list(result.witnesses)
    new = list[Witness]()
    for each in (off[place] for place in rows.leading(sizes)):
        side, has = each.row.side, _who_has(each, pair)
        showing = [w for w in (*found, *new) if w.significant and w.side == side and _fits(w, has)]
        if free := next((w for w in showing if not w.attribute and not w.whole_class), None):
            found = [_about(w, each.row, has) if w is free else w for w in found]
        elif (
            not showing
            and not result.has_examples
            and sum(w.side == side for w in new) < MAX_PER_SIDE
        ):
            new.append(_witness(each, pair, has))
    used = [
        TableUsed(**vars(table.read), side=side, columns=[c.name for c in table.columns])
        for side, images in sets.items()
        if (table := images.table) and table.read
    ]
    return replace(
        result,
        attributes=rows.listed(measured, pair.real.table.columns) if pair.real.table else [],
        tables=used,
        checks=[*result.checks, *_checks(pair, used, measured)],
        witnesses=witnesses.joined([named(w, sets[w.heavy]) for w in found], new),
    )


def _checks(pair: Pair, used: list[TableUsed], measured: list[rows.Measured]) -> Iterator[Check]:
    for t in (t for t in used if t.mismatch):
        yield Check("label-table", t.mismatch, t.rows_without_image + t.images_without_row)
    ours = {c.name.casefold(): c for c in pair.real.table.columns} if pair.real.table else {}
    counted = {each.row.column.casefold() for each in measured if each.row.basis == "counted"}
    trouble = defaultdict[str, list[str]](list)
    for theirs in pair.fake.table.columns if pair.fake.table else ():
        if not (column := ours.get(name := theirs.name.casefold())):
            trouble["is not counted, as the reals have no such column"].append(theirs.name)
        elif rows.in_our_terms(column, pair.fake.table) is None:
            trouble["is not counted, as too few fakes have the reals' values"].append(theirs.name)
        elif name not in counted:
            trouble["is not counted, as the fakes do not look as it says"].append(theirs.name)
        elif not column.yes_no:
            known = set(map(str.casefold, column.values))
            trouble["has values that no real has; check their spelling"] += [
                theirs.title(n) for n, v in enumerate(theirs.values) if v.casefold() not in known
            ]
    for what, names in trouble.items():
        if names:
            some = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")
            yield Check("label-table", f"The fakes' table {what}: {some}.", len(names))


def named[W: Witness](witness: W, images: MomentSet) -> W:
    """Give a nameless witness the value that `holds` for it, in the table of its own side."""
    if witness.label or not images.table or not witness.ranked:
        return witness
    table, voters = images.table, choosing(witness.ranked)

    def evidence(value: tuple[int, int]) -> float:
        has = table.cells[:, value[0]] == value[1]
        return float(z_score(has[voters].sum(), has.sum(), len(voters), len(has)))

    values = [(c, n) for c, column in enumerate(table.columns) for n in range(len(column.values))]
    if not values:
        return witness
    column, number = max(values, key=evidence)
    if not _fits(witness, has := table.cells[:, column] == number):
        return witness
    return _labelled(witness, table.columns[column].title(number), has)


def _who_has(each: rows.Measured, pair: Pair) -> np.ndarray:
    """Return a mask of the side with the excess: by its table, or else by its looks."""
    assert pair.real.table and each.scores is not None
    if each.row.side == "under":
        return pair.real.table.cells[:, each.column] == each.number
    return each.scores[len(pair.real.names) :] > HAS


def _fits(witness: Witness, has: np.ndarray) -> bool:
    return holds(has[witness.ranked], np.delete(has, witness.ranked))


def _labelled[W: Witness](witness: W, title: str, has: np.ndarray) -> W:
    # A change keeps the scores of the checkpoint at fault as the fakes'.
    scores = witness.scores("real" if witness.side == "under" else "fake")
    members = np.union1d(np.flatnonzero(scores > (witness.threshold or np.inf)), witness.ranked)
    relation = "mostly" if has[members].mean() >= 1 / 2 else "such as"
    return replace(witness, label=title, label_relation=relation)


def _about(witness: Witness, row: Attribute, has: np.ndarray) -> Witness:
    return replace(_labelled(witness, row.title, has), attribute=row)


def _witness(each: rows.Measured, pair: Pair, has: np.ndarray) -> Witness:
    assert each.scores is not None
    row, scores = each.row, np.split(each.scores, [len(pair.real.names)])
    ranked = [
        own[np.argsort(-side[own], kind="stable")]
        for side, own in zip(scores, pair.rows, strict=True)
    ]
    heavy = row.side == "over"
    ranked[heavy] = ranked[heavy][has[ranked[heavy]]]
    if row.basis == "counted":  # nothing says which of the others come close
        ranked[not heavy] = ranked[not heavy][scores[not heavy][ranked[not heavy]] > HAS]
    sizes = witnesses.sizes([row.real_share, row.fake_share or 0], tuple(map(len, pair.rows)))
    sizes["fake_share_interval"] = row.fake_share_interval
    return witnesses.witness(
        pair.real,
        pair.fake,
        scores,
        [own[:SHOWN].tolist() for own in ranked],
        side=row.side,
        view="labels",
        label=row.title,
        label_relation="mostly",
        attribute=row,
        p_value=row.p_value,
        significant=True,
        threshold=HAS,
        ranked=ranked[heavy][:NAMED].tolist(),
        **sizes,
    )
