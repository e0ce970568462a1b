import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from sklearn import metrics

from evergrow import ELMClassifier, GrowingRBFClassifier, IALClassifier, PBLMcRBFNClassifier, report
from evergrow.errors import InputError, UnsupportedError
from evergrow.evaluation import confusion, reliability
from evergrow.evaluation.ranks import friedman
from evergrow.report.style import class_colour

AWKWARD = ["$\\nosuch{$", "_under", "a\x00\ud800b", "US$ 5 to US$ 9"]
SHOWN = ["$\\nosuch{$", "_under", "a\\x00\\ud800b", "US$ 5 to US$ 9"]


def drawn(ax):
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    return svg.getvalue()


def names_down(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_accuracy_of_a_result(ax):
    report.plot_accuracy(["a"] * 40, [None] + ["b"] * 9 + ["a"] * 30, ax=ax)
    assert ax.patches[0].get_data().values.tolist() == [0.5, 1.0]
    assert ax.lines[0].get_xydata().tolist() == [[20, 0.5], [40, 0.75]]


def test_accuracy_leaves_out_the_rows_of_fit(wine, ax):
    X, y = wine
    model = GrowingRBFClassifier().fit(X[:100], y[:100])
    with pytest.raises(InputError, match="no row was predicted"):
        report.plot_accuracy(model, ax=ax)
    right = model.test_then_train(X[100:], y[100:]) == y[100:]
    assert report.plot_accuracy(model, ax=ax).lines[0].get_ydata()[-1] == right.mean()


def test_neurons_on_a_new_figure_from_a_file(streamed, tmp_path):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    streamed.save(tmp_path / "model")
    ax = report.plot_neurons(tmp_path / "model")
    pyplot.close(ax.figure)
    assert ax.lines[0].get_xydata()[-1].tolist() == [178, streamed.n_neurons_]


@pytest.mark.parametrize("kind", [GrowingRBFClassifier, PBLMcRBFNClassifier])
def test_strategies_fill_the_height(kind, wine, ax):
    report.plot_strategies(kind().partial_fit(*wine), ax=ax)
    grown, *_, last = (patch.get_data() for patch in ax.patches)
    assert last.values == pytest.approx(1)
    assert (last.edges[-1], grown.values[0] > 0) == (178, True)


def test_confusion_has_true_classes_down(ax):
    report.plot_confusion(confusion(list("aaab"), list("abbb")), ax=ax)
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells == {(0, 0): "1", (1, 0): "2", (1, 1): "1"}


def test_confusion_of_a_model(streamed, wine, ax):
    report.plot_confusion(streamed, *wine, ax=ax)
    assert sum(int(text.get_text()) for text in ax.texts) == 178
    with pytest.raises(InputError, match="both X and y"):
        report.plot_confusion(streamed, ax=ax)


def test_curves_enclose_their_measures(ax):
    X, luck = np.split(np.random.default_rng(0).normal(size=(20_000, 2)), 2, axis=1)
    y = (X + luck > 1).ravel()
    model = GrowingRBFClassifier().fit(X[:200], y[:200])
    chances = model.predict_proba(X)[:, 1]
    alarms, found = report.plot_roc(model, X, y, ax=ax).lines[-1].get_data()
    assert np.trapezoid(found, alarms) == pytest.approx(metrics.roc_auc_score(y, chances), abs=1e-3)
    assert len(found) < 1000
    found, right = report.plot_precision_recall(model, X, y, ax=ax).lines[-1].get_data()
    expected = metrics.average_precision_score(y, chances)
    assert np.diff(found) @ right[1:] == pytest.approx(expected, abs=2e-3)
    with pytest.raises(InputError, match="two or more classes"):
        report.plot_roc(model, X[y], y[y], ax=ax)


def test_the_record_starts_where_fit_ended(wine, ax):
    X, y = wine
    model = GrowingRBFClassifier().fit(X[:100], y[:100]).partial_fit(X[100:], y[100:])
    assert report.plot_neurons(model, ax=ax).lines[0].get_xdata()[0] == 100
    assert report.plot_strategies(model, ax=ax).patches[0].get_data().edges[0] == 100


def test_reliability(ax):
    report.plot_reliability(reliability([0.55, 0.55, 0.95], [True, False, True]), ax=ax)
    assert ax.collections[0].get_offsets().tolist() == [[0.55, 0.5], [0.95, 1]]


def test_relevance_puts_the_telling_column_first(ax):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["a", "signal", "c"])
    report.plot_relevance(GrowingRBFClassifier().fit(X, X.signal > 0), top=1, ax=ax)
    assert names_down(ax) == ["signal"]


def test_column_errors(wine, ax):
    model = IALClassifier().fit(wine[0].iloc[:, :3], wine[1])
    report.plot_column_errors(model, ax=ax)
    assert ax.lines[0].get_ydata().tolist() == model.step_errors_.tolist()
    names = [label.get_text() for label in ax.get_xticklabels()]
    assert names == wine[0].columns[model.column_order_].tolist()


def test_critical_difference(ax):
    test = friedman([[0.5, 0.9, 0.7]] * 9)
    report.plot_critical_difference(test, ["worst", "best", "middle"], control="best", ax=ax)
    assert names_down(ax) == ["best", "middle", "worst"]
    band = ax.patches[0]
    assert band.get_x() + band.get_width() == pytest.approx(1 + test.critical_difference)
    best, middle, worst = ax.collections[0].get_facecolors().tolist()
    assert best == middle != worst


def test_regions_take_the_colour_of_the_predicted_class(ax):
    X = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (200, 3)), columns=["u", "v", "w"])
    X["text"] = "same"
    model = GrowingRBFClassifier().fit(X, np.where(X.v > 0, "up", "down"))
    report.plot_regions(model, columns=["u", 1], limits=[(-1, 1), (-1, 1)], ax=ax)
    image = ax.images[0].get_array()
    for pixel, index in ((image[40, 80], 0), (image[120, 80], 1)):
        tint = (1 - pixel) / (1 - np.array(to_rgb(class_colour(index))))
        assert np.ptp(tint) < 1e-6
    assert len(ax.collections[0].get_offsets()) == model.n_neurons_


def test_regions_choose_the_telling_pair(ax):
    X = np.random.default_rng(0).uniform(-1, 1, (300, 5))
    y = X[:, 1] * X[:, 4] > 0
    report.plot_regions(ELMClassifier().fit(X, y), X, y, ax=ax)
    assert {ax.get_xlabel(), ax.get_ylabel()} == {"x1", "x4"}


@pytest.mark.parametrize("kind", ["confusion", "relevance", "regions", "ranks", "roc"])
def test_users_text_is_drawn_as_it_is(kind, ax):
    if kind == "confusion":
        report.plot_confusion(confusion(AWKWARD, AWKWARD), ax=ax)
    elif kind == "relevance":
        report.plot_relevance([1, 2, 3, 4], AWKWARD, ax=ax)
    elif kind == "roc":
        model = GrowingRBFClassifier().fit(np.eye(4), AWKWARD)
        report.plot_roc(model, np.eye(4), AWKWARD, ax=ax)
    elif kind == "ranks":
        report.plot_critical_difference(friedman(np.eye(4)), AWKWARD, ax=ax)
    else:
        rows = [{"$a$": i % 2, "$\\b$": i // 2} for i in range(4)]
        report.plot_regions(GrowingRBFClassifier().fit(rows, AWKWARD), ax=ax)
    svg = drawn(ax)
    assert all(f">{text}</text>" in svg for text in SHOWN)


def test_what_cannot_be_plotted(wine, streamed, ax):
    elm = ELMClassifier().fit(*wine)
    for name in ("accuracy", "neurons", "strategies", "relevance", "column_errors", "regions"):
        with pytest.raises(UnsupportedError, match="'elm'"):
            getattr(report, f"plot_{name}")(elm, ax=ax)
    for columns in (["ash", "ash"], ["ash", "nosuch"], [0]):
        with pytest.raises(InputError, match="two of the model's"):
            report.plot_regions(streamed, columns=columns, ax=ax)
    with pytest.raises(InputError, match="limits"):
        report.plot_regions(streamed, limits=[(1, 0), (0, 1)], ax=ax)
    with pytest.raises(InputError, match="do not match"):
        report.plot_accuracy([1, 2], [1], ax=ax)
    with pytest.raises(InputError, match="2 names"):
        report.plot_critical_difference(friedman(np.eye(3)), ["a", "b"], ax=ax)
