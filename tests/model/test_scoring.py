import json
import pickle

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

from evergrow.errors import InputError
from evergrow.model import scoring
from evergrow.model.scoring import Tally


def answers(rows, classes, seed=0, tied=False):
    random = np.random.default_rng(seed)
    truth = random.choice(classes, rows, p=softmax(-np.arange(classes) / 2))
    scores = random.normal(size=(rows, classes)) + np.eye(classes)[truth]
    probabilities = softmax(scores, axis=1)
    if tied:
        probabilities = probabilities[random.integers(12, size=rows)]
    return truth, probabilities, random.exponential(size=rows)


def tallied(truth, probabilities, weights=None, step=10**6):
    tally = Tally()
    for start in range(0, len(truth), step):
        part = slice(start, start + step)
        tally.add(truth[part], probabilities[part], None if weights is None else weights[part])
    return tally


def by_sklearn(truth, probabilities, weights):
    each = np.eye(probabilities.shape[1])[truth]
    ranked = (truth, probabilities[:, 1]) if each.shape[1] == 2 else (each, probabilities)
    return {
        "rows": len(truth),
        "accuracy": metrics.accuracy_score(truth, probabilities.argmax(1), sample_weight=weights),
        "majority_accuracy": np.average(each, axis=0, weights=weights).max(),
        "log_loss": metrics.log_loss(truth, probabilities, sample_weight=weights),
        "brier": metrics.brier_score_loss(truth, probabilities, sample_weight=weights),
        "roc_auc": metrics.roc_auc_score(*ranked, sample_weight=weights),
        "average_precision": metrics.average_precision_score(*ranked, sample_weight=weights),
    }


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("tied", [False, True])
def test_the_measures_are_scikit_learns(classes, weighted, tied):
    truth, probabilities, weights = answers(500, classes, tied=tied)
    weights = weights if weighted else None
    expected = by_sklearn(truth, probabilities, weights)
    assert tallied(truth, probabilities, weights, 37).summary() == pytest.approx(expected, abs=1e-9)


def test_certain_answers_are_scored_as_scikit_learn_does():
    truth, sure = np.array([0, 0, 0, 1, 1]), np.array([0, 1, 1e-300, 1, 0])
    probabilities = np.c_[1 - sure, sure]
    expected = by_sklearn(truth, probabilities, None)
    assert tallied(truth, probabilities).summary() == pytest.approx(expected)


@pytest.mark.parametrize("classes", [2, 5])
def test_a_full_tally_stays_small_and_close_however_it_was_filled(classes, monkeypatch):
    monkeypatch.setattr(scoring, "MOST_LEVELS", 2**13)
    rows = answers(30_000, classes)
    whole, merged = tallied(*rows, step=700), Tally()
    assert len(pickle.dumps(whole)) < 100 * 2**13
    for part in (slice(100, None), slice(100)):
        merged.merge(tallied(*(values[part] for values in rows)))
    assert merged.summary() == pytest.approx(whole.summary(), abs=1e-12)
    assert whole.summary() == pytest.approx(by_sklearn(*rows), abs=1e-3)


def test_the_positive_class_is_the_rarer_unless_named():
    truth, probabilities, _ = answers(200, 2)
    swapped = tallied(1 - truth, probabilities[:, ::-1])
    assert swapped.summary() == pytest.approx(tallied(truth, probabilities).summary())
    common = metrics.average_precision_score(truth == 0, probabilities[:, 0])
    assert swapped.summary(positive=1)["average_precision"] == pytest.approx(common)


def test_an_unknown_class_is_wrong_and_outside_the_log_loss():
    tally = Tally()
    tally.add([0, 1, -1, -1], [[0.8, 0.2], [0.2, 0.8], [0.1, 0.9], [0.5, 0.5]])
    scores = tally.summary()
    assert (scores["accuracy"], scores["majority_accuracy"]) == (0.5, 0.25)
    assert scores["log_loss"] == pytest.approx(-np.log(0.8))
    assert scores["brier"] == pytest.approx((0.08 + 0.08 + 1.82 + 1.5) / 8)
    assert scores["roc_auc"] == pytest.approx(2 / 3)


def test_a_class_had_probability_0_before_it_had_a_column():
    truth, probabilities, weights = answers(300, 3)
    probabilities[:100] = np.c_[softmax(probabilities[:100, :2], axis=1), np.zeros(100)]
    tally = tallied(truth[:100], probabilities[:100, :2], weights[:100])
    tally.add(truth[100:], probabilities[100:], weights[100:])
    expected = by_sklearn(truth, probabilities, weights) | {"log_loss": 0}
    assert tally.summary() | {"log_loss": 0} == pytest.approx(expected)


def test_columns_may_come_in_any_order():
    truth, probabilities, _ = answers(100, 3)
    tally = Tally()
    tally.add(truth, probabilities[:, [2, 0, 1]], codes=[2, 0, 1])
    assert tally.summary() == pytest.approx(by_sklearn(truth, probabilities, None))


def test_what_is_undefined_is_null():
    tally = Tally()
    assert set(tally.summary().values()) == {0, None}
    tally.add([0], np.zeros((1, 0)))
    assert (tally.summary()["accuracy"], tally.summary()["log_loss"]) == (0, None)
    tally.add([0, 0, 1], [[0.7, 0.3], [0.4, 0.6], [0.5, 0.5]], [1, 1, 0])
    scores = json.loads(json.dumps(tally.summary(), allow_nan=False))
    assert (scores["rows"], scores["roc_auc"], scores["average_precision"]) == (3, None, None)


def test_rows_that_do_not_match_are_refused():
    with pytest.raises(InputError, match="each row needs"):
        Tally().add([0, 1], [[0.5, 0.5]])
