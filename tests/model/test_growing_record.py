"""The default learner's record: it loses nothing, and a damaged one is refused or is safe."""

import pickle
import warnings
from contextlib import suppress
from copy import deepcopy
from dataclasses import fields, is_dataclass, replace
from functools import cache

import numpy as np
import pytest

from evergrow.errors import EvergrowError, ModelFileError
from evergrow.kernels import scoring
from evergrow.learners.growing.gaussians.recipes import Recipe
from evergrow.learners.growing.reserve import Reserve
from evergrow.model import Batch, Model, load, save
from evergrow.model.archive import read_archive, write_archive
from evergrow.model.format.growing import layers
from evergrow.model.format.methods import read_learner, write_learner
from tests.model.support import places
from tests.saved.make import FOLDER, overlapping

DERIVED = {"_runner", "_answers", "arrays", "backlog"}
DAMAGES = 50  # of each record
WRONG_VALUES = (None, -1, 0, 1, 3, 10**12, 2**62, 1e-300, 1e300, True, "x", [], {}, [0], [[0]])
WRONG_CELLS = {"i": (-2, -1, 0, 1, 77, 2**40, 2**62), "f": (-1, 0, 1e-30, 77, 1e30, np.nan, np.inf)}


def rows(count, first=0, shift=0, without=()):
    X, y = overlapping(count, first, shift)
    return Batch.from_data(X.drop(columns=list(without)), y)


def taught(*batches, table=None, **settings):
    model = Model.create("growing", **settings)
    if table:
        model.fit([table])
    for batch in batches:
        model.learn(batch)
    return model


def with_kept_layers():
    """A quick fit follows a thorough one, which knew more; and the labels are late."""
    return taught(rows(150, 100), table=rows(100), label_delay=40)


def with_every_field_moved():
    caps = {"max_neurons": 300, "max_memory": 10**7}
    others = {"balanced": True, "random_state": 5, "units": "trees", "label_delay": 3}
    model = taught(rows(100, without=["late"]), rows(90, 100), **caps, **others)
    learner, recipe = model.learner, Recipe(0.5, "slopes", True, 2.5, 0.3)
    schedule = learner.schedule
    schedule.long = replace(schedule.long, start=1, recipe=recipe)
    schedule.recent = replace(schedule.recent, recipe=replace(recipe, ridge=0.2))
    schedule.interval, schedule.earliest, schedule.settled, schedule.unlearned[0] = 7, 8, 9, 0.5
    learner.weigh_classes(np.array([1.0, 2.0, 3.0]))
    return model


def regression():
    """Settled, and then stepping with late labels."""
    X = overlapping(500)[0]
    batch = Batch.from_data(X, X.pop("dose").to_numpy())
    return taught(
        batch.take(slice(400, None)), table=batch.take(slice(400)), task="regress", label_delay=40
    )


STATES = {
    "empty": taught,
    "one row": lambda: taught(rows(1)),
    "settled": lambda: taught(table=rows(100)),
    "stepping": lambda: taught(rows(230)),
    "drifted": lambda: taught(rows(300), rows(150, 300, shift=1)),
    "kept layers and witnesses": with_kept_layers,
    "predict only": lambda: taught(rows(230)).predict_only(),
    "regression": regression,
    "thinned": lambda: taught(rows(700), max_memory=50_000),
    "every field moved": with_every_field_moved,
}


@cache
def model_in(state):
    model = STATES[state]()
    model.learner.catch_up()
    return model


def contents(value, path=""):
    """By its path, all that a live object holds and does not derive, whatever its record has."""
    if isinstance(value, np.ndarray):
        return {path: (value.dtype, value.shape, value.tobytes())}
    if isinstance(value, Reserve):  # its free places hold anything
        parts = vars(value) | {"places": value.rows}
    elif is_dataclass(value):
        derived = DERIVED | {each.name for each in fields(value) if not each.init}
        parts = {name: part for name, part in vars(value).items() if name not in derived}
    elif isinstance(value, list | tuple):
        parts = dict(enumerate(value))
    else:
        return {path: value}
    found = {}
    for name, part in parts.items():
        found |= contents(part, f"{path}.{name}")
    return found


@pytest.mark.parametrize("state", STATES)
def test_no_field_is_lost(state, tmp_path):
    model = model_in(state)
    save(model, tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), deepcopy(model)):
        assert contents(copy.learner) == contents(model.learner)
        assert copy.learner.n_bytes == model.learner.n_bytes  # shared layers are still shared


def test_the_states_would_show_a_field_that_was_lost():
    empty, *others = (contents(model_in(state).learner) for state in STATES)
    assert not [path for path in empty if all(path in x and x[path] == empty[path] for x in others)]
    ensemble = model_in("kept layers and witnesses").learner.ensemble
    assert any(ensemble.predictor.slots[scoring.KEPT : scoring.FITTED])
    assert all(ensemble.predictor.slots[scoring.FITTED :]) and ensemble.steps.seen.any()
    assert len(ensemble.witnesses.turns) == 2
    assert model_in("drifted").learner.ensemble.predictor.slots[scoring.RECENT]
    assert model_in("thinned").learner.summary()["reserve_rows"] < 700


@pytest.mark.parametrize("state", ["drifted", "kept layers and witnesses", "thinned"])
def test_a_loaded_learner_goes_on_as_the_live_one_does(state, tmp_path):
    live = STATES[state]()
    save(live, tmp_path / "model")
    loaded = load(tmp_path / "model")
    for model in (live, loaded):
        model.learn(rows(300, 1000))
    assert contents(loaded.learner) == contents(live.learner)


def test_the_format_has_the_slots_of_the_kernels():
    assert (layers.SLOTS, layers.FITTED) == (scoring.SLOTS, scoring.FITTED)


@pytest.mark.parametrize(
    ("slot", "key", "damage"),
    [
        (scoring.SLOW_TREES, "questions", lambda questions: questions + 100),
        (scoring.SLOW_TREES, "leaves", lambda leaves: leaves[:, 1:]),
        (scoring.SLOW_TREES, "sources", lambda sources: sources + 100),
        (scoring.SLOW_TREES, "sizes", lambda sizes: sizes + 1),
        (scoring.FAST_TREES, "gain", lambda _: 0.0),
        (scoring.SLOW_GAUSSIANS, "centres", lambda centres: centres[:, :1]),
        (scoring.SLOW_GAUSSIANS, "centres", lambda centres: np.tile(centres, 2)),
        (scoring.SLOW_GAUSSIANS, "weights", lambda weights: weights[:, 1:]),
        (scoring.FAST_GAUSSIANS, "places", lambda _: 0),
        (scoring.FAST_GAUSSIANS, "grown", lambda _: 0),
        (None, "steps", lambda steps: steps | {"seen": steps["seen"][1:]}),
        (None, "reserve", lambda reserve: reserve | {"y": reserve["y"] + 1}),
        (None, "reserve", lambda reserve: reserve | {"X": reserve["X"][:, 1:]}),
        (None, "tallies", lambda tallies: tallies | {"past": tallies["past"][:1]}),
        (None, "witnesses", lambda all_: [x | {"prior": x["prior"][1:]} for x in all_]),
    ],
)
def test_what_would_take_a_kernel_out_of_bounds_is_refused(slot, key, damage):
    record = write_learner(model_in("kept layers and witnesses").learner)
    holder = record["layers"][record["predictor"]["slots"][slot][0]] if slot else record
    holder[key] = damage(holder[key])
    with pytest.raises(ModelFileError):
        read_learner("growing", record)


def test_a_reserve_with_an_impossible_category_is_refused_or_safe(tmp_path):
    model = model_in("stepping")
    save(model, tmp_path / "model")
    metadata, arrays = read_archive(tmp_path / "model")
    arrays["learner.reserve.X"][0, model.learner.categorical] = 1e30
    write_archive(tmp_path / "model", metadata, arrays)
    with suppress(ModelFileError):
        model = load(tmp_path / "model")
        use(model, settle=True)
        assert model.rows_learned > model_in("stepping").rows_learned


def damage(metadata, arrays, rng):
    """Change one value or array of the learner's record in place, and say which."""

    def any_of(choices):
        return choices[rng.integers(len(choices))]

    if rng.random() < 0.4:
        found = [(x, key) for x, key in places(metadata["learner"]) if str(x[key]) not in arrays]
        holder, key = any_of(found)
        holder[key] = any_of(WRONG_VALUES)
        return f"{key} = {holder[key]}"
    name = any_of([name for name, array in arrays.items() if array.size and array.dtype != bool])
    array = arrays[name]
    if rng.random() < 0.15:
        arrays[name] = np.delete(array, -1, axis=rng.integers(array.ndim))
        return f"{name} is cut"
    at = slice(None) if rng.random() < 0.3 else rng.integers(array.size)
    array.flat[at] = wrong = any_of(WRONG_CELLS[array.dtype.kind])
    return f"{name}[{at}] = {wrong}"


def use(model, settle):
    """Wrong numbers may give wrong answers or a clear error, but nothing worse."""
    questions = rows(20, 5000)
    with warnings.catch_warnings(action="ignore"), suppress(EvergrowError):
        assert model.probabilities(questions).shape == (20, 3)
        model.learn(rows(100, 2000))
        if settle:
            model.settle()
        assert model.probabilities(questions).shape == (20, 3)


@pytest.fixture(params=["format 2", "drifted", "late-column"])
def record(request, tmp_path):
    if request.param != "format 2":
        return read_archive(FOLDER / "format-1" / "growing" / f"{request.param}.evg")
    save(model_in("kept layers and witnesses"), tmp_path / "good")
    return read_archive(tmp_path / "good")


def test_a_damaged_record_is_refused_or_safe_to_predict_and_learn_with(record, tmp_path):
    refused = 0
    for seed in range(DAMAGES):
        metadata, arrays = deepcopy(record)
        what = damage(metadata, arrays, np.random.default_rng(seed))
        write_archive(tmp_path / "damaged", metadata, arrays)
        try:
            try:
                model = load(tmp_path / "damaged")
            except ModelFileError:
                refused += 1
            else:
                use(model, settle=seed % 8 == 0)
        except Exception as error:
            error.add_note(f"seed {seed}: {what}")
            raise
    assert 0 < refused < 0.8 * DAMAGES
