"""Raw columns to the scaled inputs that the published methods expect."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evergrow.arrays import Bools, Floats, Ints

NUMBER = -1  # the code of an input that is no category
MAX_CATEGORIES = 256  # a column's rarer categories get no input
MAX_INPUT = 1e6  # so that squares and sums of inputs stay finite


@dataclass(frozen=True, eq=False, kw_only=True)
class Scaling:
    """One entry per input. Input j reads the cell `x` of column `sources[j]`.

    A number (`codes[j] == NUMBER`) gives `(x - centres[j]) * factors[j]`, clipped to `MAX_INPUT`
    either way, or `fills[j]` if it is missing. A constant or empty column has the factor 0.
    A category gives 1 where `x == codes[j]`, and otherwise 0.

    >>> X = np.array([[10.0, 0.0], [30.0, 1.0], [np.nan, 1.0]])
    >>> Scaling.by_range([X], categorical=np.array([False, True])).transform(X).tolist()
    [[-1.0, 1.0, 0.0], [1.0, 0.0, 1.0], [0.0, 0.0, 1.0]]
    """

    n_columns: int
    sources: Ints  # (n_inputs,)
    codes: Ints  # (n_inputs,)
    centres: Floats  # (n_inputs,)
    factors: Floats  # (n_inputs,)
    fills: Floats  # (n_inputs,)

    @property
    def n_inputs(self) -> int:
        return len(self.sources)

    @classmethod
    def by_range(cls, batches: Iterable[Floats], categorical: Bools) -> Self:
        """Each column's range becomes [-1, 1] and a missing cell its mean. One pass."""
        n_columns = len(categorical)
        low, high = np.full(n_columns, np.nan), np.full(n_columns, np.nan)
        mean, count = np.zeros(n_columns), np.zeros(n_columns)
        seen = {int(column): Counter[int]() for column in np.flatnonzero(categorical)}
        for X in batches:
            low = np.fmin(low, np.fmin.reduce(X, initial=np.nan))
            high = np.fmax(high, np.fmax.reduce(X, initial=np.nan))
            present = ~np.isnan(X)
            total = count + present.sum(axis=0)
            share = 1 / np.maximum(total, 1)
            mean, count = mean * (count * share) + np.sum(X * share, axis=0, where=present), total
            for column, counter in seen.items():
                counter.update(X[present[:, column], column].astype(np.int64).tolist())
        categories = {
            column: sorted(code for code, _ in counter.most_common(MAX_CATEGORIES))
            for column, counter in seen.items()
        }
        return cls._build(np.nan_to_num(low), np.nan_to_num(high), mean, categories)

    @classmethod
    def from_bounds(cls, low: Floats, high: Floats, categorical: Bools) -> Self:
        """Known bounds become [-1, 1]. Categories join later, through `with_category`."""
        categories: dict[int, list[int]] = {int(c): [] for c in np.flatnonzero(categorical)}
        return cls._build(low, high, low / 2 + high / 2, categories)

    @classmethod
    def standardised(cls, X: Floats, categorical: Bools) -> Self:
        """Each number gets mean 0 and variance 1, and a missing cell the mean."""
        ranged = cls.by_range([X], categorical)  # its values can be squared without overflow
        spread = ranged.transform(X).std(axis=0)
        varies = ranged.factors > 0
        return replace(
            ranged,
            centres=ranged.centres + ranged.fills / np.where(varies, ranged.factors, 1),
            factors=ranged.factors / np.where(varies, spread, 1),
            fills=np.zeros(ranged.n_inputs),
        )

    @classmethod
    def _build(
        cls, low: Floats, high: Floats, mean: Floats, categories: dict[int, list[int]]
    ) -> Self:
        centres, reach = low / 2 + high / 2, high / 2 - low / 2
        # A range of a few rounding errors is no variation.
        varies = reach > np.maximum(1e-15 * np.abs(centres), 1e-290)
        varies[list(categories)] = False
        factors = varies / np.where(varies, reach, 1)
        inputs = [(c, code) for c in range(len(low)) for code in categories.get(c, [NUMBER])]
        sources, codes = np.array(inputs, np.int64).reshape(-1, 2).T.copy()
        return cls(
            n_columns=len(low),
            sources=sources,
            codes=codes,
            centres=centres[sources],
            factors=factors[sources],
            fills=((np.clip(mean, low, high) - centres) * factors)[sources],
        )

    def transform(self, X: Floats) -> Floats:
        """Shape (rows, n_inputs), C-ordered and finite."""
        cells = X.take(self.sources, axis=1)
        with np.errstate(over="ignore", invalid="ignore"):
            inputs = cells - self.centres
            inputs *= self.factors
        np.clip(inputs, -MAX_INPUT, MAX_INPUT, out=inputs)
        np.copyto(inputs, self.fills, where=np.isnan(inputs))
        if (is_category := self.codes != NUMBER).any():
            np.copyto(inputs, cells == self.codes, where=is_category)
        return inputs

    def raw(self, inputs: Floats) -> Floats:
        """Back to shape (rows, n_columns). A categorical column gets its strongest category."""
        X = np.full((len(inputs), self.n_columns), np.nan)
        X[:, self.sources] = self.centres + inputs / np.where(self.factors, self.factors, np.inf)
        for column in np.unique(self.sources[self.codes != NUMBER]):
            own = self.sources == column
            strongest = self.codes[own][inputs[:, own].argmax(axis=1)]
            X[:, column] = np.where(inputs[:, own].max(axis=1) > 0.5, strongest, np.nan)
        return X

    def new_categories(self, X: Floats, categorical: Bools) -> list[tuple[int, int, int]]:
        """The row, column and code of each first appearance that has room for an input."""
        found = []
        for column in np.flatnonzero(categorical):
            known = self.codes[self.sources == column]
            rows = np.flatnonzero(~np.isin(X[:, column], known) & ~np.isnan(X[:, column]))
            firsts = np.sort(rows[np.unique(X[rows, column], return_index=True)[1]])
            room = max(MAX_CATEGORIES - len(known), 0)
            found += [(int(row), int(column), int(X[row, column])) for row in firsts[:room]]
        return sorted(found)

    def with_category(self, column: int, code: int) -> Self:
        """One more input, at the end. It was 0 in all earlier rows, so what they taught holds."""
        return replace(
            self,
            sources=np.append(self.sources, column),
            codes=np.append(self.codes, code),
            centres=np.append(self.centres, 0.0),
            factors=np.append(self.factors, 0.0),
            fills=np.append(self.fills, 0.0),
        )
