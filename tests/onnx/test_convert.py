import json
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.pipeline import make_pipeline

import evergrow
from evergrow.errors import InputError, LimitError
from evergrow.learners import METHODS
from evergrow.model import Batch, Model
from evergrow.onnx import convert, export, graph, to_onnx
from tests.model.support import visits

every_method = pytest.mark.parametrize("method", METHODS)


def fitted(X, y, method="growing", **settings):
    model = Model.create(method, **settings)
    model.fit([Batch.from_data(X, y)])
    return model


def run(proto, X, outputs=("label", "probabilities")):
    onnx.checker.check_model(proto, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    inputs = session.get_inputs()
    if inputs[0].shape[1] == X.shape[1] and inputs[0].name == "X":
        feed = {"X": np.asarray(X, np.float32 if "float" in inputs[0].type else float)}
    else:
        feed = {
            value.name: X[[name]].to_numpy(object if "string" in value.type else float)
            for value, name in zip(inputs, X.columns, strict=True)
        }
    return session.run(list(outputs), feed)


def assert_agrees(model, X, **options):
    labels, probabilities = run(to_onnx(model, **options), X)
    batch = Batch.from_data(X)
    expected = model.probabilities(batch)
    np.testing.assert_allclose(probabilities, expected, atol=1e-4, rtol=0, equal_nan=False)
    clear = np.isclose(expected, expected.max(axis=1, keepdims=True), atol=2e-4).sum(axis=1) == 1
    assert labels[clear].tolist() == model.predict(batch)[clear].tolist()


def mixed_table(n_rows, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "pressure": 1e4 + random.normal(size=n_rows),
            "colour": random.choice(["red", "grün", "青", "3"], n_rows),
            "age": random.normal(50, 10, n_rows),
            "smoker": pd.Categorical(random.choice(["True", "False"], n_rows)),
        }
    )
    y = np.where(X.colour == "red", "z", np.where((X.pressure > 1e4) ^ (X.age > 60), "b", "a"))
    return X.mask(random.random(X.shape) < 0.1), y


@every_method
def test_columns_near_ten_thousand_with_gaps_and_far_rows(method):
    X, y = load_wine(return_X_y=True)
    random = np.random.default_rng(0)
    X = np.where(random.random(X.shape) < 0.05, np.nan, X + 1e4)
    model = fitted(X[::2], 7 - y[::2], method)
    far = [X[:20] + random.normal(size=(20, 13)) * size for size in (3, 1e3, 1e9, 1e90)]
    assert_agrees(model, np.vstack([X, *far, np.zeros(13), np.full(13, np.nan)]))


@every_method
def test_text_columns_with_gaps_and_unknown_categories(method):
    model = fitted(*mixed_table(150), method)
    X, _ = mixed_table(60, seed=1)
    X = X.astype({"smoker": object})
    X.loc[:7, "colour"] = ["mauve", "", "3.0", "RED", None, "Grün", "?", "NA"]
    X.loc[:2, "smoker"] = ["true", "FALSE", "yes"]
    assert_agrees(model, X)


@every_method
@pytest.mark.parametrize("y", [["a"] * 12, ["a", "b", "b"] * 4])
def test_nothing_to_learn(method, y):
    model = fitted(np.ones((12, 2)), y, method)
    assert_agrees(model, np.array([[1.0, 1.0], [5.0, np.nan]]))


@pytest.mark.parametrize("method", ["growing", "pbl", "oselm"])
def test_at_any_point_of_a_stream(method):
    X, y = mixed_table(700)
    model = Model.create(method)
    for start, stop in [(0, 1), (1, 2), (2, 45), (45, 700)]:
        model.learn(Batch.from_data(X[start:stop], y[start:stop]), classes=["a", "b", "m", "z"])
        assert_agrees(model, X[: 1 if model.schema.undecided else 80])


@pytest.mark.parametrize("method", ["growing", "ial"])
def test_after_columns_were_added(method):
    X, y = mixed_table(500)
    model = fitted(X[["pressure", "colour"]][:300], y[:300], method)
    model.learn(Batch.from_data(X[300:], y[300:]))
    if method == "growing":
        assert model.learner.schedule.anchored
        assert_agrees(model, X)
    model.settle()
    assert_agrees(model, X)


def test_after_a_column_was_retired():
    X, y = mixed_table(200)
    model = fitted(X, y)
    model.retire_columns(["colour", "smoker"])
    assert_agrees(model, X[["pressure", "age"]])


@pytest.mark.parametrize("settings", [{"architecture": "ilia1"}, {"preset": "published"}])
def test_other_forms_of_attribute_learning(settings):
    X, y = load_iris(return_X_y=True)
    assert_agrees(fitted(X[::3, 2:], y[::3], "ial", **settings), X[:, 2:])


@pytest.mark.parametrize("method", ["growing", "pbl"])
def test_neurons_on_gross_outliers(method):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 2))
    y = (X[:, 1] > 0).astype(int)
    X[5::10, 0], y[5::10] = 1e12, 1 - y[5::10]
    model = Model.create(method, **({"low": -3, "high": 3} if method == "pbl" else {}))
    model.learn(Batch.from_data(X, y))
    assert_agrees(model, X + random.normal(0, 0.1, X.shape))


def test_a_column_with_more_categories_than_are_kept():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"code": [f"c{i}" for i in range(1200)], "x": random.normal(size=1200)})
    assert_agrees(fitted(X, X.x > 0, max_memory=2**19), X)


@pytest.mark.parametrize("method", ["growing", "elm"])
@pytest.mark.parametrize("float32", [False, True])
def test_dates_and_times_are_fed_as_seconds(method, float32):
    def table(n_rows, start):
        X, y = visits(n_rows, start=start)
        X = X.assign(ward=np.where(X.dose > 0, "up", "down"), stay=X.seen - X.seen.dt.normalize())
        X.loc[3, ["seen", "stay"]] = None
        return X[["seen", "ward", "stay"]], y

    model = fitted(*table(300, "1969-01-01"), method)
    X = table(100, "1970-01-01")[0]  # half of it is past the last date learned
    seconds = X.assign(
        seen=(X.seen - pd.Timestamp(0)).dt.total_seconds(), stay=X.stay.dt.total_seconds()
    )
    found = run(to_onnx(model, float32=float32), seconds)[1]
    np.testing.assert_allclose(found, model.probabilities(Batch.from_data(X)), atol=1e-4)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([True, False], [True, False]),
        ([10**12, -3], [10**12, -3]),
        (np.array([9, 4], np.uint64), [9, 4]),
        ([2.0, 1.0], [2.0, 1.0]),
        (["né", "<b>"], ["né", "<b>"]),
        ([1, "one"], ["1", "one"]),
    ],
)
def test_labels_keep_their_type(labels, expected):
    X = np.array([[0.0], [1.0]])
    answers = run(to_onnx(fitted(X, labels, "elm")), X)[0].tolist()
    assert [(a, type(a)) for a in answers] == [(e, type(e)) for e in expected]


def test_columns_named_like_the_graphs_own_values():
    X, y = mixed_table(60)
    X.columns = ["label", "label_", "Cast_0", ""]
    model = fitted(X, y, "elm")
    assert [value.name for value in to_onnx(model).graph.input] == [
        "label__",
        "label_",
        "Cast_0",
        "_",
    ]
    assert_agrees(model, X)


def test_rows_that_fill_their_blocks_unevenly(monkeypatch):
    monkeypatch.setattr(convert, "BLOCK_CELLS", 1)
    X, y = load_iris(return_X_y=True)
    model = fitted(X, y)
    for n_rows in (1, 16, 17, 149):
        assert_agrees(model, X[:n_rows])


def test_float32_input_and_no_rows():
    X, y = load_iris(return_X_y=True)
    model = fitted(X, y)
    assert_agrees(model, X.astype(np.float32), float32=True)
    assert run(to_onnx(model), X[:0])[1].shape == (0, 3)


@pytest.mark.parametrize("method", ["growing", "pbl", "oselm"])
def test_the_reserve_leaves_no_trace(method, tmp_path):
    X, y = mixed_table(300)
    model = Model.create(method)
    model.learn(Batch.from_data(X, y))
    evergrow.model.save(model, tmp_path / "full")
    learner = model.learner
    light = replace(learner, reserve=None) if method == "growing" else learner.without_reserve()
    evergrow.model.save(replace(model, learner=light), tmp_path / "light")
    assert (tmp_path / "light").stat().st_size < (tmp_path / "full").stat().st_size
    written = [to_onnx(tmp_path / name).SerializeToString() for name in ("full", "light")]
    assert written[0] == written[1]


def test_categories_that_no_neuron_reads_are_left_out():
    names = [f"name {i:03}" for i in range(300)]
    X = pd.DataFrame({"who": names + names[:256], "x": np.arange(556.0)})
    written = to_onnx(fitted(X, X.x > 100, "elm", n_hidden=5)).SerializeToString()
    assert b"name 255" in written
    assert b"name 299" not in written


def test_export_writes_standard_operators_and_describes_itself(tmp_path):
    X, y = mixed_table(60)
    export(evergrow.GrowingRBFClassifier().fit(X, y), tmp_path / "model")
    proto = onnx.load(tmp_path / "model")
    assert {node.domain for node in proto.graph.node} == {"", "ai.onnx.ml"}
    facts = {entry.key: json.loads(entry.value) for entry in proto.metadata_props}
    assert (facts["columns"], facts["classes"]) == (list(X.columns), ["a", "b", "z"])


def test_what_cannot_be_exported(tmp_path, monkeypatch):
    estimator = evergrow.GrowingRBFClassifier()
    with pytest.raises(InputError, match="not a fitted"):
        to_onnx(estimator)
    with pytest.raises(InputError, match="no rows"):
        to_onnx(Model.create())
    with pytest.raises(InputError, match="pipeline"):
        to_onnx(make_pipeline(estimator.fit([[0], [1]], [0, 1])))
    monkeypatch.setattr(graph, "MAX_BYTES", 10)
    with pytest.raises(LimitError, match="too large"):
        export(estimator, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


@every_method
def test_an_empty_batch_gets_an_empty_answer(method):
    X, y = load_iris(return_X_y=True)
    proto = to_onnx(fitted(X, y, method))
    assert [answer.shape for answer in run(proto, X[:0])] == [(0,), (0, 3)]
    # Only older runtimes die of a TopK without rows, so look at what it is given.
    makers = {node.output[0]: node.op_type for node in proto.graph.node}
    assert {makers[n.input[0]] for n in proto.graph.node if n.op_type == "TopK"} <= {"Concat"}


@pytest.mark.parametrize("units", ["gaussians", "trees"])
@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e9, 1), (7, 0)])
def test_a_regression_agrees_in_float64(units, offset, unit):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"prediction": random.normal(size=400), "label": random.choice([*"ab"], 400)})
    y = offset + unit * (np.sin(X["prediction"]) + (X["label"] == "a"))
    model = fitted(X[:300], y[:300], task="regress", units=units)
    model.learn(Batch.from_data(X[300:320], y[300:320]))
    proto = to_onnx(model)
    assert [value.name for value in proto.graph.input] == ["prediction_", "label"]
    [found] = run(proto, X, ["prediction"])
    np.testing.assert_allclose(found, model.predict(Batch.from_data(X)), 0, 1e-4, strict=True)
