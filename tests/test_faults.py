"""Small inputs of the kinds that have broken other online learners."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_circles
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import evergrow
from evergrow import GrowingRBFClassifier
from tests.model.support import blobs, state


def streamed(X, y, size=1, model=None):
    model = model or GrowingRBFClassifier()
    for start in range(0, len(y), size):
        model.partial_fit(X[start : start + size], y[start : start + size])
    return model


def is_distribution(chances):
    return np.isfinite(chances).all() and np.allclose(chances.sum(axis=1), 1)


def test_one_row_of_a_new_class_is_learned():
    model = GrowingRBFClassifier().partial_fit([[0, 0], [1, 1]], ["A", "B"])
    model.partial_fit([[2, 0]], ["C"])
    assert model.predict([[0, 0], [1, 1], [2, 0]]).tolist() == ["A", "B", "C"]


def test_a_fourth_blob_does_not_displace_three():
    X, y = blobs(2000, 4)
    model = streamed(X[y < 3], y[y < 3], 100).partial_fit(X[y == 3], y[y == 3])
    X, y = blobs(400, 4, seed=1)
    assert min(model.score(X[y == c], y[y == c]) for c in range(4)) >= 0.98


def test_repeated_points_are_not_forgotten():
    points = np.array([[0, 0], [1, 1], [0, 1], [1, 0], [2, 2]])
    y = np.concatenate([np.tile([0, 1], 1000), np.tile([2, 3, 4], 1000)])
    assert streamed(points[y], y, 500).predict(points).tolist() == [0, 1, 2, 3, 4]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("call", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    ("X", "y"),
    [([[1, 2]], [0]), ([[0, 0]], [0]), ([[1, 2], [1, 2]], [0, 1]), ([[np.nan] * 2], [0])],
)
def test_degenerate_rows_give_finite_answers(call, X, y):
    model, rows = getattr(GrowingRBFClassifier(), call)(X, y), [[1, 2], [0, 0], [5, np.nan]]
    assert is_distribution(model.predict_proba(rows))
    for answer in (model.decision_function, model.novelty, model.worth_labelling):
        assert np.isfinite(answer(rows)).all()
    assert np.isfinite(model.explain(rows).column_effects).all()


def test_iris_in_file_order_is_close_to_shuffled():
    X, y = load_iris(return_X_y=True)
    gaps = []
    for fold in range(3):
        test = np.arange(150) % 3 == fold
        rows = np.flatnonzero(~test)
        orders = np.random.default_rng(fold).permutation(rows), rows
        shuffled, in_order = (streamed(X[o], y[o]).score(X[test], y[test]) for o in orders)
        gaps.append(shuffled - in_order)
    assert np.mean(gaps) <= 0.04


def test_a_wrong_width_gives_both_widths():
    model = GrowingRBFClassifier().partial_fit(np.ones((1, 3)), [0])
    with pytest.raises(ValueError, match=r"4 features.*3 features"):
        model.partial_fit(np.ones((1, 4)), [0])


def test_raw_text_with_a_later_category():
    def chunk(colours):
        return pd.DataFrame({"size": np.linspace(0, 1, 60), "colour": colours * 30})

    model = GrowingRBFClassifier().partial_fit(chunk(["red", "blue"]), ["warm", "cold"] * 30)
    model.partial_fit(chunk(["ice", "fire"]), ["cold", "warm"] * 30)
    rows = pd.DataFrame({"size": 0.5, "colour": ["red", "blue", "ice", "fire"]})
    assert model.predict(rows).tolist() == ["warm", "cold", "cold", "warm"]


def test_a_column_that_starts_late_is_used():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 600)
    X = rng.normal(size=(600, 2)) + np.outer(y, [0, 8])
    X[:200, 1] = np.nan
    assert streamed(X[:400], y[:400], 50).score(X[400:], y[400:]) >= 0.95


def test_a_key_never_learned_is_harmless():
    model = evergrow.river.GrowingRBFClassifier()
    model.learn_one({"x": 1.0}, "a")
    model.learn_one({"x": 2.0}, "b")
    assert model.predict_proba_one({"x": 1.0, "y": 3.0}) == model.predict_proba_one({"x": 1.0})
    assert sum(model.predict_proba_one({"x": 1.0, "y": 3.0}).values()) == pytest.approx(1)


def test_predicting_an_outlier_changes_nothing():
    X, y = blobs()
    model = streamed(X[:45], y[:45])
    assert is_distribution(model.predict_proba([[1e9] * 3, [1e99, -1e99, 0]]))
    assert state(streamed(X[45:], y[45:], model=model)) == state(streamed(X, y))


def test_chunks_of_any_size_give_one_model():
    X, y = blobs(60, spread=3)
    assert state(streamed(X, y, 1)) == state(streamed(X, y, 7)) == state(streamed(X, y, 60))


def test_the_memory_cap_holds_after_every_row_of_noise():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20_000, 4)), rng.integers(0, 3, 20_000)
    model = GrowingRBFClassifier(max_memory=100_000)
    for i in range(len(y)):
        assert model.partial_fit(X[i : i + 1], y[i : i + 1]).model_.n_bytes <= 100_000


@pytest.mark.parametrize("labels", [["é", "猫"], [False, True], [-3, 12]])
def test_labels_keep_their_values_and_types_in_a_file(labels, tmp_path):
    GrowingRBFClassifier().fit([[0], [9]], labels).save(tmp_path / "model")
    answers = evergrow.load(tmp_path / "model").predict([[0], [9]]).tolist()
    assert [(type(a), a) for a in answers] == [(type(label), label) for label in labels]


@pytest.mark.parametrize("call", ["fit", "partial_fit"])
def test_flipped_labels_lower_the_confidence(call):
    X, y = blobs(4000, 2)
    noisy = y ^ (np.random.default_rng(1).random(4000) < 0.3)
    model = getattr(GrowingRBFClassifier(), call)(X, noisy)
    confidence = model.predict_proba(blobs(500, 2, seed=2)[0]).max(axis=1)
    assert confidence.mean() == pytest.approx(0.7, abs=0.05)


def test_large_labels_are_only_names():
    model = GrowingRBFClassifier().partial_fit([[0], [1], [2]], [0, 7, 10**9])
    assert model.predict_proba([[1]]).shape == (1, 3)


def test_an_empty_model_follows_each_convention():
    model = GrowingRBFClassifier()
    for name in "predict predict_proba decision_function predict_set novelty explain".split():  # noqa: SIM905
        with pytest.raises(NotFittedError):
            getattr(model, name)([[1]])
    assert np.isfinite(model.worth_labelling([[1], [2]])).sum() == 2
    river, row = evergrow.river.GrowingRBFClassifier(), {"x": 1}
    assert river.predict_one(row) is None
    assert river.predict_proba_one(row) == river.explain_one(row) == {}
    assert river.predict_set_one(row) == set()
    assert river.novelty_one(row) == river.worth_labelling_one(row) == 1


def test_declared_classes_have_columns():
    model = GrowingRBFClassifier().partial_fit([[0], [1]], [5, 2], classes=range(7))
    chances = model.predict_proba([[0]])
    assert (chances.shape, chances.argmax()) == ((1, 7), 5)
    assert is_distribution(chances)


@pytest.mark.parametrize("pause", [0, 1, 150])
def test_a_save_and_load_does_not_disturb_a_run(pause, tmp_path):
    X, y = blobs(300, spread=3)
    streamed(X[:pause], y[:pause]).save(tmp_path / "model")
    model = evergrow.load(tmp_path / "model")
    assert pause < 150 or model.summary()["reserve_rows"] > 0
    assert state(streamed(X[pause:], y[pause:], model=model)) == state(streamed(X, y))


@pytest.mark.parametrize("shape", ["xor", "rings"])
def test_columns_that_matter_only_together_are_kept(shape):
    rng = np.random.default_rng(0)
    X, y = make_circles(2000, noise=0.1, factor=0.5, random_state=0)
    if shape == "xor":
        X = rng.uniform(-1, 1, (2000, 2))
        y = (X[:, 0] * X[:, 1] > 0).astype(int)
    X = np.hstack([X, rng.normal(size=(2000, 4)) + 0.3 * y[:, None]])
    ours, svc = (
        model.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:])
        for model in (GrowingRBFClassifier(), make_pipeline(StandardScaler(), SVC()))
    )
    assert ours >= svc
