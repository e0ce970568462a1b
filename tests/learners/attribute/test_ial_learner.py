from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest

from evergrow.errors import InputError, LimitError, ModelFileError, UnsupportedError
from evergrow.learners.attribute import chain
from evergrow.learners.attribute.folds import Fold
from evergrow.learners.attribute.learner import IALLearner
from evergrow.learners.attribute.settings import IALSettings
from evergrow.model.format.methods import read_learner, write_learner

both_presets = pytest.mark.parametrize("preset", ["tuned", "published"])


def fitted(X, y, **settings):
    learner = IALLearner(settings=IALSettings(**settings))
    learner.set_columns(np.zeros(X.shape[1], bool))
    learner.fit([(X, y, None)])
    return learner


def extended(learner, X, y):
    learner = deepcopy(learner)
    learner.set_columns(np.zeros(X.shape[1], bool))
    for rows in np.array_split(np.arange(len(y)), 2):
        learner.learn(X[rows], y[rows])
    learner.settle()
    return learner


def error(learner, X, y):
    return np.mean(learner.scores(X).argmax(1) != y)


def shifted(n_rows, shifts, seed=0):
    """Two classes whose means differ by `shifts` standard deviations."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n_rows)
    return rng.normal(size=(n_rows, len(shifts))) + np.outer(y, shifts), y


@both_presets
def test_only_the_top_network_and_a_shared_chunk_can_learn_xor(preset):
    X = np.random.default_rng(0).uniform(-1, 1, (1500, 2))
    y = (X.prod(1) > 0).astype(np.int64)

    def unseen_error(**settings):
        return error(fitted(X[:900], y[:900], preset=preset, **settings), X[900:], y[900:])

    assert unseen_error(architecture="ilia1") > 0.35
    assert unseen_error() < 0.15
    assert unseen_error(architecture="batch") < 0.2
    assert unseen_error(architecture="ilia1", chunk_size=2) < 0.25


@both_presets
def test_each_unit_reads_one_column_and_units_learn_a_band(preset):
    X = np.random.default_rng(0).uniform(-1, 1, (900, 3))
    y = (np.abs(X[:, 1]) < 0.5).astype(np.int64)
    learner = fitted(X[:600], y[:600], preset=preset, architecture="ilia1")
    assert error(learner, X[600:], y[600:]) < 0.1
    assert set(np.count_nonzero(learner.subnetworks.hidden, axis=0)) == {1}


@pytest.mark.parametrize(
    ("ordering", "expected"),
    [("sd", [2, 0, 1]), ("fisher", [2, 0, 1]), ("reversed", [1, 0, 2]), ("given", [0, 1, 2])],
)
def test_errors_are_recorded_in_the_chosen_order(ordering, expected):
    learner = fitted(*shifted(2000, [1, 0, 2]), architecture="ilia1", ordering=ordering)
    assert learner.order.tolist() == expected
    best_possible = {0: 0.5, 1: 0.309, 4: 0.159, 5: 0.132}  # by squared distance of the means
    distances = np.array([1, 0, 4])[expected].cumsum()
    assert learner.errors == pytest.approx([best_possible[d] for d in distances], abs=0.03)


def test_errors_stay_at_chance_on_a_wide_table_of_noise():
    learner = fitted(*shifted(100, np.zeros(1500)), architecture="ilia1")
    assert len(learner.errors) == 1500
    assert learner.errors[:20].mean() > 0.38


def test_the_saved_network_is_the_one_that_was_grown():
    X, y = shifted(600, [1, 0.5, 2])
    fold = Fold(*np.split(np.arange(600), [300, 450]))
    learner = IALLearner(settings=IALSettings(preset="published", prune=False))
    learner.set_columns(np.zeros(3, bool))
    blind = deepcopy(learner)
    learner.grow(X, y, [fold])
    assert learner.errors[-1] == error(replace(learner, top=None), X[450:], y[450:])
    blind.grow(np.vstack([X[:450], 100 * X[450:]]), np.r_[y[:450], 1 - y[450:]], [fold])
    assert blind.scores(X) == pytest.approx(learner.scores(X))  # held-out rows teach nothing


@both_presets
def test_pruning_removes_units_and_keeps_the_accuracy(preset):
    X, y = shifted(3300, np.linspace(0, 1, 20))
    full, pruned = (fitted(X[:300], y[:300], preset=preset, prune=p) for p in (False, True))
    assert pruned.subnetworks.n_units < full.subnetworks.n_units
    assert error(pruned, X[300:], y[300:]) < error(full, X[300:], y[300:]) + 0.02


def test_selection_leaves_out_columns_that_do_not_help():
    X, y = shifted(1500, [0, 2, 0, 0, 1.5, 0])
    learner = fitted(X, y, select_columns=True)
    assert learner.scaling.sources.tolist() == [1, 4]
    np.testing.assert_array_equal(learner.scores(X), learner.scores(X * [9, 1, 9, 9, 1, 9]))
    wider = np.column_stack([X, X[::-1, 0]])
    np.testing.assert_array_equal(extended(learner, wider, y).scores(wider), learner.scores(X))


def test_columns_that_swamp_the_good_ones_are_left_out_by_default():
    X, y = shifted(700, np.r_[2, 2, np.zeros(400)])
    learner, whole = fitted(X[:150], y[:150]), fitted(X[:150], y[:150], select_columns=False)
    assert learner.scaling.n_inputs < 10
    assert whole.scaling.n_inputs == 402
    assert error(learner, X[150:], y[150:]) < 0.11 < error(whole, X[150:], y[150:])


def test_selection_among_noise_leaves_the_commonest_class():
    X, _ = shifted(400, [0, 0])
    learner = fitted(X, (np.arange(400) % 4 > 0).astype(np.int64), select_columns=True)
    assert learner.probabilities(X)[:, 1] == pytest.approx(0.75, abs=0.05)


@both_presets
def test_confidence_reflects_flipped_labels(preset):
    X, y = shifted(1500, [8, 8])
    y ^= np.random.default_rng(1).random(1500) < 0.3
    assert fitted(X, y, preset=preset).probabilities(X).max(1).mean() == pytest.approx(
        0.7, abs=0.05
    )


@both_presets
@pytest.mark.parametrize("n_rows", [2, 4, 9, 10, 14])
def test_tiny_tables_are_learned(preset, n_rows):
    y = np.arange(n_rows) % 2
    X = np.column_stack([y + np.linspace(0, 0.1, n_rows), np.ones(n_rows), np.full(n_rows, np.nan)])
    assert error(fitted(X, y, preset=preset), X, y) == 0


@both_presets
@pytest.mark.parametrize("architecture", ["ilia1", "ilia2"])
def test_new_columns_help_and_leave_the_old_subnetworks_alone(preset, architecture):
    X, y = shifted(2800, [1, 1, 2.5])
    old = fitted(X[:600, :2].copy(), y[:600], preset=preset, architecture=architecture)
    new = extended(old, X[600:800], y[600:800])
    assert error(new, X[800:], y[800:]) < 0.11 < 0.2 < error(old, X[800:], y[800:])
    before, after, units = old.subnetworks, new.subnetworks, slice(old.subnetworks.n_units)
    np.testing.assert_array_equal(after.direct[:2], before.direct)
    np.testing.assert_array_equal(after.hidden[:2, units], before.hidden)
    np.testing.assert_array_equal(after.outgoing[units], before.outgoing)
    assert (new.order[2], len(new.errors)) == (2, 3)


def test_a_new_column_can_interact_with_an_old_one():
    X = np.random.default_rng(0).uniform(-1, 1, (1500, 2))
    y = (X.prod(1) > 0).astype(np.int64)
    old = fitted(X[:600, :1].copy(), y[:600])
    for rows in slice(600), slice(600, 900):  # the same rows again, then fewer new ones
        assert error(extended(old, X[rows], y[rows]), X[900:], y[900:]) < 0.15


@pytest.mark.parametrize("n_rows", [12, 40, 200])
def test_a_few_rows_of_a_noise_column_cost_nothing(n_rows):
    X, y = shifted(4000, [1.5, 1.5, 0])
    old = fitted(X[:1000, :2].copy(), y[:1000])
    new = extended(old, X[1000:][:n_rows], y[1000:][:n_rows])
    assert error(new, X[2000:], y[2000:]) < error(old, X[2000:], y[2000:]) + 0.005


def test_rows_that_would_damage_the_model_are_refused():
    X, y = shifted(200, [2, 2])
    old = fitted(X[:, :1].copy(), y)
    with pytest.raises(UnsupportedError, match=r"new columns.*'growing'"):
        old.learn(X[:, :1], y)
    with pytest.raises(UnsupportedError, match="new classes"):
        extended(old, X, y + 1)
    with pytest.raises(InputError, match="lack a common class"):
        extended(old, X[y == 0], y[y == 0])
    with pytest.raises(InputError, match="at least 10"):
        extended(old, X[:5], y[:5])


def test_too_many_subnetworks_are_refused(monkeypatch):
    monkeypatch.setattr(chain, "MAX_LINKS", 50)
    X, y = shifted(40, np.ones(10))
    with pytest.raises(LimitError, match="chunk_size"):
        fitted(X, y)
    assert len(set(fitted(X, y, chunk_size=5).errors)) <= 2


@pytest.mark.parametrize(
    "bad",
    [{"preset": "paper"}, {"ordering": [0]}, {"chunk_size": 0}, {"prune": 1}, {"random_state": -1}],
)
def test_bad_settings_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        IALSettings(**bad)


def test_a_state_that_does_not_fit_together_is_refused():
    learner = fitted(*shifted(40, [2, 2]))
    for damage in (
        {"top": learner.subnetworks},
        {"subnetworks": None},
        {"order": np.zeros(2, np.int64)},
        {"sharpness": -1.0},
        {"scaling": replace(learner.scaling, n_columns=10**12)},
    ):
        record = write_learner(replace(learner, **damage))
        with pytest.raises(ModelFileError):
            read_learner("ial", record)
