"""Which reader a file needs. Its content decides, since names often mislead."""

import re
from pkgutil import resolve_name

from evergrow.errors import InputError
from evergrow.model.archive import begins_model
from evergrow.tables.options import ReadOptions
from evergrow.tables.reader import Reader
from evergrow.tables.source import Source

# Imported on use: most files need neither DuckDB nor calamine.
_READERS = {
    "csv": "delimited:DelimitedReader",
    "xlsx": "sheets:SheetReader",
    "parquet": "parquet:ParquetReader",
    "jsonl": "json_lines:JsonReader",
    "arff": "weka:ArffReader",
    "libsvm": "libsvm:LibsvmReader",
}
_BINARY = {b"PAR1\x15": "parquet", b"PK\3\4": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}
_FOREIGN = {
    rb"\$FL[23]": "an SPSS",
    rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01\x00": "a Stata",
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": "a SAS",
}
_PAIRS = re.compile(r"([^\s:,;]+)?(\s+qid:\d+)?((^|\s+)\d+:[-+.\deE]+)*\s*(#.*)?")


def open_reader(source: Source, options: ReadOptions) -> Reader:
    name = options.format or _guess_format(source)
    if name not in _READERS:
        raise InputError(f"--format takes one of {', '.join(_READERS)}, not {name!r}")
    reader: Reader = resolve_name(f"evergrow.tables.{_READERS[name]}")(source, options)
    is_text = name not in _BINARY.values()
    if is_text and options.encoding is None and not source.encoding.lower().startswith("utf"):
        reader.remark(f"read as {source.encoding}; --encoding chooses another")
    return reader


def _guess_format(source: Source) -> str:
    if begins_model(source.head):
        raise InputError(f"{source.name} is a model, where a table is expected")
    for magic, kind in _FOREIGN.items():
        if re.match(magic, source.head):
            raise InputError(f"{source.name} is {kind} file; save it as CSV, xlsx or Parquet")
    for magic, name in _BINARY.items():
        if source.head.startswith(magic):
            return name
    text = next(source.chunks(), "")
    if re.match(r'(\s*(#|//|```).*\n)*\s*(\[\s*)?\{\s*["}]', text):
        return "jsonl"
    if re.search(r"(?im)^[ \t]*@relation\b", text):
        return "arff"
    lines = [line.strip() for line in text.split("\n")[:50] if not line.startswith("#")]
    some = [line for line in lines if line][:5]
    if any(":" in line for line in some) and all(map(_PAIRS.fullmatch, some)):
        return "libsvm"
    return "csv"
