"""JSON Lines, and a JSON array of objects."""

import json
from collections.abc import Iterator
from typing import Any

from evergrow.errors import InputError
from evergrow.tables.grid import Numbered, RowReader
from evergrow.tables.options import ReadOptions
from evergrow.tables.source import Source

# Numbers stay as they were written, so that a label means the same as in a CSV file.
_decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode


def _flatten(value: Any, prefix: str = "") -> dict[str, str]:
    """
    >>> _flatten({"a": {"b": "1"}, "c": [None, True]})
    {'a.b': '1', 'c.0': '', 'c.1': 'True'}
    """
    cells = {}
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, dict | list):
            cells.update(_flatten(item, f"{prefix}{key}."))
        else:
            cells[f"{prefix}{key}"] = "" if item is None else str(item)
    return cells


class JsonReader(RowReader):
    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        self._is_array = next(source.chunks(), "").lstrip().startswith("[")
        self.unit = "item" if self._is_array else "line"
        self._keys: dict[str, str] = {}
        for _, cells in self._objects():  # any row may bring a new key
            self._keys.update(cells)
            self.check_width(len(self._keys))
        if not self._keys:
            raise InputError(f"{source.name} is empty")
        self.set_names(list(self._keys))
        self._take_sample()

    def _rows(self) -> Iterator[Numbered]:
        for line, cells in self._objects():
            yield line, [cells.get(key, "") for key in self._keys]

    def _objects(self) -> Iterator[tuple[int, dict[str, str]]]:
        for line, value in self._items() if self._is_array else self._lines():
            if not isinstance(value, dict):
                self.bad_row(line, "not one whole JSON object; correct it, or pass --format")
            elif set(map(type, value.values())) == {str}:
                yield line, value
            else:
                yield line, _flatten(value)

    def _lines(self) -> Iterator[tuple[int, Any]]:
        for line, text in enumerate(self.source.lines(), 1):
            if line > self.options.skip_rows and text.strip():
                try:
                    yield line, _decode(text)
                except ValueError, RecursionError:
                    yield line, None

    def _items(self) -> Iterator[tuple[int, Any]]:
        try:
            return enumerate(_decode("".join(self.source.chunks())), 1)
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"{self.source.name} is not a JSON array: {error}") from None
