"""PBL-McRBFN, McNN, ELM and OS-ELM as users meet them."""

import signal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, make_blobs, make_classification
from sklearn.utils.estimator_checks import check_estimator

import evergrow
from evergrow import ELMClassifier, McNNClassifier, OSELMClassifier, PBLMcRBFNClassifier
from evergrow.errors import InputError, LimitError
from evergrow.learners.metacognitive.pbl import PBLLearner
from evergrow.learners.scaled import SCALE_ROWS
from evergrow.model.format.members import detach
from evergrow.model.format.methods import write_learner
from evergrow.sklearn.metacognitive import Thresholds

SEQUENTIAL = [PBLMcRBFNClassifier, McNNClassifier, OSELMClassifier]
ALL = [*SEQUENTIAL, ELMClassifier]


def table(n_rows, n_classes=3, noise=0.05):
    shape = {"n_features": 5, "n_informative": 4, "n_redundant": 0, "class_sep": 1.5}
    return make_classification(n_rows, n_classes=n_classes, flip_y=noise, random_state=0, **shape)


def state(model):
    saved, arrays = detach(write_learner(model.model_.learner))
    return saved, {k: a.tobytes() for k, a in arrays.items()}


@pytest.mark.parametrize("kind", ALL)
def test_check_estimator(kind):
    results = check_estimator(kind(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_pbl_has_a_poor_score_only_on_rounded_blobs():
    X, y = make_blobs(300, random_state=0)
    assert PBLMcRBFNClassifier().fit(X, y).score(X, y) > 0.83


@pytest.mark.parametrize(
    ("model", "n_rows"),
    [
        (PBLMcRBFNClassifier(), SCALE_ROWS + 100),
        (
            PBLMcRBFNClassifier(
                thresholds={"prune_after": 20, "prune_response": 0.05},
                max_reserve=16,
                max_neurons=40,
                bounds=(-5, 5),
            ),
            500,
        ),
        (McNNClassifier(max_reserve=10), 200),
        (OSELMClassifier(n_hidden=21), SCALE_ROWS + 100),
    ],
)
def test_chunking_and_saving_change_no_bit(model, n_rows, tmp_path):
    X, y = table(n_rows)
    X[::17, 2] = np.nan
    frame = pd.DataFrame(X, columns=list("abcde"))
    frame["site"] = [f"site {i % (1 + i // 90)}" for i in range(n_rows)]  # categories keep coming
    y[150::9] = 7  # and a class comes late
    whole, parts = (type(model)(**model.get_params()) for _ in range(2))
    expected, answers = whole.test_then_train(frame, y), []
    cuts = sorted({0, 1, 2, 3, *range(5, n_rows, 37), n_rows - 1})
    for i, (start, stop) in enumerate(zip(cuts, [*cuts[1:], n_rows], strict=True)):
        answers += list(parts.test_then_train(frame[start:stop], y[start:stop]))
        if i % 3 == 0:
            parts.save(tmp_path / "model")
            parts = evergrow.load(tmp_path / "model")
    assert answers == list(expected)
    assert state(parts) == state(whole)
    assert parts.summary()["scale_fixed"] == (n_rows > 200)


@pytest.mark.parametrize("kind", SEQUENTIAL)
def test_test_then_train_answers_as_predict_would_have(kind):
    X, y = table(80)
    model, expected = kind().partial_fit(X[:1], y[:1]), [None]
    for i in range(1, 80):
        expected.append(model.predict(X[[i]])[0])
        model.partial_fit(X[[i]], y[[i]])
    assert list(kind().test_then_train(X, y)) == expected


def test_the_history_is_what_the_model_was_after_those_rows():
    X, y = table(200)
    whole = PBLMcRBFNClassifier(bounds=(-5, 5))
    right = whole.test_then_train(X, y) == y
    history = whole.model_.learner.history()
    rows = history["rows"][-4]
    earlier = PBLMcRBFNClassifier(bounds=(-5, 5)).partial_fit(X[:rows], y[:rows])
    expected = {"rows": rows, "correct": right[:rows].sum(), "neurons": earlier.n_neurons_}
    assert {name: past[-4] for name, past in history.items()} == expected | earlier.strategy_counts_
    assert history["rows"][-1] == 200


@pytest.mark.parametrize("kind", ALL)
def test_units_make_no_difference(kind):
    X, y = table(150)
    moved = X * [1e-6, 1, 1e6, 1, 1] + [0, 1e4, 0, 0, -3]
    expected = kind().fit(X, y).predict_proba(X)
    assert_allclose(kind().fit(moved, y).predict_proba(moved), expected, atol=1e-6)


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[0.0, 0.0]], [1]),
        ([[1.0, 2.0]] * 40, [0, 1] * 20),
        ([[-1.0], [0.0], [1.0]] * 30, [0, 1] * 45),
        ([[np.nan, 1.0], [np.nan, 2.0]], ["a", "b"]),
    ],
)
def test_degenerate_tables_give_probabilities_that_agree_with_predict(kind, X, y):
    model = kind().fit(X, y)
    questions = np.vstack([X, np.full((2, len(X[0])), [[9.0], [1e99]])])
    probabilities = model.predict_proba(questions)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(model.classes_[probabilities.argmax(1)], model.predict(questions))


def test_a_singular_step_is_counted_and_survived():
    # With a shift of 0, conflicting copies of two points put neurons exactly on top of others.
    random = np.random.default_rng(0)
    X, y = random.integers(2, size=(300, 1)).astype(float), random.integers(2, size=300)
    X, y = np.vstack([X, np.full((30, 1), 0.5)]), np.append(y, [2] * 30)
    thresholds = Thresholds(shift=0, grow_significance=1)
    model = PBLMcRBFNClassifier(thresholds=thresholds, shuffle=False).fit(X, y)
    assert model.summary()["singular_steps"] > 0
    assert np.abs(model.decision_function(X)).max() < 3
    assert model.predict([[0.5]]) == 2


def test_neurons_and_reserve_stay_bounded_and_a_late_class_still_gets_a_neuron():
    X, y = table(600, noise=0.5)
    model = PBLMcRBFNClassifier(max_neurons=25, max_reserve=30, bounds=(-5, 5))
    for start in range(0, 600, 20):
        model.partial_fit(X[start : start + 20], y[start : start + 20])
        assert model.n_neurons_ <= 25
        assert model.summary()["reserve_rows"] < 30
    counts = model.strategy_counts_
    assert sum(counts.values()) - counts["pruned"] == 600
    assert model.n_rows_used_ == counts["grown"] + counts["updated"]
    model.partial_fit(np.full((1, 5), 5.0), [9])
    assert (model.n_neurons_, model.predict(np.full((1, 5), 5.0))) == (25, 9)


def test_fit_keeps_the_order_unless_rows_come_class_by_class():
    X, y = table(200)
    streamed = PBLMcRBFNClassifier(bounds=(X.min(0), X.max(0))).partial_fit(X, y).settle()
    assert_array_equal(PBLMcRBFNClassifier().fit(X, y).weights_, streamed.weights_)
    X, y = load_iris(return_X_y=True)
    assert PBLMcRBFNClassifier().fit(X, y).summary()["shuffled"]
    assert not PBLMcRBFNClassifier(shuffle=False).fit(X, y).summary()["shuffled"]


def test_the_fitted_attributes_are_the_network():
    X, y = table(100)
    model = PBLMcRBFNClassifier(bounds=(-10, 10)).fit(X, y)
    distances = np.linalg.norm(X[:, None] - model.centres_, axis=2) / 10
    outputs = np.exp(-((distances / model.widths_) ** 2)) @ model.weights_
    assert_allclose(model.decision_function(X), outputs, atol=1e-10)
    assert model.neuron_classes_[0] == y[0]


def test_the_search_replaces_poor_thresholds_and_is_saved(tmp_path):
    X, y = table(400)
    poor = Thresholds(overlap=0.05)
    plain = PBLMcRBFNClassifier(thresholds=poor, max_neurons=30).fit(X[:200], y[:200])
    searched = PBLMcRBFNClassifier(thresholds=poor, max_neurons=30, search=4).fit(X[:200], y[:200])
    assert searched.score(X[200:], y[200:]) > plain.score(X[200:], y[200:]) + 0.05
    searched.save(tmp_path / "model")
    loaded = evergrow.load(tmp_path / "model")
    assert loaded.thresholds_ == searched.thresholds_ != poor
    assert loaded.get_params() == searched.get_params()


def test_mcnn_refuses_rows_that_overfill_its_covariance_and_loses_nothing():
    X, y = table(400, noise=0.5)
    model = McNNClassifier(max_memory=200_000).partial_fit(X[:10], y[:10])
    before = state(model)
    with pytest.raises(LimitError, match=r"covariance.*200,000 bytes.*'pbl'"):
        model.partial_fit(X[10:], y[10:] + 1)
    assert state(model) == before
    assert model.summary()["rows"] == 10


@pytest.mark.parametrize("kind", SEQUENTIAL)
def test_a_predict_only_file_answers_the_same_and_holds_no_rows(kind, tmp_path):
    X, y = table(100)
    model = kind().partial_fit(X, y)
    model.save(tmp_path / "model", predict_only=True)
    light = evergrow.load(tmp_path / "model")
    assert_array_equal(light.decision_function(X), model.decision_function(X))
    assert light.model_.learner.first_rows is None
    assert light.summary().get("reserve_rows", 0) == 0
    assert model.model_.learner.first_rows is not None


def test_ctrl_c_in_the_middle_of_growth_leaves_a_usable_model(monkeypatch, tmp_path):
    X, y = table(300)
    model = PBLMcRBFNClassifier(bounds=(-5, 5)).partial_fit(X[:50], y[:50])
    size, connect = model.n_neurons_, PBLLearner.connect

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        connect(*arguments)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(PBLLearner, "connect", interrupted)
        model.partial_fit(X[50:110], y[50:110])  # a larger batch would be rolled back
    signal.signal(signal.SIGINT, before)
    assert model.n_neurons_ == size + 1
    model.save(tmp_path / "model")
    assert evergrow.load(tmp_path / "model").partial_fit(X, y).score(X, y) > 0.8


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (PBLMcRBFNClassifier(thresholds={"kappa": 1}), "overlap"),
        (PBLMcRBFNClassifier(thresholds={"slope": 2}), "slope must be a number from 0 to 1"),
        (PBLMcRBFNClassifier(max_neurons=10**6), "max_neurons"),
        (PBLMcRBFNClassifier(shuffle="yes"), "shuffle"),
        (PBLMcRBFNClassifier(bounds=3), "a pair"),
        (PBLMcRBFNClassifier(bounds=(1, 0)), "at most"),
        (OSELMClassifier(bounds=([0, 0], [1, 1])), "for 2 columns, not 5"),
        (McNNClassifier(noise=float("nan")), "noise"),
        (ELMClassifier(n_hidden=2.5), "whole number"),
    ],
)
def test_bad_settings_are_named(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(*table(20))


def test_letter_reaches_the_published_figures(real_set):
    X, y = real_set("letter")
    model = PBLMcRBFNClassifier().fit(X[:13333], y[:13333])
    assert model.score(X[13333:], y[13333:]) == pytest.approx(0.9542, abs=0.007)
    assert 1200 <= model.n_neurons_ <= 2100
