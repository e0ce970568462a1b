import numpy as np
import pytest
from numpy.testing import assert_allclose

from evergrow.kernels.scoring import FAST_TREES, KEPT, KEPT_TOO, LONG, RECENT
from evergrow.learners.growing.ensemble import CLEARLY_MORE, LASTING_SAY, SOME_SAY, Ensemble
from evergrow.learners.growing.layer import Room
from evergrow.learners.growing.mixing import Mixing
from evergrow.learners.growing.predictor import Predictor
from tests.learners.growing.parts import any_forest, any_network, untidy_rows

X = untidy_rows(10)


def ensemble_with(gains):
    """A network of ten neurons in each of these slots, and a witness."""
    ensemble = Ensemble(Mixing.fresh(1), Predictor(np.zeros(3, "f4")))
    for slot, gain in gains.items():
        ensemble.install(slot, [any_network(10, seed=slot)])
        ensemble.mixing.steady[slot] = gain
    ensemble.witnesses.advance(ensemble.predictor, 0, 100)
    return ensemble


def scores(ensemble):
    """The live predictor's, and the witness's."""
    predictors = ensemble.predictor, ensemble.witnesses.turns[0][1]
    return [predictor.scores(X, ensemble.mixing.steady) for predictor in predictors]


def filled(ensemble):
    return {slot for slot, layers in enumerate(ensemble.predictor.slots) if layers}


def test_layers_that_know_more_rows_are_kept_until_a_fit_knows_as_many():
    ensemble = ensemble_with({LONG: 1})
    ensemble.support[LONG], before = 300, scores(ensemble)
    ensemble.make_way_for_long(100, after_change=False, now=300)
    assert_allclose(ensemble.mixing.steady[[LONG, KEPT]], [0.25, 0.75])
    assert_allclose(scores(ensemble), before, atol=1e-5)
    ensemble.make_way_for_long(299, after_change=False, now=400)
    assert filled(ensemble) == {LONG, KEPT}
    ensemble.make_way_for_long(300, after_change=False, now=500)
    assert filled(ensemble) == {LONG} and ensemble.mixing.steady[LONG] == 1


def test_layers_that_know_hardly_more_or_lack_a_class_are_not_kept():
    ensemble = ensemble_with({LONG: 1})
    ensemble.support[LONG] = CLEARLY_MORE * 100 - 1
    ensemble.make_way_for_long(100, after_change=False, now=300)
    ensemble.add_class(-5.0, confidences=8)
    ensemble.make_way_for_long(10, after_change=False, now=400)
    assert filled(ensemble) == {LONG}
    assert np.shape(scores(ensemble)) == (2, len(X), 4)


def test_an_earlier_concept_outlives_larger_fits():
    ensemble = ensemble_with({LONG: 0.1, RECENT: 0.9})
    concept = ensemble.predictor.slots[LONG]
    ensemble.make_way_for_long(100, after_change=True, now=300)
    ensemble.install(LONG, [any_network()])
    ensemble.make_way_for_long(10**6, after_change=False, now=900)
    assert ensemble.predictor.slots[KEPT] == concept


def test_recent_layers_with_a_say_take_the_place_of_the_least_used():
    ensemble = ensemble_with({LONG: 0.2, RECENT: 0.7, KEPT: 0.1, KEPT_TOO: 0})
    recent, before = ensemble.predictor.slots[RECENT], scores(ensemble)
    ensemble.make_way_for_recent(now=100)
    assert ensemble.predictor.slots[KEPT_TOO] == recent
    assert filled(ensemble) == {LONG, KEPT, KEPT_TOO}
    assert_allclose(scores(ensemble), before, atol=1e-5)


def test_recent_layers_without_a_say_leave_their_gain_to_the_long_ones():
    ensemble = ensemble_with({LONG: 1 - SOME_SAY / 2, RECENT: SOME_SAY / 2})
    ensemble.make_way_for_recent(now=100)
    assert filled(ensemble) == {LONG} and ensemble.mixing.steady[LONG] == pytest.approx(1)


@pytest.mark.parametrize("spared", [False, True])
def test_minor_slots_give_their_gain_up_to_a_thorough_fit(spared):
    minor = LASTING_SAY / 2
    ensemble = ensemble_with({LONG: 0, RECENT: minor, KEPT: 1 - minor})
    ensemble.install(FAST_TREES, [any_forest()])
    ensemble.make_way_for_settling(spared)
    expected = [0, minor] if spared else [minor, 0]
    assert_allclose(ensemble.mixing.steady[[LONG, RECENT, KEPT]], [*expected, 1 - minor])
    assert FAST_TREES not in filled(ensemble)


def test_the_least_useful_layers_are_shed_first():
    ensemble = ensemble_with(dict.fromkeys((LONG, RECENT, KEPT, KEPT_TOO), 0.25))
    ensemble.merit[KEPT], order = 5, [KEPT_TOO, KEPT, RECENT, LONG]
    for count in range(5):
        ensemble.shed(Room(40 - 10 * count, 10**6))
        assert filled(ensemble) == set(order[count:])
        assert ensemble.mixing.steady[LONG:].sum() == 1


def test_a_witness_costs_only_the_layers_that_it_does_not_share():
    ensemble = ensemble_with({LONG: 1})
    size = any_network(10).n_bytes
    assert ensemble.n_bytes == size + ensemble.mixing.n_bytes
    ensemble.install(LONG, [any_network(10)])
    assert ensemble.n_bytes == 2 * size + ensemble.mixing.n_bytes
