from types import SimpleNamespace

import pytest
from hypothesis import settings

from studies.data import DATA, read_set

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    if not DATA.is_dir():
        pytest.skip("the benchmark data is absent: set EVERGROW_DATA to its folder")
    return DATA


@pytest.fixture(scope="session")
def real_set(data_folder):
    """`real_set("wine")` gives the features and labels of a benchmark table."""
    return read_set


@pytest.fixture
def handed(monkeypatch):
    """The weight of each row that the default learner is given to learn in turn; None for none."""
    from evergrow.learners.growing.learner import GrowingLearner

    seen, inside = [], []

    def watch(name):
        real = getattr(GrowingLearner, name)

        def watched(self, X, y, weights=None):
            if not inside:  # one of the two methods may call the other
                assert weights is None or (weights.dtype == "float64" and weights.flags.carray)
                seen.extend([None] * len(y) if weights is None else weights.tolist())
            inside.append(name)
            try:
                return real(self, X, y, weights)
            finally:
                inside.pop()

        monkeypatch.setattr(GrowingLearner, name, watched)

    watch("learn")
    watch("test_then_train")
    return seen


@pytest.fixture
def contrary_next_row(monkeypatch):
    """Calling it makes a default learner of two classes give the other one for the next row."""
    from evergrow.learners.growing.learner import GrowingLearner

    def view(learner):
        return SimpleNamespace(
            scores=lambda X: -learner.scores(X),
            probabilities=lambda X: 1 - learner.probabilities(X),
            prediction_sets=lambda X, coverage: ~learner.prediction_sets(X, coverage),
        )

    return lambda: monkeypatch.setattr(GrowingLearner, "for_next_row", view)
