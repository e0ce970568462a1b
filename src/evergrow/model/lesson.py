"""A batch that has passed every check and is ready to be learned. Making one changes nothing."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from evergrow.arrays import Bools, Floats, Ints
from evergrow.errors import InputError
from evergrow.learners.base import Labels
from evergrow.model.batch import Batch
from evergrow.model.cells import first_rows, text_bytes
from evergrow.model.classes import Classes, LabelCase
from evergrow.model.growth import Growth
from evergrow.model.limits import MAX_MAGNITUDE, within_range
from evergrow.model.matching import SAME, Match, refuse_misspelling
from evergrow.model.schema import Schema, out_of_range


@dataclass(frozen=True, slots=True)
class Changes:
    """What learning a batch did, for telling the user."""

    rows: int = 0
    skipped: int = 0  # rows without a label
    new_classes: tuple[object, ...] = ()
    new_columns: tuple[str, ...] = ()
    absent_columns: tuple[str, ...] = ()
    case_matched: Mapping[str, str] = field(default_factory=dict)  # the batch's name: the model's
    full_columns: tuple[str, ...] = ()  # had a category for which there was no room

    def then(self, later: Changes) -> Changes:
        return Changes(
            self.rows + later.rows,
            self.skipped + later.skipped,
            self.new_classes + later.new_classes,
            self.new_columns + later.new_columns,
            tuple(dict.fromkeys(self.absent_columns + later.absent_columns)),
            {**self.case_matched, **later.case_matched},
            tuple(dict.fromkeys(self.full_columns + later.full_columns)),
        )


@dataclass(slots=True)
class Lesson:
    schema: Schema
    classes: Classes
    match: Match
    labelled: Bools  # which rows of the original batch have a label, and a weight above 0
    batch: Batch  # those rows
    codes: Ints
    X: Floats | None  # None for a sparse batch, which is encoded a block at a time
    overheads: dict[int, int]  # row: the bytes of names and labels to reckon with from there on
    changes: Changes
    crowded: int | None = None  # the first row of the original batch whose category has no room
    dated: int | None = None  # the first one, after others, that makes a column one of dates

    @property
    def y(self) -> Labels:
        """What the learner is given."""
        if not len(self.codes) or self.batch.labels is None:
            return self.codes
        return self.classes.to_learn(self.batch.labels, self.codes)

    def pieces(
        self, cuts: Ints | None = None
    ) -> Iterator[tuple[int, Floats, Labels, Floats | None]]:
        """The first row, matrix, labels and weights of each run of rows between cuts."""
        weights, y = self.batch.weights, self.y
        edges = sorted({0, len(self.codes), *(() if cuts is None else cuts.tolist())})
        for start, stop in pairwise(edges):
            if self.X is not None:
                run = slice(start, stop)
                yield start, self.X[run], y[run], None if weights is None else weights[run]
                continue
            for block in self.batch.take(slice(start, stop)).blocks():
                some = y[start : start + len(block)]
                yield start, self.schema.encode(block, self.match), some, block.weights
                start += len(block)


def prepare(
    batch: Batch,
    schema: Schema,
    classes: Classes,
    ignored: Container[str],
    label_case: LabelCase,
    confirm_columns: bool,
    in_turn: bool = False,
) -> Lesson:
    grown_classes, codes, n_present = encode_labels(batch, classes, label_case)
    grown, match, found = _match_columns(batch, schema, ignored)
    if not (confirm_columns or batch.from_dict):
        refuse_misspelling(found, batch)
    labelled = (codes >= 0) & bool(grown.names)
    if not labelled.any():
        nothing = Changes(skipped=n_present)
        return Lesson(schema, classes, SAME, labelled, batch, codes[:0], None, {}, nothing)
    if not labelled.all():
        batch, codes = batch.take(labelled), codes[labelled]

    start = grown.n_bytes + classes.n_bytes
    growth = Growth(grown, batch, match, in_turn)
    grown, batch = growth.schema, growth.batch
    if len(grown_classes) > len(classes):
        present, rows = first_rows(codes, len(grown_classes))
        growth.added += [
            (row, text_bytes(grown_classes.learned[code]))
            for code, row in zip(present.tolist(), rows.tolist(), strict=True)
            if code >= len(classes)
        ]
    if batch.sparse:
        _check_sparse(batch)
    X = None if batch.sparse else grown.encode(batch, match)
    changes = Changes(
        rows=len(codes),
        skipped=n_present - len(codes),
        new_classes=tuple(grown_classes.by_code[len(classes) : len(grown_classes)].tolist()),
        new_columns=found.new if schema.names else (),
        absent_columns=found.absent,
        case_matched=found.case_matched,
        full_columns=tuple(grown.names[j] for j in growth.crowded),
    )
    overheads = _overheads(schema.n_bytes + classes.n_bytes, start, growth.added)
    stops = [
        np.flatnonzero(labelled).item(min(rows)) if rows else None
        for rows in (list(growth.crowded.values()), list(filter(None, growth.dated)))
    ]
    return Lesson(
        grown, grown_classes, match, labelled, batch, codes, X, overheads, changes, *stops
    )


def encode_labels(
    batch: Batch, classes: Classes, label_case: LabelCase
) -> tuple[Classes, Ints, int]:
    """The classes with any new ones, each row's code, and how many rows have a weight above 0.

    The code is -1 for a row without a label, and for one of weight 0, which brings no class.
    """
    if batch.labels is None:
        raise InputError("learning requires y to be passed, but the target y is None")
    if batch.weights is None:
        return *classes.encode(batch.labels, batch.from_file, label_case), len(batch)
    present, codes = batch.weights > 0, np.full(len(batch), -1)
    classes, codes[present] = classes.encode(batch.labels[present], batch.from_file, label_case)
    return classes, codes, int(present.sum())


def rounded_overhead(n_bytes: int) -> int:
    """Rounded up by at most an eighth, so that it seldom changes as categories arrive."""
    step = max(512, 1 << max(0, n_bytes.bit_length() - 4))
    return -(-n_bytes // step) * step


def _match_columns(
    batch: Batch, schema: Schema, ignored: Container[str]
) -> tuple[Schema, Match, Match]:
    """The schema with the batch's new columns, the match with it, and the match before."""
    if batch.names is None and not schema.names:
        names = [f"x{j}" for j in range(batch.values.shape[1])]
        return schema.with_columns(names, named=False), SAME, SAME
    found = schema.match(batch, ignored)
    if not found.new:
        return schema, found, found
    grown = schema.with_columns(found.new, named=schema.named)
    return grown, grown.match(batch, ignored), found


def _overheads(before: int, total: int, added: list[tuple[int, int]]) -> dict[int, int]:
    """The rows at which the learner must hear of a new overhead, the same in any chunking."""
    overheads = {}
    current = rounded_overhead(before)
    for row, n_bytes in sorted([(0, 0), *added]):
        total += n_bytes
        if rounded_overhead(total) != current:
            current = overheads[row] = rounded_overhead(total)
    return overheads


def _check_sparse(batch: Batch) -> None:
    cells = np.asarray(batch.values.data)
    if not within_range(cells):
        at = np.argmax(np.abs(cells) > MAX_MAGNITUDE)
        j = batch.values.indices[at]  # type: ignore[attr-defined]
        raise out_of_range(cells[at], f"x{j}" if batch.names is None else batch.names[j])
