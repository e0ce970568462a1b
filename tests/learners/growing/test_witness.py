import numpy as np
import pytest

from evergrow.learners.growing.ensemble import Ensemble
from evergrow.learners.growing.mixing import Mixing
from evergrow.learners.growing.predictor import Predictor
from evergrow.learners.growing.witness import SHORTEST_TURN, Witnesses


def judges(delay, rows, every_row=False):
    """For each row that has a judge, the row at which that was taken."""
    witnesses, due, taken = Witnesses(), 0, {}
    for now in range(rows):
        if every_row or now == due:
            due = witnesses.advance(Predictor(np.float32([now])), now, delay)
            assert due > now and len(witnesses.turns) <= 2
        start, predictor = witnesses.turns[0]
        if start <= now:
            taken[now] = predictor.prior.item()
    return taken


@pytest.mark.parametrize("delay", [SHORTEST_TURN // 2 + 3, SHORTEST_TURN, 101, 500])
def test_a_witness_is_as_old_as_the_delay_on_average(delay):
    turn = max(delay, SHORTEST_TURN)
    taken = judges(delay, 6 * turn)
    assert list(taken) == list(range(delay - turn // 2, 6 * turn))
    ages = [now - then for now, then in taken.items()][: 4 * turn]
    assert np.mean(ages) == pytest.approx(delay, abs=0.5)
    assert np.ptp(ages) < turn


@pytest.mark.parametrize("delay", [1, SHORTEST_TURN, 101])
def test_further_calls_change_nothing(delay):
    assert judges(delay, 400, every_row=True) == judges(delay, 400)


def test_witnesses_follow_a_new_class():
    witnesses = Witnesses()
    for now in (0, 100):
        witnesses.advance(Predictor(np.float32([now])), now, 100)
    Ensemble(Mixing.fresh(1), witnesses=witnesses).add_class(prior=-3, confidences=8)
    found = [(start, predictor.prior.tolist()) for start, predictor in witnesses.turns]
    assert found == [(50, [0, -3]), (150, [100, -3])]
