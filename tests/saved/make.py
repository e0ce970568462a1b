"""Saves small models in today's format, with their answers: each method, and the default learner
in each state that a file can find it in.

Run `python -m tests.saved.make` when the format's number changes. It never replaces a file, and it
uses only public names, so that it outlives the learners' insides. All rows come from formulas, so
that they do not depend on a random generator's version.
"""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import nibabel
import numpy as np
import pandas as pd

import evergrow
from evergrow import GrowingRBFClassifier
from evergrow.mri import FeatureSettings, ScanModel, Subjects

FOLDER = Path(__file__).parent
LABELS = np.array(["low", "mid", "high"])
QUESTIONS = (24, 100_000)  # how many rows each model is asked about, and the first one's number
COUNTS = ("rows", "skipped", "classes", "features", "text_columns", "neurons", "reserve_rows")
MEMORY_CAP = 60_000
NEURON_CAP = 12


def table(rows, first=0):
    n = np.arange(first, first + rows)
    kind = n % 3
    frame = pd.DataFrame(
        {
            "dose": 2 * kind + np.sin(1.7 * n),
            "pulse": np.where(n % 11, 70 + 5 * (kind == 1) + 4 * np.cos(2.3 * n), np.nan),
            "ward": np.array(["north", "süd", "east"])[(kind + (n % 5 == 0)) % 3],
            "late": kind + np.sin(0.9 * n),
        }
    )
    return frame, LABELS[kind]


def scatter(n, prime):
    """Evenly spread over [-1, 1], and unrelated to the values for another prime."""
    return 2 * (n * np.sqrt(prime) % 1) - 1


def overlapping(rows, first=0, shift=0):
    """Classes that overlap, so that probabilities stay clear of 0 and 1. `shift` swaps them."""
    n = np.arange(first, first + rows)
    kind = np.digitize(scatter(n, 2), [-0.2, 0.5])
    frame = pd.DataFrame(
        {
            "dose": kind + 0.9 * (scatter(n, 3) + scatter(n, 5)),
            "pulse": np.where(n % 11, 70 + 3 * (kind == 1) + 6 * scatter(n, 7), np.nan),
            "ward": np.array(["north", "süd", "east"])[np.where(n % 4, n % 3, kind)],
            "late": kind + 0.8 * (scatter(n, 11) + scatter(n, 13)),
        }
    )
    return frame, LABELS[(kind + shift) % 3]


def series(rows, first=0):
    """A slow path with runs of one class, in which the last few rows say much about the next."""
    n = np.arange(first, first + rows)
    x, y = np.sin(0.05 * n) + 0.1 * scatter(n, 2), np.cos(0.031 * n) + 0.1 * scatter(n, 3)
    kind = np.digitize(x + y + 0.3 * np.sin(0.21 * n), [-0.5, 0.5])
    return pd.DataFrame({"x": x, "y": y, "z": np.sin(0.013 * n)}), LABELS[kind]


def slanted(rows, first=0):
    """Columns that share a large nuisance, so that only their differences tell the class."""
    n = np.arange(first, first + rows)
    kind, nuisance = np.digitize(scatter(n, 2), [-0.3, 0.3]), 30 * scatter(n, 3)
    columns = {
        "a": nuisance + kind + 0.7 * scatter(n, 5),
        "b": nuisance - kind + 0.7 * scatter(n, 7),
        "c": nuisance + 0.7 * scatter(n, 11),
    }
    return pd.DataFrame(columns), LABELS[kind]


def scans(rows, first=0):
    """Balls of grey matter in 8 mm voxels. A patient's is thinner in one place."""
    n = np.arange(first, first + rows)
    ill, age = n % 2, 70 + 10 * scatter(n, 2)
    x, y, z = np.mgrid[-6:7, -6:7, -6:7]
    ball, spot = x**2 + y**2 + z**2 < 30, np.exp(-((x - 2) ** 2 + y**2 + z**2) / 4)
    voxels, affine = np.arange(x.size).reshape(x.shape), np.diag([8.0, 8, 8, 1])
    images = []
    for i, loss in enumerate(0.1 * ill + 0.06 * scatter(n, 3)):
        noise = scatter((voxels + 1) * (voxels + n[i]), 5)
        grey = ball * (0.8 - 0.002 * age[i] - loss * spot + 0.05 * noise)
        images.append(nibabel.Nifti1Image(grey.astype(np.float32), affine))
    covariates = {"age": age.tolist(), "sex": ["FM"[i // 2 % 2] for i in n]}
    return Subjects(images, np.array(["control", "patient"])[ill].tolist(), covariates)


def streamed(source, rows, **settings):
    return GrowingRBFClassifier(**settings).partial_fit(*source(rows))


def fitted(source, rows, **settings):
    return GrowingRBFClassifier(**settings).fit(*source(rows))


def drifted():
    return streamed(overlapping, 400).partial_fit(*overlapping(400, 400, shift=1))


def with_late_column(before, after):
    X, y = overlapping(before)
    model = GrowingRBFClassifier().fit(X.drop(columns="late"), y)
    return model.partial_fit(*overlapping(after, before))


class Sample(NamedTuple):
    build: Callable
    source: Callable = overlapping  # of the rows that it is asked about and goes on to learn
    predict_only: bool = False


STATES = {
    "mid-stream": Sample(partial(streamed, series, 400), series),
    "drifted": Sample(drifted, partial(overlapping, shift=1)),
    "late-column": Sample(partial(with_late_column, 250, 150)),
    "late-column-folded": Sample(partial(with_late_column, 100, 550)),
    "memory-cap": Sample(partial(streamed, overlapping, 3000, max_memory=MEMORY_CAP)),
    "neuron-cap": Sample(partial(streamed, overlapping, 520, max_neurons=NEURON_CAP)),
    "predict-only": Sample(partial(streamed, series, 400), series, predict_only=True),
    "predict-only-late-column": Sample(partial(with_late_column, 250, 150), predict_only=True),
    "class-weights": Sample(partial(streamed, overlapping, 300, class_weight={"high": 3})),
    "balanced": Sample(partial(fitted, overlapping, 300, class_weight="balanced")),
    "rotated": Sample(partial(fitted, slanted, 400), slanted),
    "empty": Sample(GrowingRBFClassifier),
    "one-row": Sample(partial(streamed, overlapping, 1)),
}


def models():
    X, y = table(150)
    early = X.drop(columns="late")
    growing = GrowingRBFClassifier().fit(early[:90], y[:90]).partial_fit(X[90:], y[90:])
    return {
        "growing": growing,
        "pbl": evergrow.PBLMcRBFNClassifier().fit(X[:60], y[:60]),
        "mcnn": evergrow.McNNClassifier().fit(X[:30], y[:30]),
        "elm": evergrow.ELMClassifier().fit(X[:60], y[:60]),
        "oselm": evergrow.OSELMClassifier(n_hidden=30).fit(X[:60], y[:60]),
        "ial": evergrow.IALClassifier().fit(X[:60], y[:60]),
    }


def answers_of(model, source):
    """What an estimator of the default learner says about itself and about new rows."""
    answers = {"parameters": model.get_params()}
    if hasattr(model, "classes_"):
        X, summary = source(*QUESTIONS)[0], model.summary()
        answers["counts"] = {name: summary[name] for name in COUNTS}
        answers["probabilities"] = model.predict_proba(X).round(6).tolist()
        answers["sets"] = model.predict_set(X, coverage=0.9).astype(int).tolist()
        answers["novelty"] = model.novelty(X).round(6).tolist()
    return answers


def scan_probabilities(model):
    return model.classifier.probabilities(model.features(scans(8, 1000)))


def format_of(path):
    with np.load(path) as archive:
        return json.loads(archive["evergrow"].tobytes())["format"]


def write_json(path, values):
    lines = ",\n".join(f' "{name}": {json.dumps(value)}' for name, value in values.items())
    path.write_text(f"{{\n{lines}\n}}\n")


def save_methods(folder):
    answers = {}
    for method, model in models().items():
        model.save(folder / f"{method}.evg")
        answers[method] = model.predict_proba(table(6, 1000)[0]).round(6).tolist()
    write_json(folder / "answers.json", answers)


def save_states(folder):
    for name, sample in STATES.items():
        path = folder / f"{name}.evg"
        sample.build().save(path, predict_only=sample.predict_only)
        write_json(path.with_suffix(".json"), answers_of(evergrow.load(path), sample.source))


def sales(rows, first=0):
    """A number to predict, which follows the day of the week and a column of text."""
    n = np.arange(first, first + rows)
    X = overlapping(rows, first)[0].assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(n, "D"))
    return X, 50 + 4 * X.dose + 3 * (X.ward == "east") + 6 * (n % 7 > 4) + scatter(n, 17)


def regression_answers(model):
    X = sales(24, 400)[0]
    return np.column_stack([model.predict(X), model.predict_interval(X)])


def save_regressions(folder):
    made = {
        "updated": evergrow.GrowingRBFRegressor().fit(*sales(300)),
        "mid-stream": evergrow.GrowingRBFRegressor().partial_fit(*sales(400)),
    }
    made["updated"].update(*sales(100, 300))
    for name, model in made.items():
        model.save(folder / f"{name}.evg")
        write_json(
            folder / f"{name}.json", {"answers": regression_answers(model).round(5).tolist()}
        )


def save_scans(folder):
    model = ScanModel.train(scans(40), FeatureSettings(n_components=3))
    model.save(folder / "scans.evg")
    answers = {"probabilities": scan_probabilities(model).round(6).tolist()}
    write_json(folder / "scans.json", answers)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        GrowingRBFClassifier().save(probe := Path(scratch, "empty.evg"))
        home = FOLDER / f"format-{format_of(probe)}"
    for folder, fill in [
        (home, save_methods),
        (home / "growing", save_states),
        (home / "regression", save_regressions),
        (home / "mri", save_scans),
    ]:
        if not folder.exists():
            folder.mkdir()
            fill(folder)
