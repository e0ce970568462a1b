import numpy as np
import pytest

from evergrow.learners.growing.calibration import Calibration
from tests.learners.growing.support import blobs, fitted, streamed


def of_classes(count, size=99, room=1000):
    calibration = Calibration.of_size(size)
    for _ in range(count):
        calibration.add_class(room)
    return calibration


def note(calibration, confidences, label=0):
    calibration.note(np.float32(confidences), np.full(len(confidences), label))


def test_the_threshold_is_the_conformal_quantile_of_the_newest_confidences():
    calibration = of_classes(1)
    note(calibration, np.ones(8))
    assert calibration.threshold(0.9) == 0  # too few to promise so much
    note(calibration, np.arange(1, 100))
    assert [calibration.threshold(coverage) for coverage in (0.99, 0.9, 0.5)] == [1, 10, 50]
    note(calibration, np.arange(1000, 2000))
    assert calibration.threshold(0.5) == pytest.approx(1500, abs=60)


def test_a_class_has_its_own_bound_or_else_the_common_one_or_its_lowest():
    calibration = of_classes(4, size=1000)
    note(calibration, np.linspace(0.8, 1, 200), 0)
    note(calibration, np.linspace(0.1, 0.3, 20), 1)
    note(calibration, [0.05, 0.9], 2)
    common = calibration.threshold(0.9)
    assert calibration.thresholds(0.9) == pytest.approx([0.816, 0.1, 0.05, common], abs=0.002)
    assert calibration.usual.misses == pytest.approx([0.1, 0.8, 0.525, 1])


def test_more_classes_share_the_room_and_keep_some_answers():
    calibration = of_classes(1, room=100)
    note(calibration, np.full(80, 0.7))
    for _ in range(9):
        calibration.add_class(100)
    assert calibration.by_class.shape == (10, 10)
    assert calibration.usual.misses[0] == pytest.approx(0.3)


@pytest.mark.parametrize("learn", [fitted, streamed])
def test_sets_cover_a_rare_class(learn):
    X, y = blobs(40_000, classes=2, spread=6)
    kept = np.flatnonzero((y == 0) | (np.arange(len(y)) % 20 == 1))
    X, y = X[kept], y[kept]
    learner, rare = learn(X[:6000], y[:6000]), X[6000:][y[6000:] == 1]
    assert np.mean(learner.scores(rare).argmax(axis=1)) < 0.5
    assert 0.86 < learner.prediction_sets(rare, 0.9)[:, 1].mean() < 0.97
