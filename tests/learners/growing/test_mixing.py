import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from evergrow.kernels import mixing as kernels
from evergrow.kernels.scoring import FITTED, KEPT, LASTING, LONG, PRIOR, RECENT, SLOTS
from evergrow.learners.growing.calibration import Calibration
from evergrow.learners.growing.mixing import AFTER_CHANGE, NEAR, Mixer, Mixing
from tests.learners.growing.parts import seeded
from tests.reference import growing as reference


def adjust(mixer, outputs, label, weight=1.0):
    chances, work = softmax(mixer.gains @ outputs).astype("f4"), np.empty((4, SLOTS))
    kernels.adjust_gains(outputs[None], 0, int(label), chances, weight, mixer, work)


@pytest.mark.parametrize("weight", [0.3, 1.0, 4.0])
def test_a_step_is_the_online_newton_step(weight):
    rng = seeded()
    mixer = Mixer(Calibration.of_size(1), np.full(SLOTS, 0.5), 30 * np.eye(SLOTS) + 0.5)
    for label in rng.integers(3, size=10):
        outputs, before = 0.6 * rng.normal(size=(SLOTS, 3)).astype("f4"), mixer.gains.copy()
        assert softmax(before @ outputs).min() > kernels.UNLIKELY
        curvature, step = reference.gain_step(
            outputs, label, weight, before, mixer.curvature, 1 - 1 / 50, 2.0
        )
        adjust(mixer.arrays(SLOTS, 50, 2.0, 1), outputs, label, weight)
        assert_allclose(mixer.curvature, curvature, atol=1e-4)
        # A few sweeps only come near the exact step.
        assert np.linalg.norm(mixer.gains - before - step) < 0.05 * np.linalg.norm(step)


def test_gains_approach_those_that_made_the_labels_but_stay_positive():
    rng, mixer = seeded(), Mixing.fresh(1).lasting.arrays(LASTING, 5000, 4.0, 1)
    truth, outputs = np.zeros(SLOTS), rng.normal(size=(4000, SLOTS, 3)).astype("f4")
    truth[[LONG, KEPT, FITTED, LASTING]] = 1.5, 0.7, -0.2, 0.2
    y = (truth @ outputs + rng.gumbel(size=(4000, 3))).argmax(axis=1)
    for row, label in zip(outputs, y, strict=True):
        adjust(mixer, row, label)
        assert mixer.gains.min() >= 0
    assert_allclose(mixer.gains[:LASTING], np.maximum(truth[:LASTING], 0), atol=0.15)
    assert not mixer.gains[LASTING:].any()


@pytest.mark.parametrize(("delay", "nearness"), [(0, 1), (NEAR // 2, 0.5), (10 * NEAR, 0)])
def test_answers_lie_between_the_next_rows_gains_and_slowly_moving_lasting_ones(delay, nearness):
    mixing = Mixing.fresh(1)
    mixing.lasting.gains[[LONG, RECENT]], mixing.next_row.gains[KEPT] = (0, 1), 2
    arrays, stride = mixing.arrays(delay), kernels.STRIDE + kernels.FIRST_STRIDE / 1000
    kernels.follow(arrays, 999)
    assert_allclose(mixing.steady[[PRIOR, LONG, RECENT, KEPT]], [1, 1 - stride, stride, 0])
    assert_allclose(arrays.gains, nearness * mixing.next_row.gains + (1 - nearness) * mixing.steady)
    assert_array_equal(mixing.arrays(delay).gains, arrays.gains)


def test_a_slot_takes_over_gain_and_evidence():
    mixing = Mixing.fresh(1)
    mixing.lasting.curvature[LONG, LONG] = 8
    mixing.hand_over(LONG, KEPT, 0.25)
    for gains in (mixing.steady, mixing.lasting.gains, mixing.next_row.gains):
        assert gains[[LONG, KEPT]].tolist() == [0.75, 0.25]
    assert mixing.say(KEPT) == pytest.approx(0.25)
    mixing.loosen()
    assert_allclose(mixing.lasting.curvature[np.ix_([LONG, KEPT], [LONG, KEPT])], 8 * AFTER_CHANGE)
    mixing.clear(KEPT)
    assert mixing.say(KEPT, next_row=True) == 0
    assert np.count_nonzero(mixing.lasting.curvature) == 1


def test_entrusting_only_raises_a_say():
    mixing = Mixing.fresh(1)
    mixing.steady[LONG], mixing.next_row.gains[RECENT] = 0.5, 3
    assert mixing.entrust(RECENT, 0.6)
    sets = mixing.steady, mixing.lasting.gains, mixing.next_row.gains
    assert [gains[RECENT] for gains in sets] == [0.6, 0.6, 3]
    assert [gains[LONG] for gains in sets] == pytest.approx([0.4, 0.4, 1])


def test_settling_leaves_the_steps_share_to_the_fitted_slots():
    mixing = Mixing.fresh(9)
    mixing.add_class(9)
    mixing.lasting.calibration.note(np.zeros(9, "f4"), np.zeros(9, int))
    mixing.steady[[PRIOR, LONG, RECENT, FITTED]] = 0.5, 0.3, 0.1, 0.6
    mixing.settle(np.float32([0.5] * 4), np.zeros(4, int))
    for gains in (mixing.steady, mixing.lasting.gains, mixing.next_row.gains):
        assert_allclose(gains[[PRIOR, LONG, RECENT, FITTED]], [1, 0.75, 0.25, 0])
    assert mixing.lasting.calibration.threshold(0.8) == 0.5
