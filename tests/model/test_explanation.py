"""Explanations, similar rows and importances, as a user gets them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logit
from sklearn.base import clone
from sklearn.inspection import permutation_importance

import evergrow
from evergrow import GrowingRBFClassifier
from evergrow.errors import InputError, UnsupportedError
from evergrow.learners.growing import importance, similarity
from evergrow.model import Batch, limits
from tests.model.support import blobs, state


def clinic(rows, seed=0):
    """Glucose counts most, then the ward, then age. The rest is noise, on a far larger scale."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["noise", "age", "glucose"])
    frame["noise"] *= 1000
    frame["ward"], frame["bed"] = (
        rng.choice(["north", "south"], rows),
        rng.choice(list("abc"), rows),
    )
    risk = 3 * frame.glucose + 3 * (frame.ward == "south") + 0.8 * frame.age - 3
    return frame, np.where(risk + rng.logistic(size=rows) > 0, "ill", "well")


(FRAME, Y), (NEW, NEW_Y) = clinic(1500), clinic(500, seed=1)


@pytest.fixture(scope="module", params=["auto", "gaussians", "trees", "streamed"])
def model(request):
    if request.param == "streamed":
        return GrowingRBFClassifier(label_delay=0).partial_fit(FRAME, Y)
    return GrowingRBFClassifier(units=request.param).fit(FRAME, Y)


def test_effects_lead_from_a_stated_row_to_the_log_odds_of_the_prediction(model):
    told = model.explain(NEW)
    assert_array_equal(told.prediction, model.predict(NEW))
    assert_allclose(told.score, logit(model.predict_proba(NEW).max(axis=1)), atol=1e-6)
    assert_allclose(told.baseline + told.column_effects.sum(axis=1), told.score, atol=1e-3)
    usual = dict(zip(model.classes_, logit(model.predict_proba(told.reference)[0]), strict=True))
    assert_allclose(told.baseline, [usual[label] for label in told.prediction])
    assert told.reference["glucose"] == pytest.approx(FRAME.glucose.median(), abs=0.1)
    assert told.reference["ward"] == FRAME.ward.mode()[0]


def test_effects_follow_the_true_risk(model):
    found = []
    for seed in range(3):
        again = clone(model).set_params(random_state=seed)
        told = (again.fit if again.label_delay is None else again.partial_fit)(FRAME, Y).explain(
            NEW
        )
        towards_ill = told.column_effects * np.where(told.prediction == "ill", 1, -1)[:, None]
        causes = (2, NEW.glucose), (3, NEW.ward == "south")
        found.append([np.corrcoef(towards_ill[:, j], cause)[0, 1] for j, cause in causes])
    assert (np.mean(found, axis=0) > [0.8, 0.7]).all()


def test_a_row_is_plain_values_that_add_up_and_show_no_training_row(model):
    told = model.explain(NEW)
    row = json.loads(json.dumps(told[-1]))
    assert list(row) == ["prediction", "score", "baseline", "columns", "other_columns"]
    effects = list(row["columns"].values())
    assert effects == sorted(told.column_effects[-1], key=abs, reverse=True)[:3]
    total = row["baseline"] + sum(effects) + row["other_columns"]
    assert total == pytest.approx(row["score"], abs=1e-3)
    assert told.row(0, top=5)["other_columns"] == 0
    assert list(told) == [told[i] for i in range(len(NEW))]


def test_chosen_classes_are_explained_in_every_block_of_a_sparse_matrix(monkeypatch):
    monkeypatch.setattr("evergrow.model.batch.BLOCK_CELLS", 30)
    X, y = blobs()
    model, places = GrowingRBFClassifier().fit(X, 2 - y), np.arange(90) // 30
    told = model.model_.explain(Batch.from_data(sparse.csr_array(X)), places=places)
    assert_array_equal(told.prediction, places)
    assert_array_equal(told.score > 0, places == 2 - y)


def test_similar_rows_are_training_rows_and_alike_in_what_matters(model):
    before, found = state(model), model.similar_rows(FRAME[:20], 4)
    for cells, label, similar in zip(FRAME.to_dict("records"), Y, found, strict=False):
        assert similar[0] == {"label": label, "distance": 0, "row": cells}
        assert np.all(np.diff([each["distance"] for each in similar]) > 0)
    nearest = pd.DataFrame([similar[0]["row"] for similar in model.similar_rows(NEW)])
    assert (nearest.ward == NEW.ward).mean() > 0.95
    assert (nearest.glucose - NEW.glucose).abs().median() < 0.15
    assert state(model) == before


def test_similar_rows_do_not_depend_on_the_blocks_searched(model, monkeypatch):
    expected = model.similar_rows(NEW[:9], 5)
    monkeypatch.setattr(similarity, "CANDIDATES", 107)  # the last block has two rows
    monkeypatch.setattr(similarity, "QUERIES", 4)
    assert model.similar_rows(NEW[:9], 5) == expected


def test_a_model_shows_no_more_rows_than_it_has_or_than_the_limit():
    model = GrowingRBFClassifier().fit([[0], [1]], ["a", "b"])
    assert [each["label"] for each in model.similar_rows([[0.9]], 5)[0]] == ["b", "a"]
    for count in (0, 1.5, limits.MAX_SIMILAR_ROWS + 1):
        with pytest.raises(InputError, match="similar rows"):
            model.similar_rows([[0]], count)


def test_importances_agree_with_shuffling_test_rows(model):
    shuffled = permutation_importance(model, NEW, NEW_Y, scoring="neg_log_loss", random_state=0)
    expected = shuffled.importances_mean / shuffled.importances_mean.sum()
    assert_allclose(model.feature_importances_, expected, atol=0.06)
    assert FRAME.columns[np.argsort(-model.feature_importances_)[:3]].tolist() == [
        "glucose",
        "ward",
        "age",
    ]


def test_columns_past_those_shuffled_are_estimated_from_their_effects(model, monkeypatch):
    expected = model.feature_importances_
    monkeypatch.setattr(importance, "SHUFFLED", 2)
    assert_allclose(model.feature_importances_, expected, atol=0.06)
    assert model.feature_importances_[1] > 0.01


def test_a_predict_only_model_explains_alike_but_has_no_rows(model, tmp_path):
    model.save(tmp_path / "m", predict_only=True)
    light = evergrow.load(tmp_path / "m")
    assert_array_equal(light.feature_importances_, model.feature_importances_)
    told = light.explain(NEW)
    assert_allclose(told.baseline + told.column_effects.sum(axis=1), told.score, atol=1e-3)
    with pytest.raises(UnsupportedError, match="prediction only"):
        light.similar_rows(NEW)
    light.model_.fit([Batch.from_data(FRAME, FRAME.age > 0)])
    assert light.feature_importances_.argmax() == 1


def test_a_predict_only_file_of_the_first_format_has_importances():
    model = evergrow.load(Path(__file__).parents[1] / "saved/format-1/growing/predict-only.evg")
    assert model.feature_importances_.sum() == pytest.approx(1)


def test_columns_that_do_nothing_have_no_importance():
    assert not GrowingRBFClassifier().fit([[1, 2]] * 4, list("abab")).feature_importances_.any()
