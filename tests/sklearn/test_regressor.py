from copy import deepcopy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from river import checks
from sklearn.utils.estimator_checks import parametrize_with_checks

import evergrow
import evergrow.river
from evergrow import GrowingRBFRegressor, InputError
from evergrow.errors import UnsupportedError
from evergrow.model import Model
from tests.model.support import state

SAMPLED = "rows are sampled, so a weight is like repeats but does not give the same model"
WEIGHT_CHECKS = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]


def houses(rows, seed=0):
    """A price with noise of deviation 1 in the north, and 4 elsewhere."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-2, 2, (rows, 3)), columns=["size", "age", "noise"])
    X["side"] = rng.choice(["north", "south"], rows)
    mean = 100 + 10 * X["size"] + 5 * np.sin(2 * X.age) + 8 * (X.side == "north")
    return X, (mean + np.where(X.side == "north", 1, 4) * rng.normal(size=rows)).to_numpy()


X, Y = houses(3000)
TEST = houses(3000, seed=1)
NOISE = 8.5**0.5


@cache
def _fitted():
    return GrowingRBFRegressor().fit(X[:1500], Y[:1500])


@pytest.fixture
def model():
    return deepcopy(_fitted())


def error(model, X=TEST[0], y=TEST[1]):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def covered(bounds, y):
    return np.mean((bounds[:, 0] <= y) & (y <= bounds[:, 1]))


@parametrize_with_checks(
    [GrowingRBFRegressor()], expected_failed_checks=lambda _: dict.fromkeys(WEIGHT_CHECKS, SAMPLED)
)
def test_scikit_learn_conformance(estimator, check):
    check(estimator)


def test_river_conformance():
    checks.check_estimator(evergrow.river.GrowingRBFRegressor())


@pytest.mark.parametrize("units", ["auto", "gaussians", "trees"])
@pytest.mark.parametrize("call", ["fit", "partial_fit"])
def test_it_comes_close_to_the_noise(units, call):
    assert error(getattr(GrowingRBFRegressor(units=units), call)(X, Y)) < 1.1 * NOISE


def test_intervals_cover_and_are_wider_where_the_noise_is(model):
    bounds, north = model.predict_interval(TEST[0]), (TEST[0].side == "north").to_numpy()
    assert covered(bounds, TEST[1]) == pytest.approx(0.9, abs=0.025)
    assert covered(model.predict_interval(TEST[0], 0.5), TEST[1]) == pytest.approx(0.5, abs=0.04)
    assert np.diff(bounds[~north]).mean() > 2 * np.diff(bounds[north]).mean()
    with pytest.raises(InputError, match="coverage"):
        model.predict_interval(TEST[0], 1)


def test_an_update_follows_a_level_far_beyond_the_old_range(model):
    model.update(X[1500:], Y[1500:] + 2000)
    assert error(model, y=TEST[1] + 2000) < 1.1 * NOISE


def test_a_small_file_in_other_units_costs_no_more_than_in_one_fit(model):
    y = np.r_[Y[:1500], Y[1500:1560] / 2]
    assert model.update(X[1500:1560], y[1500:])["verdict"] == "contradicts"
    assert error(model) < 1.1 * error(GrowingRBFRegressor().fit(X[:1560], y))


def test_with_too_few_rows_an_interval_has_no_ends():
    assert np.isinf(GrowingRBFRegressor().fit(X[:5], Y[:5]).predict_interval(X[:2])).all()


@pytest.mark.parametrize("change", ["noise", "level", "slope"])
def test_a_stream_follows_a_change_and_holds_its_coverage(change):
    later, rng = np.arange(3000) >= 1500, np.random.default_rng(0)
    added = {"noise": 20 * rng.normal(size=3000), "level": 40, "slope": -20 * X["size"]}[change]
    y, model, bounds = np.where(later, Y + added, Y), evergrow.river.GrowingRBFRegressor(), []
    for row, target in zip(X.to_dict("records"), y.tolist(), strict=True):
        bounds.append(model.predict_interval_one(row))
        model.learn_one(row, target)
    bounds = np.array(bounds)
    assert covered(bounds[1600:2200], y[1600:2200]) == pytest.approx(0.9, abs=0.05)
    misses = bounds[2500:].mean(axis=1) - y[2500:]
    assert np.sqrt(np.mean(misses**2)) < 1.4 * (20 if change == "noise" else NOISE)


@pytest.mark.parametrize(("factor", "shift"), [(1e-9, 0), (1e12, 0), (1, 1e9)])
@pytest.mark.parametrize("call", ["fit", "partial_fit"])
def test_the_targets_unit_changes_only_the_answers_unit(factor, shift, call):
    plain, other = (
        getattr(GrowingRBFRegressor(), call)(X[:700], y)
        for y in (Y[:700], Y[:700] * factor + shift)
    )
    for ask in ("predict", "predict_interval"):
        ours = (getattr(other, ask)(X[700:]) - shift) / factor
        assert ours == pytest.approx(getattr(plain, ask)(X[700:]), abs=1e-3)


@pytest.mark.parametrize("row", [0, 3, 700, 1499])
@pytest.mark.parametrize("call", ["fit", "partial_fit"])
def test_one_wild_target_costs_the_others_little(row, call):
    y = np.where(np.arange(1500) == row, 1e12, Y[:1500])
    plain, wild = (getattr(GrowingRBFRegressor(), call)(X[:1500], each) for each in (Y[:1500], y))
    assert error(wild) < 1.02 * error(plain)


def test_a_long_tail_is_not_wild():
    claims = np.where(X["size"] > 1.9, 1000 * np.exp(X.age), 0)
    predictions = GrowingRBFRegressor().fit(X, claims).predict(X)
    assert predictions.mean() == pytest.approx(claims.mean(), rel=0.15)


@pytest.mark.parametrize("call", ["fit", "partial_fit"])
def test_a_constant_is_simply_predicted_until_it_varies(call):
    model = getattr(GrowingRBFRegressor(), call)(X[:300], np.full(300, 0.1))
    assert (model.predict(X[300:310]) == 0.1).all()
    assert (model.predict_interval(X[300:310]) == 0.1).all()
    assert error(model.partial_fit(X[300:], Y[300:]).settle()) < 1.5 * NOISE


@pytest.mark.parametrize("bad", [np.inf, "much", 1e200, [1]])
def test_a_bad_target_is_refused_and_changes_nothing(model, bad):
    before, y = state(model), np.array([1.0, 2.0, None], object)
    y[2] = bad
    with pytest.raises(InputError, match="list" if bad == [1] else "in row 2"):
        model.partial_fit(X[:3], y)
    assert state(model) == before


def test_a_missing_target_is_skipped_and_text_is_read():
    model = GrowingRBFRegressor().fit(X[:5], [1.0, None, np.nan, "$3", "?"])
    assert (model.summary()["rows"], model.summary()["skipped"]) == (2, 3)
    answers = model.test_then_train(X[5:7], [np.nan, 2])
    assert answers == pytest.approx([2, 2], abs=1) and model.summary()["rows"] == 3


def test_chunks_dicts_and_a_save_give_one_model(tmp_path):
    whole = GrowingRBFRegressor()
    answers = whole.test_then_train(X[:400].sort_index(axis=1), Y[:400])  # as a dict's keys are
    single, expected = evergrow.river.GrowingRBFRegressor(), []
    for i, row in enumerate(X[:400].to_dict("records")):
        expected.append(single.predict_one(row))
        single.learn_one(row, Y[i])
        if i == 150:
            single.save(tmp_path / "m")
            single = evergrow.river.GrowingRBFRegressor.load(tmp_path / "m")
    assert np.isnan(answers[0]) and answers[1:] == pytest.approx(expected[1:], abs=1e-4)
    assert state(single.model) == state(whole)
    with pytest.raises(UnsupportedError, match="GrowingRBFRegressor"):
        evergrow.river.GrowingRBFClassifier.load(tmp_path / "m")


def test_weights_count():
    y, weights = Y + 30 * (np.arange(3000) % 2), np.where(np.arange(3000) % 2, 9.0, 1.0)
    for call in ("fit", "partial_fit"):
        model = getattr(GrowingRBFRegressor(), call)(X, y, sample_weight=weights)
        assert np.mean(model.predict(TEST[0]) - TEST[1]) == pytest.approx(27, abs=1.5)


def test_a_late_column_is_used():
    model = GrowingRBFRegressor().fit(X[:1500].drop(columns="size"), Y[:1500])
    assert error(model) > 10
    assert error(model.partial_fit(X[1500:], Y[1500:]).settle()) < 1.4 * NOISE


def test_late_labels_and_a_memory_cap():
    model = GrowingRBFRegressor(label_delay=100, max_memory=200_000)
    for start in range(0, 3000, 100):
        model.partial_fit(X[start : start + 100], Y[start : start + 100])
        assert model.summary()["memory"] <= 200_000
    assert error(model) < 1.2 * NOISE


def test_updates_get_verdicts_and_can_be_forgotten(model):
    assert model.update(X[:1500], Y[:1500])["verdict"] == "seen before"
    right = model.update(X[1500:2000], Y[1500:2000])
    assert right["verdict"] == "as expected"
    assert right["before"]["mae"] == pytest.approx(right["expected"]["mae"], rel=0.15)
    before = error(model)
    assert model.update(X[2000:], Y[2000:] * 2.2)["verdict"] == "contradicts"
    assert model.forget(X[2000:]) == 1000
    assert error(model) < 1.02 * before


def test_a_large_model_takes_an_update_as_a_tier():
    X, y = houses(11_000)
    model = GrowingRBFRegressor().fit(X[:9000], y[:9000])
    before = error(model)
    model.update(X[9000:], y[9000:])
    assert len(model.model_.learner.ensemble.settlement.tiers) == 2
    assert error(model) < 1.01 * before
    assert covered(model.predict_interval(TEST[0]), TEST[1]) == pytest.approx(0.9, abs=0.025)


def test_it_explains_itself_in_the_targets_unit(model):
    explanation, rows = model.explain(TEST[0][:200]), TEST[0][:200]
    total = explanation.baseline + explanation.column_effects.sum(axis=1)
    assert total == pytest.approx(model.predict(rows), abs=0.01)
    assert np.array_equal(explanation.prediction, model.predict(rows))
    assert np.polyfit(rows["size"], explanation.column_effects[:, 0], 1)[0] == pytest.approx(
        10, 0.1
    )
    assert np.argsort(model.feature_importances_)[[0, -1]].tolist() == [2, 0]
    assert model.similar_rows(X[:1], 1)[0][0]["label"] == Y[0]
    assert model.novelty(rows.assign(size=30)).min() > model.novelty(rows).max()
    worth = model.worth_labelling(rows)
    assert worth[rows.side == "south"].mean() > worth[rows.side == "north"].mean()


def test_a_predict_only_copy_answers_alike(model, tmp_path):
    model.save(tmp_path / "m", predict_only=True)
    light = evergrow.load(tmp_path / "m")
    gap = error(light, y=model.predict(TEST[0]))
    assert light.summary()["rows_held"] == 0 and gap < 0.1 * NOISE
    assert gap == pytest.approx(light.summary()["agreement"]["prediction_gap"], rel=0.5)
    assert covered(light.predict_interval(TEST[0]), TEST[1]) == pytest.approx(0.9, abs=0.025)


def test_what_is_only_for_classes_says_so():
    with pytest.raises(UnsupportedError, match="only classifies"):
        Model.create("pbl", task="regress")
    with pytest.raises(InputError, match="no classes"):
        Model.create(task="regress", class_weight="balanced")
