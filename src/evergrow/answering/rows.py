"""One line of JSON as a row for a model: its cells, its label and the keys to hand back."""

import json
import math
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any, NamedTuple

from evergrow.errors import InputError, LimitError
from evergrow.model import Model
from evergrow.model.cells import shown, spelling
from evergrow.model.columns.missing import NO_LABEL, NO_TEXT, is_marker
from evergrow.model.columns.numbers import BadCellError, read_number
from evergrow.model.columns.times import DATE, EPOCH, Times
from evergrow.model.row_weights import read_weight
from evergrow.tables.columns import ID, ROW_NUMBER, Column
from evergrow.tables.options import MAX_LINE

MAX_IGNORED = 1_000  # keys remembered as ids or free text; any more are judged anew on each line
NESTED = frozenset({dict, list})
ABSENT = object()  # a line without the weight's key counts as 1, but null is a missing weight

decode = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else float(word)).decode
encode = json.JSONEncoder(allow_nan=False, default=str).encode


class Row(NamedTuple):
    line: int
    cells: dict[str, Any]
    label: str | None
    carried: dict[str, Any]
    error: str | None = None
    weight: float | None = None


class RowParser:
    """Reads lines for a model. `tell` hears of each key that is left out.

    Ids are carried, with the keys in `carry`. Those in `keep` are learned though they look like
    ids, and those in `text` are categories though they look like numbers. A labelled
    line that has the model's weight column is weighed by it, unless not `weighted`.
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
    ) -> None:
        self.text, self.na_label, keep = set(text), na_label, [*keep, *text]
        self.model, self.keep, self.tell = model, set(keep), tell
        self.target = target or model.target or ""
        if model.weight_column in (*keep, self.target):
            raise InputError(
                f"{shown(model.weight_column)} holds the weights, so it cannot be learned"
            )
        self.weight, self.weighted = model.weight_column, weighted
        for key in keep:
            model.ignored.pop(key, None)
        ids = [key for key, reason in model.ignored.items() if reason in (ID, ROW_NUMBER)]
        self.carry = list(dict.fromkeys([*ids, *carry]))
        self.lines, self.date_order = 0, date_order
        self.refresh()

    def refresh(self) -> None:
        """Take note of the model's columns, after it has learned."""
        self.columns = frozenset(self.model.schema.names)

    def parse(self, lines: list[bytes], labelled: bool) -> Iterator[Row]:
        """A row for each line that is not blank. Unless `labelled`, labels are passed over."""
        for line in lines:
            self.lines += 1
            if line.strip() or len(line) > MAX_LINE:
                yield self._row(line, labelled)

    def _row(self, line: bytes, labelled: bool) -> Row:
        carried: dict[str, Any] = {}
        try:
            cells = read_object(line)
            if not NESTED.isdisjoint(map(type, cells.values())):
                cells = flatten(cells, {*self.columns, *self.carry, self.target, self.weight})
            if self.carry:
                carried = self._carried(cells)
            label = cells.pop(self.target, None)
            weight: Any = ABSENT
            if not self.columns.issuperset(cells):
                if self.weight is not None:
                    weight = self._pop_weight(cells, self.weight)
                label = self._sort_other_keys(cells, label, carried)
            if self.text:
                cells |= {k: spelling(cells[k]) for k in self.text if cells.get(k) is not None}
            if not cells:
                raise InputError("the row has no cell to go by")
            label = self._label(label) if labelled else None
            if weight is ABSENT or label is None or not self.weighted:
                return Row(self.lines, cells, label, carried)
            return Row(self.lines, cells, label, carried, weight=_weight(weight))
        except InputError as error:
            return Row(self.lines, {}, None, carried, str(error))
        except RecursionError:
            return Row(self.lines, {}, None, carried, "the line is nested too deeply")

    def _pop_weight(self, cells: dict[str, Any], name: str) -> Any:
        """Remove the weight, whose key may be in another letter case as the target's may."""
        others = cells.keys() - self.columns
        found = {key: cells.pop(key) for key in sorted(others) if key.casefold() == name.casefold()}
        return found.get(name, next(iter(found.values()), ABSENT))

    def _carried(self, cells: dict[str, Any]) -> dict[str, Any]:
        carried = {key: cells[key] for key in self.carry if key in cells}
        if not {str, int}.issuperset(map(type, carried.values())):
            try:
                encode(carried)
            except ValueError:
                raise InputError("a key to carry holds an infinite value") from None
        return carried

    def _sort_other_keys(self, cells: dict[str, Any], label: Any, carried: dict[str, Any]) -> Any:
        """Remove the keys that will not become columns; one may be the target in another case."""
        ignored, target = self.model.ignored, self.target
        for key in [key for key in cells if key not in self.columns]:
            if key.casefold() == target.casefold() and label is None:
                label = cells.pop(key)
            elif (
                key in ignored
                or key in carried
                or cells[key] is None
                or is_marker(cells[key], NO_TEXT)
            ):
                del cells[key]
            elif reason := self._judge(key, cells):
                if reason in (ID, ROW_NUMBER):
                    carried[key] = cells[key]
                del cells[key]
                if len(ignored) < MAX_IGNORED:
                    ignored[key] = reason
                    self.carry += [key] * (key in carried)
                    self.tell(f"Ignoring {shown(key)} ({reason}); --keep uses it anyway.")
        return label

    def _judge(self, key: str, cells: dict[str, Any]) -> str | None:
        """The reason to leave a new key out. A number that stands for a date is made one."""
        if key in self.keep or cells[key] in (math.inf, -math.inf):  # the model refuses infinity
            return None
        column = Column(key, [spelling(cells[key])], missing=())
        if column.kind == DATE and not column.is_text:
            cells[key] = EPOCH + timedelta(seconds=Times(DATE).read(cells[key]))
        return column.reason_to_ignore

    def _label(self, label: Any) -> str | None:
        if label is None:
            return None
        if type(label) in NESTED:
            raise InputError("a label is a list or an object; each row takes one label")
        text = spelling(label).strip()
        if type(label) is float and not label.is_integer() and text not in self.model.labels.codes:
            raise InputError(f"the label {text} looks continuous; if it is a class, quote it")
        if text.lower() in NO_TEXT and text not in self.model.labels.codes:
            if text.lower() in NO_LABEL:
                return None
            if not self.na_label:
                raise InputError(
                    f"the label {shown(text)} may be a class or a missing label; send null for "
                    "no label, or pass --na-label to learn it as a class"
                )
        return text


def _weight(cell: Any) -> float:
    with suppress(BadCellError):
        cell = read_number(cell) if type(cell) is str and not is_marker(cell) else cell
    return read_weight(cell)


def read_object(line: bytes) -> dict[str, Any]:
    if len(line) > MAX_LINE:
        raise LimitError(f"the line is longer than {MAX_LINE:,} bytes")
    try:
        value = decode(line.decode().removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise InputError(f"not JSON at character {error.pos + 1}: {error.msg}") from None
    except UnicodeDecodeError:
        raise InputError("the line is not UTF-8") from None
    except ValueError:
        raise LimitError("a number has too many digits") from None
    if not isinstance(value, dict):
        raise InputError('a line must be a JSON object, such as {"width": 1.5}')
    return value


def flatten(value: Any, whole: Container[str | None], prefix: str = "") -> dict[str, Any]:
    """Nested values under the names that they have in a JSON Lines file, but for `whole` keys.

    >>> flatten({"a": {"b": 1}, "c": [2, 3], "id": [4]}, whole={"id"})
    {'a.b': 1, 'c.0': 2, 'c.1': 3, 'id': [4]}
    """
    cells = {}
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        name = f"{prefix}{key}"
        opens = type(item) in NESTED and name not in whole
        cells.update(flatten(item, whole, f"{name}.") if opens else {name: item})
    return cells
