"""Updates of a settled learner: tiers, the backlog, and rows that come again."""

from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import cache

import numpy as np
import pytest

from evergrow.kernels.scoring import LONG
from evergrow.learners.growing import learner as learning
from evergrow.learners.growing.settlement import FEWEST_ROWS, SMALL
from evergrow.model.format.members import detach
from evergrow.model.format.methods import read_learner, write_learner
from tests.learners.growing.support import accuracy, blobs, fitted

X, Y = blobs(60_000, spread=3)
BASE, TEST = 10_000, slice(56_000, None)


@cache
def _settled():
    return fitted(X[:BASE], Y[:BASE])


@pytest.fixture
def learner():
    return deepcopy(_settled())


def update(learner, count, y=Y):
    rows = slice(learner.n_rows, learner.n_rows + count)
    learner.learn(X[rows], y[rows])
    learner.settle()


def saved(learner):
    record, arrays = detach(write_learner(learner))
    return record, {name: array.tobytes() for name, array in arrays.items()}


def loss(learner):
    return -np.log(learner.probabilities(X[TEST])[np.arange(4000), Y[TEST]]).mean()


def test_an_update_fits_few_rows_beside_its_own_and_loses_nothing(learner, monkeypatch):
    sizes, fit_layers = [], learning.fit_layers
    counting = lambda table, *rest: sizes.append(len(table)) or fit_layers(table, *rest)  # noqa: E731
    update(learner, 30_000)
    monkeypatch.setattr(learning, "fit_layers", counting)
    first = learner.ensemble.predictor.slots[LONG]
    for _ in range(3):
        update(learner, 1000)
    assert len(sizes) == 3 and max(sizes) <= 9000
    assert learner.ensemble.predictor.slots[LONG][: len(first)] == first
    monkeypatch.undo()
    assert loss(learner) < 1.01 * loss(fitted(X[:43_000], Y[:43_000]))


def test_tiers_merge_as_they_grow():
    settlement = _settled().ensemble.settlement
    tiers = [(100_000, 2), (140_000, 4), (140_000 + SMALL - 1, 5)]
    settlement = learning.replace(settlement, tiers=tuple(map(learning.Tier._make, tiers)))
    left = [
        len(settlement.without_outgrown_tiers(now).tiers) for now in (149_000, 180_000, 200_000)
    ]
    assert left == [2, 1, 0]


def test_a_tier_learns_a_region_that_only_the_new_rows_have(learner):
    far, y = X[BASE : BASE + 800].copy(), Y[BASE : BASE + 800].copy()
    far[::20, 0] += 40
    y[::20] = (learner.scores(far[::20]).argmax(axis=1)[0] + 1) % 3
    assert accuracy(learner, X[TEST] + [40, 0, 0, 0], y[0]) < 0.1
    learner.learn(far, y)
    learner.settle()
    assert len(learner.ensemble.settlement.tiers) == 2
    assert accuracy(learner, X[TEST] + [40, 0, 0, 0], y[0]) > 0.7


def test_a_file_of_one_class_tilts_a_tier_only_as_it_would_one_fit(learner):
    rows = np.r_[:BASE, BASE + np.flatnonzero(Y[BASE:16_000] == 1)]
    learner.learn(X[rows[BASE:]], Y[rows[BASE:]])
    learner.settle()
    assert len(learner.ensemble.settlement.tiers) == 2
    ours, whole = (x.probabilities(X[TEST]).mean(0) for x in (learner, fitted(X[rows], Y[rows])))
    assert ours == pytest.approx(whole, abs=0.02)


@pytest.mark.parametrize(("count", "shift"), [(FEWEST_ROWS - 1, 0), (900, 0), (900, 1)])
def test_questions_chunks_and_saves_leave_no_trace_in_an_update(learner, count, shift):
    asked, y = deepcopy(learner), (Y + shift) % 3
    for start in range(BASE, BASE + count, 130):
        rows = slice(start, min(start + 130, BASE + count))
        asked.learn(X[rows], y[rows])
        asked.scores(X[:1])
        asked = read_learner("growing", write_learner(asked))
    learner.learn(X[BASE : BASE + count], y[BASE : BASE + count])
    assert learner.backlog.parts
    assert saved(deepcopy(learner)) == saved(asked)
    learner.settle()
    asked.settle()
    assert saved(learner) == saved(asked)


def test_threads_may_be_the_first_to_ask(learner):
    learner.learn(X[BASE:12_000], Y[BASE:12_000])
    expected = deepcopy(learner).scores(X[TEST])
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(x, expected) for x in pool.map(learner.scores, [X[TEST]] * 4))


def test_waiting_rows_are_the_learners_own(learner):
    expected, rows = deepcopy(learner), X[BASE:10_200].copy()
    for each, given in ((learner, rows), (expected, rows.copy())):
        each.learn(given, Y[BASE:10_200])
    rows[:] = 0
    assert saved(learner) == saved(expected)


def test_a_lasting_change_is_followed_and_then_gets_tiers_of_its_own(learner):
    before, other = accuracy(learner, X[TEST], Y[TEST]), (Y + 1) % 3
    for _ in range(4):
        update(learner, 700, other)
    assert learner.ensemble.settlement.start == pytest.approx(BASE, abs=60)
    assert len(learner.ensemble.settlement.tiers) == 2
    assert accuracy(learner, X[TEST], other[TEST]) > before - 0.02


def test_rows_that_come_again_change_no_answer(learner):
    before = learner.scores(X[TEST])
    learner.learn(X[:3000], Y[:3000])
    learner.settle()
    assert np.array_equal(learner.scores(X[TEST]), before)
    assert len(learner.reserve) == BASE
