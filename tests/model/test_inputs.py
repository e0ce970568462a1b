import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from evergrow import GrowingRBFClassifier
from evergrow.errors import InputError, LimitError
from evergrow.model import Batch, Model
from tests.model.support import blobs, patients, state

NUMERIC = {
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "objects": lambda X: X.astype(object),
    "text": lambda X: X.astype(str),
    "read-only": lambda X: np.broadcast_to(X, X.shape),
    "big-endian": lambda X: X.astype(">f8"),
    "csr": sparse.csr_matrix,
    "coo": sparse.coo_array,
    "pandas": pd.DataFrame,
    "pandas text": lambda X: pd.DataFrame(X.astype(str)),
    "polars": pl.DataFrame,
}
MIXED = {
    "polars": pl.from_pandas,
    "arrow": lambda frame: pl.from_pandas(frame).to_arrow(),
    "categorical": lambda frame: frame.astype({"ward": "category"}),
    "polars categorical": lambda frame: pl.from_pandas(frame).cast({"ward": pl.Categorical}),
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow backed": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda frame: frame.to_numpy(),
    "lists": lambda frame: frame.to_numpy().tolist(),
    "dicts": lambda frame: frame.to_dict("records"),
    "records": lambda frame: frame.to_records(index=False),
}


def chances(X, y):
    return GrowingRBFClassifier().fit(X, y).predict_proba(X)


@pytest.mark.parametrize("convert", NUMERIC.values(), ids=NUMERIC)
def test_every_container_of_numbers_gives_the_same_answers(convert):
    X, y = blobs()
    X[5, 1] = np.nan
    assert np.array_equal(chances(convert(X), y), chances(X, y))


@pytest.mark.parametrize("convert", MIXED.values(), ids=MIXED)
def test_every_container_of_mixed_columns_gives_the_same_answers(convert):
    frame, y = patients()
    frame = frame.assign(
        smoker=pd.array([True, None, False] * 30), visits=pd.array([1, 2, None] * 30)
    )
    frame.loc[3, "ward"] = frame.loc[4, "pulse"] = None
    frame = frame[sorted(frame.columns)]
    assert np.array_equal(chances(convert(frame), y), chances(frame, y))


def test_a_clean_matrix_reaches_the_learner_without_a_copy():
    X, y = blobs()
    model = GrowingRBFClassifier().fit(X, y).model_
    batch = Batch.from_data(X)
    assert model.schema.encode(batch, model.match_columns(batch)) is X


def test_inputs_are_not_written_to():
    frame, y = patients()
    batch = Batch.from_data(frame, y).take(slice(1, None))
    before = batch.values.copy()
    Model.create().learn(batch)
    assert np.array_equal(batch.values, before)


def test_a_sparse_matrix_is_never_dense_all_at_once(monkeypatch):
    monkeypatch.setattr("evergrow.model.batch.BLOCK_CELLS", 10_000)
    X = sparse.random_array((10_000, 200), density=0.01, format="csr", rng=0)
    y = np.arange(10_000) % 2
    in_blocks = GrowingRBFClassifier().partial_fit(X[:200], y[:200])
    assert state(in_blocks) == state(GrowingRBFClassifier().partial_fit(X[:200].toarray(), y[:200]))
    in_blocks.predict(X[:1])
    tracemalloc.start()
    answers = in_blocks.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(answers) == 10_000
    assert peak < 10_000 * 200 * 8 / 4


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, pd.NaT, "", np.float32("nan")])
def test_ways_to_be_missing(missing):
    assert np.isnan(Batch.from_row({"a": missing}).values).all()
    column = Batch.from_data([[Decimal("1.5")], [missing]]).values[:, 0]
    assert np.array_equal(column, [1.5, np.nan], equal_nan=True)


def test_masked_cells_are_missing():
    values = Batch.from_data(np.ma.masked_equal([[1.0, -999.0]], -999)).values
    assert np.array_equal(values, [[1, np.nan]], equal_nan=True)


def test_codes_in_a_text_array_keep_their_zeros():
    schema = GrowingRBFClassifier().fit(np.array([["007", "2"]]), [0]).model_.schema
    assert {j: known.values for j, known in schema.categories.items()} == {0: ["007"]}


def test_a_categorical_dtype_makes_categories_of_anything():
    frame = pd.DataFrame({"code": ["250.1", "V45"], "site": [3, 9]}, dtype="category")
    frame["band"] = pd.cut([1, 7], [0, 5, 10])
    schema = GrowingRBFClassifier().fit(frame, [0, 1]).model_.schema
    assert schema.text_columns == ("code", "site", "band")


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([1, 2], "Reshape your data"),
        ("table.csv", "rows and columns"),
        ([[1, 2], [3]], "different lengths"),
        ([[1], [2], [3]], "3 rows but y has 2"),
        ([[1], [np.inf]], "'x0' holds an infinite value"),
        ([[np.nan], [-np.inf]], "infinite"),
        (sparse.csr_array([[0, 1], [0, np.inf]]), "'x1' holds an infinite value"),
        ([[1], [1e308]], "the limit is 1e\\+100"),
        ([[1], [10**400]], "too large"),
        ([[1.5], ["tall"]], "holds numbers but has the text 'tall'"),
        (pd.DataFrame({"bmi": ["20.5", "1_0"]}), "'bmi' holds numbers but has the text '1_0'"),
        (pd.DataFrame({"day": ["2020-01-01", "2020-02-30"]}), "'day' .* '2020-02-30'"),
        (pd.DataFrame({"day": ["01/02/2020", "03/02/2020"]}), "may be 2020-02-01 or 2020-01-02"),
        (pl.DataFrame({"tags": [[1], [2, 3]]}), "'tags' holds a list"),
        (pd.DataFrame([[1, 2], [3, 4]], columns=["a", "a"]), "more than one column"),
        (pl.LazyFrame({"a": [1, 2]}), "collect"),
    ],
)
def test_bad_tables_are_refused_in_one_line(X, message):
    with pytest.raises(InputError, match=message) as refusal:
        GrowingRBFClassifier().fit(X, [0, 1])
    assert "\n" not in str(refusal.value)


def test_a_bad_first_cell_does_not_turn_numbers_into_categories():
    frame = pd.DataFrame({"bmi": ["x"] + [f"{i}.5" for i in range(39)]})
    with pytest.raises(InputError, match="'bmi' holds numbers but has the text 'x'"):
        GrowingRBFClassifier().fit(frame, np.arange(40) % 2)


def test_numbers_beside_many_words_are_refused():
    with pytest.raises(InputError, match="mixes numbers or dates with the text 'low'"):
        GrowingRBFClassifier().fit([[1.5], ["low"], ["high"]], [0, 1, 0])


def test_a_single_row_must_be_a_dict():
    with pytest.raises(InputError, match="must be a dict"):
        Batch.from_row([1, 2])


def test_too_many_columns_are_refused():
    with pytest.raises(LimitError, match="1,000,001 columns"):
        Batch.from_data(sparse.csr_array((2, 1_000_001)))


def test_batches_join_with_their_categories():
    frame, y = patients()
    parts = [Batch.from_data(frame[i : i + 10], y[i : i + 10]) for i in range(0, 90, 10)]
    joined, whole = Batch.concatenate(parts), Batch.from_data(frame, y)
    assert np.array_equal(joined.values, whole.values)
    assert joined.categories == whole.categories
    assert joined.take([4, 2]).labels.tolist() == [y[4], y[2]]
    with pytest.raises(InputError, match="different columns"):
        Batch.concatenate([whole, Batch.from_data(frame[["pulse"]], y)])


def test_an_arrow_record_batch_is_a_table():
    rows = pa.record_batch({"size": [1.5, None], "hue": ["red", "blue"]})
    batch = Batch.from_data(rows, rows["hue"])
    assert (batch.names, batch.categories) == (("size", "hue"), {1: ["red", "blue"]})
    np.testing.assert_array_equal(batch.values, [[1.5, 0], [np.nan, 1]])
    assert batch.labels.tolist() == ["red", "blue"]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_labels_take_no_memory_for_each_row_and_class(monkeypatch, form):
    X = np.random.default_rng(0).normal(size=(5000, 2))
    model = Model.create("oselm")
    model.fit([Batch.from_data(X[:800], np.arange(800) % 400)])
    batch = Batch.from_data(form(X))
    expected = model.classes[model.scores(batch).argmax(1)]
    monkeypatch.setattr("evergrow.model.predictor.BLOCK_CELLS", 100_000)
    tracemalloc.start()
    labels, peak = model.predict(batch), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(labels, expected)
    assert peak < 5000 * 400 * 8 / 4


@pytest.mark.parametrize(
    "question", ["predict_proba", "predict_set", "novelty", "worth_labelling", "explain"]
)
def test_other_answers_take_little_more_memory_than_they_fill(monkeypatch, question):
    X = np.random.default_rng(0).normal(size=(20_000, 2))
    model = GrowingRBFClassifier(units="gaussians").fit(X[:300], -(np.arange(300) % 150))

    def ask():
        answers = getattr(model, question)(X)
        return answers.column_effects if question == "explain" else answers

    expected = ask()
    monkeypatch.setattr("evergrow.model.predictor.BLOCK_CELLS", 50_000)
    tracemalloc.start()
    answers, peak = ask(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(answers, expected, rtol=1e-4, atol=1e-6)
    assert peak < answers.nbytes + 20_000 * 150 * 8 / 3
