import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import evergrow
from evergrow import GrowingRBFClassifier
from evergrow.errors import InputError, LimitError
from tests.model.support import blobs, patients, state

FRAME, Y = patients()


@pytest.fixture
def model():
    return GrowingRBFClassifier().fit(FRAME, Y)


def expected_failures(_):
    reason = "rows are sampled and held out at random, so a weight is not the same as repeats"
    kinds = ("dense", "sparse")
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in kinds}


@parametrize_with_checks([GrowingRBFClassifier()], expected_failed_checks=expected_failures)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_a_search_over_a_pipeline_on_a_raw_frame():
    pipeline = make_pipeline(FunctionTransformer(), GrowingRBFClassifier(random_state=None))
    grid = {"growingrbfclassifier__max_neurons": np.array([4, 16])}
    with joblib.parallel_config("threading"):
        search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(FRAME, Y)
    assert search.best_score_ > 0.95


def test_copies_go_on_learning_alike(model, tmp_path):
    model.partial_fit(FRAME, Y).save(tmp_path / "model")
    joblib.dump(model, tmp_path / "dump")
    copies = [
        pickle.loads(pickle.dumps(model)),
        joblib.load(tmp_path / "dump"),
        joblib.load(tmp_path / "dump", mmap_mode="r"),
        evergrow.load(tmp_path / "model"),
    ]
    more = patients(seed=1)
    expected = state(model.partial_fit(*more))
    assert [state(copy.partial_fit(*more)) for copy in copies] == [expected] * 4


def test_loading_restores_the_parameters(tmp_path):
    model = GrowingRBFClassifier(max_neurons=9, class_weight="balanced", random_state=4)
    model.fit(FRAME, Y).save(tmp_path / "model")
    assert evergrow.load(tmp_path / "model").get_params() == model.get_params()


def test_changed_parameters_are_not_quietly_ignored(model):
    model.set_params(max_neurons=5)
    with pytest.raises(InputError, match="parameters changed"):
        model.partial_fit(FRAME, Y)
    assert model.fit(FRAME, Y).partial_fit(FRAME, Y).n_neurons_ <= 5


def test_threads_share_a_model(model):
    frames = [patients(200, seed)[0].iloc[:, ::step] for seed in range(8) for step in (1, -1)]
    before, expected = state(model), [model.predict_proba(frame) for frame in frames]
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(model.predict_proba, frames * 4)), expected * 4)
    assert state(model) == before


def test_the_model_knows_what_it_does_not_know():
    X, y = blobs(300, n_columns=2)
    model = GrowingRBFClassifier().fit(X, y)
    assert model.novelty([[5, -30]]) > model.novelty(X).max()
    assert model.worth_labelling([[2.5, 2.5]]) > np.median(model.worth_labelling(X))
    assert model.predict_set(X)[np.arange(300), y].mean() >= 0.9
    with pytest.raises(InputError, match="coverage"):
        model.predict_set(X, 90)


def test_importing_the_package_loads_nothing_heavy():
    script = (
        "import sys, evergrow\n"
        "assert not {'numpy', 'numba', 'sklearn'} & set(sys.modules)\n"
        "evergrow.model.Batch.from_data([[1]])\n"
        "assert not {'sklearn', 'pandas', 'narwhals'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_every_public_name_resolves():
    assert all(getattr(evergrow, name).__name__ == name for name in evergrow.__all__)
    assert evergrow.ordering.single_discriminability and evergrow.evaluation.friedman
    assert not hasattr(evergrow, "nothing")


def test_a_cap_written_as_a_float_and_a_generator_as_the_seed():
    model = GrowingRBFClassifier(max_memory=1e6, random_state=np.random.default_rng(0))
    assert model.fit(FRAME, Y).summary()["settings"]["max_memory"] == 1_000_000
    with pytest.raises(InputError, match="whole number"):
        GrowingRBFClassifier(max_neurons=2.5).fit(FRAME, Y)


def test_log_probabilities_allow_for_a_class_without_rows(model):
    model.partial_fit(FRAME[:1], Y[:1], classes=["unseen"])
    assert np.allclose(np.exp(model.predict_log_proba(FRAME)), model.predict_proba(FRAME))


def test_settling_solves_for_the_rows_learned_since_the_last_projection():
    model = GrowingRBFClassifier()
    with pytest.raises(NotFittedError):
        model.settle()
    model.partial_fit(FRAME, Y)
    schedule = model.model_.learner.schedule
    assert schedule.fitted_counts.sum() < len(Y)
    assert model.settle() is model
    assert schedule.fitted_counts.sum() == len(Y)
    assert model.partial_fit(FRAME, Y).score(FRAME, Y) > 0.95


def test_a_wide_table_of_zeros_that_would_crowd_out_its_rows_is_refused():
    X = csr_array(1.0 * (np.random.default_rng(0).random((400, 1000)) < 0.005))
    y = np.arange(400) % 2
    with pytest.raises(LimitError, match=r"1,000 columns are 0.*only 262 fit"):
        GrowingRBFClassifier(max_memory=2**22).fit(X, y)
    assert GrowingRBFClassifier(max_memory=2**23).fit(X, y).summary()["rows_used"] == 400
    assert GrowingRBFClassifier(max_memory=2**22).fit(X.toarray() + 1, y).n_features_in_ == 1000
