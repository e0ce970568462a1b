"""Workbooks: xlsx, xls and ods."""

import re
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from evergrow.errors import InputError, LimitError
from evergrow.model.cells import shown
from evergrow.tables.grid import GridReader, Numbered
from evergrow.tables.head import row_naming
from evergrow.tables.options import ReadOptions
from evergrow.tables.source import Source
from evergrow.tables.wording import listing

_TOP = 50  # rows, among which a header is looked for
_SMALL_AREA = 2_000_000  # cells, of which calamine allocates every one between the corners
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')


class SheetReader(GridReader):
    unit = "row"

    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        try:
            with (path := source.plain_path()).open("rb") as file:
                self._refuse_stray_cells(path)
                self._sheet = self._choose(CalamineWorkbook.from_filelike(file))
        except (CalamineError, zipfile.BadZipFile) as error:
            raise InputError(
                f"cannot read {source.name} as a workbook ({shown(str(error))}); "
                "if it is an archive of several files, unpack it"
            ) from None
        self._read_head()
        self.allow_mixed_decimals()  # for numbers stored as text

    def _refuse_stray_cells(self, path: Path) -> None:
        """A sheet may span no more cells than it has bytes, unless it is small."""
        if not self.source.head.startswith(b"PK"):
            return
        with zipfile.ZipFile(path) as book:
            for part in (p for p in book.infolist() if "worksheets/" in p.filename):
                most = max(_SMALL_AREA, part.file_size)
                with book.open(part) as sheet:
                    top = sheet.read(1 << 12)
                    if 0 < _area(_DIMENSION.findall(top)) <= most:
                        continue
                    cells = _FILLED.findall(top + sheet.read())
                if _area(cells) > most:
                    raise LimitError(
                        f"{self.source.name} has a stray cell far from its table, at or near "
                        f"{b''.join(cells[-1]).decode()}; delete it, or save the table as CSV"
                    )

    def _choose(self, book: CalamineWorkbook) -> CalamineSheet:
        """The sheet asked for, or else the first visible one that holds a table."""
        names, wanted = book.sheet_names, self.options.sheet
        load = partial(book.get_sheet_by_name, load_merged_cells=False)
        if wanted is not None:
            known = {str(number): name for number, name in enumerate(names, 1)}
            known |= {name.casefold(): name for name in names}
            if wanted.casefold() not in known:
                raise InputError(
                    f"{self.source.name} has no sheet {shown(wanted)}; it has {listing(names)}"
                )
            return load(known[wanted.casefold()])
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        tables = (s for s in map(load, visible) if s.width > 1 and s.height > 1)
        if name := self.options.header_has:  # a sheet of notes may list it too, but is shorter
            longest = sorted(tables, key=lambda sheet: -sheet.height)
            tables = (s for s in longest if row_naming(s.to_python(nrows=_TOP), name) is not None)
        sheet = next(tables, None) or load(names[0])
        if len(names) > 1:
            self.remark(
                f"read sheet {shown(sheet.name)} of {listing(names)}; --sheet chooses another"
            )
        return sheet

    def _raw_rows(self) -> Iterator[Numbered]:
        if self._sheet.end is None:
            return
        for line, row in enumerate(self._sheet.iter_rows(), 1):
            self.source.progress = line / (self._sheet.end[0] + 1)
            yield line, [self._text(cell) for cell in row]

    def _text(self, cell: Any) -> str:
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", self.options.decimal or ".")
        return str(cell)


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    """From A1 to the furthest of some column letters and row numbers."""
    letters = max((column for column, _ in cells), key=lambda c: (len(c), c), default=b"")
    width = sum((letter - ord("@")) * 26**power for power, letter in enumerate(letters[::-1]))
    return width * max((int(row) for _, row in cells), default=0)
