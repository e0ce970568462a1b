"""The tools that wrap an estimator, and the tags by which they judge it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import AdaBoostClassifier
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.utils import get_tags

import evergrow
from evergrow import GrowingRBFClassifier
from evergrow.sklearn import ESTIMATORS
from tests.model.support import blobs, patients

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 5)), columns=list("abcde"))
Y = TABLE.b * TABLE.d > 0
TABLE.loc[::20, "a"] = np.nan


@pytest.mark.parametrize(
    "selector",
    [RFE(GrowingRBFClassifier(), n_features_to_select=2), SelectFromModel(GrowingRBFClassifier())],
)
def test_selectors_keep_two_columns_that_only_tell_together(selector):
    assert selector.fit(TABLE, Y).get_feature_names_out().tolist() == ["b", "d"]


def test_boosting_improves_a_weak_model():
    X, weak = TABLE[["b", "d"]].to_numpy(), GrowingRBFClassifier(units="gaussians", max_neurons=3)
    boosted = AdaBoostClassifier(weak, n_estimators=8, random_state=0).fit(X, Y)
    first, *_, last = boosted.staged_score(X, Y)
    assert last > first
    assert boosted.feature_importances_.sum() == pytest.approx(1)


def test_shap_explains_a_frame_with_text():
    shap = pytest.importorskip("shap")
    frame, y = patients()
    model = GrowingRBFClassifier().fit(frame, y)
    explainer = shap.KernelExplainer(model.predict_proba, frame[:9])
    values = explainer.shap_values(frame[:3], silent=True)
    assert_allclose(explainer.expected_value + values.sum(1), model.predict_proba(frame[:3]))
    assert model.feature_names_in_.tolist() == list(frame)


def test_names_may_be_cleared_as_shap_does_but_not_replaced():
    frame, y = patients()
    model = GrowingRBFClassifier().fit(frame, y)
    model.feature_names_in_ = None
    assert_array_equal(model.predict_proba(frame.to_numpy()), model.predict_proba(frame))
    with pytest.raises(AttributeError, match="rename_columns"):
        model.feature_names_in_ = list("abcd")


@pytest.mark.parametrize("name", ESTIMATORS.values())
def test_text_categories_and_dicts_are_taken_as_the_tags_say(name):
    model, (frame, y) = getattr(evergrow, name)(), patients()
    tags = get_tags(model).input_tags
    assert tags.string and tags.categorical and tags.dict
    words = frame[["ward"]]
    for X in (words.to_numpy(str), words.astype("category"), words.to_dict("records")):
        assert model.fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("name", ESTIMATORS.values())
def test_numbers_as_objects_are_taken_but_not_a_dict_among_them(name):
    model, (X, y) = getattr(evergrow, name)(), blobs()
    X = X.astype(object)
    assert model.fit(X, y.astype(object)).score(X, y) > 0.9
    X[0, 0] = {"foo": "bar"}
    with pytest.raises(TypeError, match="x0"):
        model.fit(X, y)
