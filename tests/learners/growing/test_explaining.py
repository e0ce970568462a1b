import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit, softmax

from evergrow.kernels.scoring import SLOTS
from evergrow.learners import threads
from evergrow.learners.growing.explaining import explain
from tests.learners.growing.parts import any_predictor, seeded, untidy_rows
from tests.reference import growing as reference

X, GAINS = untidy_rows(37), 0.1 + seeded().random(SLOTS)


def scores_of(predictor, X):
    return GAINS @ reference.slot_outputs(predictor, X)


@pytest.mark.parametrize("classes", [2, 3, 6])
@pytest.mark.parametrize("chosen", [None, np.arange(37) % 2])
def test_effects_lead_from_the_references_log_odds_to_the_rows(classes, chosen):
    predictor = any_predictor(classes)
    told = explain(predictor, GAINS, X, chosen)
    usual, *rows = logit(softmax(scores_of(predictor, np.vstack([[0, 0, 4], X])), axis=1))
    assert_array_equal(told.classes, np.argmax(rows, axis=1) if chosen is None else chosen)
    assert_allclose(told.score, np.array(rows)[np.arange(37), told.classes], atol=1e-4)
    assert_allclose(told.baseline, usual[told.classes], atol=1e-4)
    assert_allclose(told.baseline + told.column_effects.sum(axis=1), told.score, atol=1e-4)


def test_a_lone_output_is_explained_as_it_is():
    predictor = any_predictor(1)
    told = explain(predictor, GAINS, X)
    assert_allclose(told.score, scores_of(predictor, X).ravel(), atol=1e-4)
    assert_allclose(told.baseline + told.column_effects.sum(axis=1), told.score, atol=1e-4)


def test_odds_too_long_for_a_probability_still_add_up():
    told = explain(any_predictor(4), 1000 * GAINS, X)
    assert told.score.max() > 800
    assert_allclose(told.baseline + told.column_effects.sum(axis=1), told.score, atol=0.05)


def test_a_later_column_and_a_cell_like_the_references_have_no_effect():
    rows = np.column_stack([np.zeros(37), X[:, 1:], X[:, 0]])
    told = explain(any_predictor(), GAINS, rows)
    assert told.column_effects.any(axis=0).tolist() == [False, True, True, False]


def test_effects_do_not_depend_on_the_batch(monkeypatch):
    def effects(rows):
        return explain(any_predictor(), GAINS, rows).column_effects

    whole = effects(X)
    assert_array_equal(np.vstack([effects(row[None]) for row in X]), whole)
    monkeypatch.setattr(threads, "PIECE", 1)
    assert_array_equal(effects(X), whole)
    assert effects(X[:0]).shape == (0, 3)
