import json
import math
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from evergrow.model import load

STALLS = """
import os, time, evergrow.model
def learn(self, batch, learn=evergrow.model.Model.learn):
    open("learning", "w").close()
    while not os.path.exists("go on"):
        time.sleep(0.01)
    return learn(self, batch)
evergrow.model.Model.learn = learn
"""


def eventually(check):
    deadline = time.monotonic() + 60
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_new_model_from_first_answer_to_last_save(shell, serve):
    server = serve("m.evg --target kind")
    assert server.http.get("/health").json() == {"status": "ok"}
    assert server.http.get("/model").json()["rows"] == 0
    assert server.post("/predict", [{"id": "a", "height": 0}]) == [{"id": "a", "prediction": None}]
    assert server.post("/learn", []) == server.post("/predict", []) == []
    server.post("/learn", [{"id": "a", "kind": "ash"}, *shell.trees()])

    rows = [{"id": n} | row for n, row in enumerate(shell.trees(count=4, seed=1))]
    answers = server.post("/predict", rows)
    assert answers == [{"id": row["id"], "prediction": row["kind"]} for row in rows]
    labels = [{"id": str(n), "kind": "ash"} for n in (0, 1, 2, 0, 9)]
    *learned, again, unknown, unlabelled = server.post("/learn", [*labels, {"height": 1}])
    assert learned[1] == {"id": "1", "prediction": "birch", "learned": True}
    assert again == {"id": "0", "prediction": "ash", "learned": False, "duplicate": True}
    assert "unknown id" in unknown["error"]
    assert "no label under 'kind'" in unlabelled["error"]
    assert (unknown["id"], unknown["line"]) == ("9", 5)

    metrics, described = server.metrics(), server.http.get("/model").json()
    outcomes = "answered", "learned", "duplicate", "refused"
    assert [metrics[f"evergrow_rows_total/{name}"] for name in outcomes] == [5, 44, 1, 2]
    assert metrics["evergrow_recent_accuracy/predict"] == pytest.approx(2 / 3)
    assert metrics["evergrow_request_seconds_count/predict"] == 3
    assert (metrics["evergrow_waiting_rows"], metrics["evergrow_unsaved_rows"]) == (1, 44)
    assert "being served" in shell.refused("update m.evg --retire width")

    assert server.stop() == 0
    assert sorted(shell.files()) == ["m.evg", "m.evg.sqlite"]
    inspected = shell.json("inspect m.evg")
    assert described | {"file_size": 0} == inspected | {"file_size": 0}
    assert inspected["rows"] == 44
    assert "ash" not in server.log


def test_answers_are_those_of_stream_and_follow_the_file(trained, serve):
    server, before = serve("m.evg --no-learn --novelty"), trained.files()
    good = [{"height": row["height"], "width": row["width"]} for row in trained.trees(count=5)]
    mixed = [
        *good,
        {"id": 1, "width": "5.5"},
        {"height": "tall"},
        {},
        7,
        dict.fromkeys(["id", "height"], math.nan),
    ]
    questions = {"probabilities": True, "coverage": 0.9, "explain": True, "threshold": 0.3}
    options = "--novelty --probabilities --coverage 0.9 --explain --threshold 0.3"
    for rows in good[:1], good, mixed:
        body = json.dumps({"rows": rows} | questions)
        sent = server.http.post(
            "/predict", content=body, headers={"content-type": "application/json"}
        )
        lines = "".join(json.dumps(row) + "\n" for row in rows)
        piped = trained.ok(f"stream m.evg --no-learn {options}", lines).stdout.splitlines()
        assert sent.json()["answers"] == list(map(json.loads, piped))
    assert list(server.post("/predict", good)[0]) == ["prediction", "novelty"]
    assert server.http.post("/learn", json={"rows": []}).status_code == 403
    assert trained.files() == before

    trained.ok("update m.evg more.csv")
    cedar = [{"height": 0, "width": 6}]
    eventually(lambda: server.post("/predict", cedar)[0]["prediction"] == "cedar")


def test_answers_do_not_wait_for_learning(trained, serve):
    server = serve(prelude=STALLS)
    with ThreadPoolExecutor(1) as pool:
        taught = pool.submit(server.post, "/learn", trained.trees(["cedar"], 20))
        try:
            eventually(Path("learning").exists)
            answers = server.post("/predict", [{"id": 1, "height": 6, "width": 0}])
            assert answers == [{"id": 1, "prediction": "birch"}]
            assert server.http.get("/model").json()["rows"] == 40
            assert not taught.done()
        finally:
            Path("go on").touch()
    assert len(taught.result()) == 20
    assert server.http.get("/model").json()["rows"] == 60


def test_large_and_small_requests_at_once_keep_their_own_rows(trained, serve):
    server, trees = serve(), trained.trees(count=2)

    def ask_then_label(client):
        rows = [{"id": f"{client}-{n}"} | trees[n % 2] for n in range(1_500 if client % 2 else 3)]
        expected = [{"id": row["id"], "prediction": row["kind"]} for row in rows]
        assert server.post("/predict", rows) == expected
        labels = [{"id": row["id"], "kind": row["kind"]} for row in rows[:3]]
        assert server.post("/learn", labels) == [x | {"learned": True} for x in expected[:3]]

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(ask_then_label, range(6)))
    assert server.metrics()["evergrow_waiting_rows"] == 3 * (1_500 - 3)


def test_a_model_that_cannot_learn_still_answers(trained, serve):
    trained.ok("update m.evg --predict-only -o small.evg")
    server = serve("small.evg")
    assert "cannot learn" in server.post("/learn", trained.trees(count=2))[1]["error"]
    assert server.post("/predict", [{"height": 0, "width": 0}]) == [{"prediction": "ash"}]
    assert (server.stop(), load("small.evg").rows_learned) == (0, 40)
