import pytest

from tests.cli.test_regression import houses


def test_a_regression_is_started_scored_and_recovered(serve):
    server, rows = serve("m.evg --target price"), houses(210)
    server.post("/learn", rows[:200])
    asked = [
        {"id": i, "area": row["area"], "town": row["town"]} for i, row in enumerate(rows[200:])
    ]
    answers = server.post("/predict", asked, coverage=0.9)
    assert all(answer["lower"] < answer["prediction"] < answer["upper"] for answer in answers)
    labels = [{"id": i, "price": row["price"]} for i, row in enumerate(rows[200:])]
    assert all(reply["learned"] for reply in server.post("/learn", labels))

    errors = [abs(a["prediction"] - b["price"]) for a, b in zip(answers, labels, strict=True)]
    metrics = server.metrics()
    assert metrics["evergrow_recent_mae/predict"] == pytest.approx(sum(errors) / 10)
    assert "evergrow_recent_accuracy/predict" not in metrics
    assert server.http.post("/predict", json={"rows": [], "probabilities": True}).status_code == 422

    before = server.post("/predict", asked)
    server.kill()  # its file is still that of an empty classifier
    server = serve("m.evg --task regress")
    assert server.http.get("/model").json()["rows"] == 210
    assert server.post("/learn", labels[:1])[0]["duplicate"]
    assert server.post("/predict", asked) == before
