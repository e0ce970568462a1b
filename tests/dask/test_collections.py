import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

import evergrow
from evergrow import ELMClassifier, GrowingRBFClassifier, InputError
from evergrow.dask import fit, predict, predict_proba
from evergrow.dask.census import Census
from evergrow.model import Batch
from tests.model.support import visits

SMALL = {"max_memory": 80_000}  # so that a few thousand rows need polishing


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def partitioned(*frames):
    return dd.from_delayed([dask.delayed(frame) for frame in frames], verify_meta=False)


def test_a_small_frame_gives_the_model_of_one_machine(plants):
    table = plants(300)
    table.loc[:120, "colour"] = None  # a partition that cannot tell the column's kind
    table.loc[::7, "kind"] = None
    X, frame = table.drop(columns="kind"), dd.from_pandas(table, 3)
    alone = GrowingRBFClassifier(class_weight={"ash": 3}).fit(X, table.kind)
    for model in (
        fit(frame, "kind", class_weight={"ash": 3}),
        fit(frame.drop(columns="kind"), frame.kind, class_weight={"ash": 3}),
    ):
        np.testing.assert_array_equal(model.predict_proba(X), alone.predict_proba(X))
        assert model.summary() | {"target": None} == alone.summary()


def test_dates_and_grades_give_the_columns_of_one_machine():
    X, y = visits(300)
    X["doors"] = ["2", "3", "4", "more"] * 75
    ours = fit(dd.from_pandas(X.assign(kind=y), 3), "kind").model_.schema
    alone = GrowingRBFClassifier().fit(X, y).model_.schema
    assert (ours.times, ours.latest, ours.text_columns) == (alone.times, alone.latest, ("doors",))


def test_awkward_partitions_give_a_model_that_is_saved_and_learns_on(plants, tmp_path):
    table, test = plants(6000), plants(1000, seed=1)
    by_kind = [rows for _, rows in table.groupby("kind")]
    model = fit(partitioned(table[:0], *by_kind, table[:50].assign(kind=None)), "kind", **SMALL)
    summary = model.summary()
    assert summary["classes"] == table.kind.value_counts().to_dict()
    assert (summary["skipped"], summary["text_columns"]) == (50, ["colour"])
    assert summary["memory"] <= SMALL["max_memory"]
    assert model.score(test, test.kind) > 0.98

    model.save(tmp_path / "m.evg")
    loaded = evergrow.load(tmp_path / "m.evg")
    np.testing.assert_array_equal(loaded.predict_proba(test.iloc[:, :3]), model.predict_proba(test))
    new = plants(60, seed=2).iloc[:, :3].assign(height=-9.0)
    loaded.partial_fit(new, ["dogwood"] * 60).model_.settle()
    assert loaded.score(new, ["dogwood"] * 60) > 0.9
    assert loaded.score(test, test.kind) > 0.95


@pytest.mark.parametrize("labels", [[False, True], [7, 10**9], ["é", "=1"], [1.0, 2.0]])
def test_labels_keep_their_type(labels):
    X = np.arange(80.0).reshape(40, 2)
    y = np.repeat(labels, 20)
    rows = da.from_array(X, chunks=(15, 1))
    answers = predict(fit(rows, da.from_array(y, chunks=9)), rows)
    assert answers.dtype == answers.compute().dtype == y.dtype
    np.testing.assert_array_equal(answers, y)


def test_unknown_chunk_sizes_sparse_chunks_and_labels_in_memory():
    X = np.random.default_rng(0).normal(size=(90, 3))
    y, rows = X[:, 0] > 0, da.from_array(X, chunks=(30, 3))
    expected = GrowingRBFClassifier().fit(X, y).predict_proba(X)
    unknown = rows[rows[:, 0] < 99]
    for model in (fit(unknown, unknown[:, 0] > 0), fit(rows.map_blocks(csr_matrix), y)):
        np.testing.assert_array_equal(predict_proba(model, unknown).compute(), expected)


def test_predictions_keep_the_index_and_suit_any_method(plants):
    table = plants(200).set_index(np.arange(200) * 3)
    X = table.drop(columns="kind")
    model, frame = ELMClassifier().fit(X, table.kind), partitioned(X[:90], X[:0], X[90:])
    labels, chances = dask.compute(predict(model, frame), predict_proba(model, frame))
    assert labels.to_dict() == dict(zip(X.index, model.predict(X), strict=True))
    expected = pd.DataFrame(model.predict_proba(X), X.index, model.classes_)
    pd.testing.assert_frame_equal(chances, expected, atol=1e-6)
    with pytest.raises(InputError, match="lacks"):
        predict(model, frame[["height"]])
    assert len(predict(model, frame[["height"]], allow_absent=True).compute()) == 200


@pytest.mark.parametrize("labels", [["ash", "birch"], [7, 9], [False, True]])
def test_predictions_are_written_to_parquet(plants, labels, tmp_path):
    table = plants(200)
    table["kind"] = np.where(table.kind == "ash", *labels)
    dd.from_pandas(table, 2).to_parquet(tmp_path / "parts")
    frame = dd.read_parquet(tmp_path / "parts")
    model = fit(frame, "kind", class_weight="balanced")
    frame.assign(prediction=predict(model, frame)).to_parquet(tmp_path / "answers")
    assert pd.read_parquet(tmp_path / "answers").prediction.tolist() == table.kind.tolist()


def test_the_census_of_an_id_column_is_bounded(monkeypatch):
    monkeypatch.setattr("evergrow.dask.census.MAX_CATEGORIES", 2000)
    names = np.char.add("n", np.arange(20_000).astype(str)).astype(object)
    parts = [Batch.from_data(part[:, None], np.zeros(5000)) for part in np.split(names, 4)]
    census = Census.merged([Census.of([part]) for part in parts])
    kept = [name for batch in census.firsts for name in batch.categories[0]]
    assert kept == names[:2000].tolist()
    assert census.counts == {0.0: 20_000}


def test_bad_input_is_refused(plants):
    table = plants(60)
    frame, X = dd.from_pandas(table, 3), da.ones((60, 2), chunks=20)
    backwards = frame.kind.map_partitions(lambda labels: labels[::-1])
    for message, call in {
        "Dask array or data frame": lambda: fit(table, table.kind),
        "no column 'sort'": lambda: fit(frame, "sort"),
        "a label for each row": lambda: fit(X, "kind"),
        "60 rows but y has 59": lambda: fit(X, da.ones(59)),
        "partitioned alike": lambda: fit(frame[["height"]], frame.kind.repartition(npartitions=2)),
        "not partitioned alike": lambda: fit(frame[["height"]], backwards),
        "continuous": lambda: fit(frame, "height"),
        "no rows": lambda: fit(frame[frame.height > 99], "kind"),
        "no row has a label": lambda: fit(X, da.full(60, np.nan)),
        "infinite": lambda: fit(da.concatenate([X, X * np.inf]), da.ones(120)),
        "fitted": lambda: predict(GrowingRBFClassifier(), X),
    }.items():
        with pytest.raises(InputError, match=message):
            call()


def test_text_predictions_are_written_beside_their_rows(plants, tmp_path):
    plants(200).to_parquet(tmp_path / "parts", index=False)
    table = dd.read_parquet(tmp_path / "parts").repartition(npartitions=2)
    model = fit(table, "kind", class_weight="balanced")
    table.assign(prediction=predict(model, table)).to_parquet(tmp_path / "answers")
    answers = pd.read_parquet(tmp_path / "answers")
    assert answers.prediction.tolist() == model.predict(table.compute()).tolist()
