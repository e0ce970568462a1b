"""Rows on their way into a model, whatever they came from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Floats
from evergrow.errors import InputError
from evergrow.model.cells import Declared
from evergrow.model.columns.times import Times
from evergrow.model.frames import is_frame, read_frame
from evergrow.model.inputs import Table, look_up, read_dicts, read_labels, read_matrix, read_row
from evergrow.model.limits import BLOCK_CELLS
from evergrow.model.row_weights import read_row_weights

FLOAT = np.dtype(np.float64)


@dataclass(slots=True)
class Batch:
    """Some rows of a table.

    `values` has shape (rows, columns), with NaN for a missing cell; it may be a SciPy CSR matrix.
    A text column holds indices into `categories[position]`, a list that belongs to this batch
    alone, and so does one of date objects. A column in `times` holds seconds. `date_order` says
    how to read dates that are still text.

    `names` is None for a plain array. `labels` has None or NaN where a row has no label.
    `weights` says how much each row counts, and None that each counts as 1. A row of weight 0 may
    be answered, but is neither learned nor measured.

    With `from_file`, labels and categories are the text that the file had, and are matched by
    the rules for files. With `from_dict`, an absent column is a missing cell and the order of
    the names means nothing. With `any_keys`, as in River, names match only exactly and the batch
    need share none with the model.
    """

    values: Floats
    names: tuple[str, ...] | None = None
    categories: Mapping[int, Sequence[Any]] = field(default_factory=dict)
    labels: NDArray[Any] | None = None
    from_file: bool = False
    from_dict: bool = False
    any_keys: bool = False
    weights: Floats | None = None
    times: Mapping[int, Times] = field(default_factory=dict)
    date_order: str | None = None

    def __len__(self) -> int:
        return int(self.values.shape[0])

    @property
    def sparse(self) -> bool:
        return not isinstance(self.values, np.ndarray)

    @classmethod
    def from_data(cls, X: Any, y: Any = None, weights: Any = None) -> Batch:
        """Rows from an array, nested lists, a sparse matrix, a frame or a list of dicts.

        >>> batch = Batch.from_data([[1.5, "red"], [None, "blue"]], ["a", "b"])
        >>> batch.values.tolist(), batch.categories
        ([[1.5, 0.0], [nan, 1.0]], {1: ['red', 'blue']})
        """
        if type(X) is np.ndarray and X.dtype is FLOAT and X.ndim == 2 and X.size and X.flags.carray:
            batch = cls(X, None, {})
        elif isinstance(X, Mapping):
            batch = cls._of(read_row(X), from_dict=True)
            y = [y] if np.isscalar(y) else y
            weights = [weights] if weights is not None and np.isscalar(weights) else weights
        elif isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
            batch = cls._of(read_dicts(X), from_dict=True)
        else:
            batch = cls._of(read_frame(X) if is_frame(X) else read_matrix(X), from_dict=False)
        if y is not None:
            ready = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind not in "cM"
            batch.labels = y if ready else read_labels(y)
            if len(batch.labels) != batch.values.shape[0]:
                raise InputError(
                    f"X has {len(batch):,} rows but y has {len(batch.labels):,} labels"
                )
        if weights is not None:
            batch.weights = read_row_weights(weights, len(batch))
        return batch

    @classmethod
    def _of(cls, table: Table, from_dict: bool) -> Batch:
        values, names, categories, times = table
        return cls(values, names, categories, from_dict=from_dict, times=times)

    @classmethod
    def from_row(
        cls,
        row: Mapping[Any, Any],
        label: Any = None,
        *,
        from_file: bool = False,
        any_keys: bool = False,
    ) -> Batch:
        """One row from a dict of column name to cell."""
        labels = np.empty(1, object)
        labels[0] = label
        values, names, categories, _ = read_row(row)
        return cls(values, names, categories, labels, from_file, True, any_keys)

    def take(self, rows: slice | Sequence[int] | NDArray[Any]) -> Batch:
        """The rows that a slice, a mask or a list of positions picks."""
        picked = rows if isinstance(rows, slice | np.ndarray) else np.array(rows, np.int64)
        labels = None if self.labels is None else self.labels[picked]
        weights = None if self.weights is None else self.weights[picked]
        return replace(self, values=self.values[picked], labels=labels, weights=weights)

    def without_weightless(self) -> Batch:
        """The rows whose weight is not 0."""
        return self if self.weights is None or self.weights.all() else self.take(self.weights > 0)

    def blocks(self) -> Iterator[Batch]:
        """The same rows as dense batches: this one, or a sparse one a piece at a time."""
        if not self.sparse:
            yield self
            return
        step = max(1, BLOCK_CELLS // self.values.shape[1])
        for start in range(0, max(1, len(self)), step):
            block = self.take(slice(start, start + step))
            block.values = block.values.toarray()  # type: ignore[attr-defined]
            yield block

    @classmethod
    def concatenate(cls, batches: Iterable[Batch]) -> Batch:
        """Batches with the same columns as one."""
        parts = list(batches)
        if not parts:
            raise InputError("there are no rows")
        first = parts[0]
        if len(parts) == 1:
            return first
        if len({(part.names, part.values.shape[1], part.labels is None) for part in parts}) > 1:
            raise InputError("batches with different columns cannot be joined")
        labels = None if first.labels is None else _join_labels(parts)
        first = replace(first, labels=labels, weights=_join_weights(parts))
        if any(part.sparse for part in parts):
            from scipy.sparse import csr_array, vstack

            values = vstack([csr_array(part.values) for part in parts], format="csr")
            return replace(first, values=values)
        values = np.concatenate([part.values for part in parts])
        categories = {}
        for j in sorted({j for part in parts for j in part.categories}):
            values[:, j], categories[j] = _join_text(parts, j)
        return replace(first, values=values, categories=categories)


def _join_labels(parts: list[Batch]) -> NDArray[Any]:
    labels = [part.labels for part in parts if part.labels is not None]
    alike = len({part.dtype.kind for part in labels}) == 1
    return np.concatenate(labels, dtype=None if alike else object)


def _join_weights(parts: list[Batch]) -> Floats | None:
    if all(part.weights is None for part in parts):
        return None
    return np.concatenate([np.ones(len(p)) if p.weights is None else p.weights for p in parts])


def _join_text(parts: list[Batch], j: int) -> tuple[Floats, list[Any]]:
    index: dict[Any, int] = {}
    columns = []
    for part in parts:
        if j not in part.categories and not np.isnan(part.values[:, j]).all():
            name = j if part.names is None else part.names[j]
            raise InputError(f"column {name!r} holds text in one batch and numbers in another")
        table = [index.setdefault(value, len(index)) for value in part.categories.get(j, ())]
        columns.append(look_up(table, part.values[:, j]))
    declared = any(isinstance(part.categories.get(j), Declared) for part in parts)
    return np.concatenate(columns), Declared(index) if declared else list(index)
