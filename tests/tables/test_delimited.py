import bz2
import gzip
import io
import lzma
import sys
import zipfile
from dataclasses import replace

import pytest

from evergrow.errors import InputError, LimitError
from evergrow.tables import delimited, expand, open_table
from evergrow.tables.bulk import BulkParser
from evergrow.tables.grid import RowReader
from evergrow.tables.options import MAX_COLUMNS, MAX_LINE

CLEAN = "a,b,c,kind\n1.5,20,3,x\n2.5,,4,y y\n-3.5,1200,5,x\n0.25,7,6,y y\n"
ROWS = [[1.5, 20, 3], [2.5, None, 4], [-3.5, 1200, 5], [0.25, 7, 6]]
LABELS = ["x", "y y", "x", "y y"]


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("table.csv", data)
    return buffer.getvalue()


SAVED = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "european thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "currency": CLEAN.replace("1200", '"$1,200.00"').replace("-3.5", "(3.5)"),
    "percent and minus": CLEAN.replace("0.25", "25%").replace("-", "\u2212"),
    "pipes": CLEAN.replace(",", "|"),
    "padded": CLEAN.replace(",", " , "),
    "quote after a space": CLEAN.replace("y y", ' "y y"'),
    "single quotes": CLEAN.replace("y y", "'y y'"),
    "spaces": CLEAN.replace("y y", '"y y"').replace(",,", ",?,").replace(",", "   "),
    "NA": CLEAN.replace(",,", ",NA,"),
    "dash": CLEAN.replace(",,", ",-,"),
    "titles": "Results, spring 2024\n\nExported by the lab\n" + CLEAN,
    "padded titles": "Results,,,\nYear:,2024,,\n,,,\n" + CLEAN,
    "comments": "# made by hand\n" + CLEAN.replace("-3.5", "# day two\n-3.5"),
    "numpy header": "# " + CLEAN,
    "excel hint": "sep=,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n2.5", "\n\n,,,\n2.5") + "\n\n",
    "footer": CLEAN + "Source: the lab,,,\n",
    "units": CLEAN.replace("kind\n", "kind\ncm,kg,-,\n"),
    "totals": CLEAN + "Total,1227,18,\n",
    "a decimal mark for each column": CLEAN.replace(",", ";")
    .replace(".", ",")
    .replace(";7", ";7.0"),
    "full-width digits": CLEAN.replace("1.5", "\uff11\uff0e\uff15"),
    "repeated header": CLEAN.replace("-3.5", "a,b,c,kind\n-3.5"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing delimiter in rows": CLEAN.replace("x\n", "x,\n").replace("y\n", "y,\n"),
    "margin": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "name on two lines": CLEAN.replace("a,b", '"a\n",b'),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(CLEAN),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
@pytest.mark.usefixtures("either_size")
def test_a_file_as_people_save_it_reads_as_the_clean_one(write, read, content):
    table = read(write(content))
    assert (table.features, table.rows, table.labels) == (["a", "b", "c"], ROWS, LABELS)
    assert not table.ignored


def test_skipped_lines_are_reported(write, read):
    notes = read(write("Title\n" + CLEAN + ",,,\na,b,c,kind\nThe end\n")).notes
    for expected in ("above line 2", "empty rows: line 7", "header: line 8", "comments: line 9"):
        assert expected in notes


@pytest.mark.parametrize("target", ["first", "1", "column1"])
def test_a_headerless_file_names_its_target_by_position(write, read, target):
    table = read(write("x,1.5,2\ny,2.5,3\nx,3.5,4\n"), target)
    assert (table.labels, table.features) == (["x", "y", "x"], ["column2", "column3"])


@pytest.mark.parametrize("header", ["0,1,2,3", "400,410,425,class", "2019,2020,2021,kind"])
@pytest.mark.usefixtures("either_size")
def test_names_may_be_numbers(write, read, header):
    body = "".join(f"{i % 7}.5,{i % 3}.1,{i % 5}.2,{'xy'[i % 2]}\n" for i in range(30))
    table = read(write(f"{header}\n{body}" * 2))
    assert (table.features, len(table.rows)) == (header.split(",")[:3], 60)


def test_a_table_of_words_with_and_without_a_header(write, read):
    body = "red,big,yes\nblue,small,no\nred,small,no\nblue,big,yes\n"
    assert len(read(write(body)).rows) == len(read(write("hue,size,ok\n" + body)).rows) == 4


def test_one_decimal_comma_a_row_is_no_delimiter(write, read):
    assert read(write("1,5;red;x\n2,5;blue;y\n")).rows == [[1.5, "red"], [2.5, "blue"]]


def test_a_header_may_lack_the_first_name(write, read):
    table = read(write("a,b\nx,1.5,2\ny,2.5,3\n"), "first")
    assert (table.features, table.labels) == (["a", "b"], ["x", "y"])


def test_a_doubled_tab_is_alignment_only_where_the_row_is_too_long(write, read):
    body = "1.5\t2\tx\n" * 20
    table = read(write(f"a\tb\tkind\n{body}2.5\t\t3\ty\n3.5\t\ty\n"))
    assert table.rows[-2:] == [[2.5, 3], [3.5, None]]


@pytest.mark.usefixtures("either_size")
def test_a_row_of_totals_is_no_class_but_a_class_may_be_called_total(write, read):
    start = "kind,a\n" + "partial,1.5\n" * 1100
    table = read(write(start + "Total,1650\n"), "kind")
    assert set(table.labels) == {"partial"}
    assert "totals: line 1102" in table.notes
    assert read(write(start + "total,2.5\n" * 3), "kind").labels.count("total") == 3


@pytest.mark.parametrize("target", ["kind", None])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_large_clean_file_needs_no_slower_parser(write, monkeypatch, delimiter, target):
    monkeypatch.setattr(delimited, "_LARGE_FILE", 0)
    monkeypatch.delattr(BulkParser, "_with_numpy")
    monkeypatch.delattr(RowReader, "_gather")
    text = CLEAN.replace(",", delimiter).replace(".", "," if delimiter == ";" else ".")
    with open_table(write(text)) as table:
        assert table.read(replace(table.layout("kind"), target=target)).values[2, 0] == -3.5


def test_repeated_names_are_numbered_and_reported(write, read):
    table = read(write("a,a,kind\n1,2,x\n3,4,y\n"))
    assert table.features == ["a", "a.1"]
    assert "'a.1'" in table.notes


@pytest.mark.parametrize("position", [0, 1500])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1.5,2x,7,a", "column 'b': '2x' is not a number"),
        ("#DIV/0!,2,7,a", "column 'a': '#DIV/0!' is not a number"),
        ("1.5,1_0,7,a", "column 'b': '1_0' is not a number"),
        ("1.5,inf,7,a", "column 'b': .*infinite"),
        ('"1,5",2,7,a', "column 'a': '1,5' does not use the decimal mark"),
        ("1.5,2,a", "3 cells where the table has 4"),
        ("1.5,2,7,a,extra", "5 cells where the table has 4"),
    ],
)
@pytest.mark.usefixtures("either_size")
def test_a_bad_row_is_refused_by_line_or_skipped_on_request(write, read, position, row, message):
    lines = [f"{i % 17}.5,{i % 13},{i % 3},{'ab'[i % 2]}" for i in range(1500)]
    lines.insert(position, row)
    path = write("a,b,c,kind\n" + "\n".join(lines))
    with pytest.raises(InputError, match=rf"line {position + 2}\b.*{message}.*--skip-bad-rows"):
        read(path)
    table = read(path, skip_bad_rows=True)
    assert (len(table.rows), table.skipped) == (1500, 1)
    assert f"bad rows: line {position + 2}" in table.notes


def test_a_typo_does_not_make_the_first_row_a_header(write, read):
    with pytest.raises(InputError, match="line 1, column 'column2'"):
        read(write("1.5,2x,3,a\n" + "2.5,3,4,a\n3.5,4,5,b\n" * 5))


def test_short_rows_are_padded_on_request(write, read):
    assert read(write(CLEAN + "9,8,7\n"), pad_rows=True).labels == [*LABELS, None]


def test_a_fraction_after_many_whole_numbers_is_kept(write, read):
    assert read(write("a,kind\n" + "1,yes\n2,no\n" * 2000 + "2.6,no\n")).rows[-1] == [2.6]


@pytest.mark.parametrize(("cell", "as_point"), [("1,200", 1200), ("1.200", 1.2)])
@pytest.mark.usefixtures("either_size")
def test_an_ambiguous_number_asks_for_the_decimal_mark(write, read, cell, as_point):
    path = write(f"a;kind\n7;x\n{cell};y\n")
    with pytest.raises(InputError, match=r"line 3, column 'a'.*--decimal"):
        read(path)
    assert read(path, decimal=".").rows[1] == [as_point]
    assert read(path, decimal=",").rows[1] == [1201.2 - as_point if as_point < 2 else 1.2]


@pytest.mark.usefixtures("either_size")
def test_a_stray_quote_does_not_swallow_rows(write, read):
    with pytest.raises(InputError, match=r"line 3: a quote opens"):
        read(write(CLEAN.replace("y y", '"y', 1)))
    body = "1,2,3,x\n4,5,6,y\n" * 600
    for end in ("", '7,8,9,x"\n', "7,8,9,x\n"):
        with pytest.raises(InputError, match=r"line 1202: a quote opens"):
            read(write(f'a,b,c,kind\n{body}1,2,3,"x\n4,5,6,y\n{end}'))


@pytest.mark.usefixtures("either_size")
def test_cells_of_several_lines_cross_chunks(write, read, monkeypatch):
    monkeypatch.setattr(delimited, "_CHUNK", 401)
    body = "".join(f'{i % 7}.5,"one\ntwo ""{i % 2}""\nthree"\n' for i in range(300))
    table = read(write("a,kind\n" + body))
    assert table.labels == [f'one\ntwo "{i % 2}"\nthree' for i in range(300)]
    with pytest.raises(InputError, match="line 902, column 'a'"):
        read(write(f"a,kind\n{body}oops,x\n"))


def test_more_missing_markers(write, read):
    path = write("a,b,kind\n-999,red,x\n2,unknown,y\n-999.0,red,unknown\n")
    table = read(path, missing=("-999", "Unknown"))
    assert (table.rows, table.labels) == (
        [[None, "red"], [2, None], [None, "red"]],
        ["x", "y", None],
    )


@pytest.mark.usefixtures("either_size")
def test_na_among_word_labels_asks(write, read):
    path = write("a,region\n1,EU\n2,NA\n3,None\n4,?\n")
    with pytest.raises(InputError, match=r"line 3, column 'region'.*--na-label.*--missing"):
        read(path)
    assert read(path, na_label=True).labels == ["EU", "NA", "None", None]
    assert read(path, missing=("NA",)).labels == ["EU", None, "None", None]


def test_labels_keep_their_spelling(write, read):
    labels = read(write("a,kind\n1,008\n2,1.10\n3,NA\n4,+1\n")).labels
    assert labels == ["008", "1.10", None, "+1"]


def test_encodings(write, read):
    text = "größe,art\n" + "1.5,Äpfel für Müller\n2.5,süße Früchte\n" * 10
    assert read(write(text.encode("cp1252"))).labels == read(write(text)).labels
    late = write(("a,kind\n" + "1.5,plain\n" * 60_000 + "2.5,café\n").encode("cp1252"))
    with pytest.raises(InputError, match=r"line 60002: .*--encoding"):
        read(late)
    assert read(late, encoding="cp1252").labels[-1] == "café"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("\n \n", {}, "is empty"),
        ("a,b\n", {}, "no rows"),
        ("a\nx\ny\n", {}, "no column to learn from"),
        (bytes(range(256)) * 9, {}, "not a table"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "damaged or cut short"),
        (b"PAR1\x15junk", {}, "as Parquet"),
        (b"PK\3\4junk", {}, "damaged"),
        (CLEAN, {"encoding": "klingon"}, "not a known encoding"),
        (CLEAN, {"delimiter": "::"}, "--delimiter"),
        (CLEAN, {"target": "kinds"}, "did you mean 'kind'"),
        (CLEAN, {"format": "xlsx"}, "as a workbook"),
    ],
)
def test_what_is_no_table_gets_one_line(write, read, content, options, message):
    with pytest.raises(InputError, match=message) as error:
        read(write(content), **options)
    assert str(error.value).isprintable()


def test_paths_that_cannot_be_read(tmp_path, read):
    for name, message in (
        ("no.csv", "No such file"),
        ("", "directory"),
        ("*.x", "no file matches"),
    ):
        with pytest.raises(InputError, match=message):
            read(tmp_path / name)


def test_limits(write, read):
    with pytest.raises(LimitError, match="columns"):
        read(write("1," * MAX_COLUMNS + "1\n"))
    with pytest.raises(LimitError, match="characters"):
        read(write(gzip.compress(b"a,b\n1," + b"x" * 2 * MAX_LINE, 1)), encoding="ascii")


def test_a_hundred_thousand_columns(write):
    header = ",".join(f"g{i}" for i in range(100_000))
    with open_table(write(f"{header},class\n{'1,2,' * 50_000}x\n{'3,4,' * 50_000}y\n")) as table:
        values = table.read(table.layout()).values
    assert values.shape == (2, 100_000)
    assert values[:, -2:].tolist() == [[1, 2], [3, 4]]


def test_standard_input_is_read_in_batches_and_more_than_once(monkeypatch):
    data = gzip.compress(b"a,kind\n" + b"1.5,x\n2.5,y\n" * 1000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    monkeypatch.setattr(delimited, "_CHUNK", 1200)
    with open_table("-") as table:
        batches = table.batches(table.layout())
        sizes = [len(batch) for batch in batches]
        assert [len(batch) for batch in batches] == sizes
        assert table.progress == 1
    assert sum(sizes) == 2000
    assert max(sizes) < 210


def test_patterns_and_literal_names(write, tmp_path):
    paths = [str(write(CLEAN, name)) for name in ("d1.csv", "d2.csv", "d10.csv", "e[1].csv")]
    write(CLEAN, "e1.csv")
    assert expand(tmp_path / "d*.csv") == paths[:3]
    assert expand(paths[3]) == paths[3:]


def test_several_files_are_one_table(write, read, tmp_path):
    write(CLEAN, "part1.csv")
    write("KIND;c;b;a;extra\nz;1;2;3,5;9\n", "part2.csv")
    table = read(tmp_path / "part*.csv")
    assert (table.rows, table.labels) == ([*ROWS, [3.5, 2, 1]], [*LABELS, "z"])
    assert "'extra'" in table.notes
    with open_table(tmp_path / "part*.csv") as parts:
        assert [len(batch) for batch in parts.batches(table.layout, first=1)] == [1]
    write("a,b,kind\n1,2,x\n", "part3.csv")
    with pytest.raises(InputError, match=r"part3\.csv lacks the column 'c'"):
        read(tmp_path / "part*.csv")


def test_columns_are_carried_as_written(write):
    with open_table(write("id,a,kind\n007,1.50,x\n008,2,y\n")) as table:
        [(batch, columns)] = table.batches_with(table.layout("kind"), ["a", "ID", "kind"])
    assert columns == {"a": ["1.50", "2"], "id": ["007", "008"], "kind": ["x", "y"]}
    assert batch.values.tolist() == [[1.5], [2]]


def test_totals_end_a_wide_table_too(write, read):
    rows = [f"{'ab'[i % 2]}" + f",{i}.5" * 2000 for i in range(60)]
    header = "kind" + "".join(f",x{i}" for i in range(2000))
    table = read(write("\n".join([header, *rows, "Total" + ",9.5" * 2000])), "kind")
    assert len(table.rows) == 60
    assert "totals: line 62" in table.notes
