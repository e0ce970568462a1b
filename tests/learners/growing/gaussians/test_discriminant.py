import numpy as np
import pytest

from evergrow import GrowingRBFClassifier
from evergrow.learners.growing.fitting import THOROUGH, bounded
from evergrow.learners.growing.layer import MANY_CLASSES
from tests.learners.growing.parts import seeded

CLASSES = MANY_CLASSES + 8
CENTRES = 2 * seeded().normal(size=(CLASSES, 12))


def clusters(each, seed):
    rng = seeded(seed)
    y = rng.permutation(each * CLASSES) % CLASSES
    return CENTRES[y] + rng.normal(size=(len(y), 12)), y


@pytest.mark.parametrize("each", [1, 2, 8])
def test_very_many_classes_are_told_apart_about_as_well_as_by_their_means(each):
    (X, y), (later, truth) = clusters(each, 1), clusters(2, 2)
    means = np.array([X[y == label].mean(axis=0) for label in range(CLASSES)])
    nearest = np.square(later[:, None] - means).sum(axis=2).argmin(axis=1)
    model = GrowingRBFClassifier().fit(X, y)
    assert model.summary()["trees"] == 0
    assert model.score(later, truth) > np.mean(nearest == truth) - 0.06


def test_their_probabilities_are_honest_and_an_update_adds_to_them():
    model, (later, truth) = GrowingRBFClassifier().fit(*clusters(4, 1)), clusters(2, 2)
    before = model.score(later, truth)
    assert model.predict_proba(later).max(axis=1).mean() == pytest.approx(before, abs=0.1)
    model.update(*clusters(4, 3))
    assert model.score(later, truth) > before


def test_rows_that_are_all_alike_give_even_probabilities():
    y = np.arange(2 * CLASSES) % CLASSES
    chances = GrowingRBFClassifier().fit(np.ones((len(y), 2)), y).predict_proba([[1, 1]])
    np.testing.assert_allclose(chances, 1 / CLASSES, rtol=0.01)


def test_only_a_fit_that_scores_each_row_and_class_takes_fewer_rows_for_it():
    assert bounded(THOROUGH, 2, "auto") == bounded(THOROUGH, 3000, "auto") == THOROUGH
    assert bounded(THOROUGH, 3000, "trees").rows < bounded(THOROUGH, 500, "auto").rows < 2**18
