"""A JSON object as a row for a model: its cells, its label, its id and the keys to hand back."""

import json
import math
from collections.abc import Callable, Collection, Container, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np

from evergrow.answering.labels import read_label
from evergrow.errors import InputError, LimitError
from evergrow.model import Batch, Model
from evergrow.model.cells import Declared, object_array, shown, spelling
from evergrow.model.columns.missing import NO_TEXT, is_marker
from evergrow.model.columns.numbers import BadCellError, read_number
from evergrow.model.columns.times import DATE, EPOCH, Times
from evergrow.model.row_weights import read_weight
from evergrow.tables.columns import ID, ROW_NUMBER, Column
from evergrow.tables.options import MAX_LINE

MAX_IGNORED = 1_000  # keys remembered as ids or free text; any more are judged anew on each line
MAX_NESTED_NAME = 1_000  # characters; each value inside repeats the name, which multiplies its size
NESTED = frozenset({dict, list})
NO_CELL = "the row has no cell to go by"
ABSENT = object()  # a line without the weight's key counts as 1, but null is a missing weight

decode = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else float(word)).decode
encode = json.JSONEncoder(allow_nan=False, default=str).encode


class Row(NamedTuple):
    """A row without cells brings the label for an earlier one with its `id`."""

    line: int
    cells: dict[str, Any]
    label: Any
    carried: dict[str, Any]
    error: str | None = None
    weight: float | None = None
    id: str | None = None
    dated: Sequence[str] = ()  # new keys whose numbers stand for dates


class RowParser:
    """Reads objects for a model. `tell` hears of each key that is left out.

    Ids are carried, with the keys in `carry`. Those in `keep` are learned though they look like
    ids, and those in `text` are categories though they look like numbers. A labelled
    line that has the model's weight column is weighed by it, unless not `weighted`.

    A row's id is under `id_key`, or else under `id`, or else it is all the ids that the row has.
    With `any_task`, an empty model's first label says whether it is to be a regression.
    """

    def __init__(
        self,
        model: Model,
        tell: Callable[[str], None],
        *,
        target: str | None = None,
        carry: Sequence[str] = (),
        keep: Sequence[str] = (),
        text: Sequence[str] = (),
        na_label: bool = False,
        weighted: bool = True,
        date_order: str | None = None,
        id_key: str | None = None,
        any_task: bool = False,
    ) -> None:
        self.text, self.na_label, keep = set(text), na_label, [*keep, *text]
        self.model, self.keep, self.tell = model, set(keep), tell
        self.target = target or model.target or ""
        if model.weight_column in (*keep, self.target):
            raise InputError(
                f"{shown(model.weight_column)} holds the weights, so it cannot be learned"
            )
        if id_key in (*model.schema.names, *keep, self.target):
            raise InputError(f"{shown(id_key)} is learned, so it cannot be the id")
        self.weight, self.weighted = model.weight_column, weighted
        for key in keep:
            model.ignored.pop(key, None)
        ids = [key for key, reason in model.ignored.items() if reason in (ID, ROW_NUMBER)]
        self.carry = list(dict.fromkeys([*ids, *carry, *([id_key] if id_key else [])]))
        self.date_order, self.id_key, self.any_task = date_order, id_key, any_task
        self._roles = {key.casefold() for key in (self.target, self.weight) if key}
        self.refresh()

    def copy(self) -> RowParser:
        """One for another thread, since parsing takes note of the keys that it leaves out."""
        other = copy(self)
        other.model = replace(self.model, ignored=dict(self.model.ignored))
        other.carry = self.carry[:]
        return other

    def refresh(self) -> None:
        """Take note of the model's columns, after it has learned."""
        self.columns = frozenset(self.model.schema.names)

    def parse(self, line: int, value: Any, labelled: bool) -> Row:
        """The row of a line's bytes or decoded value, which it takes over.

        Unless `labelled`, its label is passed over.
        """
        carried: dict[str, Any] = {}
        try:
            cells = read_json(value) if type(value) is bytes else value
            if type(cells) is not dict:
                raise InputError('a row must be a JSON object, such as {"width": 1.5}')
            if not NESTED.isdisjoint(map(type, cells.values())):
                cells = flatten(cells, {*self.columns, *self.carry, self.target, self.weight})
            if self.carry:
                carried = self._carried(cells)
                for key in carried:
                    if key not in self.columns and key.casefold() not in self._roles:
                        del cells[key]
            label = cells.pop(self.target, None)
            weight: Any = ABSENT
            dated: list[str] = []
            if not self.columns.issuperset(cells):
                if self.weight is not None:
                    weight = self._pop_weight(cells, self.weight)
                label = self._sort_other_keys(cells, label, carried, dated)
            if self.text:
                cells |= {k: spelling(cells[k]) for k in self.text if not is_null(cells.get(k))}
            labelled = labelled and not is_null(label)
            label = (
                read_label(label, self.model, self.na_label, self.any_task) if labelled else None
            )
            row_id = self.id_of(carried) if carried else None
            if not cells and (row_id is None or label is None):
                raise InputError(NO_CELL)
            weight = None if weight is ABSENT or not self.weighted else _weight(weight, label)
            return Row(line, cells, label, carried, None, weight, row_id, dated)
        except InputError as error:
            return Row(line, {}, None, carried, str(error))
        except RecursionError:
            return Row(line, {}, None, carried, "the line is nested too deeply")

    def id_of(self, cells: dict[str, Any]) -> str | None:
        """The id among a row's cells, as text in which 7 and "7" are the same."""
        keys = [key for key in self.carry if cells.get(key) not in (None, "")]
        if self.id_key is not None:
            keys = [key for key in keys if key == self.id_key]
        elif keys != ["id"]:
            named = [key for key in keys if key.casefold() == "id"]
            keys = named or sorted(key for key in keys if self.model.ignored.get(key) == ID)
        if not keys or not self.columns.isdisjoint(keys):
            return None
        return ascii([(key.casefold(), spelling(cells[key])) for key in keys])

    def batch(self, rows: Sequence[Row]) -> Batch:
        cells = [self._with_dates(row) if row.dated else row.cells for row in rows]
        batch = batch_of(cells, self.text, self.date_order)
        batch.labels = object_array([row.label for row in rows])
        if self.weight is not None and any(row.weight is not None for row in rows):
            batch.weights = np.array([1.0 if row.weight is None else row.weight for row in rows])
        return batch

    def _with_dates(self, row: Row) -> dict[str, Any]:
        keys = (key for key in row.dated if key in row.cells and key not in self.columns)
        seconds = {key: Times(DATE).read(row.cells[key]) for key in keys}
        return row.cells | {key: EPOCH + timedelta(seconds=seconds[key]) for key in seconds}

    def _pop_weight(self, cells: dict[str, Any], name: str) -> Any:
        """Remove the weight, whose key may be in another letter case as the target's may."""
        others = cells.keys() - self.columns
        found = {key: cells.pop(key) for key in sorted(others) if key.casefold() == name.casefold()}
        return found.get(name, next(iter(found.values()), ABSENT))

    def _carried(self, cells: dict[str, Any]) -> dict[str, Any]:
        carried = {key: cells[key] for key in self.carry if key in cells}
        if not {str, int}.issuperset(map(type, carried.values())):
            carried = {key: None if is_null(value) else value for key, value in carried.items()}
            try:
                encode(carried)
            except ValueError:
                raise InputError("a key to carry holds an infinite value") from None
        return carried

    def _sort_other_keys(
        self, cells: dict[str, Any], label: Any, carried: dict[str, Any], dated: list[str]
    ) -> Any:
        """Remove the keys that will not become columns; one may be the target in another case."""
        ignored, target = self.model.ignored, self.target
        for key in [key for key in cells if key not in self.columns]:
            if key.casefold() == target.casefold() and label is None:
                label = cells.pop(key)
            elif (
                key in ignored
                or key in carried
                or is_null(cells[key])
                or is_marker(cells[key], NO_TEXT)
            ):
                del cells[key]
            elif reason := self._judge(key, cells[key], dated):
                if reason in (ID, ROW_NUMBER):
                    carried[key] = cells[key]
                del cells[key]
                if len(ignored) < MAX_IGNORED or key == "id":
                    ignored[key] = reason
                    self.carry += [key] * (key in carried)
                    self.tell(f"Ignoring {shown(key)} ({reason}); --keep uses it anyway.")
        return label

    def _judge(self, key: str, cell: Any, dated: list[str]) -> str | None:
        """The reason to leave a new key out. One whose number stands for a date joins `dated`."""
        if key in self.keep or cell in (math.inf, -math.inf):  # the model refuses infinity
            return None
        column = Column(key, [spelling(cell)], missing=())
        if column.kind == DATE and not column.is_text:
            dated.append(key)
        return column.reason_to_ignore


def batch_of(cells: list[dict[str, Any]], text: Collection[str], date_order: str | None) -> Batch:
    """Cells as a file would bring them. The keys in `text` hold categories."""
    batch = Batch.from_data(cells[0] if len(cells) == 1 else cells)
    batch.from_file, batch.date_order = True, date_order
    if text and (names := batch.names):
        batch.categories = {
            j: Declared(values) if names[j] in text else values
            for j, values in batch.categories.items()
        }
    return batch


def is_null(cell: Any) -> bool:
    return cell is None or cell != cell


def _weight(cell: Any, label: Any) -> float | None:
    """A row without a label is answered whatever its weight, and keeps a good one for later."""
    with suppress(BadCellError):
        cell = read_number(cell) if type(cell) is str and not is_marker(cell) else cell
    try:
        return read_weight(cell)
    except InputError:
        if label is None:
            return None
        raise


def decoded(value: Any) -> Any:
    """A bad line stays as it is, for the parser to say what is wrong."""
    if type(value) is bytes:
        with suppress(InputError, RecursionError):
            return read_json(value)
    return value


def read_json(line: bytes) -> Any:
    if len(line) > MAX_LINE:
        raise LimitError(f"the line is longer than {MAX_LINE:,} bytes")
    try:
        return decode(line.decode().removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise InputError(f"not JSON at character {error.pos + 1}: {error.msg}") from None
    except UnicodeDecodeError:
        raise InputError("the line is not UTF-8") from None
    except ValueError:
        raise LimitError("a number has too many digits") from None


def flatten(value: Any, whole: Container[str | None], prefix: str = "") -> dict[str, Any]:
    """Nested values under the names that they have in a JSON Lines file, but for `whole` keys.

    >>> flatten({"a": {"b": 1}, "c": [2, 3], "id": [4]}, whole={"id"})
    {'a.b': 1, 'c.0': 2, 'c.1': 3, 'id': [4]}
    """
    if len(prefix) > MAX_NESTED_NAME:
        raise LimitError(f"a nested value's name is over {MAX_NESTED_NAME:,} characters")
    cells = {}
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        name = f"{prefix}{key}"
        opens = type(item) in NESTED and name not in whole
        cells.update(flatten(item, whole, f"{name}.") if opens else {name: item})
    return cells
