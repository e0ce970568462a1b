import numpy as np
import pytest

from evergrow.errors import InputError
from evergrow.model.threshold import Threshold, positive_place


def test_the_rarer_of_two_is_positive_and_the_second_in_a_tie():
    assert [positive_place("ab", rows) for rows in ([1, 9], [9, 1], [5, 5])] == [0, 1, 1]
    assert positive_place("abc", [1, 2, 3]) is None


@pytest.mark.parametrize(
    ("classes", "name"), [([0, 1], "1"), ([0.0, 1.0], "1"), ([False, True], "True"), ("ab", "b")]
)
def test_a_class_can_be_named_as_text(classes, name):
    assert positive_place(list(classes), [1, 9], name) == 1


def test_under_the_threshold_the_likeliest_other_class_wins():
    chances = np.array([[0.7, 0.1, 0.2], [0.8, 0.15, 0.05], [0.6, 0.3, 0.1]])
    assert Threshold.of(0.8, "abc", [1, 1, 1], "a").apply(chances).tolist() == [2, 0, 1]
    assert Threshold.of(0.1, "abc", [1, 1, 1], "c").apply(chances).tolist() == [2, 0, 2]
    assert chances[0, 0] == 0.7


@pytest.mark.parametrize(
    ("least", "classes", "positive", "words"),
    [
        (1.5, "ab", None, "from 0 to 1"),
        (-0.1, "ab", None, "from 0 to 1"),
        (np.nan, "ab", None, "from 0 to 1"),
        (0.5, "abc", None, "--positive"),
        (0.5, "ab", "z", "not among"),
    ],
)
def test_a_threshold_that_means_nothing_is_refused(least, classes, positive, words):
    with pytest.raises(InputError, match=words):
        Threshold.of(least, classes, np.ones(len(classes)), positive)
