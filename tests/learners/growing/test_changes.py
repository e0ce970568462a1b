import numpy as np
import pytest

from evergrow.kernels import watching
from evergrow.learners.growing.change import LATE, LATELY, NEVER, OLD_ENOUGH, PROBATION, Changes
from evergrow.learners.growing.reserve import Rows
from tests.learners.growing.parts import seeded


def first_alarm(changes, misses, news=1.0):
    for row, miss in enumerate(misses.tolist()):
        watching.watch(float(miss), news, row, changes.watched)
        if changes.watched[watching.EVIDENCE] >= changes.evidence(None, row)[0]:
            return row
    return None


def jump_in_errors():
    return seeded().random(2300) < np.repeat([0.1, 0.5], [2000, 300])


def test_a_jump_in_errors_is_found_soon_and_dated():
    changes = Changes()
    assert 2000 < first_alarm(changes, jump_in_errors()) < 2100
    assert changes.rise_began(2100) == pytest.approx(2000, abs=30)
    assert changes.noticed.tolist() == [[pytest.approx(2000, abs=30), 2100]]
    assert not changes.watched.any()


def test_fewer_errors_a_few_outliers_and_rows_without_news_are_no_change():
    assert first_alarm(Changes(), jump_in_errors()[::-1]) is None
    assert first_alarm(Changes(), np.repeat([0, 1, 0], [500, 3, 100])) is None
    changes = Changes()
    first_alarm(changes, np.zeros(500))
    assert first_alarm(changes, np.ones(200), news=1e-3) is None


def test_late_labels_need_more_evidence():
    assert Changes().evidence(None, 9) == Changes().evidence(0, 9) < Changes().evidence(500, 9)


def test_each_alarm_doubles_the_evidence_needed_for_a_while():
    changes, usual = Changes(), Changes().evidence(0, 0)[0]
    for now in (1000, 3000):
        changes.rise_began(now)
    assert changes.evidence(0, 3000) == (4 * usual, 1000 + LATELY)
    assert changes.evidence(0, 1000 + LATELY) == (2 * usual, 3000 + LATELY)
    assert changes.evidence(0, 3000 + LATELY)[0] == usual


def test_rows_deep_in_a_run_of_one_class_bring_no_news():
    runs, y = watching.Runs(watching.fresh_run(), np.zeros(2, int)), [0, 1] * 50 + [0] * 30 + [1]
    news = [watching.news_in(label, row, runs) for row, label in enumerate(y)]
    expected = np.minimum((51 / 101) ** np.arange(30) / watching.LIKELY_RUN, 1)
    assert news == pytest.approx([1] * 100 + [*expected, 1])
    assert runs.class_counts.tolist() == [80, 51]


def after_rows(X):
    changes = Changes()
    changes.add_columns(X.shape[1])
    for now, row in enumerate(X):
        changes.note_new_columns(row, now)
    return changes, Rows.of(X, np.zeros(len(X), int), None, 0)


def with_column(begins, every=1):
    X = np.full((3 * LATE, 2), [1, np.nan])
    X[begins::every, 1] = 1
    return X


def test_a_steady_late_column_starts_a_window_once():
    changes, rows = after_rows(with_column(2 * LATE))
    assert changes.review_due() == 2 * LATE + PROBATION
    assert changes.late_start(rows, len(rows)) == 2 * LATE
    assert changes.late_start(rows, len(rows)) is None
    assert changes.review_due() > 10**12


def test_a_window_reads_a_late_column_once_enough_of_its_rows_have_it():
    changes, enough = after_rows(with_column(2 * LATE))[0], int(2 * LATE / (1 - OLD_ENOUGH))
    assert changes.usable(2 * LATE, 3 * LATE).tolist() == [True, True]
    assert changes.usable(0, enough - 2).tolist() == [True, False]
    assert changes.usable(0, enough + 2).tolist() == [True, True]


@pytest.mark.parametrize("X", [with_column(LATE - 1), with_column(2 * LATE, every=8)])
def test_an_early_or_sparse_column_only_has_missing_cells(X):
    changes, rows = after_rows(X)
    assert changes.late_start(rows, len(rows)) is None
    assert changes.usable(0, len(rows)).all()


def test_a_column_is_awaited_until_it_has_a_value():
    X = with_column(2 * LATE)
    changes = after_rows(X[:5])[0]
    assert changes.awaits_columns and changes.first_values.tolist() == [0, NEVER]
    assert [changes.rows_before_new_column(x) for x in (X, X[:9])] == [2 * LATE, 9]
    changes.note_table(X)
    assert not changes.awaits_columns and changes.first_values.tolist() == [0, 0]
