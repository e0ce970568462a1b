"""How much each row counts: reading the weights that a user gives, and which are usable."""

from typing import Any

import numpy as np

from evergrow.arrays import Bools, Floats
from evergrow.errors import InputError
from evergrow.model.cells import NUMBERS, shown
from evergrow.model.inputs import as_array
from evergrow.model.limits import MAX_WEIGHT

ROW_WEIGHT = "row weight"  # why a model ignores the column of weights
USABLE = f"a number from 0 to {MAX_WEIGHT:g}"


def usable(weights: Floats) -> Bools:
    """False for a weight that is negative, too large or missing."""
    return (weights >= 0) & (weights <= MAX_WEIGHT)


def read_weight(weight: Any) -> float:
    """One row's weight."""
    if isinstance(weight, np.generic):  # a date or a duration would pass for its nanoseconds
        weight = str(weight) if weight.dtype.kind in "mM" else weight.item()
    # A decimal NaN cannot be ordered, so it is caught first.
    if not (isinstance(weight, NUMBERS) and weight == weight and 0 <= weight <= MAX_WEIGHT):  # type: ignore[operator]
        raise InputError(f"a row's weight must be {USABLE}, not {shown(weight)}")
    return float(weight)


def read_row_weights(given: Any, n_rows: int) -> Floats:
    """A weight for each row, in an array of its own.

    >>> read_row_weights([2, 0, 0.5], 3).tolist()
    [2.0, 0.0, 0.5]
    """
    cells = as_array(given, "the weights")
    if cells.shape != (n_rows,):
        raise InputError(
            f"X has {n_rows:,} rows, each of which takes one weight, but the weights have the "
            f"shape {cells.shape}"
        )
    if cells.dtype.kind in "biuf" and usable(weights := cells.astype(np.float64)).all():
        return weights
    # NumPy would turn the numbers of a list into text if one cell is.
    return np.array([read_weight(cell) for cell in (given if type(given) is list else cells)])


def nothing_labelled(unlabelled: int, weighted: bool) -> InputError:
    """Why a table gave no row to learn or test."""
    if weighted:
        return InputError("no row has both a label and a weight above zero")
    return InputError("no row has a label" if unlabelled else "there are no rows")
