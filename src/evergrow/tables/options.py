"""What a user may say about a file, and the limits on what is read."""

from dataclasses import dataclass

from evergrow.errors import InputError
from evergrow.model.columns.times import ORDERS

MAX_COLUMNS = 250_000
MAX_LINE = 16_000_000  # characters

WHITESPACE = " "  # as a delimiter: any run of spaces and tabs


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """How to read a table. Whatever is left at None is worked out from the file."""

    format: str | None = None  # csv, xlsx, parquet, jsonl, arff or libsvm
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_rows: int = 0
    sheet: str | None = None  # a name, or a position from 1
    missing: tuple[str, ...] = ()  # more spellings of a missing cell
    na_label: bool = False  # NA in the target column is a class
    pad_rows: bool = False  # cells absent from the end of a row are missing
    skip_bad_rows: bool = False
    date_order: str | None = None  # dmy, mdy or ymd
    header_has: str | None = None  # a name that shows which sheet and row hold the header

    def __post_init__(self) -> None:
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"--delimiter takes a character, tab or space, not {self.delimiter!r}")
        if self.date_order not in (None, *ORDERS):
            raise InputError(f"--date-order takes dmy, mdy or ymd, not {self.date_order!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes '.' or ',', not {self.decimal!r}")
