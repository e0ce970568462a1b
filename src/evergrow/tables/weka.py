"""ARFF, dense or sparse, in the tokens that Weka reads: commas and blanks both separate."""

import re
from collections.abc import Iterator

from evergrow.errors import InputError
from evergrow.model.cells import shown
from evergrow.model.columns.times import ORDERS
from evergrow.tables.grid import Numbered, RowReader
from evergrow.tables.options import ReadOptions
from evergrow.tables.source import Source

_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,{}%]+""")
_WEIGHT = re.compile(r"[\s,}]\{\s*([^\s,{}]+)\s*\}[\s,]*(%.*)?$", re.MULTILINE)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class ArffReader(RowReader):
    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        names: list[str] = []
        self._zeros: list[str] = []  # what a sparse row leaves out
        self._declared: dict[int, set[str]] = {}
        for self._start, text in enumerate(source.lines(), 1):
            keyword, *rest = _tokens(text) or [""]
            if keyword.lower() == "@data":
                break
            if keyword.lower() != "@attribute":
                continue
            if len(rest) < 2 or rest[1].lower() == "relational":
                raise InputError(f"{self.where(self._start)}: not an attribute of a flat table")
            name, kind, *values = map(_unquoted, rest)
            if kind == "{":
                self._declared[len(names)] = {*values[:-1], ""}
            elif kind.lower() == "date" and values:
                order = re.sub("^yyyy.*|[^yMd]|(.)(?=\\1)", "", values[0]).lower()
                self.date_orders |= {len(names): order} if order in ORDERS else {}
            names.append(name)
            self._zeros.append(values[0] if kind == "{" else "" if kind.lower() == "date" else "0")
        else:
            raise InputError(f"{source.name} is not valid ARFF: it has no @data")
        self.declared_text = set(self._declared)
        self.n_added = any("{" in text and _WEIGHT.search(text) for _, text in self._lines())
        self.set_names(names + ["weight"] * self.n_added)
        self.weight_column = self.names[-1] if self.n_added else None
        self._take_sample()

    def _lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.source.lines(self._start), self._start + 1)

    def _rows(self) -> Iterator[Numbered]:
        for line, text in self._lines():
            tokens, weight = _tokens(text), "1"
            if len(tokens) > 3 and tokens[-3::2] == ["{", "}"]:
                tokens, weight = tokens[:-3], tokens[-2]
            try:
                if tokens:
                    yield line, self._cells(tokens) + [weight] * self.n_added
            except ValueError as error:
                self.bad_row(line, f"not valid ARFF ({error}); correct it, or pass --format")

    def _cells(self, tokens: list[str]) -> list[str]:
        cells = list(map(_unquoted, tokens))
        if tokens[0] == "{":
            pairs, cells = dict(zip(cells[1:-1:2], cells[2:-1:2], strict=False)), self._zeros[:]
            fits = all(index.isdecimal() and int(index) < len(cells) for index in pairs)
            if not fits or len(tokens) % 2 or tokens[-1] != "}":
                raise ValueError("bad sparse row")
            for index, cell in pairs.items():
                cells[int(index)] = cell
        if len(cells) != len(self._zeros):
            raise ValueError(f"{len(cells):,} values for {len(self._zeros):,} attributes")
        for position, values in self._declared.items():
            if cells[position] not in values:
                raise ValueError(f"bad nominal value {shown(cells[position])}")
        return cells


def _tokens(text: str) -> list[str]:
    tokens = _TOKEN.findall(text)
    return tokens[:-1] if tokens and tokens[-1].startswith("%") else tokens


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"":
        return "" if token == "?" else token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
