import numpy as np

from evergrow.kernels import watching
from evergrow.learners.growing.history import ENTRIES, History
from tests.learners.growing.support import blobs, empty


def test_a_long_history_stays_bounded_and_spans_the_stream():
    history = History()
    tallies = watching.Tallies(history.counts, history.past)
    for row in range(1, 30_001):
        watching.tally(row % 2 == 0, 0, tallies)
    table = history.table()
    rows, gaps = table["rows"], np.diff(table["rows"])
    assert ENTRIES // 2 <= len(rows) <= ENTRIES and (rows[0], rows[-1]) == (1, 30_000)
    assert gaps.min() > 0 and gaps.max() < 2 * gaps.mean()
    assert (table["correct"] == rows // 2).all()


def test_the_history_of_a_table_is_one_entry():
    history = History()
    history.note_taken(50)
    history.note_neurons(7)
    history.begin()
    table = history.table()
    assert [table[name].tolist() for name in ("rows", "reserved", "neurons")] == [[50], [50], [7]]


def test_dropped_rows_come_first_from_those_that_took_no_step():
    history = History()
    history.counts[[watching.RESERVED, watching.UPDATED, watching.GROWN]] = 5, 4, 3
    history.note_dropped(7)
    assert history.strategies == {
        "deleted": 7,
        "reserved": 0,
        "updated": 2,
        "grown": 3,
        "pruned": 0,
    }


def test_a_streams_tallies_count_every_row_and_right_answer_once():
    (X, y), learner = blobs(700, spread=3), empty(4, max_memory=50_000)
    answers = learner.test_then_train(X, y)
    table = learner.history()
    fates = [table[name] for name in ("deleted", "reserved", "updated", "grown")]
    assert (sum(fates) == table["rows"]).all()
    assert (table["correct"] == np.cumsum(answers == y)[table["rows"] - 1]).all()
    assert table["deleted"][-1] == 700 - len(learner.reserve) > 0
    assert table["neurons"][-1] == learner.n_neurons
