"""One column of a batch, whatever its cells are, as the kind that a model knows it to be."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from evergrow.arrays import Floats
from evergrow.errors import InputError
from evergrow.model.batch import Batch
from evergrow.model.cells import factorise, first_rows, shown
from evergrow.model.columns.categories import Categories
from evergrow.model.columns.numbers import BadCellError, read_number
from evergrow.model.columns.stamps import read_many
from evergrow.model.columns.times import Times, UnknownOrderError, guess_order
from evergrow.model.inputs import TEXT, as_codes, look_up

ADVICE = "mend or empty such cells, or if the column holds categories give it a categorical dtype"
MANY_TIMES = 200  # different texts, from which they are read faster all at once


def cells_of(batch: Batch, at: int) -> tuple[Sequence[Any], Floats]:
    """A column's different values and each row's index into them, even if it came as numbers."""
    if at in batch.categories:
        return batch.categories[at], batch.values[:, at]
    values, codes = factorise(batch.values[:, at])
    return values, codes.astype(float)


def first_cells(values: Sequence[Any], indices: Floats) -> list[tuple[int, int]]:
    """The index and first row of each value that a row has, in order of appearance."""
    if len(indices) == 1:
        return [(int(index), 0)] if (index := indices.item()) >= 0 else []
    present, rows = first_rows(as_codes(indices), len(values))
    return list(zip(present.tolist(), rows.tolist(), strict=True))


def converted(values: Sequence[Any], indices: Floats, read: Callable[[Any], float]) -> Any:
    """The column with each value read once. Values that no row has are not read."""
    if len(indices) == 1:
        return read(values[int(index)]) if (index := indices.item()) >= 0 else math.nan
    table = [math.nan] * len(values)
    for index, _ in first_cells(values, indices):
        table[index] = read(values[index])
    return look_up(table, indices)


def as_numbers(batch: Batch, at: int, name: str) -> Any:
    refuse_times(batch, at, name, "numbers")
    return _parsed(batch, at, name, "numbers", read_number)


def as_times(batch: Batch, at: int, name: str, saved: Times) -> Any:
    if at in batch.times and batch.times[at].kind == saved.kind:
        return batch.values[:, at]
    refuse_times(batch, at, name, f"{saved.kind}s")
    times = replace(saved, order=batch.date_order or saved.order or order_in(batch, at))
    parse = partial(_parsed, at=at, name=name, held=f"{saved.kind}s", read=times.read)
    texts = batch.categories.get(at, ())
    if not (MANY_TIMES <= len(texts) <= len(batch) and TEXT.issuperset(map(type, texts))):
        return parse(batch)
    seconds = look_up(read_many(times, texts), batch.values[:, at])
    doubtful = np.isnan(seconds)
    seconds[doubtful] = parse(batch.take(doubtful))
    return seconds


def as_categories(
    batch: Batch, at: int, name: str, known: Categories
) -> tuple[Sequence[Any], Floats]:
    """As `cells_of`, refusing what cannot be a category."""
    if batch.sparse:
        raise InputError(f"column {shown(name)} holds text, but X is a sparse matrix")
    refuse_times(batch, at, name, "categories")
    values, indices = cells_of(batch, at)
    if at not in batch.categories and isinstance(example := known[0], str):
        for value in values:
            if not value.is_integer() and known.find(value) is None:
                raise InputError(
                    f"column {shown(name)} holds text such as {shown(example)}, "
                    f"but now has the number {value}"
                )
    return values, indices


def order_in(batch: Batch, at: int) -> str | None:
    """The order of day and month that the batch gives or shows for a column."""
    if at in batch.times:
        return batch.times[at].order
    if batch.date_order or at not in batch.categories:
        return batch.date_order
    values, indices = cells_of(batch, at)
    return guess_order(values[index] for index, _ in first_cells(values, indices))


def refuse_times(batch: Batch, at: int, name: str, held: str) -> None:
    if at in batch.times and len(factorise(batch.values[:, at])[0]):
        raise InputError(f"column {shown(name)} holds {held}, but now has {batch.times[at].kind}s")


def _parsed(batch: Batch, at: int, name: str, held: str, read: Callable[[Any], float]) -> Any:
    def explained(cell: Any) -> float:
        try:
            return read(cell)
        except BadCellError as error:
            what = f"the text {shown(cell)}" if isinstance(cell, str) else shown(str(cell))
            raise InputError(
                f"column {shown(name)} holds {held} but has {what}, which {error.cause}"
                f"{_advice(batch, error)}"
            ) from None

    return converted(*cells_of(batch, at), explained)


def _advice(batch: Batch, error: BadCellError) -> str:
    if not isinstance(error, UnknownOrderError):
        return "" if batch.from_file else f"; {ADVICE}"
    if batch.from_file:
        return f"; pass {error.options}"
    return "; give date objects, as from pandas.to_datetime, or write the year first"
