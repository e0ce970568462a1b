from types import SimpleNamespace

from evergrow.model import Model
from evergrow.service.metrics import RECENT, Metrics


def test_changes_are_counted_once_though_the_model_lists_only_the_last():
    listed = []
    metrics = Metrics(lambda: SimpleNamespace(task="classify", summary=lambda: {"changes": listed}))
    for rows, expected in ([], 0), ([50, 90], 2), ([50, 90], 2), ([90, 120], 3):
        listed[:] = [{"noticed": row} for row in rows]
        assert metrics.registry.get_sample_value("evergrow_changes_noticed") == expected


def test_the_score_is_of_recent_answers_in_any_spelling():
    model = Model.create()
    metrics = Metrics(lambda: model)
    recent = [(1, "1"), (True, "TRUE"), ("a b", "a  b"), ("a", "b"), (None, "b")] * (RECENT // 4)
    for prediction, label in [("a", "b")] * RECENT + recent:
        metrics.note_label(model, prediction, label, waited=True)
    score = metrics.registry.get_sample_value("evergrow_recent_accuracy", {"endpoint": "predict"})
    assert score == 0.75


def test_a_regression_passes_over_the_classes_that_an_earlier_model_answered():
    model = Model.create(task="regress")
    metrics = Metrics(lambda: model)
    for prediction in (1.0, 5.0, None, "ash", 3):
        metrics.note_label(model, prediction, 2.0, waited=True)
    assert metrics.registry.get_sample_value("evergrow_recent_mae", {"endpoint": "predict"}) == 2
