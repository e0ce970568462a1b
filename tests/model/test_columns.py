import numpy as np
import pandas as pd
import pytest

from evergrow import GrowingRBFClassifier, load
from evergrow.errors import InputError
from evergrow.model import Batch, Model
from evergrow.model.cells import Declared
from tests.model.support import patients, state

FRAME, Y = patients()


@pytest.fixture
def model():
    return GrowingRBFClassifier().partial_fit(FRAME, Y)


def test_the_order_of_named_columns_does_not_matter(model):
    reordered = FRAME[FRAME.columns[::-1]]
    assert np.array_equal(model.predict_proba(reordered), model.predict_proba(FRAME))
    other = GrowingRBFClassifier().partial_fit(FRAME, Y).partial_fit(reordered, Y)
    assert state(other) == state(model.partial_fit(FRAME, Y))


def test_changes_are_reported(model):
    frame = FRAME.drop(columns="pulse").rename(columns={"ward": "WARD"}).assign(iron=1.0)
    changes = model.model_.learn(Batch.from_data(frame[:3], ["well", None, "new"]))
    assert (changes.rows, changes.skipped, changes.new_classes) == (2, 1, ("new",))
    assert (changes.new_columns, changes.absent_columns) == (("iron",), ("pulse",))
    assert changes.case_matched == {"WARD": "ward"}
    assert model.feature_names_in_.tolist() == [*FRAME.columns, "iron"]


def test_a_match_by_case_warns(model):
    with pytest.warns(UserWarning, match="'WARD' as 'ward'"):
        answers = model.predict_proba(FRAME.rename(columns=str.upper))
    assert np.array_equal(answers, model.predict_proba(FRAME))


def test_names_that_a_model_cannot_use_warn():
    model = GrowingRBFClassifier().fit(FRAME.to_numpy(), Y)
    with pytest.warns(UserWarning, match="by position"):
        assert model.score(FRAME, Y) == 1


def test_a_model_that_only_predicts_can_rename(model, tmp_path):
    model.save(tmp_path / "model", predict_only=True)
    renamed = load(tmp_path / "model").rename_columns({"ward": "unit"})
    assert renamed.score(FRAME.rename(columns={"ward": "unit"}), Y) == 1


def test_an_absent_column_must_be_allowed_at_prediction_unless_in_a_dict(model):
    frame = FRAME.drop(columns="pulse")
    with pytest.raises(InputError, match=r"'pulse'.*allow_absent"):
        model.predict(frame)
    expected = model.predict_proba(FRAME.assign(pulse=np.nan))
    assert np.array_equal(model.predict_proba(frame, allow_absent=True), expected)
    assert np.array_equal(model.predict_proba(frame.to_dict("records")), expected)


@pytest.mark.parametrize("X", [pd.DataFrame({"other": [1]}), {"other": 1}])
def test_a_batch_must_share_a_column(model, X):
    with pytest.raises(InputError, match="shares no column"):
        model.predict(X, allow_absent=True)
    with pytest.raises(InputError, match="shares no column"):
        model.partial_fit(X, ["ill"])


@pytest.mark.parametrize("slip", ["glucoes", "glucose (mg/dl)", "Glucose ", "glukose"])
def test_a_likely_misspelling_is_refused(model, slip):
    before, frame = state(model), FRAME.rename(columns={"glucose": slip})
    with pytest.raises(InputError, match=r"misspelling.*rename_columns.*confirm_columns"):
        model.partial_fit(frame, Y)
    assert state(model) == before
    assert model.partial_fit(frame, Y, confirm_columns=True).n_features_in_ == 5


def test_renaming_keeps_what_was_learned(model):
    expected, mapping = model.predict_proba(FRAME), {"weight": "pulse", "pulse": "weight"}
    model.rename_columns(mapping)
    assert np.array_equal(model.predict_proba(FRAME.rename(columns=mapping)), expected)
    for bad, message in [({"nothing": "a"}, "no column called"), ({"ward": "pulse"}, "same name")]:
        with pytest.raises(InputError, match=message):
            model.rename_columns(bad)


def test_a_retired_column_does_not_come_back(model, tmp_path):
    model.retire_columns(["pulse"]).save(tmp_path / "model")
    model = load(tmp_path / "model").partial_fit(FRAME, Y)
    assert model.feature_names_in_.tolist() == ["weight", "glucose", "ward"]
    assert model.model_.schema.text_columns == ("ward",)
    assert model.score(FRAME.drop(columns="pulse"), Y) == 1
    with pytest.raises(InputError, match="at least one"):
        model.retire_columns(model.feature_names_in_)


def test_an_empty_column_may_still_become_text():
    model = GrowingRBFClassifier().partial_fit(FRAME.assign(ward=np.nan), Y)
    assert model.model_.schema.undecided_columns == ("ward",)
    assert model.score(FRAME, Y) == 1
    assert model.partial_fit(FRAME, Y).model_.schema.text_columns == ("ward",)


def test_a_column_keeps_its_kind(model):
    with pytest.raises(InputError, match="'pulse' holds numbers but has the text 'high'"):
        model.predict(FRAME.assign(pulse="high"))
    with pytest.raises(InputError, match="'ward' holds text such as 'north'"):
        model.partial_fit(FRAME.assign(ward=2.5), Y)


def test_categories_from_a_file_match_those_of_a_frame():
    labels, values = np.array(["a", "b"]), np.array([[0.0, 0.0], [1.0, 1.0]])
    text = {0: Declared(["3", "4.0"]), 1: Declared(["TRUE", "FALSE"])}
    model = Model.create()
    model.learn(Batch(values, ("site", "smoker"), text, labels, from_file=True))
    batch = Batch.from_data(pd.DataFrame({"site": [4, 3], "smoker": [False, True]}))
    assert model.schema.encode(batch, model.match_columns(batch)).tolist() == [[1, 1], [0, 0]]


def test_endless_categories_are_bounded_and_do_not_stop_the_stream():
    frame = pd.DataFrame({"id": [f"row {i}" for i in range(1200)], "x": np.arange(1200) % 2})
    model = Model.create(max_memory=2**19)
    assert model.learn(Batch.from_data(frame, frame.x)).full_columns == ("id",)
    assert 2**16 < model.schema.category_bytes <= 2**17
    assert model.rows_learned == 1200
