import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evergrow.errors import InputError
from evergrow.evaluation import make_splits, splits_in_order


@given(st.lists(st.integers(0, 4), min_size=5, max_size=80), st.integers(2, 5))
def test_folds_test_each_row_once_and_share_out_each_class(labels, folds):
    labels = np.array(labels)
    splits = make_splits(labels, folds=folds)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(len(labels)))
    counts = np.array([np.bincount(labels[split.test], minlength=5) for split in splits])
    assert np.ptp(counts, axis=0).max() <= 1


@pytest.mark.parametrize("how", [{"folds": 4}, {"holdout": 0.3}])
def test_no_subject_is_on_both_sides(how):
    random = np.random.default_rng(0)
    subjects, labels = random.integers(20, size=100), random.integers(2, size=100)
    for split in make_splits(labels, subjects, repeats=3, **how):
        assert len(split.test)
        assert not set(subjects[split.train]) & set(subjects[split.test])


def test_holdout_takes_its_share_of_each_class():
    labels = np.repeat([0, 1], [90, 10])
    first, second = make_splits(labels, holdout=0.3, repeats=2)
    assert np.bincount(labels[first.test]).tolist() == [27, 3]
    assert first.test.tolist() != second.test.tolist()


def test_too_few_groups_are_refused():
    with pytest.raises(InputError, match="5 groups; there are 2"):
        make_splits([0, 1] * 5, ["a"] * 5 + ["b"] * 5)


def test_a_split_in_order_parts_no_moment():
    (split,) = splits_in_order([5, 1, 4, 4, 2, 4, 3, 1, 2, 3], holdout=0.3)
    assert (split.train.tolist(), split.test.tolist()) == ([1, 4, 6, 7, 8, 9], [0, 2, 3, 5])


def test_each_later_part_is_tested_once_after_all_before_it():
    splits = splits_in_order(range(12), folds=3)
    assert [(s.train.tolist(), s.test.tolist()) for s in splits] == [
        (list(range(start)), list(range(start, start + 3))) for start in (3, 6, 9)
    ]


def test_no_part_is_empty_however_the_times_bunch():
    splits = splits_in_order([0, 1, *[2] * 50, 3], folds=3)
    assert [len(split.test) for split in splits] == [1, 50, 1]


def test_the_later_rows_of_a_learned_group_are_neither_learned_nor_tested():
    (split,) = splits_in_order(range(6), list("abcadd"), holdout=0.5)
    assert (split.train.tolist(), split.test.tolist()) == ([0, 1], [2, 4, 5])
