"""What a batch adds to a schema: the kinds of its empty columns, and new categories."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evergrow.errors import InputError
from evergrow.model.batch import Batch
from evergrow.model.cells import Declared, shown
from evergrow.model.columns.categories import Categories, size_of
from evergrow.model.columns.kinds import CATEGORY, FIRST_VALUES, NUMBER, is_code, judge
from evergrow.model.columns.missing import NO_LABEL, is_marker
from evergrow.model.columns.reading import ADVICE, as_categories, cells_of, first_cells, order_in
from evergrow.model.columns.times import DATE, Times
from evergrow.model.inputs import as_codes
from evergrow.model.matching import Match
from evergrow.model.schema import Schema


@dataclass(slots=True)
class Growth:
    """The schema once a batch is learned, and the rows at which it changes.

    `in_turn` is for rows that must teach the same in any chunking, as opposed to a whole table.
    """

    schema: Schema
    batch: Batch
    match: Match
    in_turn: bool
    added: list[tuple[int, int]] = field(default_factory=list)  # a row, and the bytes it brings
    crowded: dict[int, int] = field(default_factory=dict)  # a column: its first row without room
    dated: list[int] = field(default_factory=list)  # the first row of each new date column

    def __post_init__(self) -> None:
        if self.schema.undecided:
            self._decide_kinds()
        for j, times in self.schema.times.items():
            unordered = times == Times(DATE) and (at := self.match.position(j)) >= 0
            if unordered and (order := order_in(self.batch, at)):
                self.schema = self.schema.with_times(j, Times(DATE, order))
        if self.schema.categories:
            self._add_categories()

    def _decide_kinds(self) -> None:
        batch, source = self.batch, self.match.source
        columns = np.array(sorted(self.schema.undecided))
        positions = columns if source is None else source[columns]
        decided = positions >= 0
        if not batch.sparse and decided.any():
            # The first row nearly always decides, which saves a pass over the whole batch.
            unsure = decided & np.isnan(batch.values[0, positions])
            decided[unsure] = ~np.isnan(batch.values[:, positions[unsure]]).all(axis=0)
        schema, categories = self.schema, dict(self.schema.categories)
        for i in np.flatnonzero(np.isin(positions, [*batch.categories, *batch.times])).tolist():
            j, at = columns.item(i), positions.item(i)
            kind = batch.times[at].kind if at in batch.times else self._kind(at, schema.names[j])
            decided[i] = kind is not None
            if kind == CATEGORY:
                categories[j] = Categories()
            elif kind not in (None, NUMBER):
                schema = schema.with_times(j, Times(str(kind)))
        if decided.any():
            undecided = frozenset(columns[~decided].tolist())
            self.schema = replace(schema, categories=categories, undecided=undecided)

    def _kind(self, at: int, name: str) -> str | None:
        """None while the column has only markers such as NA, which suit any kind.

        A smaller chunk may judge otherwise, but is then refused at the first cell that does not
        fit. So no two chunkings give different models.
        """
        values, indices = cells_of(self.batch, at)
        if isinstance(values, Declared):
            return CATEGORY if (indices >= 0).any() else None
        codes = as_codes(indices)
        rows = np.flatnonzero(~np.array([*map(is_marker, values), True])[codes])[:FIRST_VALUES]
        if not len(rows):
            return None
        cells = [values[code] for code in codes[rows].tolist()]
        coded = any(map(is_code, cells[:1] if self.in_turn else cells))
        kind = CATEGORY if coded else judge(cells)
        if kind == DATE:
            self.dated.append(rows.item(0))
        if kind == CATEGORY:
            _refuse_mixture(cells, name)
            if self.in_turn and rows[0]:  # a smaller chunk has learned these markers as missing
                self.batch = replace(self.batch, values=self.batch.values.copy())
                self.batch.values[: rows[0], at] = np.nan
        return kind

    def _add_categories(self) -> None:
        schema = self.schema
        # In the order of the rows, so that room runs out at the same place in any chunking.
        arrivals = sorted(arrival for j in schema.categories for arrival in self._arrivals(j))
        grown: dict[int, Categories] = {}
        room = schema.budget - schema.category_bytes
        for row, j, value, fold_case in arrivals:
            known = grown.get(j, schema.categories[j])
            if not known.is_new(value, fold_case):
                continue
            if (size := size_of(value)) <= room:
                grown[j], room = known.adding(value), room - size
                self.added.append((row, size))
            elif size <= schema.spare:  # for a longer one, making room would not help
                self.crowded.setdefault(j, row)
        if grown:
            self.schema = replace(schema, categories=schema.categories | grown)

    def _arrivals(self, j: int) -> list[tuple[int, int, Any, bool]]:
        """The values of a text column that are new, each with its first row."""
        if (at := self.match.position(j)) < 0:
            return []
        known = self.schema.categories[j]
        values, indices = as_categories(self.batch, at, self.schema.names[j], known)
        if None not in map(known.code_of, values):
            return []
        # A whole table shows whether its spellings differ on purpose, and so does a dtype.
        fold_case = self.in_turn and (self.batch.from_file or not isinstance(values, Declared))
        return [
            (row, j, values[index], fold_case)
            for index, row in first_cells(values, indices)
            if known.is_new(values[index], fold_case) and not is_marker(values[index], NO_LABEL)
        ]


def _refuse_mixture(cells: list[Any], name: str) -> None:
    words = [cell for cell in cells if isinstance(cell, str)]
    if 0 < len(words) < len(cells):
        raise InputError(
            f"column {shown(name)} mixes numbers or dates with the text {shown(words[0])}; {ADVICE}"
        )
