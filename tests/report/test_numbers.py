import numpy as np
import pytest
from sklearn import metrics

from evergrow import GrowingRBFRegressor, report
from evergrow.errors import UnsupportedError
from evergrow.model import Batch
from evergrow.report import assessment
from tests.sklearn.test_regressor import TEST, X, Y, covered

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def model():
    return GrowingRBFRegressor().fit(X[:400], Y[:400])


def test_the_page_has_the_errors_beside_the_means(model, page_of):
    page, (rows, y) = page_of(model, *TEST), TEST
    for answers in (model.predict(rows), np.full(len(y), Y[:400].mean())):
        mae, rmse = metrics.mean_absolute_error(y, answers), np.mean((y - answers) ** 2) ** 0.5
        assert f"{mae:.4g}{rmse:.4g} {metrics.r2_score(y, answers):z.3f}" in page.text
    assert f"held for {covered(model.predict_interval(rows), y):.1%}" in page.text
    assert "of 2,000 picked at random" in page.text and len(page.pictures) == 2
    assert page.text.index("size", page.text.index("matter most")) < page.text.rindex("noise")
    assert "classes" not in page.text


def test_a_streamed_regression_has_a_size_but_no_accuracy(page_of):
    text = page_of(GrowingRBFRegressor().partial_fit(X[:100], Y[:100])).text
    assert "Its size" in text and "Not measured here" in text and "while learning" not in text


def test_few_rows_and_a_constant(page_of):
    assert "too few rows" in page_of(GrowingRBFRegressor().fit(X[:3], Y[:3]), X[:1], Y[:1]).text
    constant = GrowingRBFRegressor().fit(X[:30], np.full(30, 1e9))
    assert "undefined here" in page_of(constant, X[:9], np.full(9, 1e9)).text


def test_batches_add_up_and_the_sample_keeps_its_pairs(model, monkeypatch):
    monkeypatch.setattr(assessment, "SAMPLE_ROWS", 30)
    whole = Batch.from_data(X[:200], np.r_[np.nan, Y[1:200]])
    parts = [whole.take(slice(start, start + 7)) for start in range(0, 200, 7)]
    found, expected = (assessment.assess(model.model_, each) for each in (parts, [whole]))
    assert found.measures == pytest.approx(expected.measures, rel=1e-4)
    rows = [Y.tolist().index(target) for target in found.truth]
    assert (len(rows), found.measures["skipped"]) == (30, 1)
    assert found.predicted == pytest.approx(model.predict(X.iloc[rows]))


@pytest.mark.parametrize("plot", [report.plot_predictions, report.plot_residuals])
def test_a_wild_target_is_put_on_the_edge(model, plot, ax):
    plot(model, X[:200], np.r_[1e12, Y[1:200]], ax=ax)
    near, far = (dots.get_offsets().data for dots in ax.collections)
    predicted = model.predict(X[1:200])
    pairs = (
        (Y[1:200], predicted)
        if plot is report.plot_predictions
        else (predicted, Y[1:200] - predicted)
    )
    assert near == pytest.approx(np.transpose(pairs), abs=1e-3)
    assert len(far) == 1 and max(*ax.get_xlim(), *ax.get_ylim()) < 200


def test_each_plot_says_which_task_it_is_for(model, wine, streamed):
    for name in ("confusion", "reliability", "roc", "precision_recall", "regions"):
        with pytest.raises(UnsupportedError, match="for classes"):
            getattr(report, f"plot_{name}")(model, X, Y)
    with pytest.raises(UnsupportedError, match="for classes"):
        report.plot_accuracy(model)
    with pytest.raises(UnsupportedError, match="for numbers"):
        report.plot_residuals(streamed, *wine)
