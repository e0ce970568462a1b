import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evergrow.kernels.scoring import FAST_TREES, FITTED, LONG, SLOTS, SLOW_GAUSSIANS
from evergrow.learners.growing.ensemble import Ensemble
from evergrow.learners.growing.mixing import Mixing
from tests.learners.growing.parts import any_predictor, seeded, untidy_rows
from tests.reference import growing as reference

X, GAINS = untidy_rows(37), 0.1 + seeded().random(SLOTS)


@pytest.mark.parametrize("classes", [1, 2, 4, 5])
def test_scores_sum_every_layer_by_its_gains(classes):
    predictor = any_predictor(classes)
    for gains in (GAINS, GAINS * (np.arange(SLOTS) != LONG)):
        expected = gains @ reference.slot_outputs(predictor, X)
        assert_allclose(predictor.scores(X, gains), expected, atol=1e-4)


def test_a_rows_scores_do_not_depend_on_its_batch_or_its_layout():
    predictor = any_predictor()
    whole = predictor.scores(X, GAINS)
    assert_array_equal(np.vstack([predictor.scores(row[None], GAINS) for row in X]), whole)
    assert_array_equal(predictor.scores(np.asfortranarray(X)[::-1], GAINS)[::-1], whole)
    assert_array_equal(pickle.loads(pickle.dumps(predictor)).scores(X, GAINS), whole)
    assert predictor.scores(X[:0], GAINS).shape == (0, 3)


def test_a_new_class_has_only_its_prior():
    predictor = any_predictor(4)
    ensemble = Ensemble(Mixing.fresh(1), predictor)
    ensemble.add_class(prior=-2.0, confidences=8)
    scores = ensemble.predictor.scores(X, GAINS)
    assert_array_equal(scores[:, :4], predictor.scores(X, GAINS))
    assert_allclose(scores[:, 4], -2 * GAINS[0], rtol=1e-6)


def test_a_snapshot_shares_the_fitted_layers_and_is_safe_from_steps():
    predictor = any_predictor()
    snapshot, before = predictor.snapshot(), predictor.scores(X, GAINS)
    (network,), (forest,) = predictor.slots[SLOW_GAUSSIANS], predictor.slots[FAST_TREES]
    for array in (network.weights, network.tiles, network.gain, forest.leaves, forest.gain):
        array *= 2
    assert_array_equal(snapshot.scores(X, GAINS), before)
    assert (predictor.scores(X, GAINS) != before).all()
    assert snapshot.slots[:FITTED] == predictor.slots[:FITTED]


def test_a_later_column_has_no_cell_in_the_neurons():
    centres, classes = any_predictor().neurons(4)
    assert centres.shape == (78, 4) and len(classes) == 78 and np.isnan(centres[:, 3]).all()
