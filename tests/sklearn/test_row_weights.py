from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn.utils.validation import has_fit_parameter

import evergrow
from evergrow import GrowingRBFClassifier
from evergrow.errors import InputError, UnsupportedError
from evergrow.learners.growing.learner import GrowingLearner
from evergrow.model import Batch
from tests.model.support import blobs, patients, state

FRAME, Y = patients()
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(Y))
WAYS = ["fit", "partial_fit", "test_then_train"]
PUBLISHED = ["ELM", "OSELM", "McNN", "PBLMcRBFN", "IAL"]


def disputed(rows=600):
    """Two classes in one cloud, so that only weights can choose between them."""
    return np.random.default_rng(0).normal(size=(rows, 2)), np.arange(rows) % 2


@pytest.mark.parametrize("way", ["fit", "partial_fit"])
@pytest.mark.parametrize("heavy", [0, 1])
def test_heavy_rows_win_a_disputed_region(way, heavy):
    X, y = disputed()
    favoured = np.where(X[:, 0] > 0, heavy, 1 - heavy)
    model = GrowingRBFClassifier()
    getattr(model, way)(X, y, sample_weight=np.where(y == favoured, 20, 1))
    clear = abs(X[:, 0]) > 0.3
    assert np.mean(model.predict(X[clear]) == favoured[clear]) > 0.9


@pytest.mark.parametrize("way", ["fit", "partial_fit"])
@pytest.mark.parametrize("scale", [2.0**-200, 2.0**10, 2.0**300])
def test_only_the_ratios_matter(way, scale):
    plain, scaled = (
        getattr(GrowingRBFClassifier(), way)(FRAME, Y, sample_weight=WEIGHTS * factor)
        for factor in (1, scale)
    )
    np.testing.assert_allclose(scaled.predict_proba(FRAME), plain.predict_proba(FRAME), atol=1e-4)


@pytest.mark.parametrize("way", WAYS)
def test_weights_of_one_are_no_weights(way):
    plain, weighted = GrowingRBFClassifier(), GrowingRBFClassifier()
    getattr(plain, way)(FRAME, Y)
    getattr(weighted, way)(FRAME, Y, sample_weight=np.ones(len(Y)))
    assert state(weighted) == state(plain)


def test_any_chunking_gives_the_same_model():
    weights = WEIGHTS * (np.arange(len(Y)) % 7 > 0)
    whole, pieces = (
        GrowingRBFClassifier().partial_fit(FRAME, Y, None, weights),
        GrowingRBFClassifier(),
    )
    for rows in np.split(np.arange(len(Y)), [1, 2, 20, 21, 22, 23]):
        pieces.partial_fit(FRAME.iloc[rows], Y[rows], sample_weight=weights[rows])
    assert state(pieces) == state(whole)


@pytest.mark.parametrize("way", WAYS)
def test_a_row_of_weight_zero_is_as_if_absent(way):
    frame, y, weights = FRAME.copy(), Y.astype(object), WEIGHTS.copy()
    absent = [0, 1, 40, 89]
    frame.loc[absent, "ward"], y[absent], weights[absent] = "roof", ["ghost", None, 0.5, "ill"], 0
    with_them, without = GrowingRBFClassifier(), GrowingRBFClassifier()
    getattr(with_them, way)(frame, y, sample_weight=weights)
    getattr(without, way)(frame[weights > 0], y[weights > 0], sample_weight=weights[weights > 0])
    assert state(with_them) == state(without)


def test_a_row_of_weight_zero_is_still_answered(handed):
    model = GrowingRBFClassifier().fit(FRAME, Y)
    before = state(model)
    handed.clear()
    for rows in (slice(0, 1), slice(0, 6)):
        answers = model.test_then_train(FRAME[rows], Y[rows], sample_weight=0 * WEIGHTS[rows])
        assert answers.tolist() == Y[rows].tolist()
    assert state(model) == before
    assert model.test_then_train(FRAME[:3], Y[:3], None, [2, 0, 3]).tolist() == Y[:3].tolist()
    assert handed == [2, 3]


@pytest.mark.parametrize("table", [np.asarray, csr_array])
def test_each_weight_stays_with_its_row(table, handed, monkeypatch):
    monkeypatch.setattr("evergrow.model.batch.BLOCK_CELLS", 12)
    X, y = blobs(30)
    labels, weights = np.where(np.arange(30) % 4, y, np.nan), np.arange(30.0) % 11
    expected = weights[~np.isnan(labels) & (weights > 0)].tolist()
    GrowingRBFClassifier().partial_fit(table(X), labels, sample_weight=weights)
    assert handed == expected

    fitted, fit = [], GrowingLearner.fit

    def watched(learner, rows):
        fitted.extend(weight for _, _, part in rows for weight in part)
        fit(learner, rows)

    monkeypatch.setattr(GrowingLearner, "fit", watched)
    GrowingRBFClassifier().fit(table(X), labels, weights)
    assert fitted == expected


@pytest.mark.parametrize(
    "weights",
    [
        (2, 1, 3),
        [Decimal(2), True, np.float32(3)],
        np.array([2.0, 9, 1, 9, 3])[::2],
        pd.Series([2, 1, 3], dtype="Int64"),
        pl.Series([2, 1, 3]),
    ],
)
def test_weights_come_in_any_container(weights, handed):
    GrowingRBFClassifier().partial_fit(FRAME[:3], Y[:3], sample_weight=weights)
    assert handed == [2, 1, 3]


def test_one_dict_takes_one_number(handed):
    GrowingRBFClassifier().partial_fit({"a": 1}, "x", sample_weight=2.5)
    assert handed == [2.5]


BAD_CELLS = [-1, np.inf, np.nan, None, pd.NA, "2", 1e101, 10**400, 1j, Decimal("NaN"), [1, 2]]
BAD_WEIGHTS = [
    *([1, cell, 1] for cell in BAD_CELLS),
    *([1, 1], [1] * 4, np.ones((3, 1)), 2.0, "heavy", {"a": 1}),
    pl.Series([1, None, 1]),
    np.ma.array([1, 1, 1], mask=[0, 1, 0]),
    np.arange(3).astype("datetime64[ns]"),
]


@pytest.mark.parametrize("way", WAYS)
def test_bad_weights_change_nothing(way):
    model = GrowingRBFClassifier().fit(FRAME, Y)
    before = state(model)
    for weights in BAD_WEIGHTS:
        with pytest.raises(InputError, match="weight") as error:
            getattr(model, way)(FRAME[:3], ["new", "ill", "ill"], sample_weight=weights)
        assert "\n" not in str(error.value)
    assert state(model) == before


def test_a_table_that_weighs_nothing_is_refused():
    model = GrowingRBFClassifier().fit(FRAME, Y)
    before = state(model)
    with pytest.raises(InputError, match="weight above zero"):
        model.fit(FRAME, Y, 0 * WEIGHTS)
    assert state(model) == before


def test_joined_batches_keep_their_weights():
    parts = [Batch.from_data([[1], [2]], ["a", "b"], [3, 4]), Batch.from_data([[5]], ["a"])]
    assert Batch.concatenate(parts).weights.tolist() == [3, 4, 1]
    assert Batch.concatenate(parts[1:] * 2).weights is None


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_methods_refuse_weights(name):
    model = getattr(evergrow, f"{name}Classifier")()
    assert not has_fit_parameter(model, "sample_weight")
    with pytest.raises(UnsupportedError, match=r"cannot weigh rows.*'growing', can"):
        model.fit(FRAME, Y, sample_weight=WEIGHTS)
    with pytest.raises(TypeError, match="sample_wieght"):
        model.fit(FRAME, Y, sample_wieght=WEIGHTS)
    assert not hasattr(model, "model_")


@pytest.mark.parametrize("name", ["OSELM", "McNN", "PBLMcRBFN"])
@pytest.mark.parametrize("rows", [1, 5])
def test_a_sequential_method_is_left_as_it_was(name, rows):
    model = getattr(evergrow, f"{name}Classifier")().partial_fit(FRAME, Y)
    before = state(model)
    for learn in model.partial_fit, model.test_then_train:
        with pytest.raises(UnsupportedError, match="cannot weigh rows"):
            learn(FRAME[:rows], Y[:rows], sample_weight=WEIGHTS[:rows])
    assert state(model) == before
