import time

import numpy as np
import pytest

from evergrow.answering import store
from evergrow.answering.store import Limits
from evergrow.model import Batch

PROBE = Batch.from_data([{"x": 0.4}, {"x": 0.7}])


def outcomes(replies):
    return ["error" if "error" in r else "duplicate" if "duplicate" in r else "ok" for r in replies]


def test_a_late_label_teaches_what_the_whole_row_would(start, new_session):
    rows = [{"x": n % 2 + n / 100, "at": 1_700_000_000 + n, "y": n % 2} for n in range(30)]
    run, direct = start(), new_session()
    run(*({"id": n, "x": row["x"], "at": row["at"]} for n, row in enumerate(rows)))
    run = start()
    replies = run(*({"id": n, "y": row["y"]} for n, row in enumerate(rows)))
    assert replies[3] == {"id": 3, "prediction": None, "learned": True}
    direct.answer(list(enumerate(rows)))
    assert list(run.model.schema.time_columns) == ["at"]
    assert np.array_equal(run.model.probabilities(PROBE), direct.model.probabilities(PROBE))


@pytest.mark.parametrize("size", [1, 3, 100])
def test_each_label_is_learned_once_however_the_lines_arrive(start, size):
    whole = {"id": "w", "x": 1, "gap": None, "at": 1_700_000_000, "y": "a"}
    script = [
        (whole, "ok"),
        (whole, "duplicate"),
        ({"id": "w", "y": "a"}, "duplicate"),
        ({"id": "w", "y": "b"}, "error"),
        ({"id": 1, "y": "a"}, "error"),
        ({"id": 1, "x": "tall"}, "error"),
        ({"id": 1, "y": "a"}, "error"),  # a refused row does not wait
        ({"id": 1, "x": 2}, "ok"),
        ({"id": 1, "y": 0.5}, "error"),
        ({"id": 1, "y": "A"}, "error"),  # and a refused label leaves its row waiting
        ({"id": "1", "y": "a"}, "ok"),
        ({"id": 1, "x": 2}, "ok"),
        ({"id": 1, "y": "a"}, "duplicate"),  # both requests were sent again
        ({"id": 1, "x": 3}, "ok"),
        ({"id": 1, "x": 3, "y": "b"}, "ok"),  # a new row under an old id
        ({"id": 1, "y": "b"}, "duplicate"),
        ({"id": None, "y": "b"}, "error"),
        ({"id": 1}, "error"),
    ]
    (rows, expected), run = zip(*script, strict=True), start()
    replies = [r for at in range(0, len(rows), size) for r in run(*rows[at : at + size])]
    assert outcomes(replies) == list(expected)
    assert (run.model.class_counts.tolist(), run.store.n_waiting) == ([2, 1], 0)


@pytest.mark.parametrize(
    ("options", "ids", "wrong"),
    [
        ({}, {"id": "'); DROP TABLE waiting; \0\ud800"}, {"id": "'); DROP TABLE waiting; "}),
        ({}, {"ID": 2**100}, {"ID": 2**100 + 1}),
        ({}, {"order_id": 5}, {"order_id": 6}),
        ({}, {"order_id": 5, "user_id": 7}, {"user_id": 7}),
        ({"id_key": "ref"}, {"ref": 5}, {"id": 5}),
    ],
)
def test_which_keys_make_the_id(start, options, ids, wrong):
    run = start(**options)
    replies = run(ids | {"x": 1}, wrong | {"y": "b"}, ids | {"y": "a"})
    assert outcomes(replies) == ["ok", "error", "ok"]
    assert run.model.schema.names == ("x",)


def test_a_weight_comes_with_the_label_or_else_with_the_row(start, handed):
    run = start()
    run.model.weight_column = "w"
    run.session.parser.weight = "w"
    run({"id": 1, "x": 1, "w": 2}, {"id": 2, "x": 2, "w": 2}, {"id": 3, "x": 3, "w": "bad"})
    run({"id": 1, "y": "a"}, {"id": 2, "y": "a", "w": 5}, {"id": 3, "y": "a"})
    assert handed == [2, 5, 1]


def test_the_oldest_rows_give_way(start):
    run = start(Limits(rows=3))
    run(*({"id": n, "x": n} for n in range(3)))
    run({"id": 1, "y": "a"}, {"id": 3, "x": 3}, {"id": 3, "x": 3})
    assert run.store.n_waiting == 3
    run({"id": 4, "x": 4})
    replies = run(*({"id": n, "y": "a"} for n in (0, 2, 3, 4)))
    assert outcomes(replies) == ["error", "ok", "ok", "ok"]


def test_rows_expire_but_an_unsaved_label_does_not(start, monkeypatch):
    monkeypatch.setattr(store, "SLICE", 2)
    run, now = start(Limits(days=1)), time.time()
    run(*({"id": n, "x": n} for n in range(6)), {"id": 0, "y": "a"})
    monkeypatch.setattr(time, "time", lambda: now + 2 * store.DAY)
    assert outcomes(run({"id": 9, "x": 1}, {"id": 1, "y": "a"})) == ["ok", "error"]
    run.store.expire()
    assert run.store.n_waiting == 1
    assert start().model.rows_learned == 1


def test_rows_without_ids_or_without_room_need_no_store(start, path):
    start()({"x": 1, "y": "a"})
    run, row = start(Limits(rows=0)), {"id": 1, "x": 1, "y": "a"}
    assert outcomes(run(row, row, {"id": 1, "y": "a"})) == ["ok", "ok", "error"]
    assert list(path.parent.iterdir()) == []
