import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from evergrow.model import Batch, load, save


def ask(session, *rows):
    lines = [row if isinstance(row, bytes) else json.dumps(row).encode() for row in rows]
    return list(map(json.loads, session.reply(lines).splitlines()))


def untidy_rows(seed):
    """Keys come and go, classes arrive late, and some rows are unlabelled or bad."""
    random = np.random.default_rng(seed)
    for n in range(150):
        y = int(random.integers(2 + (n > 60)))
        row = {"id": n, "a": y + random.normal(0, 0.3), "b": random.normal(), "y": y}
        row |= {"late": "uvw"[y]} if n > 90 else {}
        row.pop(random.choice(["b", "y", "", ""]), None)
        yield row | ({"a": "oops"} if n % 37 == 36 else {})


@pytest.mark.parametrize("seed", range(2))
def test_replies_and_model_are_the_same_however_the_rows_arrive(new_session, seed):
    rows, bulk, single = list(untidy_rows(seed)), new_session(), new_session()
    assert ask(bulk, *rows) == [ask(single, row)[0] for row in rows]
    assert (bulk.refused, bulk.learned) == (4, single.learned)
    probe = Batch.from_data([{"a": 0.6, "b": 0.0, "late": "v"}])
    assert np.array_equal(bulk.model.probabilities(probe), single.model.probabilities(probe))
    assert bulk.model.schema.names == ("a", "b", "late")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"x": 1', "not JSON"),
        (b"[1, 2]", "JSON object"),
        (b"\xff\xfe", "UTF-8"),
        (b"{}", "no cell"),
        (b'{"z": 1}', "shares no column"),
        (b'{"x": "tall", "y": 1}', "tall"),
        (b'{"x": [1], "y": 1}', "list"),
        (b'{"x": 1e999, "y": 1}', "infinite"),
        (b'{"x": 1, "z": Infinity, "y": 1}', "infinite"),
        (b'{"x": 1, "z": ' + b"9" * 400 + b', "y": 1}', "too large"),
        (b'{"x": 1, "y": 0.37}', "continuous"),
        (b'{"x": 1, "y": [1]}', "one label"),
        (b'{"x": 1, "y": "A"}', "--label-case"),
        (b"[" * 100_000, "too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_gets_an_error_and_teaches_nothing(new_session, line, cause):
    session, good = new_session(), {"x": 1, "y": "a"}
    _, bad, after = ask(session, good, b"\r", line, good)
    assert cause in bad["error"]
    assert (bad["line"], after) == (3, {"prediction": "a"})
    assert (session.model.rows_learned, session.model.schema.names) == (2, ("x",))


def test_a_number_among_text_is_refused_in_bulk_too(new_session):
    replies = ask(new_session(), *({"x": cell, "y": "a"} for cell in ("red", "blue", 2.5, "red")))
    assert ["error" in reply for reply in replies] == [False, False, True, False]


def test_ids_are_handed_back_and_dates_learned(new_session):
    session = new_session()
    row = {"id": "r1", "at": "2024-05-01T10:00:00Z", "size": {"x": 1}, "Y": "a"}
    assert ask(session, row, row)[1] == {"id": "r1", "prediction": "a"}
    assert session.model.schema.names == ("at", "size.x")
    assert list(session.model.schema.time_columns) == ["at"]


@pytest.mark.parametrize(
    ("labels", "answer"), [([1, 1.0, "1"], 1), ([True], True), (["\ud800é"], "\ud800é")]
)
def test_labels_come_back_in_kind_and_can_be_saved(new_session, tmp_path, labels, answer):
    session = new_session()
    *_, reply = ask(session, *({"x": 1, "y": label} for label in labels), {"x": 1})
    assert repr(reply["prediction"]) == repr(answer)
    save(session.model, tmp_path / "m")
    assert len(load(tmp_path / "m").classes) == 1


def test_questions_are_answered_before_the_row_is_learned(new_session):
    session = new_session(probabilities=True, coverage=0.9, worth_labelling=True, explain=True)
    first, second, third = ask(session, {"x": 0, "y": "a"}, {"x": 5, "y": "b"}, {"x": 5})
    assert list(first) == ["prediction", "worth_labelling"]
    assert second["probabilities"] == {"a": 1}
    assert list(third["probabilities"]) == ["a", "b"]
    assert third["prediction"] == third["explanation"]["prediction"] in third["prediction_set"]


def test_a_threshold_waits_for_its_class(new_session):
    rows = [{"x": x, "y": y} for x, y in enumerate("aabac")]
    replies = ask(new_session(threshold=0, positive="b"), *rows, {"x": 0})
    assert [reply["prediction"] for reply in replies] == [None, "a", "a", "b", "b", "b"]


def test_the_positive_class_stays_when_it_is_no_longer_the_rarer(new_session):
    first = new_session()
    ask(first, *({"x": 1, "y": y} for y in "aab"))
    session = type(first)(first.parser, replace(first.questions, threshold=0))
    replies = ask(session, *({"x": 1, "y": y} for y in "bbbca"))
    assert {reply["prediction"] for reply in replies} == {"b"}


def test_plain_rows_get_the_same_answers_without_parsing(new_session):
    session = new_session(probabilities=True)
    ask(session, *untidy_rows(0))
    good = [{"b": 0, "late": "v", "a": 1.0}, {"a": "0.5"}, {"late": "new", "b": None}]
    for rows in good, good[:1], good[1:2]:
        parsed = [session.parser.parse(1, dict(row), labelled=True) for row in rows]
        assert session.answer_plain(rows) == session.answer_rows(parsed)
    for other in {}, 3, {"a": 1, "id": 1}, {"a": [1]}, {"a": "tall"}, {"late": 0.5}, {"y": 1}:
        assert session.answer_plain([*good, other]) is session.answer_plain([other]) is None


def test_a_snapshot_answers_the_same_while_its_model_grows(new_session):
    def rows(start, stop):
        for n in range(start, stop):
            late = {"late": n % 3} if n > 150 else {}
            yield {"x": n % 3, "town": f"T{n // 9}", "y": n % (2 + (n > 100))} | late

    session = new_session()
    ask(session, *rows(0, 80))
    snapshot = session.model.snapshot()
    probe = Batch.from_data([{"x": n % 3, "town": f"t{n}"} for n in range(40)])
    before = snapshot.probabilities(probe)
    with ThreadPoolExecutor(1) as pool:
        learning = pool.submit(ask, session, *rows(80, 400))
        while True:
            done = learning.done()
            assert np.array_equal(snapshot.probabilities(probe), before)
            if done:
                break
    assert session.learned == 400
    assert (snapshot.rows_learned, len(snapshot.classes)) == (80, 2)
    assert list(snapshot.schema.categories[0]) == [f"T{n}" for n in range(9)]
