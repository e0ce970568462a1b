import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from evergrow import GrowingRBFClassifier
from evergrow.errors import InputError
from evergrow.learners import METHODS
from evergrow.model import Batch, Model
from evergrow.report import assessment, facts, write_report

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("method", METHODS)
def test_every_method(method, wine, page_of):
    X, y = wine[0].iloc[:, :4], wine[1]
    model = Model.create(method)
    model.fit([Batch.from_data(X[:100], y[:100])])
    right = (model.predict(Batch.from_data(X[100:])) == y[100:]).sum()
    page = page_of(model, X[100:], y[100:])
    assert f"got {right} right ({right / 78:.1%})" in page.text
    assert "malic_acid" in page.text
    assert "A map of its answers" in page.text


def test_without_data_only_a_streamed_model_has_an_accuracy(wine, streamed, page_of):
    assert "right while learning" in page_of(streamed).text
    assert "Not measured here" in page_of(GrowingRBFClassifier().fit(*wine)).text


@pytest.mark.parametrize(("cut", "lopsided"), [(0, False), (1.8, True)])
def test_the_first_figure_suits_the_balance_of_the_classes(cut, lopsided, page_of):
    X, luck = np.split(np.random.default_rng(0).normal(size=(800, 2)), 2, axis=1)
    y = np.where(X + luck > cut, "late", "fine").ravel()
    model = GrowingRBFClassifier().fit(X[:400], y[:400])
    X, y, rarer = X[400:], y[400:], model.model_.class_counts.argmin()
    sought, chances = y == model.classes_[rarer], model.predict_proba(X)[:, rarer]
    text, precision = page_of(model, X, y).text, metrics.average_precision_score(sought, chances)
    tiles = text[: text.index("How good is it?")]
    assert (f"{sought.mean():.1%} by chance{precision:.1%}" in tiles) == lopsided
    assert (f"{model.score(X, y):.1%}" in tiles) != lopsided
    assert (text.index("ROC AUC") < text.index("How often is it right?")) == lopsided
    assert f"ROC AUC is {metrics.roc_auc_score(sought, chances):.3f}" in text
    assert f"log loss is {metrics.log_loss(sought, chances):.3f}" in text
    assert ("right while learning" in page_of(model.partial_fit(X, y)).text) != lopsided


def test_only_rows_that_were_decided_on_are_in_the_chart_of_decisions(wine, page_of):
    X, y = wine
    model = GrowingRBFClassifier().fit(X[:100], y[:100])
    assert "with each row" not in page_of(model).text
    assert "with each row" in page_of(model.partial_fit(X[100:], y[100:])).text
    assert sum(way["rows"] for way in facts.strategies(model.model_)) == 78
    model.model_.learner.tallies.note_dropped(10)
    assert "with each row" not in page_of(model).text


@pytest.mark.parametrize("units", ["gaussians", "trees"])
def test_the_page_describes_only_what_the_model_has(wine, units, page_of):
    text = page_of(GrowingRBFClassifier(units=units).fit(*wine)).text
    assert ("called trees" in text) == (units == "trees") != ("called neurons" in text)


def test_the_training_rows_promise_nothing(wine, streamed, page_of):
    assert ", expect" not in page_of(streamed, *wine).text
    assert ", expect" in page_of(streamed, wine[0][:50], wine[1][:50]).text


def test_users_text_stays_text(page_of):
    texts = ["<script>alert(1)</script>", '"><a onclick=x>', "$\\bad{$", "{{ 7*7 }}", "日本 &amp;"]
    X = pd.DataFrame(np.tile(np.eye(5), (4, 1)), columns=texts)
    model = GrowingRBFClassifier().fit(X, texts * 4)
    model.model_.ignored = {"<iframe>": "<object>\u202e\ud800"}
    page = page_of(model, X, texts * 3 + ["<embed>"] * 5, title="</title><form>")
    assert not page.tags & {"script", "a", "iframe", "object", "embed", "form"}
    assert not any(name.startswith("on") for name, _ in page.attributes)
    for text in [*texts, "</title><form>", "<object>\\u202e\\ud800", "never met <embed>"]:
        assert text in page.text
    assert len(set(texts) & set(page.pictures[-1].itertext())) == 2


@pytest.mark.parametrize(("n_classes", "has_matrix"), [(1, True), (40, True), (41, False)])
def test_few_and_many_classes(n_classes, has_matrix, page_of):
    X = np.random.default_rng(0).normal(size=(82, 200))
    y = np.arange(82) % n_classes
    page = page_of(GrowingRBFClassifier().fit(X, y), X, y)
    assert ("What gets mixed up?" in page.text) == has_matrix


@pytest.mark.parametrize("method", ["growing", "pbl", "oselm"])
def test_one_row_and_no_number_columns(method, page_of):
    model, rows = Model.create(method), [{"colour": "red", "size": None}]
    model.learn(Batch.from_data(rows, ["a"]), classes=["a", "b"])
    assert "A map" not in page_of(model, rows, ["a"]).text


def test_the_reserve_leaves_no_trace_but_the_importances(wine, tmp_path, monkeypatch):
    model = GrowingRBFClassifier(max_neurons=20).partial_fit(*wine)
    importances = model.feature_importances_
    monkeypatch.setattr(Model, "importances", lambda _: importances)
    write_report(model, tmp_path / "true.html")
    model.model_.learner.reserve.rows.X[:] = 12345
    write_report(model, tmp_path / "scrambled.html")
    assert (tmp_path / "true.html").read_bytes() == (tmp_path / "scrambled.html").read_bytes()


def test_batches_add_up_and_the_sample_is_bounded(wine, streamed, monkeypatch):
    monkeypatch.setattr(assessment, "SAMPLE_ROWS", 30)
    X, y = wine[0].to_numpy(), wine[1].tolist()
    whole = Batch.from_data(X, [None] * 8 + y[8:])
    parts = [whole.take(slice(start, start + 7)) for start in range(0, 178, 7)]
    found = assessment.assess(streamed.model_, parts)
    assert (found.unlabelled, found.confusion.rows, len(found.sample)) == (8, 170, 30)
    assert found.confusion.accuracy == streamed.score(wine[0][8:], y[8:])
    rows = [np.flatnonzero((row == X).all(axis=1))[0] for row in found.sample]
    assert streamed.model_.labels.by_code[found.codes].tolist() == [y[i] for i in rows]
    assert max(rows) > 140


def test_the_expected_range_is_wilsons(wine, streamed):
    from scipy.stats import binomtest

    X, y = wine[0][:50], np.append(wine[1][:40], [7] * 10)
    results = facts.results(streamed.model_, assessment.assess_data(streamed, X, y))
    expected = binomtest(results["right"], 50).proportion_ci(method="wilson")
    assert results["range"] == pytest.approx(tuple(expected), abs=1e-4)


def test_rows_without_labels_leave_the_old_page(wine, streamed, tmp_path):
    (tmp_path / "page.html").write_text("old")
    with pytest.raises(InputError, match="no row has a label"):
        write_report(streamed, tmp_path / "page.html", wine[0], [None] * 178)
    assert (tmp_path / "page.html").read_text() == "old"
