from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evergrow import GrowingRBFClassifier
from evergrow.errors import InputError, LimitError, UnsupportedError
from evergrow.model import Batch, Model, load, save
from tests.model.support import blobs, patients, state


def untidy_stream(seed, n_rows=150):
    """Late classes, a late text column, ever more categories, and rows without a label."""
    rng = np.random.default_rng(seed)
    frame, y = patients(n_rows, seed)
    frame["visit"] = [f"visit {i}" for i in rng.integers(0, 200, n_rows)]
    frame.loc[: rng.integers(n_rows), "ward"] = None
    y = y.astype(object)
    y[n_rows // 2 :: 7] = "late"
    y[rng.random(n_rows) < 0.1] = None
    return frame, y


@settings(max_examples=12)
@given(
    st.integers(0, 99), st.sets(st.integers(1, 149), max_size=6), st.sampled_from([2**16, 2**24])
)
def test_any_chunking_with_saves_between_gives_the_same_model(tmp_path_factory, seed, cuts, cap):
    frame, y = untidy_stream(seed)
    path = tmp_path_factory.mktemp("chunks") / "model"
    whole, pieces = Model.create(max_memory=cap), Model.create(max_memory=cap)
    whole.learn(Batch.from_data(frame, y))
    for start, stop in pairwise([0, *sorted(cuts), len(y)]):
        pieces.learn(Batch.from_data(frame[start:stop], y[start:stop]))
        save(pieces, path)
        pieces = load(path)
    assert state(pieces) == state(whole)


def test_dicts_one_by_one_give_the_same_model_within_its_memory():
    frame, y = untidy_stream(0, 400)
    whole, single = Model.create(max_memory=2**16), Model.create(max_memory=2**16)
    whole.learn(Batch.from_data(frame[sorted(frame.columns)], y))
    for row, label in zip(frame.to_dict("records"), y, strict=True):
        single.learn(Batch.from_row(row, label))
        assert single.n_bytes <= 2**16
    assert state(single) == state(whole)
    assert 2**14 - single.schema.spare - 200 < single.schema.category_bytes <= 2**14


def test_test_then_train_is_predict_then_learn():
    frame, y = untidy_stream(1)
    y[0] = None
    batch, slow, quick = Batch.from_data(frame, y), Model.create(), Model.create()
    expected, slow.next_row = [], True
    for i in range(len(y)):
        expected.append(slow.predict(batch.take([i]))[0] if slow.rows_learned else None)
        slow.learn(batch.take([i]))
    assert quick.test_then_train(batch).tolist() == expected
    assert state(quick) == state(slow)


def test_test_then_train_gives_the_dtype_of_the_classes_once_it_can():
    X, y = blobs()
    model = GrowingRBFClassifier()
    first = model.test_then_train(X, y)
    assert (first.dtype, first[0]) == (object, None)
    assert model.test_then_train(X, y).dtype == model.test_then_train(X[:1], y[:1]).dtype == y.dtype


@pytest.mark.parametrize("call", ["fit", "partial_fit", "test_then_train"])
@pytest.mark.parametrize(
    ("cell", "label"), [(np.inf, "new"), ("tall", "new"), (1.0, 0.5), (1.0, ["a"])]
)
def test_a_batch_that_is_bad_in_its_last_row_changes_nothing(call, cell, label):
    frame, y = patients()
    model = GrowingRBFClassifier().fit(frame, y)
    before = state(model)
    bad = frame[:3].assign(pulse=pd.Series([1.0, 2.0, cell]), ward="west", iron=1.0)
    with pytest.raises(InputError):
        getattr(model, call)(bad, ["other", None, label])
    assert state(model) == before


def test_a_limit_met_part_of_the_way_changes_nothing():
    X, y = blobs()
    model = GrowingRBFClassifier(max_memory=2**16).partial_fit(X, y)
    before = state(model)
    with pytest.raises(LimitError, match="max_memory"):
        model.partial_fit(*blobs(900, 900))
    assert state(model) == before
    assert model.partial_fit(X, y).score(X, y) == 1


def test_a_method_that_refuses_more_rows_is_left_as_it_was():
    frame, y = patients()
    model = Model.create("elm")
    model.fit([Batch.from_data(frame, y)])
    before = state(model)
    with pytest.raises(UnsupportedError):
        model.learn(Batch.from_data(frame.assign(ward="west"), y))
    with pytest.raises(UnsupportedError, match="'growing'"):
        model.novelty(Batch.from_data(frame))
    assert state(model) == before


def test_a_table_that_is_read_again_is_counted_once():
    frame, y = untidy_stream(2)
    parts = [Batch.from_data(frame[i : i + 50], y[i : i + 50]) for i in (0, 50, 100)]

    class OnDisk:
        def __iter__(self):
            return iter(parts)

    for batches in (OnDisk(), iter(parts), parts):
        model = Model.create()
        model.fit(batches)
        assert (model.rows_learned, model.rows_skipped) == (pd.notna(y).sum(), pd.isna(y).sum())
        assert (model.predict(parts[0]) == y[:50]).mean() > 0.7


def test_fit_needs_a_labelled_row():
    with pytest.raises(InputError, match="no row has a label"):
        GrowingRBFClassifier().fit([[1]], [None])
    with pytest.raises(InputError, match="no rows"):
        GrowingRBFClassifier().fit(np.zeros((0, 2)), [])


def test_a_batch_may_have_no_rows():
    frame, y = patients()
    model = GrowingRBFClassifier().fit(frame, y)
    before = state(model)
    assert state(model.partial_fit(frame[:0], y[:0])) == before
    assert model.predict(frame[:0]).shape == model.novelty(frame[:0]).shape == (0,)
    assert model.predict_proba(frame[:0]).shape == model.predict_set(frame[:0]).shape == (0, 3)


@pytest.mark.parametrize("class_weight", ["balanced", {"rare": 9}])
def test_class_weights_favour_the_rare_class(class_weight):
    rare = np.arange(1000) % 10 == 0
    X = np.random.default_rng(0).normal(size=(1000, 2)) + rare[:, None]
    y = np.where(rare, "rare", "common")
    plain, weighted = (
        GrowingRBFClassifier(class_weight=weights).fit(X, y).score(X[rare], y[rare])
        for weights in (None, class_weight)
    )
    assert weighted > plain + 0.2


@pytest.mark.parametrize("class_weight", ["even", {0: -1}, {0: np.nan}, {"0": 2}])
def test_bad_class_weights_are_refused(class_weight):
    with pytest.raises(InputError, match="weight"):
        GrowingRBFClassifier(class_weight=class_weight).fit(*blobs())


def test_an_unknown_setting_is_named():
    with pytest.raises(InputError, match=r"no setting 'depth'.*max_neurons"):
        Model.create(depth=3)


@pytest.mark.parametrize(("n_classes", "n_columns"), [(3, 100_000), (1000, 16)])
def test_very_many_columns_or_classes_work(n_classes, n_columns):
    X, y = np.random.default_rng(0).normal(size=(n_classes, n_columns)), np.arange(n_classes)
    model = GrowingRBFClassifier().partial_fit(X, y)
    assert model.predict_proba(X).shape == (n_classes, n_classes)
    assert model.score(X, y) > 0.9


def test_a_snapshot_keeps_its_answers_while_the_model_learns():
    X, y = blobs(600)
    model, questions = Model.create(label_delay=0), Batch.from_data(X[:50])
    model.learn(Batch.from_data(X[:300], y[:300]))
    snapshot, before = model.snapshot(), model.probabilities(questions)
    model.learn(Batch.from_data(X[300:], y[299:-1]))
    assert np.array_equal(snapshot.probabilities(questions), before)
    assert not np.array_equal(model.probabilities(questions), before)
    assert snapshot.summary()["rows"] == 300
