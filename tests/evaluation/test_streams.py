import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn import metrics

from evergrow.evaluation.protocols import score_stream
from evergrow.evaluation.streams import Stream, tell_delay
from evergrow.model import Batch, Model

ROWS = 150


@pytest.fixture(scope="module")
def table():
    """New categories, a third class and the first value of a column all come late."""
    random, n = np.random.default_rng(0), np.arange(ROWS)
    y = np.where((n > 80) & (n % 5 == 0), 2, random.integers(2, size=ROWS))
    frame = pd.DataFrame(
        {
            "x": y + random.normal(size=ROWS),
            "town": [f"t{i // 30}{label}" for i, label in zip(n, y, strict=True)],
            "late": np.where(n > 60, y + random.normal(size=ROWS), np.nan),
        }
    )
    return Batch.from_data(frame, y, random.exponential(size=ROWS))


def pieces(table, size):
    return [table.take(slice(start, start + size)) for start in range(0, len(table), size)]


def by_hand(model, table, delay):
    answers = []
    for i in range(len(table)):
        with model.answering_next_row():
            asked = model.probabilities(table.take([i]))[0] if model.counts else np.zeros(0)
        answers.append(asked[model.labels.rank])
        if i >= delay:
            model.learn(table.take([i - delay]))
    return answers


@pytest.mark.parametrize("method", ["growing", "oselm"])
@pytest.mark.parametrize(("delay", "size"), [(0, 64), (1, 150), (20, 7), (20, 45)])
def test_each_label_is_held_back_for_exactly_the_delay(table, method, delay, size):
    if method != "growing":
        table = Batch(table.values, table.names, table.categories, table.labels)
    model = Model.create(method)
    tell_delay(model, delay)
    expected, stream = by_hand(model.empty_copy(), table, delay), Stream(model, delay)
    found = [row for piece in pieces(table, size) for row in stream.answer(piece)]
    assert list(map(len, found)) == list(map(len, expected))
    np.testing.assert_allclose(np.concatenate(found), np.concatenate(expected), atol=1e-6)
    assert model.rows_learned == ROWS - delay


def test_without_a_delay_the_answers_are_those_of_test_then_train(table):
    right = Model.create().test_then_train(table) == table.labels
    scores = score_stream(Model.create(), pieces(table, 64)).summary()
    assert scores["accuracy"] == pytest.approx(np.average(right, weights=table.weights))


def test_the_measures_and_the_baseline_wait_for_the_labels_too(table):
    table, delay = table.take(slice(80)), 10
    y, weights = table.labels, table.weights
    scores = score_stream(Model.create(), pieces(table, 7), delay).summary()
    assert scores["rows"] == 70
    repeated = np.r_[False, y[delay + 1 :] == y[: -delay - 1]]
    assert scores["baseline_accuracy"] == pytest.approx(np.average(repeated, None, weights[delay:]))
    first = [row[0] for row in by_hand(Model.create(), table, delay)[delay + 1 :]]
    auc = metrics.roc_auc_score(y[delay + 1 :] == y[0], first, sample_weight=weights[delay + 1 :])
    assert scores["roc_auc"] == pytest.approx(auc)


def test_a_fitted_model_can_be_told_a_delay(table):
    model = Model.create()
    model.fit([table])
    tell_delay(model, 40)
    assert score_stream(model, [table], 40).summary()["rows"] == ROWS
    assert (model.settings.label_delay, model.rows_learned) == (40, 2 * ROWS - 40)


def test_sparse_rows():
    y = np.arange(60) % 2
    rows = Batch.from_data(csr_array(np.eye(2)[y]), y)
    assert score_stream(Model.create(), [rows], 5).summary()["accuracy"] > 0.9
