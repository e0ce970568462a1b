import re

import pytest

from evergrow.errors import LimitError
from evergrow.kernels.scoring import LONG, RECENT
from evergrow.learners.growing.budget import FEWEST_ROWS, RECENT_SHARE, Budget, confidences_for
from evergrow.learners.growing.calibration import CONFIDENCES
from evergrow.learners.growing.ensemble import Ensemble
from evergrow.learners.growing.layer import Room
from evergrow.learners.growing.mixing import Mixing
from evergrow.learners.growing.predictor import Predictor
from evergrow.learners.growing.reserve import Reserve
from evergrow.learners.growing.settings import GrowingSettings
from evergrow.learners.memory import room_for_updates
from tests.learners.growing.parts import any_network


def budget(memory, overhead=0, columns=10, classes=3, **settings):
    return Budget.of(GrowingSettings(max_memory=memory, **settings), overhead, columns, classes)


def holding(layers):
    return Ensemble(Mixing.fresh(1), Predictor().with_slots(layers))


@pytest.mark.parametrize(("delay", "copies"), [(None, 1), (0, 1), (50, 3)])
def test_layers_with_their_witnesses_and_rows_have_half_each(delay, copies):
    found = budget(10**7, overhead=10**6, label_delay=delay)
    halves = copies * found.layers.n_bytes, found.rows * Reserve.row_bytes(10)
    assert sum(halves) <= 9 * 10**6
    assert halves == pytest.approx([(9e6 - room_for_updates(10**7)) / 2] * 2, rel=0.01)


@pytest.mark.parametrize("columns", [1, 300])
def test_too_small_a_cap_says_how_much_more_would_do(columns):
    with pytest.raises(LimitError, match="max_memory") as refusal:
        budget(1000, columns=columns)
    more = int(re.search(r"allow ([\d,]+) bytes", str(refusal.value))[1].replace(",", ""))
    assert budget(1000 + more, columns=columns).rows >= FEWEST_ROWS


def test_not_every_new_class_thins_the_reserve():
    sizes = [budget(10**5, classes=classes).rows for classes in range(1, 17)]
    assert sizes == sorted(sizes, reverse=True)
    assert 1 < len(set(sizes)) <= 4


def test_the_rings_of_confidences_take_little_of_a_small_cap():
    assert confidences_for(GrowingSettings()) == CONFIDENCES
    assert 0 < 2 * 4 * confidences_for(GrowingSettings(max_memory=20_000)) <= 20_000 / 16


def test_a_window_gets_only_what_the_other_leaves():
    whole, empty = Budget(Room(100, 10**6), 0), holding({})
    assert whole.room_for(RECENT, False, empty) == whole.layers * RECENT_SHARE
    assert whole.room_for(RECENT, False, holding({LONG: [any_network(97)]})).neurons == 3
    assert whole.room_for(LONG, True, holding({RECENT: [any_network(7)]})).neurons == 93
    assert whole.room_for(LONG, False, empty).neurons < 100
    assert Budget(Room(1, 10**6), 0).room_for(LONG, False, empty).neurons == 1
