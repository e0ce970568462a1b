import numpy as np
import pandas as pd
import pytest

from evergrow.errors import LimitError
from evergrow.evaluation import svm
from evergrow.evaluation.baselines import BASELINES
from evergrow.evaluation.comparison import Answers, compare, contender
from evergrow.model import Batch


def test_contenders_never_see_test_labels_and_a_late_refusal_voids_the_score():
    def always_a(train, test):
        assert test[0].labels is None
        return Answers(np.array(["a"] * 4), neurons=len(train[0]), rows_used=1)

    def gives_up(train, test):
        if len(train[0]) == 4:
            raise LimitError("too many rows")
        return always_a(train, test)

    table = Batch.from_data(np.eye(4), ["a", "a", "a", "b"])
    parts = [([table.take(slice(size))], [table]) for size in (2, 4)]
    results = compare({"a": always_a, "b": gives_up}, parts)
    means = [results["a"].mean(what) for what in ("accuracy", "balanced_accuracy", "neurons")]
    assert means == [0.75, 0.5, 3]
    assert (results["b"].trials, results["b"].refusal) == ([], "too many rows")


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_reads_categories_by_name_and_takes_missing_cells(name):
    def batch(colours):
        frame = pd.DataFrame({"colour": colours, "size": [np.nan, 1.0] * (len(colours) // 2)})
        return [Batch.from_data(frame, [colour == "red" for colour in colours])]

    parts = [(batch(["red"] * 12 + ["blue"] * 12), batch(["blue", "blue", "red", "red"]))]
    assert compare({name: contender(name)}, parts)[name].mean("accuracy") == 1


@pytest.mark.parametrize("name", ["logistic", "boosting"])
@pytest.mark.parametrize("telling", ["town", "gap"])
def test_a_baseline_learns_from_many_categories_and_from_gaps(name, telling):
    random = np.random.default_rng(0)
    town, gap = random.integers(400, size=3000), random.random(3000) < 0.5
    size = np.where(gap, np.nan, random.random(3000))
    frame = pd.DataFrame({"town": [f"t{n}" for n in town], "size": size, "empty": np.nan})
    table = Batch.from_data(frame, town % 2 if telling == "town" else gap)
    parts = [([table.take(slice(2500))], [table.take(slice(2500, None))])]
    assert compare({name: contender(name)}, parts)[name].mean("accuracy") > 0.95


def test_the_search_finds_the_narrow_kernel_that_a_chessboard_needs(monkeypatch):
    monkeypatch.setattr(svm, "GRID_ROWS", 150)
    X = np.random.default_rng(0).uniform(-2, 2, (900, 2))
    y = (np.floor(X).sum(axis=1) % 2).astype(int)
    assert svm.fit_svm(X[:500], y[:500]).score(X[500:], y[500:]) > 0.85


def test_the_svm_refuses_a_table_that_would_take_hours():
    with pytest.raises(LimitError, match="100,000"):
        svm.fit_svm(np.zeros((100_001, 1)), np.arange(100_001) % 2)
