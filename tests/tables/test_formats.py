import gzip
import json
import subprocess
import sys
from datetime import date

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evergrow.errors import InputError
from evergrow.tables import duck, parquet

NAMES = ["a", 'b "; --', "ok", "day", "kind"]
RECORDS = [
    [1.5, "red", True, date(2024, 1, 2), 1],
    [None, "blue", False, date(2024, 1, 3), 2],
    [3.0, None, True, date(2024, 1, 4), None],
]
DAYS = [(19_724 + i) * 86_400 for i in range(3)]
ROWS = [[1.5, "red", 1, DAYS[0]], [None, "blue", 0, DAYS[1]], [3, None, 1, DAYS[2]]]


def check(table):
    assert (table.features, table.rows, table.labels) == (NAMES[:4], ROWS, ["1", "2", None])
    assert (table.ignored, list(table.layout.times)) == ({}, ["day"])


def test_parquet(tmp_path, write, read, monkeypatch):
    monkeypatch.setattr(duck, "_QUERY_COLUMNS", 2)
    path = tmp_path / "kind=9" / "d'[1].parquet"
    path.parent.mkdir()
    pq.write_table(pa.table({"other": [1]}), path.with_name("d'1.parquet"))
    pq.write_table(pa.table(dict(zip(NAMES, zip(*RECORDS, strict=True), strict=True))), path)
    check(read(path))
    check(read(write(gzip.compress(path.read_bytes()))))


def test_parquet_in_batches_with_numbers_stored_as_text(tmp_path, read, monkeypatch):
    monkeypatch.setattr(parquet, "_BLOCK_CELLS", 1)
    path, values = tmp_path / "t.parquet", [i / 4 for i in range(300)]
    texts = [str(-value) for value in values]
    texts[200] = "oops"
    pq.write_table(pa.table({"a": texts, "A": values, "kind": ["x"] * 300}), path, 70)
    with pytest.raises(InputError, match="row 201, column 'a'"):
        read(path)
    table = read(path, skip_bad_rows=True)
    assert table.features == ["a", "A"]
    assert table.rows == [[-value, value] for value in values if value != 50]


def test_workbook(tmp_path, read):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    book.active.append(["Read me first"])
    for name, records in (("Data", RECORDS), ("Bad", [*RECORDS, ["oops", *RECORDS[0][1:]]])):
        sheet = book.create_sheet(name)
        for row in ([], ["A title"], NAMES, *records):
            sheet.append([None, *row])
    book.save(path)
    check(read(path))
    check(read(path, sheet="2"))
    assert "read sheet 'Data'" in read(path).notes
    with pytest.raises(InputError, match="row 7, column 'a'"):
        read(path, sheet="bad")
    with pytest.raises(InputError, match=r"no sheet 'x'.*'Data'"):
        read(path, sheet="x")


def test_json(write, read):
    objects = [dict(zip(NAMES, record, strict=True)) for record in RECORDS]
    lines = "".join(json.dumps(item, default=str) + "\n" for item in objects)
    check(read(write(lines)))
    check(read(write(json.dumps(objects, default=str, indent=1))))
    with pytest.raises(InputError, match="line 4: not one whole JSON object"):
        read(write(lines + '{"a": 1'))


def test_json_keys_may_nest_and_come_late(write, read):
    lines = '{"kind": "x", "at": {"x": 1}}\n' * 1100 + '{"kind": "y", "late": [2.5]}\n'
    table = read(write(lines), "kind")
    assert (table.features, table.rows[-1]) == (["at.x", "late.0"], [None, 2.5])


def test_arff(write, read):
    text = (
        "% a comment\n@RELATION my data\n@attribute 'a b' integer\n@attribute grade {1,2}\n"
        "@attribute day date 'yyyy-MM-dd'\n@attribute kind {x,'y y'}\n@data\n"
        "1.5,2,2024-01-02,'y y'\n?,1,2024-01-03,x\n{2 2024-01-04}\n"
    )
    table = read(write(text))
    assert table.rows == [[1.5, "2", DAYS[0]], [None, "1", DAYS[1]], [0, "1", DAYS[2]]]
    assert table.labels == ["y y", "x", "x"]
    with pytest.raises(InputError, match=r"line 11: not valid ARFF \(bad nominal value"):
        read(write(text + "1,3,2024-01-05,x\n"))


def test_libsvm(write, read):
    text = "+1 1:0.5 3:2 \n-1 qid:4 2:1e-2 # a comment\n-1\n"
    table = read(write(text), None)
    assert (table.rows, table.labels) == (
        [[0.5, 0, 2], [0, 0.01, 0], [0, 0, 0]],
        ["+1", "-1", "-1"],
    )
    with pytest.raises(InputError, match="line 7"):
        read(write(text * 2 + "1 2:x\n"), None)
    with pytest.raises(InputError, match="limit"):
        read(write("1 99999999999:1\n"), None)


def test_reading_and_writing_import_no_data_frames(write, tmp_path):
    script = """
import sys
from evergrow.tables import open_table, open_writer
with open_writer(sys.argv[2]) as out:
    out.write({"a": [1.5, 2.5], "class": ["x", "y"]})
for path in sys.argv[1:]:
    with open_table(path) as table:
        assert len(table.read(table.layout())) == 2
print(sorted({"pandas", "pyarrow", "polars", "sklearn"} & set(sys.modules)))
"""
    paths = write("a,class\n1.5,x\n2.5,y\n"), tmp_path / "t.parquet"
    assert subprocess.check_output([sys.executable, "-c", script, *paths], text=True) == "[]\n"


def test_an_arff_date_with_its_year_first_settles_no_order_for_later_files(write, read):
    top = "@relation r\n@attribute day date yyyy-MM-dd\n@attribute kind {a,b}\n@data\n"
    assert read(write(top + "2024-03-04,a\n2024-01-02,b\n")).layout.times["day"].order is None
