import numpy as np
import pytest
from sklearn.calibration import calibration_curve

from evergrow.evaluation import expected_calibration_error, reliability


def test_bins_match_scikit_learn():
    random = np.random.default_rng(0)
    confidence = np.append(random.uniform(0.3, 1, 500), [0.0, 0.5, 1.0])
    correct = random.random(503) < confidence**2
    accuracy, mean_confidence = calibration_curve(
        correct, confidence, n_bins=10, strategy="uniform"
    )
    bins = reliability(confidence, correct)
    used = bins.rows > 0
    assert bins.accuracy[used] == pytest.approx(accuracy)
    assert bins.confidence[used] == pytest.approx(mean_confidence)
    gaps = np.abs(accuracy - mean_confidence)
    assert bins.error == pytest.approx(np.average(gaps, weights=bins.rows[used]))


def test_opposite_errors_in_two_bins_do_not_cancel():
    assert expected_calibration_error([0.75, 0.25], [False, True]) == 0.75
