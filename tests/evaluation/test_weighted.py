import numpy as np
import pytest
from sklearn import metrics

from evergrow.evaluation import Confusion, Reliability, reliability

RNG = np.random.default_rng(0)


def test_weighted_measures_are_scikit_learns():
    (truth, predicted), weights = RNG.integers(3, size=(2, 200)), RNG.exponential(size=200)
    first, second = Confusion(), Confusion()
    first.add(truth[:50], predicted[:50], weights[:50])
    second.add(truth[50:], predicted[50:], weights[50:])
    counts = first + second
    for ours, theirs in (
        (counts.accuracy, metrics.accuracy_score),
        (counts.balanced_accuracy, metrics.balanced_accuracy_score),
        (counts.matrix, metrics.confusion_matrix),
    ):
        np.testing.assert_allclose(ours, theirs(truth, predicted, sample_weight=weights))
    spared = metrics.recall_score(truth != 0, predicted != 0, sample_weight=weights)
    assert counts.specificity(0) == pytest.approx(spared)
    assert (counts.rows, counts.class_rows.tolist()) == (200, np.bincount(truth).tolist())


def test_weighted_calibration_is_that_of_repeated_rows():
    confidence, repeats = RNG.random(100), RNG.integers(1, 5, 100)
    correct, bins = RNG.random(100) < confidence, Reliability()
    bins.add(confidence, correct, repeats.astype(float))
    repeated = reliability(confidence.repeat(repeats), correct.repeat(repeats))
    assert bins.error == pytest.approx(repeated.error)
    np.testing.assert_allclose(bins.accuracy, repeated.accuracy)
    assert bins.rows.sum() == 100
