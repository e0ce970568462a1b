"""A second month's file, saved or spelled otherwise than the first."""

import json
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest

HEADER = "Größe,site,state\n"
ROWS = "".join(f"{1 + i / 50},São Paulo,léger\n{9 - i / 50},Bern,sévère\n" for i in range(10))


def save(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))


@pytest.fixture
def lab(shell):
    save("first.csv", HEADER + ROWS)
    shell.ok("train first.csv --target state -o m.evg")
    return shell


@pytest.mark.parametrize("encoding", ["mac_roman", "cp850"])
@pytest.mark.parametrize(
    "text", [HEADER + "1,Bern,x", "site,state\nBern,léger", "site,state\nSão Paulo,x"]
)
def test_a_misread_name_label_or_category_is_refused(lab, encoding, text):
    save("next.csv", text, encoding)
    assert "--encoding" in lab.refused("update m.evg next.csv")
    result = lab.ok(f"update m.evg next.csv --encoding {encoding} --json")
    changes = json.loads(result.stdout)
    assert changes["new_columns"] == []
    assert set(changes["new_classes"]) <= {"x"}
    assert "categories" not in result.stderr


def test_a_misread_first_file_or_part_is_noticed(lab):
    save("mac.csv", HEADER + ROWS, "mac_roman")
    save("dos.csv", HEADER + ROWS, "cp850")
    assert "--encoding" in lab.refused("train first.csv mac.csv --target state -o n.evg")
    lab.ok("train dos.csv --target state -o n.evg")
    assert "--encoding" in lab.refused("update n.evg first.csv")


def test_other_accents_are_other_classes(lab):
    save("next.csv", HEADER + "5,Bern,lèger\n")
    assert lab.json("update m.evg next.csv")["new_classes"] == ["lèger"]


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: text.replace(" ", "\xa0"),
        lambda text: text.replace("Bern", "BERN"),
    ],
)
def test_texts_that_look_the_same_teach_the_same(lab, respell):
    save("next.csv", respell(HEADER + ROWS))
    lab.ok("update m.evg first.csv -o clean.evg")
    lab.ok("update m.evg next.csv -o other.evg")
    assert Path("clean.evg").read_bytes() == Path("other.evg").read_bytes()


def test_new_categories_and_labels_are_reported(lab):
    save("next.csv", HEADER + "1,Bern,léger\n2,bern,grave\n3,Thun,léger\n")
    notes = lab.ok("predict m.evg next.csv").stderr
    assert "new to the model, such as 'Thun'\n" in notes
    assert "by case, as 'bern' from 'Bern'" in notes
    assert "has not learned: grave" in lab.ok("evaluate m.evg next.csv").stderr
    assert lab.ok("predict m.evg first.csv").stderr == ""


@pytest.mark.parametrize("gap", [",", ",\n\n"])
def test_without_ids_answers_line_up_with_rows(lab, gap):
    save("next.csv", f"Größe,site\n1,São Paulo\n{gap}\n9,Bern\n,\n")
    result = lab.ok("predict m.evg next.csv")
    _, first, _, third = result.stdout.split()
    assert (first, third) == ("léger", "sévère")
    assert "1 row had no value" in result.stderr
    assert "empty rows" in result.stderr


def test_a_gap_at_the_end_of_a_chunk_keeps_its_place(lab, monkeypatch):
    monkeypatch.setattr("evergrow.tables.delimited._CHUNK", 1)
    rows = "".join("9,Bern\n" if i % 100 < 20 else ",\n" for i in range(920))
    save("next.csv", "Größe,site\n" + rows + "9,Bern\n" * 300)
    answers = lab.rows("predict m.evg next.csv --carry site")
    assert [bool(row["site"]) for row in answers] == [i % 100 < 20 for i in range(920)] + [1] * 300


def test_a_file_of_one_column(shell):
    save("first.csv", "x,y\n" + "0.2,low\n5.1,high\n" * 5)
    shell.ok("train first.csv --target y -o m.evg")
    save("gap.csv", "x\n0.2\n\n5.1\n\n")
    assert len(shell.rows("predict m.evg gap.csv")) == 3
    save("commas.csv", "x\n0,2\n5,1\n")
    assert [row["x"] for row in shell.rows("predict m.evg commas.csv --carry x")] == ["0,2", "5,1"]


def test_target_and_features_cannot_change_places(lab):
    assert "cannot be the target" in lab.refused("update m.evg first.csv --target site")
    assert "is the target" in lab.refused("update m.evg --rename site=state")
    save("next.csv", "Größe,site,state,checked\n1,Bern,léger,léger\n")
    changes = lab.json("update m.evg next.csv --target checked")
    assert (changes["new_columns"], list(changes["ignored"])) == ([], ["state"])
    assert lab.json("update m.evg first.csv --again")["rows"] == 20


def test_columns_to_change_are_named_in_any_case(trained):
    changes = trained.json("update m.evg --rename HEIGHT=tall --retire Width")
    assert changes["features"] == ["tall"]


@pytest.mark.parametrize(
    "line",
    [
        "train -o more.csv trees.csv",
        "update m.evg trees.csv -o more.csv",
        "export m.evg -o more.csv",
        "predict m.evg more.csv -o other.evg",
    ],
)
def test_an_output_replaces_no_file_of_another_kind(trained, line):
    Path("other.evg").write_bytes(Path("m.evg").read_bytes())
    assert "would replace" in trained.refused(line)


def test_evaluate_takes_several_tables(trained):
    assert trained.json("evaluate trees.csv more.csv --target kind")["rows"] == 60


def test_answers_are_utf8_in_any_locale(lab, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [sys.executable, "-m", "evergrow", "predict", "m.evg", "first.csv"]
    assert "sévère".encode() in subprocess.run(command, capture_output=True, check=True).stdout


def stream(shell, rows, options=""):
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    result = shell.ok(f"stream s.evg --target y {options}", lines)
    return list(map(json.loads, result.stdout.splitlines())), shell.json("inspect s.evg")


def test_stream_reads_quoted_cells_as_a_file_does(shell):
    rows = [{"x": x, "zip": 8000, "y": y} for x, y in [("1.5", "a"), ("NA", "b"), (2.5, "?")]]
    replies, model = stream(shell, [*rows, {"x": 1, "y": "NA"}], "--text zip")
    assert ["error" in reply for reply in replies] == [False, False, False, True]
    assert (model["text_columns"], list(model["classes"])) == (["zip"], ["a", "b"])
    assert "NA" in stream(shell, [{"x": 1, "y": "NA"}], "--na-label")[1]["classes"]


def test_stream_does_not_queue_rows_for_a_batch_method(trained):
    trained.ok("train trees.csv --method ial -o i.evg")
    row = '{"height": 1, "width": 1, "age": 3, "kind": "ash"}\n'
    assert "row by row" in trained.refused("stream i.evg", row)


def test_stray_delimiters_are_not_worth_a_note(lab):
    save("next.csv", "Größe,site,,,\n1,Bern,,,\n1,Bern,,,x\n")
    assert lab.ok("predict m.evg next.csv").stderr == "Note: columns not used: column5\n"
