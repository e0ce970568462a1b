import pickle
import subprocess
import sys
from copy import deepcopy
from dataclasses import fields, is_dataclass

import numpy as np
import pytest

from evergrow.errors import ModelFileError
from evergrow.kernels.symmetric import BAND
from evergrow.learners import METHODS, scaled
from evergrow.learners.metacognitive import symmetric as live_symmetric
from evergrow.model import Batch, Model, limits, load, save
from evergrow.model.format import facts, symmetric
from evergrow.model.format.methods import FAMILIES, read_learner, write_learner
from tests.saved.make import FOLDER, overlapping

ROWS = Batch.from_data(*overlapping(40))
BOUNDS = {"low": -2, "high": 90}
# Each setting differs from its default somewhere, or one that was not saved would go unnoticed.
RBF = {"thresholds": {"overlap": 0.7}, "search": 2, "shuffle": True, "max_reserve": 99, **BOUNDS}
KALMAN = {"max_memory": 10**8, "noise": 0.9, "uncertainty": 0.2, "drift": 0.001}
CHAIN = {"preset": "published", "architecture": "ilia1", "ordering": "given", "chunk_size": 2}
SETTINGS = {
    "pbl": RBF | {"max_neurons": 99},
    "mcnn": RBF | KALMAN,
    "elm": {"n_hidden": 9, "ridge": 0.5},
    "oselm": {"n_hidden": 9, "ridge": 0.5, **BOUNDS},
    "ial": CHAIN | {"select_columns": False, "prune": False},
}


def contents(value):
    """Every field of a live object that is not derived, whatever its record has."""
    if is_dataclass(value):
        return {
            each.name: contents(getattr(value, each.name)) for each in fields(value) if each.init
        }
    return (value.dtype, value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value


def taught(method, **settings):
    model = Model.create(method, **settings)
    model.fit([ROWS]) if method in ("elm", "ial") or settings else model.learn(ROWS)
    return model


def test_every_method_has_a_record():
    assert FAMILIES.keys() == METHODS.keys()


@pytest.mark.parametrize("method", SETTINGS)
def test_no_field_of_a_published_learner_is_lost(method, tmp_path):
    tuned = taught(method, random_state=5, **SETTINGS[method])
    for model in (Model.create(method), taught(method), tuned):
        save(model, tmp_path / "model")
        for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), deepcopy(model)):
            assert contents(copy.learner) == contents(model.learner)


@pytest.mark.parametrize("method", ["pbl", "mcnn"])
def test_a_file_outlives_a_retuned_constant(method, tmp_path, monkeypatch):
    model = taught(method)
    assert (model.learner.inverse if method == "pbl" else model.learner.covariance).n_pending > 4
    save(model, tmp_path / "model")
    model.learn(ROWS)
    monkeypatch.setattr(scaled, "SCALE_ROWS", 8)
    for module in (live_symmetric, symmetric):
        monkeypatch.setattr(module, "DELAY", 4)
    loaded = load(tmp_path / "model")
    loaded.learn(ROWS)
    np.testing.assert_allclose(loaded.probabilities(ROWS), model.probabilities(ROWS), atol=1e-6)


def test_the_format_holds_whatever_can_be_learned():
    assert symmetric.BAND == BAND, "another band needs another format, and a migration"
    for name in ("MAX_COLUMNS", "MAX_CLASSES", "MAX_CATEGORIES"):
        assert getattr(facts, name) >= getattr(limits, name)


@pytest.mark.parametrize(
    ("method", "part", "key", "damage"),
    [
        ("elm", None, "scaling", lambda _: None),
        ("elm", None, "layer", lambda layer: layer[1:]),
        ("elm", None, "weights", lambda weights: weights[1:]),
        ("elm", "scaling", "sources", lambda sources: sources + 1),
        ("elm", "scaling", "codes", lambda codes: codes - 1),
        ("oselm", None, "first_rows", lambda _: None),
        ("oselm", None, "first_labels", lambda labels: labels + 1),
        ("pbl", "network", "size", lambda size: size + 1000),
        ("pbl", "network", "sharpness", lambda sharpness: 0 * sharpness),
        ("pbl", "network", "centres", lambda centres: centres[1:]),
        ("pbl", "network", "weights", lambda weights: weights[1:]),
        ("pbl", "network", "classes", lambda classes: classes + 1),
        ("pbl", "reserve", "size", lambda size: size + 1000),
        ("pbl", "reserve", "inputs", lambda inputs: inputs[:, 1:]),
        ("pbl", "tally", "next_entry", lambda _: 0),
        ("pbl", "inverse", "room", lambda room: room + BAND),
        ("pbl", "inverse", "packed", lambda packed: packed[1:]),
        ("pbl", None, "inverse", lambda _: symmetric.write_symmetric(live_symmetric.Symmetric())),
        ("mcnn", None, "slots", lambda slots: slots.T),
        ("mcnn", None, "slots", lambda slots: slots + 1),
    ],
)
def test_parts_that_do_not_fit_together_are_refused(method, part, key, damage):
    record = write_learner(taught(method).learner)
    holder = record[part] if part else record
    holder[key] = damage(holder[key])
    with pytest.raises(ModelFileError):
        read_learner(method, record)


def test_loading_imports_only_its_own_method():
    code = "import sys; from evergrow.model import load; load(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", code, FOLDER / "format-1" / "pbl.evg"]
    modules = set(subprocess.check_output(command, text=True).split())
    assert "evergrow.learners.metacognitive" in modules
    others = {f"evergrow.learners.{name}" for name in ("growing", "elm", "attribute")}
    assert not modules & {"sklearn", *others}
