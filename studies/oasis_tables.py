"""Dementia from the OASIS tables, without CDR and MMSE: python -m studies.oasis_tables"""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evergrow import GrowingRBFClassifier, PBLMcRBFNClassifier
from evergrow.evaluation import Validation, confusion, make_splits
from studies.data import DATA, found
from studies.markdown import print_table
from studies.mri_tables import OASIS_CREDIT, SCORE_HEADER, score_cells
from studies.svc import svc_search

# CDR defines the label and MMSE is a dementia test, so neither is ever a feature. Education is a
# code in OASIS-1 and years in OASIS-2.
MRI = ["eTIV", "nWBV", "ASF"]
COMMON = ["male", "Age", "SES", *MRI]

# OASIS-2's third group, Converted, had no dementia at the first visit and had it later. No one
# label is true of all their visits, so they are left out.
LABELS = {
    "demented": "demented",
    "nondemented": "nondemented",
    "Demented": "demented",
    "Nondemented": "nondemented",
}

OURS = {"evergrow": GrowingRBFClassifier, "PBL-McRBFN": PBLMcRBFNClassifier}
PEERS = ("logistic regression", "searched SVC")


def read(name, folder):
    """The labelled rows, with the columns `subject`, `male` and `label` added."""
    table = pd.read_csv(found(folder / f"{name}.csv.gz"))
    table["subject"] = table["Subject ID"] if "Subject ID" in table else table["ID"].str[:9]
    if "M/F" in table:
        table["male"] = (table["M/F"] == "M").astype(float)
    table["label"] = table["class"].map(LABELS)
    return table.dropna(subset="label").reset_index(drop=True)


def fit(method, table, columns, **options):
    if method in OURS:
        return OURS[method](**options).fit(table[columns], table["label"])
    prepare = SimpleImputer(strategy="median"), StandardScaler()
    if method == "logistic regression":
        return make_pipeline(*prepare, LogisticRegression(**options)).fit(
            table[columns], table["label"]
        )
    inner = [(s.train, s.test) for s in make_splits(table["label"], table["subject"], folds=3)]
    search = svc_search(len(columns), cv=inner)
    return make_pipeline(*prepare, search).fit(table[columns], table["label"])


def score(model, table, columns):
    return confusion(table["label"], model.predict(table[columns]))


def cross_validated(table, columns, method, repeats, seed=0, **options):
    splits = make_splits(table["label"], table["subject"], repeats=repeats, seed=seed)
    counts = [
        score(
            fit(method, table.iloc[split.train], columns, **options),
            table.iloc[split.test],
            columns,
        )
        for split in splits
    ]
    return Validation(counts).summary("demented")


def within_cohorts(regional, first, second, repeats):
    volumes = [name for name in regional if name.startswith(("lh_", "rh_"))]
    tasks = {
        "OASIS-1, ten regional volumes": (regional, volumes),
        "OASIS-1, whole-brain measures": (first, MRI),
        "OASIS-1, age alone": (first, ["Age"]),
        "OASIS-1, measures and demographics": (first, [*COMMON, "Educ"]),
        "OASIS-2, measures and demographics": (second, [*COMMON, "EDUC"]),
    }
    for task, (table, columns) in tasks.items():
        for method in (*OURS, *PEERS):
            yield [task, method, *score_cells(cross_validated(table, columns, method, repeats))]
        for method in ("evergrow", "logistic regression") if table is regional else ():
            scores = cross_validated(table, columns, method, repeats, class_weight="balanced")
            yield [task, f"{method}, balanced class weights", *score_cells(scores)]


def across_cohorts(first, second, repeats):
    """Each quarter of OASIS-2's subjects adapts in turn, and the other three quarters test."""
    splits = make_splits(second["label"], second["subject"], folds=4, repeats=repeats)
    for method in (*OURS, *PEERS):
        counts, before = {}, fit(method, first, COMMON)
        for split in splits:
            quarter, rest = second.iloc[split.test], second.iloc[split.train]
            models = {"OASIS-1": before, "the quarter alone": fit(method, quarter, COMMON)}
            if method in OURS:
                adapted = fit(method, first, COMMON).partial_fit(quarter[COMMON], quarter["label"])
                adapted.model_.settle()  # as `evergrow update` does at the end of a table
                models["OASIS-1, then updated"] = adapted
            else:
                models["both, refitted"] = fit(method, pd.concat([first, quarter]), COMMON)
            for name, model in models.items():
                counts.setdefault(name, []).append(score(model, rest, COMMON))
        for name, each in counts.items():
            yield [method, name, *score_cells(Validation(each).summary("demented"))]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--repeats", type=int, default=10)
    options = parser.parse_args(arguments)
    tables = [read(name, options.data) for name in ("oasis1_regional", "oasis1", "oasis2")]
    print_table(["Table", "Method", *SCORE_HEADER], within_cohorts(*tables, options.repeats))
    print_table(
        ["Method", "Trained on", *SCORE_HEADER], across_cohorts(*tables[1:], options.repeats)
    )
    print(OASIS_CREDIT)


if __name__ == "__main__":
    main()
