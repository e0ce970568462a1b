"""The classifiers that evergrow is measured against.

python -m benchmarks.peers FILE runs every stream peer that the benchmarks need and keeps the
results in FILE, for their --peers option. It goes on from where it was stopped. MOA's peers need
Java and `pip install capymoa`, and one needs `pip install samlb`, which holds pandas below version
3: fill the file from an environment of their own.
"""

import argparse
import hashlib
import json
import time
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from benchmarks import sets
from benchmarks.harness import accuracy, timed
from evergrow.evaluation.svm import fit_svm
from studies.svc import svc_search

AMF, ARF, SAMLB = "River AMF", "River ARF", "samlb ARF"
SAM_KNN, MOA_ARF, SRP = "MOA SAM-kNN", "MOA ARF, 100 trees", "MOA SRP"
PACKAGES = {AMF: "river", ARF: "river", SAMLB: "samlb"} | dict.fromkeys(
    (SAM_KNN, MOA_ARF, SRP), "capymoa"
)
INDICATORS = 20  # a stream peer gets one for each of a text column's commonest values
# LightGBM on a stream: the rows that it learns from, and the growth or rows between its fits.
WINDOW, GROWTH, LONGEST_GAP = 20_000, 0.25, 1000

# The most accurate on each stream among River's Hoeffding tree, ARF and AMF, MOA's ARF, kNN and
# SAM-kNN, samlb's ARF and kNN, and Vowpal Wabbit, all on their defaults.
BEST = dict.fromkeys(sets.STREAMS, SAM_KNN) | {
    "segment": AMF,
    "magic": SAMLB,
    "spambase": AMF,
    "elec2": AMF,
    "noaa_weather": MOA_ARF,
}


def searched_svc(columns):
    """A grid of twelve settings and three folds, on standardised columns."""
    return make_pipeline(SimpleImputer(), StandardScaler(), svc_search(columns))


def widely_searched_svc(X, y):
    """The baseline of `evergrow compare`, fitted: a larger grid, after encoding text columns."""
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    text = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = numbers
    if hasattr(X, "columns"):
        is_number = make_column_selector(dtype_include="number")
        encoder = make_column_transformer((numbers, is_number), remainder=text)
    chosen = fit_svm(encoder.fit_transform(X), np.unique(y, return_inverse=True)[1])
    return make_pipeline(encoder, chosen).fit(X, y)  # again, with the labels in place of codes


def letter_svc():
    """One SVC, with the settings that the search picks on all of letter's training rows."""
    return make_pipeline(StandardScaler(), SVC(C=10, gamma=3 / 16))


def lightgbm(options, regression=False):
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMRegressor if regression else LGBMClassifier
    return kind(n_jobs=options.threads, random_state=0, verbose=-1)


def numbered(X):
    """LightGBM refuses some characters in the names of columns."""
    return X.set_axis(sets.column_names(X), axis=1)


def catboost(options, X, regression=False):
    """The model for this table, which must come through `as_words`."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    text = list(X.select_dtypes("category"))
    quiet = {"verbose": False, "allow_writing_files": False}
    trees = 10 if options.quick else None
    kind = CatBoostRegressor if regression else CatBoostClassifier
    return kind(trees, cat_features=text, thread_count=options.threads, **quiet)


def as_words(X):
    """CatBoost refuses a missing category, so that becomes one more word."""
    text = X.select_dtypes("category")
    return X.assign(**{name: text[name].cat.codes.astype(str).astype("category") for name in text})


def logistic_regression():
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    return make_pipeline(encoder, LogisticRegression(max_iter=1000))


def as_numbers(X):
    """For the stream peers: a mean for a missing number, and indicators for text."""
    columns = []
    for _, cells in X.items():
        if cells.dtype == "category":
            counts = cells.value_counts(sort=False).sort_values(ascending=False, kind="stable")
            columns += [cells == value for value in counts.index[:INDICATORS]]
        else:
            columns.append(cells.fillna(cells.mean()).fillna(0))
    return np.column_stack(columns).astype(float)


def retrained_lightgbm(options, X, y, delay):
    """Each row's answer, from the last fit to rows whose labels had come. Before any, it is -1."""
    X, answers, known = numbered(X), np.full(len(y), -1), 1
    while known + delay < len(y):
        gap = min(max(int(GROWTH * known), 1), LONGEST_GAP)
        past, coming = (
            slice(max(known - WINDOW, 0), known),
            slice(known + delay, known + delay + gap),
        )
        if np.ptp(y[past]):
            model = lightgbm(options).set_params(reg_lambda=1).fit(X[past], y[past])
            answers[coming] = model.predict(X[coming])
        else:
            answers[coming] = y[known - 1]
        known += gap
    return answers


def river_style(peer):
    """A new model that has `learn_one` and `predict_one`."""
    if peer == SAMLB:
        from samlb.framework.base import ARFClassifier

        return ARFClassifier(seed=0)
    from river import forest

    return {AMF: forest.AMFClassifier, ARF: forest.ARFClassifier}[peer](seed=0)


def in_turn(answer, learn, rows, labels, delay):
    """Answer each row, and then learn the one that came `delay` rows before it."""
    answers = []
    for due, x in enumerate(rows, -delay):
        answers.append(answer(x))
        if due >= 0:
            learn(rows[due], labels[due])
    return answers


def one_by_one(model, rows, labels, delay=0):
    """Test, then train, on each dict."""
    return in_turn(model.predict_one, model.learn_one, rows, labels, delay)


def teach(model, rows, labels):
    for x, label in zip(rows, labels, strict=True):
        model.learn_one(x, label)
    return model


def standardised_dicts(X, X_test):
    scaler = StandardScaler().fit(X)
    return sets.as_dicts(scaler.transform(X)), sets.as_dicts(scaler.transform(X_test))


def prepared(peer, X, y, delay=0):
    """A function that runs the peer over the stream, so that setting up is not timed."""
    if PACKAGES[peer] != "capymoa":
        model, rows, labels = river_style(peer), sets.as_dicts(X), y.tolist()
        return lambda: one_by_one(model, rows, labels, delay)

    from capymoa import classifier
    from capymoa.stream import NumpyStream

    kinds = {
        SAM_KNN: classifier.SAMkNN,
        MOA_ARF: classifier.AdaptiveRandomForestClassifier,
        SRP: classifier.StreamingRandomPatches,
    }
    source = NumpyStream(X, y, target_type="categorical")
    model, instances = kinds[peer](schema=source.get_schema()), list(source)
    return lambda: in_turn(model.predict, lambda x, _: model.train(x), instances, y, delay)


class Result(NamedTuple):
    accuracy: float
    cpu_seconds: float
    wall_seconds: float


def measure(peer, X, y, delay=0, first=0):
    """Test-then-train on columns standardised over the whole stream. None if not installed.

    The answers count from row `first` on.
    """
    if not find_spec(PACKAGES[peer]):
        return None
    work, start = prepared(peer, StandardScaler().fit_transform(X), y, delay), time.process_time()
    answers, wall = timed(work)
    return Result(accuracy(answers[first:], y[first:]), time.process_time() - start, wall)


def remembered(path, peer, X, y, delay=0, first=0):
    """A stream peer's result for these very rows."""
    digest = hashlib.sha256(np.float32(X).tobytes() + np.int64(y).tobytes()).hexdigest()
    key = f"{peer} on {len(X)} x {X.shape[1]}, {digest[:12]}"
    if delay or first:
        key += f", labels {delay} late, from row {first}"
    return kept_or_new(path, key, Result, lambda: measure(peer, X, y, delay, first))


def digest_of(*tables):
    hashes = (pd.util.hash_pandas_object(pd.DataFrame(each), index=False) for each in tables)
    return hashlib.sha256(b"".join(each.to_numpy().tobytes() for each in hashes)).hexdigest()[:12]


def kept_or_new(path, key, kind, work):
    """The named tuple that the file keeps under this key, or else a new one, to keep."""
    if path is None:
        return work()

    def contents():
        return json.loads(path.read_text()) if path.exists() else {}

    if kept := contents().get(key):
        return kind(**kept)
    if result := work():
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps(contents() | {key: result._asdict()}, indent=1))
        draft.replace(path)
    return result


def needed():
    """Each peer with a stream's name and rows, the most needed first."""
    first_rows = {name: sets.stream(name, sets.STREAM_ROWS) for name in sets.STREAMS}
    for name, rows in first_rows.items():
        yield from ((peer, name, rows) for peer in dict.fromkeys([BEST[name], AMF]))
    for name in sets.GENERATORS:
        yield ARF, name, sets.generated(name, sets.GENERATOR_ROWS)
    for name in sorted(first_rows, key=lambda name: first_rows[name][0].size):
        yield SRP, name, first_rows[name]
    for name in sets.STREAMS:
        yield AMF, f"all of {name}", sets.stream(name)
    for peer in PACKAGES:
        for delay in (0, sets.DELAY):
            for name, X, y in sets.real_streams(late=delay > 0):
                yield peer, f"{name}, labels {delay} late", (as_numbers(X), y, delay, delay + 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    path = parser.parse_args().file
    for peer, name, rows in needed():
        print(f"{peer} on {name}: {remembered(path, peer, *rows) or 'not installed'}", flush=True)


if __name__ == "__main__":
    main()
