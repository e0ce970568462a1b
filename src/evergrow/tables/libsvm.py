"""LIBSVM: a label, then `index:value` for each value that is not zero."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from evergrow.errors import InputError
from evergrow.tables.options import ReadOptions
from evergrow.tables.reader import Block, Reader
from evergrow.tables.source import Source

_BLOCK_CELLS = 2_000_000
_ROW = re.compile(r"\s*(?:([^\s:]+)(?!\S))?\s*(?:qid:\d+\s*)?((?:\d{1,12}:[^\s:]+(?:\s+|$))*)")


class LibsvmReader(Reader):
    """Not scikit-learn's reader, which takes a second to import, respells labels as floats and
    names no line."""

    absent_is_zero = True

    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        least, most = 1, 0
        for _, _, indices, _ in self._rows():
            least, most = min([least, *indices]), max([most, *indices])
            self.check_width(most)
        if most < least:
            raise InputError(f"{source.name} has no values")
        self._shift = 1 - least
        self.set_names(["label", *(f"feature{index}" for index in range(least, most + 1))])
        self.sample = [[row[1]] for row in islice(self._rows(), self.sample_size)]

    def _rows(self) -> Iterator[tuple[int, str, list[int], list[float]]]:
        for line, text in enumerate(self.source.lines(), 1):
            text = text.partition("#")[0]
            if line <= self.options.skip_rows or not text.strip():
                continue
            try:
                if (match := _ROW.fullmatch(text)) is None:
                    raise ValueError
                parts = match[2].replace(":", " ").split()
                row = list(map(int, parts[::2])), list(map(float, parts[1::2]))
            except ValueError:
                self.bad_row(
                    line, "not a label and index:value pairs; correct it, or pass --format"
                )
            else:
                yield line, match[1] or "", *row

    def _blocks(self, numbers: list[int], texts: list[int]) -> Iterator[Block]:
        rows = self._rows()
        width = len(self.names)
        while some := list(islice(rows, min(max(_BLOCK_CELLS // width, 8), 10_000))):
            values = np.zeros((len(some), width))
            for row, (_, _, indices, given) in zip(values, some, strict=True):
                row[np.array(indices, dtype=int) + self._shift] = given
            cells = values[:, texts].astype(str).astype(object)
            cells[:, np.equal(texts, 0)] = np.array([[row[1]] for row in some], dtype=object)
            lines = np.array([row[0] for row in some])
            if 0 in numbers:  # a regression's target
                labels = np.array([row[1] for row in some], dtype=object)
                values[:, 0] = self.parse_cells(self.parse.read, labels, [0], lines)
            yield Block(values.take(numbers, axis=1), cells, lines)
