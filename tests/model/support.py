"""Small tables and a way to tell whether two models are the same."""

import json

import numpy as np
import pandas as pd

from evergrow.model.format.members import detach
from evergrow.model.format.methods import write_learner


def blobs(n_rows=90, n_classes=3, n_columns=3, seed=0, spread=0.5):
    """Well separated classes in turn; the first column alone tells them apart."""
    y = np.arange(n_rows) % n_classes
    X = np.random.default_rng(seed).normal(scale=spread, size=(n_rows, n_columns))
    X[:, 0] += 5 * y
    X[:, -1] += 5 * (y % 2)
    return X, y


def patients(n_rows=90, seed=0):
    X, y = blobs(n_rows, seed=seed)
    frame = pd.DataFrame(X, columns=["weight", "pulse", "glucose"])
    frame["ward"] = np.array(["north", "south", "east"])[y]
    return frame, np.array(["well", "ill", "critical"])[y]


def places(value):
    """Every (container, key) in a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def state(model):
    """Everything that a model or a fitted estimator holds, in a form that `==` compares."""
    model = getattr(model, "model_", model)
    schema, (saved, arrays) = model.schema, detach(write_learner(model.learner))
    return (
        json.dumps(saved),
        {name: array.tobytes() for name, array in arrays.items()},
        (schema.names, schema.undecided, {j: c.values for j, c in schema.categories.items()}),
        (schema.times, schema.cycles, schema.latest),
        (model.labels.learned, model.labels.declared, list(model.counts)),
        (model.rows_skipped, dict(model.ignored)),
    )


def visits(n_rows, seed=0, start="2021-01-01"):
    """Two years in which weekends and late hours are busy."""
    rng = np.random.default_rng(seed)
    seen = pd.Timestamp(start) + pd.to_timedelta(rng.integers(0, 730 * 1440, n_rows), "min")
    y = np.where((seen.day_of_week >= 5) | (seen.hour >= 18), "busy", "calm")
    return pd.DataFrame({"dose": rng.normal(size=n_rows).round(2), "seen": seen}), y
