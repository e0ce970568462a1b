"""Rebuild Tables I to III and the rank test of Babu and Suresh (2013).

python -m studies.pbl --into docs/pbl-mcrbfn.md

All the tables are printed, and the page gets a summary.
"""

import argparse
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

from evergrow.evaluation import friedman, imbalance_factor, make_splits
from evergrow.evaluation.comparison import compare, contender
from evergrow.model import Batch, Model
from studies import pbl_paper as paper
from studies.data import DATA, OPENML, download_set, read_set
from studies.markdown import table

METHODS = paper.METHODS | {"oselm": "OS-ELM", "growing": "Default learner"}
SEARCH = 12  # sets of thresholds tried by cross-validation, and fewer where a fit is slow:
SHORTER_SEARCH = {("letter", "pbl"): 0, ("vehicle", "mcnn"): 3}
START, END = "<!-- results start -->", "<!-- results end -->"


def load(name, folder):
    X, y = read_set(name, folder) if folder else download_set(name)
    complete = ~np.isnan(X).any(axis=1)  # the paper's 683 rows of breast_w
    return X[complete], y[complete]


def split(name, X, y, seed):
    """Stratified and shuffled, at the paper's sizes."""
    (parts,) = make_splits(y, holdout=1 - paper.TRAINING_ROWS[name] / len(y), seed=seed)
    train, test = np.random.default_rng(seed).permutation(parts.train), parts.test
    return [Batch.from_data(X[train], y[train])], [Batch.from_data(X[test], y[test])]


def metacognitive(method, name):
    """Thresholds are chosen before rows are repeated, or copies would meet across folds."""
    search = SHORTER_SEARCH.get((name, method), SEARCH)

    def answers(train, test):
        searched = Model.create(method, search=search)
        searched.fit(train)
        chosen = asdict(searched.learner.thresholds)
        return contender(method, thresholds=chosen)(train * 3, test)

    if name in paper.SHOWN_THRICE:
        return answers
    return contender(method, search=search)


def measure(name, X, y, n_splits):
    parts = [split(name, X, y, seed) for seed in range(n_splits)]
    contenders = {
        method: metacognitive(method, name) if method in ("pbl", "mcnn") else contender(method)
        for method in METHODS
    }
    return describe(name, X, y, parts), compare(contenders, parts)


def describe(name, X, y, parts):
    published = paper.TABLE_1[name]
    train, test = (batches[0].labels for batches in parts[0])
    ours = [imbalance_factor(np.unique(part, return_counts=True)[1]) for part in (train, test)]
    return [
        f"{name} ({published.name})",
        f"{X.shape[1]:,} ({published.features})",
        len(set(y)),
        f"{len(train):,}",
        f"{len(test):,}",
        f"{ours[0]:.2f} ({published.training_imbalance:.2f})",
        f"{ours[1]:.2f} ({published.test_imbalance:.2f})",
    ]


def markdown(title, header, rows):
    return f"### {title}\n\n{table(header, rows)}"


def beside(ours, published):
    if published is None:
        return ours
    return (
        f"{ours} ({published:.2f})" if isinstance(published, float) else f"{ours} ({published:,})"
    )


def result_rows(name, results):
    for method, label in METHODS.items():
        result = results[method]
        if result.refusal:
            yield [name, label, "refused", "", "", ""]
            continue
        counts = [f"{result.mean(what):,.0f}" for what in ("neurons", "rows_used")]
        accuracies = [
            f"{100 * result.mean(what):.1f} ± {100 * result.spread(what):.1f}"
            for what in ("accuracy", "balanced_accuracy")
        ]
        published = paper.RESULTS.get((name, method), [None] * 4)
        cells = zip(counts + accuracies, published, strict=True)
        yield [name, label, *(beside(ours, old) for ours, old in cells)]


def rank_row(title, scores, methods):
    test = friedman(scores)
    ranks = dict(zip(methods, test.mean_ranks, strict=True))
    return [
        title,
        test.n_sets,
        *(f"{ranks[method]:.2f}" if method in ranks else "" for method in METHODS),
        f"{test.f_statistic:.2f}",
        f"{test.p_value:.2g}",
        f"{test.critical_difference:.2f}",
    ]


def rank_rows(results):
    yield rank_row("The paper's average accuracies", paper.ranked_accuracies(), paper.METHODS)
    ranked = [of for of in results.values() if not any(r.refusal for r in of.values())]
    for title, what, methods in (
        ("Ours, the paper's four", "balanced_accuracy", paper.METHODS),
        ("Ours, average accuracy", "balanced_accuracy", METHODS),
        ("Ours, overall accuracy", "accuracy", METHODS),
    ):
        if len(ranked) > 1:
            yield rank_row(title, [[of[m].mean(what) for m in methods] for of in ranked], methods)


def rank_table(results):
    header = ["Ranked", "Sets", *METHODS.values(), "F", "p", "Critical difference"]
    return markdown("Mean ranks", header, rank_rows(results))


def report(descriptions, results, n_splits):
    sizes = ["Set", "Features", "Classes", "Training rows", "Test rows"]
    header = ["Set", "Classifier", "Neurons", "Rows used", "Overall %", "Average %"]
    binary, others = [], []
    for name, of in results.items():
        (binary if name in paper.BINARY else others).extend(result_rows(name, of))
    sections = [
        f"Means ± standard deviations over {n_splits} splits. Published figures are in brackets.\n",
        markdown(
            "Table I: the sets", [*sizes, "Training imbalance", "Test imbalance"], descriptions
        ),
        markdown("Table II: two classes", header, binary),
        markdown("Table III: more classes", header, others),
        rank_table(results),
    ]
    return "\n".join(sections)


def summary_row(name, results):
    accuracies, neurons = [], {}
    for method in METHODS:
        result, published = results[method], paper.RESULTS.get((name, method), [None] * 4)
        if result.refusal:
            accuracies.append("refused")
            continue
        accuracies.append(beside(f"{100 * result.mean('accuracy'):.1f}", published[2]))
        neurons[method] = beside(f"{result.mean('neurons'):,.0f}", published[0])
    return [name, *accuracies, neurons["pbl"]]


def summary(results, n_splits):
    header = ["Set", *METHODS.values(), "PBL-McRBFN's neurons"]
    rows = [summary_row(name, of) for name, of in results.items()]
    sections = [
        f"Means over {n_splits} splits. Published figures are in brackets.\n",
        markdown("Overall accuracy, in percent", header, rows),
        rank_table(results),
    ]
    return "\n".join(sections)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--data", type=Path, default=DATA, help="folder of NAME.csv.gz files")
    source.add_argument("--download", action="store_true", help="fetch the sets from OpenML")
    parser.add_argument("--sets", nargs="+", choices=paper.TABLE_1, default=list(paper.TABLE_1))
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--into", type=Path, help="replace the marked summary in this page")
    options = parser.parse_args(arguments)
    if options.splits < 2:
        parser.error("a spread needs 2 or more splits")
    if not options.download and not options.data.is_dir():
        parser.error(f"there is no folder {options.data}; give --data or --download")
    if options.into and not all(mark in options.into.read_text("utf-8") for mark in (START, END)):
        parser.error(f"{options.into} lacks the marks {START} and {END}")

    descriptions, results = [], {}
    for name in options.sets:
        if options.download and name not in OPENML:
            print(f"{name}: left out, since no copy on OpenML is known", file=sys.stderr)
            continue
        X, y = load(name, None if options.download else options.data)
        description, results[name] = measure(name, X, y, options.splits)
        descriptions.append(description)
        seconds = {m: round(sum(t.seconds for t in r.trials)) for m, r in results[name].items()}
        print(f"{name}: seconds {seconds}", file=sys.stderr)

    print(report(descriptions, results, options.splits))
    if options.into:
        page, text = options.into.read_text("utf-8"), summary(results, options.splits)
        before, after = page.partition(START)[0], page.partition(END)[2]
        options.into.write_text(f"{before}{START}\n{text}{END}{after}", "utf-8")


if __name__ == "__main__":
    main()
