import numpy as np
import pytest
from sklearn import metrics

from evergrow.errors import InputError
from evergrow.evaluation import make_splits, splits_in_order
from evergrow.evaluation.protocols import score_model, score_splits, score_stream
from evergrow.evaluation.rows import LabelledRows
from evergrow.evaluation.streams import tell_delay
from evergrow.model import Batch, Model
from tests.evaluation.test_streams import pieces
from tests.sklearn.test_regressor import houses

ROWS = 120
X, Y = houses(ROWS)
WEIGHTS = np.random.default_rng(0).exponential(size=ROWS)
TABLE = Batch.from_data(X, Y, WEIGHTS)


def fitted(rows):
    model = Model.create(task="regress")
    model.fit([TABLE.take(rows)])
    return model


def rows_of(batches):
    return LabelledRows(batches, [(batch, {}) for batch in batches], regression=True)


def check(scores, prefix, rows, answers):
    given = Y[rows], np.broadcast_to(answers, Y[rows].shape)
    measures = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    expected = [measure(*given, sample_weight=WEIGHTS[rows]) for measure in measures]
    assert [scores[prefix + name] for name in ("rmse", "mae", "r2")] == pytest.approx(
        expected, 1e-4
    )


def test_folds_are_pooled_beside_each_ones_training_mean():
    rows = rows_of([*pieces(TABLE, 50), Batch.from_data(X[:2], [np.nan, 5], [1, 0])])
    splits, answers, means = make_splits(rows.labels, folds=3), np.zeros(ROWS), np.zeros(ROWS)
    for split in splits:
        answers[split.test] = fitted(split.train).predict(TABLE.take(split.test))
        means[split.test] = np.average(Y[split.train], weights=WEIGHTS[split.train])
    scores = score_splits(Model.create(task="regress"), rows, splits).summary()
    check(scores, "", slice(None), answers)
    check(scores, "mean_", slice(None), means)
    assert (scores["rows"], scores["skipped"], "last_rmse" in scores) == (ROWS, 1, False)
    assert scores["spread"]["mae"] == pytest.approx(np.std(scores["splits"]["mae"], ddof=1))


def test_in_time_order_the_last_value_is_the_latest_learned():
    splits = splits_in_order(-np.arange(ROWS), holdout=0.25)
    scores = score_splits(Model.create(task="regress"), rows_of([TABLE]), splits).summary()
    check(scores, "last_", slice(30), Y[30])


def test_a_saved_model_stands_beside_its_own_mean_and_a_copy_beside_the_rows():
    model, later = fitted(slice(80)), slice(80, None)
    for each, known in (model, slice(80)), (model.predict_only(), later):
        scores = score_model(each, pieces(TABLE.take(later), 15)).summary()
        check(scores, "", later, each.predict(TABLE.take(later)))
        check(scores, "mean_", later, np.average(Y[known], weights=WEIGHTS[known]))


@pytest.mark.parametrize(("delay", "size"), [(0, 50), (1, 120), (20, 7)])
def test_a_stream_and_its_baselines_wait_for_the_labels(delay, size):
    model = Model.create(task="regress")
    tell_delay(model, delay)
    by_hand, answers = model.empty_copy(), []
    for i in range(delay + 1, ROWS):
        by_hand.learn(TABLE.take([i - delay - 1]))
        with by_hand.answering_next_row():
            answers.append(by_hand.predict(TABLE.take([i])).item())
    scores, scored = (
        score_stream(model, pieces(TABLE, size), delay).summary(),
        slice(delay + 1, None),
    )
    check(scores, "", scored, answers)
    check(scores, "last_", scored, Y[: -delay - 1])
    check(scores, "mean_", scored, ((WEIGHTS * Y).cumsum() / WEIGHTS.cumsum())[: -delay - 1])


def test_a_saved_models_mean_stands_in_until_a_label_comes():
    scores = score_stream(fitted(slice(80)), [TABLE.take(slice(80, None))], 5).summary()
    mean = np.average(Y[:80], weights=WEIGHTS[:80])
    check(scores, "last_", slice(80, None), np.r_[[mean] * 6, Y[80:-6]])


def test_a_stream_too_short_to_score_says_so():
    with pytest.raises(InputError, match="in time"):
        score_stream(Model.create(task="regress"), [TABLE.take(slice(6))], 5)


def test_in_a_doubled_table_of_coarse_columns_only_true_copies_go_together():
    coarse = Batch.from_data(np.random.default_rng(0).integers(5, size=(ROWS, 2)), Y)
    groups = rows_of([coarse, coarse]).twins()
    assert (groups[:ROWS] == groups[ROWS:]).all() and len(set(groups)) == ROWS
