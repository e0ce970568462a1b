"""The page tells how the model was made, and only what happened."""

import numpy as np
import pytest

from evergrow.model import Batch, Model


def rows(count, seed, flipped=False, **more):
    cells = np.random.default_rng(seed).normal(size=(count, 2))
    labels = np.where((cells[:, 0] > 0) != flipped, "yes", "no")
    return Batch.from_data([{"a": a, "b": b, **more} for a, b in cells.tolist()], labels)


@pytest.fixture
def model():
    model = Model.create()
    model.fit([rows(600, 0)])
    return model


def test_an_ordinary_update_leaves_its_score_and_no_record(model, page_of):
    model.learn(rows(40, 1))
    assert "For its last 40 rows, the model gave" in page_of(model).text
    assert "right while learning" not in page_of(model).text
    model.settle()
    outcome = model.update([rows(600, 2)], "june.csv")
    before, expected = outcome.before["accuracy"], outcome.expected["accuracy"]
    scores, text = f"accuracy {before:.1%} (expected {expected:.1%})", page_of(model).text
    assert f"2june.csv600 as expected: {scores}" in text
    assert f"rows of update 2 before it learned them: {scores}" in text
    assert not any(words in text for words in ("while learning", "with each row", "it noticed"))


def test_a_contradicting_update_is_no_measure_of_the_model(model, page_of):
    model.update([rows(700, 1, flipped=True)], "wrong.csv")
    text, change = page_of(model).text, model.summary()["changes"][0]
    assert "1wrong.csv700 contradicts: accuracy" in text
    assert "For its last 700 rows" in text and "These include update 1, which" in text
    assert "right while learning" not in text
    assert f"{change['row']}{change['noticed']}{change['update']}" in text
    model.forget_update(1)
    text = page_of(model).text
    assert "1wrong.csv0 contradicts" in text and "700 forgotten" in text
    assert "Not measured here" in text and "while learning" not in text


def test_a_streams_record_is_that_of_its_answers(page_of):
    model, batch = Model.create(), rows(300, 0)
    right = (model.test_then_train(batch) == batch.labels)[1:].mean()
    text = page_of(model).text
    assert "For 299 rows, the model gave" in text and f"right on {right:.1%} of them" in text


def test_the_names_in_the_history_stay_text(model, page_of):
    batch = rows(30, 1, **{"<iframe>": 1.0})
    batch.labels = np.full(30, "<script>\u202e")
    model.update([batch], "<img onerror=x>.csv")
    page = page_of(model)
    assert not page.tags & {"script", "iframe"} and "onerror" not in dict(page.attributes)
    assert "<img onerror=x>.csv" in page.text
    assert "new classes: <script>\\u202e; new columns: <iframe>" in page.text
