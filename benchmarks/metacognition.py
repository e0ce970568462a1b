"""Whether the default classifier knows what it does not know.

python -m benchmarks.metacognition [SECTION ...]

Figures are taken on a fifth of the rows, held out, unless a section says otherwise.
"""

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from benchmarks import peers, sets
from benchmarks.harness import header, row, run, score, targets, verdict
from evergrow import GrowingRBFClassifier
from evergrow.evaluation import expected_calibration_error
from studies.data import names_in

LARGE_SETS = (*sets.STREAMS, "optdigits", "shuttle", "thyroid")  # all with 2,000 rows or more
HARD_SETS = {"magic": 1, "noaa_weather": 1, "elec2": 1, "satimage": 1}  # with their splits
HARD_SETS |= dict.fromkeys(("pima", "vehicle", "liver", "heart", "glass"), 20)
DIGITS_AND_SEGMENT = ("pendigits", "optdigits", "segment")
WAYS = ("fit", "partial_fit")
BUDGETS, ASKED_AT_ONCE = (100, 200, 400), 10


def learned(way, X, y):
    return getattr(GrowingRBFClassifier(), way)(X, y)


def calibration(options):
    """Expected calibration error, in ten bins."""
    header("Set", *(f"`{way}`" for way in WAYS), peers.AMF)
    errors = []
    for name in LARGE_SETS:
        X, X_test, y, y_test = sets.shortened(sets.split(name, seed=0), options)
        answers = []
        for way in WAYS:
            model = learned(way, X, y)
            answers.append((model.predict(X_test), model.predict_proba(X_test).max(1)))
        rows, test_rows = peers.standardised_dicts(X, X_test)
        forest = peers.teach(peers.river_style(peers.AMF), rows, y.tolist())
        chances = list(map(forest.predict_proba_one, test_rows))
        answers.append(([max(p, key=p.get) for p in chances], [max(p.values()) for p in chances]))
        errors.append([expected_calibration_error(p, labels == y_test) for labels, p in answers])
        row(name, *(f"{error:.3f}" for error in errors[-1]))
    *ours, theirs = np.mean(errors, 0)
    targets(
        *(
            (f"Mean at most 0.03 after `{way}`", f"{error:.3f}", f"{theirs:.3f}", error <= 0.03)
            for way, error in zip(WAYS, ours, strict=True)
        )
    )


def coverage(options):
    """90% prediction sets, which should cover 88 to 93% where accuracy is below 90%."""
    header("Set", "Learned by", "Accuracy %", "Covered %", "Classes in a set", "Result")
    for name, splits in HARD_SETS.items():
        for way in WAYS:
            results = []
            for seed in options.seeds(splits):
                X, X_test, y, y_test = sets.shortened(sets.split(name, seed), options)
                model = learned(way, X, y)
                chosen = model.predict_set(X_test, coverage=0.9)
                held = (chosen & (model.classes_ == y_test[:, None])).any(1)
                results.append(
                    (score(model, X_test, y_test), 100 * held.mean(), chosen.sum(1).mean())
                )
            right, covered, size = np.mean(results, 0)
            result = verdict(88 <= covered <= 93) if right < 90 else None
            row(name, f"`{way}`", right, covered, size, result)


def each_class(options):
    """90% prediction sets on the everyday tables' own splits, for classes with 100 test rows."""
    header("Table", "Classes", "Least covered %", "Most covered %")
    least = []
    for name in names_in("everyday")[: 1 if options.quick else None]:
        X, X_test, y, y_test = sets.shortened(sets.everyday_split(name), options)
        model = learned("fit", X, y)
        chosen, truth = model.predict_set(X_test, coverage=0.9), model.classes_ == y_test[:, None]
        rows = truth.sum(axis=0)
        covered = 100 * (chosen & truth).sum(axis=0)[rows >= 100] / rows[rows >= 100]
        row(name, len(covered), covered.min(), covered.max())
        least.append(covered.min())
    targets(("Every class at least 86%", min(least), None, min(least) >= 86))


def novelty(options):
    """Telling a class never seen from the others: AUC, with each class left out in turn."""
    header("Set", "Mean", "Worst class", "Nearest row's distance, mean", "Mean at least 0.9")
    for name in DIGITS_AND_SEGMENT:
        X, X_test, y, y_test = sets.shortened(sets.split(name, seed=0), options)
        areas = []
        for unseen in np.unique(y)[: 1 if options.quick else None]:
            known = y != unseen
            scaler = StandardScaler().fit(X[known])
            nearest = NearestNeighbors(n_neighbors=1).fit(scaler.transform(X[known]))
            scores = (
                learned("fit", X[known], y[known]).novelty(X_test),
                nearest.kneighbors(scaler.transform(X_test))[0][:, 0],
            )
            areas.append([roc_auc_score(y_test == unseen, values) for values in scores])
        ours, theirs = np.transpose(areas)
        figures = (f"{area:.3f}" for area in (ours.mean(), ours.min(), theirs.mean()))
        row(name, *figures, verdict(ours.mean() >= 0.9))


def chosen_and_random(budgets, X, X_test, y, y_test):
    """For each budget, the accuracy from that many chosen labels and twice as many random ones."""
    chooser, waiting = GrowingRBFClassifier(), np.arange(len(y))
    for budget in budgets:
        while len(y) - len(waiting) < budget:
            asked = np.argsort(-chooser.worth_labelling(X[waiting]), kind="stable")[:ASKED_AT_ONCE]
            chooser.partial_fit(X[waiting[asked]], y[waiting[asked]])
            waiting = np.delete(waiting, asked)
        at_random = learned("partial_fit", X[: 2 * budget], y[: 2 * budget])
        yield score(chooser, X_test, y_test), score(at_random, X_test, y_test)


def labelling(options):
    """Asking for ten labels at a time by `worth_labelling`, from an empty model, 5 splits."""
    budgets = BUDGETS[: 1 if options.quick else None]
    header("Set", "Labels", "Chosen %", "Twice as many at random %", "Result")
    for name in DIGITS_AND_SEGMENT:
        splits = (sets.shortened(sets.split(name, seed), options) for seed in options.seeds(5))
        means = np.mean([list(chosen_and_random(budgets, *parts)) for parts in splits], 0)
        for budget, (chosen, at_random) in zip(budgets, means, strict=True):
            row(name, budget, chosen, at_random, verdict(chosen >= at_random))


if __name__ == "__main__":
    run(__doc__, [calibration, coverage, each_class, novelty, labelling])
