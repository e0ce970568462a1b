import csv
import gzip
import json
import subprocess
import sys

import numpy as np
import openpyxl
import pyarrow.parquet as pq
import pytest

from evergrow.errors import InputError
from evergrow.tables import open_writer

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "-cmd|'/c calc'!A0"]
LABELS = ["-1", "+", "-", "+1", "-0.5", "-1e-3", "-ve", "a=b", 'é,"x"', "<r>a & b</r>", "008"]


def write_twice(path, texts):
    with open_writer(path) as out:
        for part in (texts[:2], texts[2:]):
            out.write({'=a "b"': part, "n": np.arange(len(part)), "p": np.full(len(part), 0.25)})


def test_csv_disarms_formulas_and_leaves_labels(capsys):
    write_twice(None, FORMULAS + LABELS)
    header, *rows = csv.reader(capsys.readouterr().out.splitlines())
    assert header == ['\'=a "b"', "n", "p"]
    cells = [row[0] for row in rows]
    assert cells[len(FORMULAS) :] == LABELS
    assert all(cell.lstrip("\t").startswith("'") for cell in cells[: len(FORMULAS)])


def test_no_separator_starts_a_formula(tmp_path):
    write_twice(tmp_path / "o.tsv.gz", ["a;=1", "a\r=1"])
    text = gzip.decompress((tmp_path / "o.tsv.gz").read_bytes()).decode()
    assert text.endswith('a;\'=1\t0\t0.25\n"a\n=1"\t1\t0.25\n')


def test_escapes_do_not_reach_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    write_twice(None, ["\x1b[2Jx"])
    assert "\\x1b[2Jx" in capsys.readouterr().out


def from_xlsx(path):
    header, *rows = openpyxl.load_workbook(path).active.iter_rows()
    assert {row[0].data_type for row in (header, *rows)} == {"s"}
    return [{h.value: cell.value for h, cell in zip(header, row, strict=True)} for row in rows]


READERS = {
    "xlsx": from_xlsx,
    "parquet": lambda path: pq.read_table(path).to_pylist(),
    "jsonl": lambda path: [json.loads(line) for line in path.read_text().splitlines()],
    "json": lambda path: json.loads(path.read_text()),
}


@pytest.mark.parametrize("suffix", READERS)
def test_typed_formats_keep_text_exactly(tmp_path, suffix):
    path = tmp_path / f"it's[1].{suffix}"
    write_twice(path, FORMULAS + LABELS)
    rows = READERS[suffix](path)
    assert [row['=a "b"'] for row in rows] == FORMULAS + LABELS
    assert rows[1] == {'=a "b"': "+A1", "n": 1, "p": 0.25}
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", READERS)
def test_missing_values_are_empty(tmp_path, suffix):
    with open_writer(path := tmp_path / f"o.{suffix}") as out:
        out.write({"id": ["a", "b"], "label": ["x", None], "p": np.array([np.nan, 1])})
    assert READERS[suffix](path) == [
        {"id": "a", "label": "x", "p": None},
        {"id": "b", "label": None, "p": 1},
    ]


@pytest.mark.parametrize("suffix", ["csv", *READERS])
def test_a_failure_leaves_the_old_file(write, tmp_path, suffix):
    path = write("old", f"o.{suffix}")
    with pytest.raises(InputError, match="bad row"), open_writer(path) as out:
        out.write({"a": [1]})
        raise InputError("bad row")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize("suffix", READERS)
def test_names_are_kept_however_alike_or_long(tmp_path, suffix):
    row = {
        name: f"v{i}" for i, name in enumerate(["p_a", "p_A", "é" * 64, "x" * 20_000, "c0", " "])
    }
    with open_writer(path := tmp_path / f"o.{suffix}") as out:
        out.write({name: [value] for name, value in row.items()})
    assert READERS[suffix](path) == [row]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_write_past_the_size_limit_names_the_file(tmp_path, suffix):
    pytest.importorskip("resource")
    script = """
import resource, sys, numpy
from evergrow.tables import open_writer
resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))
try:
    with open_writer(sys.argv[1]) as out:
        out.write({"p": numpy.random.default_rng(0).random(5000)})
except OSError as error:
    print(error.filename, error.strerror)
"""
    path = tmp_path / f"o.{suffix}"
    said = subprocess.check_output([sys.executable, "-B", "-c", script, path], text=True)
    assert (said, list(tmp_path.iterdir())) == (f"{path} File too large\n", [])
