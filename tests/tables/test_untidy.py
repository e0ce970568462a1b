"""Files that were once misread."""

import random
import re
import unicodedata
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evergrow.errors import InputError, LimitError
from evergrow.model import Batch, Model
from evergrow.tables import open_table

BODY = "".join(f"{i % 7}.5,{i % 4},{'ab'[i % 2]}\n" for i in range(30))


def column(name, cells):
    return f"{name},x,y\n" + "".join(f"{c},{i % 7}.5,{'ab'[i % 2]}\n" for i, c in enumerate(cells))


@pytest.mark.parametrize(
    ("name", "form", "n_values", "n_rows"),
    [("town", "T{}", 700, 3000), ("town", "T{}", 8000, 25_000), ("shop_id", "{}", 400, 4000)],
)
def test_values_that_repeat_are_categories(write, read, name, form, n_values, n_rows):
    cells = map(form.format, random.Random(0).choices(range(n_values), k=n_rows))
    assert read(write(column(name, cells))).layout.text_columns == {name}


def test_values_that_never_repeat_are_ids_and_no_classes(write, read):
    path = write(column("code", (f"T{i * 7}" for i in range(1500))))
    assert read(path).ignored == {"code": "id"}
    with pytest.raises(InputError, match="looks like an id"):
        read(path, "code")


def test_na_is_a_category_where_gaps_are_empty(write, read):
    def cells(*values, **options):
        table = read(write(column("region", values)), **options)
        return [row[0] for row in table.rows[-3:]], table.notes

    assert cells("EU", "NA", "") == (["EU", "NA", None], "")
    assert cells("EU", "NA", "AS") == (["EU", None, "AS"], "")
    late = ["EU", "NA"] * 600 + [""]
    assert "--keep makes NA a category" in cells(*late)[1]
    assert cells(*late, keep=["region"]) == (["EU", "NA", None], "")


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize(
    "end", ["3.4,1.5,Mean\n", "Average,1.5,\n", "9,9,Total\n3,1,Mean\n1,1,SD\n"]
)
def test_summaries_at_the_end_are_skipped(write, read, end):
    table = read(write(f"a,b,kind\n{BODY}{end}"))
    assert (len(table.rows), "totals: line" in table.notes) == (30, True)


def test_a_date_may_be_declared_missing(write, read):
    path = write(column("day", ["1970-01-02", "1900-01-01"]))
    assert [row[0] for row in read(path, missing=("1900-01-01",)).rows] == [86_400, None]


def test_a_class_may_be_called_average(write, read):
    path, model = write(f"a,b,kind\n1,1,average\n{BODY}2,2,average\n"), Model.create("elm")
    with open_table(path) as table:
        model.fit(table.batches(layout := table.layout("kind")))
        layout.record(model)
    assert model.rows_learned == 32
    assert read(write("a,b,kind\n1,1,a\n2,2,average\n"), model=model).labels == ["a", "average"]


def test_oranges_rows_of_types_and_roles_are_skipped(write, read):
    text = "hue\tsize\tok\ndiscrete\td\td\n\tignore\tclass\n" + "red\tbig\tyes\nblue\tlow\tno\n" * 6
    table = read(write(text))
    assert (table.labels, "line 3" in table.notes) == (["yes", "no"] * 6, True)


def test_labels_that_look_alike(write, read):
    twice = unicodedata.normalize("NFD", "thé")
    table = read(write(f"x,y\n1.5,{twice}\n2.5,thé\n3.5,ok\n4.5,ok.\n"))
    assert table.labels == ["thé", "thé", "ok", "ok."]
    assert "'ok' and 'ok.'" in table.notes


@pytest.mark.parametrize(
    ("words", "encoding"),
    [("léger sévère", "cp1252"), ("łagodny ciężki", "cp1250"), ("лёгкий тяжёлый", "cp1251")],
)
def test_old_encodings_among_many_numbers(write, read, words, encoding):
    labels = words.split() * 100
    text = "x,y\n" + "".join(f"{i / 7},{label}\n" for i, label in enumerate(labels))
    assert read(write(text.encode(encoding))).labels == labels


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("cell", ["+-1", "nan(1)", "NaN(x)", "1_0", "0x10", "1e", "1d3", "- 1 1"])
def test_no_size_of_file_makes_a_number_of_a_typo(write, read, cell):
    with pytest.raises(InputError, match="line 1502, column 'a'"):
        read(write(f"a,b,kind\n{BODY * 50}{cell},1,a\n"))


@pytest.mark.parametrize(
    ("start", "name"),
    [
        (b"$FL2@(#) data", "SPSS"),
        (b"<stata_dta><header>", "Stata"),
        (b"\x72\x02\x01\0", "Stata"),
        (bytes(12) + b"\xc2\xea\x81\x60", "SAS"),
    ],
)
def test_files_of_other_programs_are_named(write, read, start, name):
    with pytest.raises(InputError, match=f"{name} file; save it as CSV"):
        read(write(start + bytes(99)))


def test_parquet_with_nested_columns_codes_and_durations(tmp_path, read):
    for unit, count in (("s", 1), ("ms", 10**3), ("us", 10**6), ("ns", 10**9)):
        columns = {
            "tags": [["a"], ["b", "c"]],
            "place": [{"x": 1}, {"x": 2}],
            "zip": ["10", "01"],
            "stay": pa.array([90 * count, 100_000 * count], pa.duration(unit)),
            "y": ["a", "b"],
        }
        pq.write_table(pa.table(columns), tmp_path / "t.parquet")
        assert read(tmp_path / "t.parquet").rows == [
            ["[a]", "{'x': 1}", "10", 90],
            ["[b, c]", "{'x': 2}", "01", 100_000],
        ]


def test_parquet_folders_give_columns(tmp_path, read):
    sites = ["7", "a b", None]
    rows = {"x": [0.5, 1.5, 2.5], "y": [*"aba"], "site": sites, "day": ["1970-01-02"] * 3}
    pq.write_to_dataset(pa.table(rows), tmp_path, partition_cols=["site", "day"])
    table = read(tmp_path / "**" / "*.parquet")
    assert table.features == ["x", "site", "day"]
    assert sorted(table.rows) == [[i + 0.5, site, 86_400] for i, site in enumerate(sites)]


def test_arff_as_weka_reads_it(write, read):
    text = (
        "@relation r\n@attribute 'it\\'s' real\n@attribute area {EU, NA, 'a,b'}\n"
        '@attribute day date "MM/dd/yyyy"\n@attribute y {p,q}\n@data\n'
        "1.5\tNA 01/02/1970 p, {3} % seen\n2.5,'a,b',?,q,\n{0 3.5, 3 q}, {0.5}\n"
    )
    with open_table(write(text)) as table:
        assert table.read(table.layout("last")).weights.tolist() == [3, 1, 0.5]
    table = read(write(text + "1,EU,?,p,q\n"), skip_bad_rows=True)
    assert table.features == ["it's", "area", "day"]
    assert table.rows == [[1.5, "NA", 86_400], [2.5, "a,b", None], [3.5, "EU", None]]
    assert "bad rows: line 10" in table.notes


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_the_target_shows_the_sheet_and_the_header(tmp_path, read):
    rows, path = [[i % 3, i / 4, i % 5 / 2, i % 2] for i in range(12)], tmp_path / "t.xlsx"
    data = [["lot", "mass", "size", "sort"], *rows]
    about = [["Column", "Meaning"], ["sort", "what it is"], ["mass", "in grams"]]
    for sheets in ({"About": about, "Data": data}, {"Data": [[None, 1, 2, 3], *data]}):
        workbook(path, **sheets)
        assert read(path, "sort").rows == [row[:3] for row in rows]


def test_a_stray_cell_far_from_the_table_is_refused(tmp_path, read):
    path = tmp_path / "t.xlsx"
    book = workbook(path, Data=[["x", "y"], [1.5, "a"], [2.5, "b"]])
    book.active["Z1048576"].number_format = "0.0"  # a format alone takes no room
    book.save(path)
    assert read(path).labels == ["a", "b"]
    with zipfile.ZipFile(path) as short, zipfile.ZipFile(tmp_path / "long.xlsx", "w") as long:
        for part in short.namelist():  # other writers close an empty cell with a tag of its own
            long.writestr(part, re.sub(rb"(<c [^>]*)/>", rb"\1></c>", short.read(part)))
    assert read(tmp_path / "long.xlsx").labels == ["a", "b"]
    book.active["Z1048576"] = " "
    book.save(path)
    with pytest.raises(LimitError, match=r"stray cell.*Z1048576"):
        read(path)


@pytest.mark.parametrize("freq", ["Y", "Y-JUN", "Q", "Q-NOV", "2M", "W", "W-WED", "D", "h", "min"])
def test_periods_are_their_first_moments_in_parquet_and_in_frames(tmp_path, read, freq):
    periods = pd.PeriodIndex(["2024-03-05 10:11", None, "1961-11-30"], freq=freq)
    frame = pd.DataFrame({"when": periods, "y": [*"aba"]})
    frame.to_parquet(tmp_path / "t.parquet")
    expected = [periods[0].start_time.timestamp(), None, periods[2].start_time.timestamp()]
    assert [row[0] for row in read(tmp_path / "t.parquet").rows] == expected
    assert Batch.from_data(frame).values[::2, 0].tolist() == expected[::2]


def test_a_value_is_not_taken_for_a_name_that_is_a_number(write, read):
    model = Model.create("elm")
    model.fit([Batch.from_data(pd.DataFrame({"0": [1.5, 2], "1": [3, 4]}), ["a", "b"])])
    table = read(write("2.5,3\n0,7\n3.5,4\n"), model=model, labelled=False)
    assert table.rows == [[2.5, 3], [0, 7], [3.5, 4]]


def test_a_row_with_several_bad_cells_is_skipped_once(write, read):
    rows = "".join(f"{i}.5,2024-01-{i + 1:02},{'ab'[i % 2]}\n" for i in range(28))
    table = read(write(f"x,day,y\n{rows}oops,2024-02-31,a\n"), skip_bad_rows=True)
    assert (len(table.rows), table.skipped) == (28, 1)
