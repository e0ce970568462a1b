import numpy as np
import pandas as pd
import pytest

from evergrow.evaluation import make_splits
from evergrow.evaluation.splits import codes
from evergrow.evaluation.twins import Twins
from evergrow.model import Batch


def groups_of(X, y, size=170):
    twins = Twins()
    for start in range(0, len(y), size):
        twins.add(Batch.from_data(X[start : start + size]))
    return twins.groups(y)


def table(values, columns, rows=300):
    random = np.random.default_rng(0)
    return random.integers(values, size=(rows, columns)) * 1.0, random.integers(2, size=rows)


@pytest.mark.parametrize("times", [2, 12])
def test_a_table_given_several_times_is_split_as_if_given_once(times):
    X, y = table(1000, 4)
    assert groups_of(X, y) is None
    labels = np.tile(y, times)
    splits = make_splits(labels, groups_of(np.tile(X, (times, 1)), labels))
    for once, repeated in zip(make_splits(y), splits, strict=True):
        assert np.array_equal(np.tile(once.held_out, times), repeated.held_out)


def test_a_few_copies_are_found_by_their_text_and_gaps_in_any_batch():
    X, y = table(1000, 2)
    frame = pd.DataFrame({"x": X[:, 0], "word": [f"w{n}" for n in X[:, 1]], "gap": np.nan})
    rows = np.r_[:300, 40:10:-1]
    assert codes(groups_of(frame.iloc[rows], y[rows])).tolist() == rows.tolist()


@pytest.mark.parametrize(("values", "columns"), [(2, 1), (2, 5), (3, 5), (10, 3)])
def test_twins_that_coarse_columns_make_are_no_copies(values, columns):
    assert groups_of(*table(values, columns)) is None


def test_coarse_columns_given_twice_stay_together_only_in_pairs():
    X, y = (part.repeat(2, axis=0) for part in table(3, 4))
    assert codes(groups_of(X, y)).tolist() == np.arange(300).repeat(2).tolist()


def test_twins_that_dependent_columns_make_are_no_copies():
    routes, y = table(1000, 4, rows=1000)
    assert groups_of(routes[np.random.default_rng(0).geometric(0.01, 1000)], y) is None


def test_a_rare_class_that_was_copied_to_even_out_the_classes():
    X, y = table(1000, 4)[0], (np.arange(300) < 25).astype(int)
    rows = np.r_[:300, np.random.default_rng(0).integers(25, size=200)]
    assert codes(groups_of(X[rows], y[rows])).tolist() == rows.tolist()


def test_a_row_that_keeps_coming_may_be_on_both_sides():
    X, y = table(1000, 4)
    X[:50] = 0
    assert groups_of(X, y) is None
