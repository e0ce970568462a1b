from collections import Counter
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from evergrow import GrowingRBFClassifier, OSELMClassifier
from evergrow.learners.base import Learner
from evergrow.model import Batch, Model
from evergrow.model.columns.categories import Categories
from evergrow.model.format.facts import read_model, write_model
from evergrow.model.format.migration import STEPS
from tests.model.support import state


@dataclass(eq=False, kw_only=True)
class Votes(Learner):
    """Answers with the labels that the first column's code has had."""

    method = "votes"
    forgets_categories = True
    n_neurons = 0
    settings: object
    votes: Counter = field(default_factory=Counter)

    def fit(self, rows):
        for X, y, _ in rows:
            self.learn(X, y)

    def learn(self, X, y, weights=None):
        self.n_classes = max(self.n_classes, y.max() + 1)
        self.votes.update(
            (c, k) for c, k in zip(X[:, 0].tolist(), y.tolist(), strict=True) if c == c
        )

    def scores(self, X):
        return np.array([[self.votes[c, k] for k in range(self.n_classes)] for c in X[:, 0]])

    probabilities = scores

    def category_uses(self, column, n_codes):
        return self.scores(np.arange(n_codes)[:, None]).sum(axis=1)

    def forget_categories(self, column, codes):
        self.votes = Counter({key: n for key, n in self.votes.items() if key[0] not in codes})


def voting(max_memory):
    return Model(Votes(settings=SimpleNamespace(max_memory=max_memory)))


def crowd():
    """Two deciding values that come late, among many more one-off values than fit."""
    values = [f"once {i}" if i < 300 or i % 3 else ["yes", "no"][i % 2] for i in range(900)]
    return pd.DataFrame({"word": values}), np.arange(900) % 2


def test_a_table_keeps_the_categories_that_it_uses_most():
    frame, y = crowd()
    model = voting(2**15)
    model.fit([Batch.from_data(frame[i:][:100], y[i:][:100]) for i in range(0, 900, 100)])
    assert model.predict(Batch.from_data([["yes"], ["no"]])).tolist() == [0, 1]
    assert (model.rows_learned, model.schema.category_bytes <= 2**13) == (900, True)


@pytest.mark.parametrize("size", [1, 37])
def test_a_stream_makes_room_at_the_same_rows_in_any_chunks(size):
    frame, y = crowd()
    y = np.where(np.arange(900) % 11 == 5, None, y)
    whole, pieces, answers = voting(2**15), voting(2**15), []
    for i in range(0, 900, size):
        answers += pieces.test_then_train(Batch.from_data(frame[i:][:size], y[i:][:size])).tolist()
        assert pieces.schema.category_bytes <= 2**13
    assert whole.test_then_train(Batch.from_data(frame, y)).tolist() == answers
    assert whole.learner.votes == pieces.learner.votes
    assert whole.schema.categories[0].values == pieces.schema.categories[0].values
    assert whole.predict(Batch.from_data([["yes"], ["no"]])).tolist() == [0, 1]
    changes = voting(2**15).learn(Batch.from_data(frame, y))
    assert (changes.rows, changes.skipped, changes.full_columns) == (818, 82, ("word",))


def test_a_hundred_thousand_categories_fit():
    model, names = voting(None), [f"town {i}" for i in range(100_000)]
    model.learn(Batch.from_data(np.array(names)[:, None], np.arange(100_000) % 2))
    assert model.schema.categories[0].values == names


def test_late_deciding_categories_are_learned():
    words = [f"once {i}" for i in range(1100)] + ["yes", "no"] * 200
    model = GrowingRBFClassifier().fit(pd.DataFrame({"word": words}), np.arange(1500) % 2)
    assert model.predict([{"word": "yes"}, {"word": "no"}]).tolist() == [0, 1]


@pytest.mark.parametrize("start", [["a"], ["a", None, None]])
def test_adding_leaves_the_earlier_categories_as_they_were(start):
    first = Categories(start)
    second = first.adding("b")
    other, third = first.adding("c"), second.adding("d")
    assert [list(each) for each in (first, second, other, third)] == [
        [*"a"],
        [*"ab"],
        [*"ac"],
        [*"abd"],
    ]
    assert list(first.adding("b").adding("e")) == [*"abe"]
    assert (first.find("b"), second.find("d"), other.find("c"), first[1]) == (None, None, 1, None)


def test_case_is_kept_apart_in_a_table_and_in_symbols():
    words = pd.DataFrame({"x": ["north", "North", " north", "AA", "Aa"]})

    def kept(call, frame):
        return (
            getattr(OSELMClassifier(), call)(frame, [0, 1, 0, 1, 0])
            .model_.schema.categories[0]
            .values
        )

    assert kept("fit", words) == ["north", "North", "AA", "Aa"]
    assert kept("partial_fit", words.astype("category")) == ["north", "North", "AA", "Aa"]
    assert kept("partial_fit", words) == ["north", "AA", "Aa"]


def test_markers_before_the_first_value_teach_the_same_in_any_chunks():
    rows, y = [{"x": x} for x in ("NA", "none", "EU", "NA", "none")], [0, 1, 0, 1, 0]
    single = GrowingRBFClassifier()
    for row, label in zip(rows, y, strict=True):
        single.partial_fit(row, label)
    assert state(single) == state(GrowingRBFClassifier().partial_fit(rows, y))
    assert single.model_.schema.categories[0].values == ["EU", "NA", "none"]


def test_in_a_full_column_of_format_1_an_unknown_value_stays_missing():
    names = [[f"town {i}"] for i in range(1000)]
    record = write_model(OSELMClassifier().fit(names, np.arange(1000) % 2).model_)
    record["model"]["attachments"] = []
    STEPS[1](record, {})
    schema = read_model(write_model(read_model(record))).schema
    batch = Batch.from_data([["elsewhere"]])
    assert np.isnan(schema.encode(batch, schema.match(batch))).all()
