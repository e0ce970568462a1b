"""Tables 1 and 2 and Figure 2 of the IAL paper, beside the published values and with controls.

python -m studies.ial [--runs 20] [--figure docs/ial-steps.png]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import kendalltau, sem

from evergrow.learners.attribute.learner import IALLearner
from evergrow.learners.attribute.settings import IALSettings
from evergrow.ordering import single_discriminability
from studies.ial_paper import (
    RESULTS,
    published_order,
    random_split,
    read_paper_set,
    recovered_split,
)
from studies.markdown import print_table

ORDERINGS = ("sd", "reversed", "random")


def run(X, y, fold, seed):
    """Test errors in percent of each published form, the step errors and the sorted SD."""

    def grow(**settings):
        learner = IALLearner(
            settings=IALSettings(preset="published", random_state=seed, **settings)
        )
        learner.set_columns(np.zeros(X.shape[1], bool))
        learner.grow(X, y, [fold])
        return learner

    def error(learner):
        return 100 * np.mean(learner.scores(X[fold.held_out]).argmax(1) != y[fold.held_out])

    found = {"batch": error(grow(architecture="batch"))}
    for ordering in ORDERINGS:
        learner = grow(ordering=ordering)
        found[f"ilia1 {ordering}"] = error(replace(learner, top=None))
        found[f"ilia2 {ordering}"] = error(learner)
        found[f"steps {ordering}"] = 100 * learner.errors
    found["scores"] = np.sort(single_discriminability(X[fold.train], y[fold.train]))[::-1]
    return found


def measure(sets, n_runs, recovered):
    """For each set, each of `run`'s results as an array with one line for each run."""
    results = {}
    for name, (X, y) in sets.items():
        fixed = recovered_split(name, y) if recovered else None
        runs = [run(X, y, fixed or random_split(y, seed), seed) for seed in range(n_runs)]
        results[name] = {key: np.array([one[key] for one in runs]) for key in runs[0]}
    return results


def table_1(sets, n_runs):
    rows = []
    for name, (X, y) in sets.items():
        fixed, paper = recovered_split(name, y), published_order(name)
        folds = [fixed or random_split(y, 0), *(random_split(y, seed) for seed in range(n_runs))]
        scores = [single_discriminability(X[fold.train], y[fold.train]) for fold in folds]
        orders = [np.argsort(-score, kind="stable") for score in scores]
        taus = [kendalltau(np.argsort(order), np.argsort(paper)).statistic for order in orders]
        firsts = ["-".join(map(str, order[:9] + 1)) for order in (orders[0], paper)]
        same = "yes" if np.array_equal(orders[0], paper) else "no"
        rows.append([name, *firsts, same, taus[0], np.mean(taus[1:])])
    print("Table 1: orderings by Single Discriminability (the first nine columns are shown)\n")
    print_table(["set", "here", "published", "all equal", "tau", "tau, random rows"], rows)


def correlation(result, ordering):
    return np.corrcoef(result["scores"].mean(0), result[f"steps {ordering}"].mean(0))[0, 1]


def table_2(results, title):
    def beside(ours, paper):
        return f"{ours:.2f} ({paper:.2f})"

    pairs, controls = {}, {}
    others = ["ilia1 reversed", "ilia1 random", "ilia2 reversed", "ilia2 random"]
    for name, result in results.items():
        errors = [result[key].mean() for key in ("ilia1 sd", "ilia2 sd", "batch")]
        pairs[name] = np.array([[*errors, correlation(result, "sd")], RESULTS[name]])
        controls[name] = [*(result[key].mean() for key in others), correlation(result, "random")]
    for table in pairs, controls:
        table["mean"] = np.mean(list(table.values()), axis=0)

    print(f"Table 2, {title}: test error in percent, here (published)\n")
    print_table(
        ["set", "ILIA1", "ILIA2", "batch", "r", "reduction"],
        [
            [name, *map(beside, *pair, strict=True), beside(*(100 * (1 - pair[:, 1] / pair[:, 2])))]
            for name, pair in pairs.items()
        ],
    )
    print("Controls: other orderings, and r of the sorted SD with a random ordering's steps\n")
    print_table(["set", *others, "r"], [[name, *values] for name, values in controls.items()])
    for other in ("batch", "ilia2 reversed", "ilia2 random"):
        gaps = np.mean([result["ilia2 sd"] - result[other] for result in results.values()], axis=0)
        print(f"- ILIA2 in SD order less {other}: {gaps.mean():+.2f} +- {sem(gaps):.2f}")
    for ordering in ORDERINGS:
        curves = [result[f"steps {ordering}"].mean(0) for result in results.values()]
        early = np.mean([curve[len(curve) // 4 - 1] for curve in curves])
        print(f"- ILIA1 after a quarter of the columns, {ordering}: {early:.2f}")
    print()


def figure_2(results, path):
    figure = Figure(figsize=(13, 6), layout="constrained")
    for axes, (name, result) in zip(figure.subplots(2, 4).flat, results.items(), strict=True):
        steps = np.arange(1, result["scores"].shape[1] + 1)
        for ordering in ORDERINGS:
            axes.plot(steps, result[f"steps {ordering}"].mean(0), label=f"error, {ordering} order")
        axes.plot(steps[-1], RESULTS[name].ilia1, "k*", label="published ILIA1 error")
        axes.set(title=name, xlabel="columns added", ylabel="test error (%)")
        twin = axes.twinx()
        twin.plot(steps, result["scores"].mean(0), ":", color="grey", label="SD (right axis)")
    handles = [*axes.lines, *twin.lines]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
    figure.savefig(path, dpi=80)
    print(f"Figure 2 is in {path}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--figure", default=Path(__file__).parents[1] / "docs" / "ial-steps.png")
    options = parser.parse_args()
    sets = {name: read_paper_set(name) for name in RESULTS}
    table_1(sets, options.runs)
    recovered = measure(sets, options.runs, recovered=True)
    table_2(recovered, "on the recovered rows (musk1: random splits)")
    table_2(measure(sets, options.runs, recovered=False), "on random splits")
    figure_2(recovered, options.figure)


if __name__ == "__main__":
    main()
