"""A cell means the same in any file, in the pipe, in a dict and in a frame."""

import csv
import json
import random
from datetime import date, datetime, time, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evergrow
from evergrow import GrowingRBFClassifier
from tests.model.support import state


def random_rows(seed, n_rows=40):
    rng = random.Random(seed)
    makers = {
        "amount": lambda: round(rng.gauss(50, 30), rng.randint(0, 3)),
        "born": lambda: date(1940, 1, 1) + timedelta(rng.randrange(25_000)),
        "count": lambda: rng.randint(0, 9),
        "opens": lambda: time(rng.randrange(24), rng.randrange(60)),
        "region": lambda: rng.choice(["north", "são paulo", "a, b", "2nd"]),
        "seen": lambda: datetime(2023, 1, 1) + timedelta(seconds=rng.randrange(10**8)),
        "smokes": lambda: rng.random() < 0.5,
        "stay": lambda: timedelta(seconds=rng.randrange(400_000)),
    }
    # Dicts have no order, so a model sorts their keys.
    names = sorted(rng.sample(list(makers), rng.randint(4, 8)))
    rows = [
        {name: None if i and rng.random() < 0.1 else makers[name]() for name in names}
        for i in range(n_rows)
    ]
    return rows, rng.choices(["ill", "well"], k=n_rows)


def as_lines(rows):
    return "".join(json.dumps(row, default=str) + "\n" for row in rows)


def save_everywhere(shell, rows):
    shell.write("t.csv", rows)
    Path("t.jsonl").write_text(as_lines(rows))
    pq.write_table(pa.Table.from_pylist(rows), "t.parquet")
    pl.DataFrame(rows).write_parquet("polars.parquet")
    book = openpyxl.Workbook()
    for cells in (rows[0], *(row.values() for row in rows)):
        book.active.append(list(cells))
    book.save("t.xlsx")
    return ["t.csv", "t.jsonl", "t.parquet", "polars.parquet", "t.xlsx"]


@pytest.mark.parametrize("seed", range(6))
def test_the_same_rows_give_the_same_model_through_every_door(shell, seed):
    rows, y = random_rows(seed)
    labelled = [row | {"y": label} for row, label in zip(rows, y, strict=True)]
    expected = state(GrowingRBFClassifier().fit(rows, y))
    for name in save_everywhere(shell, labelled):
        shell.ok(f"train {name} --target y -o m.evg")
        assert state(evergrow.load("m.evg")) == expected, name
    with Path("t.csv").open() as file:
        texts = [{k: v for k, v in row.items() if k != "y"} for row in csv.DictReader(file)]
    tables = [texts, pd.DataFrame(texts), pd.DataFrame(rows), pl.DataFrame(rows)]
    tables += [
        pa.Table.from_pylist(rows),
        pd.read_parquet("t.parquet", dtype_backend="pyarrow")[[*rows[0]]],
    ]
    for table in tables:
        assert state(GrowingRBFClassifier().fit(table, y)) == expected

    in_turn = GrowingRBFClassifier()
    in_turn.test_then_train(rows, y)
    shell.ok("stream s.evg --target y", as_lines(labelled))
    assert state(evergrow.load("s.evg")) == state(in_turn)
    one_by_one = [evergrow.river.GrowingRBFClassifier() for _ in range(2)]
    for model, source in zip(one_by_one, (rows, texts), strict=True):
        for row, label in zip(source, y, strict=True):
            model.learn_one(row, label)
    assert state(one_by_one[0].model) == state(one_by_one[1].model)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ({"x": "45%"}, {"x": 0.45}),
        ({"x": "$1,200.50"}, {"x": 1200.5}),
        ({"x": "true"}, {"x": 1}),
        ({"x": "n/a"}, {"x": None}),
        ({"side": " North"}, {"side": "north"}),
        ({"side": "NA"}, {"side": None}),
        ({"x": "1_0"}, None),
    ],
)
def test_a_cell_has_one_meaning(shell, written, meant):
    rows = [
        {"x": i / 3, "side": ["north", "south"][i % 2], "y": "ab"[i % 4 // 3]} for i in range(9)
    ]
    shell.write("t.csv", rows)
    shell.ok("train t.csv --target y --method elm -o m.evg")
    model, usual = evergrow.load("m.evg"), {"x": 2, "side": "south"}
    shell.write("new.csv", [row := usual | written])
    reply = json.loads(shell.ok("stream m.evg --no-learn --probabilities", as_lines([row])).stdout)
    if meant is None:
        assert "not a number" in reply["error"]
        assert "not a number" in shell.refused("predict m.evg new.csv")
        with pytest.raises(evergrow.InputError, match="not a number"):
            model.predict(row)
        return
    [answer] = shell.rows("predict m.evg new.csv --probabilities")
    found = [float(answer["probability_a"]), reply["probabilities"]["a"]]
    found += [
        model.predict_proba(row)[0, 0],
        model.model_.row_probabilities(row)[model.classes_[0]],
    ]
    assert np.allclose(found, model.predict_proba(usual | meant)[0, 0])


def test_text_that_starts_with_a_whole_number_is_numbers():
    model = GrowingRBFClassifier().partial_fit({"x": "20"}, "a").partial_fit({"x": "20.5"}, "b")
    assert model.summary()["text_columns"] == []


def test_a_files_true_and_false_are_booleans_in_python(shell):
    shell.write("t.csv", [{"x": i % 2 * 5.5, "y": ["FALSE", "TRUE"][i % 2]} for i in range(20)])
    shell.ok("train t.csv --target y -o m.evg")
    frame, model = pd.read_csv("t.csv"), evergrow.load("m.evg")
    assert (model.predict(frame[["x"]]) == frame.y).all()
    assert model.partial_fit(frame[["x"]], frame.y).score(frame[["x"]], frame.y) == 1
    assert evergrow.river.GrowingRBFClassifier.load("m.evg").predict_one({"x": 5.5}) is True
    model.save("m.evg")
    assert shell.rows("predict m.evg t.csv")[0]["prediction"] == "FALSE"
