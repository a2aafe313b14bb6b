"""Each value's share of both sides, and whether they differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fidwitness.analyse.attributes.model import Attributes
from fidwitness.analyse.classes import MOST
from fidwitness.analyse.pair import Pair
from fidwitness.maths import shares
from fidwitness.maths.discovery import is_large
from fidwitness.maths.scan import LEVEL, PARTS, both_ways
from fidwitness.results.attribute import Attribute
from fidwitness.table import Column, Table

_BELIED = 2  # half-widths of an estimate's interval: a z-score of 4, as every value has a chance


@dataclass(frozen=True)
class Measured:
    """A value, with how much each image of both sides has of it, reals first."""

    row: Attribute
    column: int
    number: int
    scores: np.ndarray | None = None  # NaN where a table does not say
    tested: np.ndarray | None = None  # the same from 0 to 1


def measure(pair: Pair, model: Attributes | None, seed: int) -> list[Measured]:
    """Return every value of the reals' table. A column of yes and no has both."""
    found = list(_untested(pair, model))
    tested = {i: each.tested for i, each in enumerate(found) if each.tested is not None}
    if not tested:
        return found
    scores = np.transpose(list(tested.values()))[pair.pooled_rows]
    scores = np.where(np.isnan(scores), np.nanmean(scores, axis=0), scores)
    p_values = both_ways(pair.is_fake, scores, PARTS["attributes"], np.random.default_rng(seed))[1]
    for i, p in zip(tested, p_values.tolist(), strict=True):
        row = found[i].row
        assert row.fake_share is not None and row.fake_share_interval
        # The interval allows for a drift of all the fakes, which the permutations cannot.
        apart = np.clip(row.real_share, *row.fake_share_interval) != row.real_share
        large = is_large(*sorted((row.real_share, row.fake_share), reverse=True))
        row = replace(row, p_value=p, significant=bool(p <= LEVEL and apart and large))
        found[i] = replace(found[i], row=row)
    return found


def _untested(pair: Pair, model: Attributes | None) -> Iterator[Measured]:
    assert (table := pair.real.table)
    places = {(v.column, v.number): v.place for v in model.seen} if model else {}
    reals, fakes = (model and model.read(pair, side) for side in (0, 1))

    def by_looks(row: Attribute, c: int, n: int) -> Measured:
        if (place := places.get((c, n))) is None:
            return Measured(row, c, n)
        if not (model and reals and fakes and fakes.trusted):
            return Measured(replace(row, basis="withheld"), c, n)
        own = fakes.shares.value[place], fakes.shares.interval[:, place]
        both = np.r_[reals.images[:, place], fakes.images[:, place]]
        scaled = model.reader.scaled(both, place)
        return Measured(_with_share(row, "estimated", *own), c, n, both, scaled)

    for c, (column, ours) in enumerate(zip(table.columns, table.cells.T, strict=True)):
        rows = [
            Attribute(
                column=column.name,
                value=value,
                real_share=float(np.sum(ours == n) / max(np.sum(ours >= 0), 1)),
                basis="unseen",
                title=column.title(n),
            )
            for n, value in enumerate(column.values)
        ]
        found = [by_looks(row, c, n) for n, row in enumerate(rows)]
        if (theirs := in_our_terms(column, pair.fake.table)) is not None:
            counted = [_counted(pair, row, c, n, theirs) for n, row in enumerate(rows)]
            if not any(map(_belies, found, counted, strict=True)):
                found = counted
        yield from found


def _counted(pair: Pair, row: Attribute, c: int, n: int, theirs: np.ndarray) -> Measured:
    assert (table := pair.real.table)
    known = theirs[theirs >= 0]
    made, count = float(np.mean(known == n)), np.sum(theirs[pair.rows[1]] >= 0)
    interval = shares.interval(made, count)
    if not made:  # a value that no real has may be this one, spelled another way
        interval[1] = shares.interval(np.mean(known == len(table.columns[c].values)), count)[1]
    has = np.where((both := np.r_[table.cells[:, c], theirs]) >= 0, both == n, np.nan)
    return Measured(_with_share(row, "counted", made, interval), c, n, has, has)


def _belies(looks: Measured, counted: Measured) -> bool:
    """A generator's table may say what it was asked for, and its images what it made."""
    seen, said = looks.row.fake_share, counted.row.fake_share
    if seen is None or said is None:
        return False
    reach = np.abs(np.array(looks.row.fake_share_interval) - seen).max()
    return bool(abs(seen - said) > _BELIED * reach and is_large(max(seen, said), min(seen, said)))


def _with_share(row: Attribute, basis: str, share: float, interval: np.ndarray) -> Attribute:
    low, high = interval.tolist()
    return replace(row, basis=basis, fake_share=float(share), fake_share_interval=(low, high))


def in_our_terms(ours: Column, table: Table | None) -> np.ndarray | None:
    """Return the fakes' cells of that column by our numbers, if most of them have our values."""
    for theirs, cells in zip(table.columns, table.cells.T, strict=True) if table else ():
        if theirs.name.casefold() == ours.name.casefold():
            numbers = {value.casefold(): number for number, value in enumerate(ours.values)}
            other = len(ours.values)
            own = [numbers.get(value.casefold(), other) for value in theirs.values]
            mapped = np.array([*([0, 1] if ours.yes_no and theirs.yes_no else own), other, -1])[
                cells
            ]
            return mapped if np.mean((mapped >= 0) & (mapped < other)) >= MOST else None
    return None


def listed(found: list[Measured], columns: list[Column]) -> list[Attribute]:
    """Return the rows of the report, where a column of yes and no has one, for its yes."""
    differ = {each.column for each in found if each.row.significant}
    return [
        replace(each.row, significant=each.column in differ) if yes_no else each.row
        for each in found
        if not (yes_no := columns[each.column].yes_no) or each.number
    ]


def leading(values: Sequence[tuple[int, float, float]]) -> Iterator[int]:
    """Yield the places of the `values` that changed in their own right, the largest first.

    Each is a column with two shares. When one value goes, the rest of its column fill its room.
    """
    left = {column: np.ones(2) for column, *_ in values}
    sizes = [abs(first**0.5 - second**0.5) for _, first, second in values]
    for place in np.argsort(sizes)[::-1].tolist():
        column, *own = values[place]
        # The larger share has the smaller part of what is left, or the two are equal, as both 1.
        fewer, more = (own / left[column].clip(min=1e-9))[np.argsort(own)].clip(max=1)
        if is_large(more, fewer):
            left[column] -= own
            yield place
