import numpy as np
import pytest

from evergrow.errors import InputError
from evergrow.evaluation import make_splits
from evergrow.evaluation.protocols import score_model, score_splits, score_stream
from evergrow.evaluation.rows import LabelledRows
from evergrow.model import Batch, Model


def batch(labels):
    """Rows as a file gives them, whose one column tells their class."""
    values = np.array([[float(label or 0)] for label in labels])
    return Batch(values, ("x",), {}, np.array(labels, object), from_file=True)


BATCHES = [batch(["1", "2", None] * 5), batch([None]), batch(["2.0", "1.0"] * 5)]


@pytest.mark.parametrize("kept_bytes", [0, 10**6])
def test_splits_span_batches_whether_or_not_the_table_is_kept(monkeypatch, kept_bytes):
    monkeypatch.setattr("evergrow.evaluation.rows.KEPT_BYTES", kept_bytes)
    rows = LabelledRows(BATCHES, [(each, {}) for each in BATCHES])
    scores = score_splits(Model.create(), rows, make_splits(rows.labels, folds=2)).summary()
    assert scores["confusion"] == {"labels": ["1", "2"], "matrix": [[10, 0], [0, 10]]}
    assert scores["skipped"] == 6


def test_the_baseline_carries_its_label_across_batches():
    scores = score_stream(Model.create(), BATCHES).summary()
    assert (scores["rows"], scores["baseline_accuracy"]) == (20, 1 / 20)


def test_a_table_without_labels_is_refused():
    model = Model.create()
    model.fit(BATCHES)
    with pytest.raises(InputError, match="no row has a label"):
        score_model(model, [batch([None])]).summary()


def test_a_row_without_a_group_is_refused():
    rows = LabelledRows([], [(batch(["1", None, "2"]), {"who": ["a", "", ""]})])
    with pytest.raises(InputError, match="empty in 1 of"):
        rows.groups("who")


def test_a_class_that_one_split_never_learned_stays_out_of_its_log_loss():
    batches = [batch(["1", "3"] * 10 + ["2"])]
    rows = LabelledRows(batches, [(batches[0], {})])
    scores = score_splits(Model.create(), rows, make_splits(rows.labels, folds=2)).summary()
    assert scores["classes"]["2"]["accuracy"] == 0
    assert scores["log_loss"] < 0.5
    assert scores["classes"]["3"]["roc_auc"] > 0.9
