"""PBL-McRBFN beside scikit-learn's SVC on letter: time, accuracy and peak memory.

python -m benchmarks.pbl [--splits 5]
"""

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks import harness, peers, sets
from benchmarks.harness import accuracy, duration, header, row, speed_up, targets, timed
from evergrow import ELMClassifier, OSELMClassifier, PBLMcRBFNClassifier

PBL, BEST_SVC = "PBL-McRBFN", "SVC, best settings"
CONTENDERS = {
    PBL: PBLMcRBFNClassifier,
    "ELM": ELMClassifier,
    "OS-ELM": OSELMClassifier,
    BEST_SVC: lambda: peers.letter_svc(),
    "SVC, defaults": lambda: make_pipeline(StandardScaler(), SVC()),
}


def trial(name, options, seed):
    """Accuracy, size, and the seconds to fit and to predict."""
    X, y = sets.read("letter")
    order = np.random.default_rng(seed).permutation(len(y))
    train, test = sets.shortened(np.split(order, [sets.LETTER_ROWS]), options)
    model, fitting = timed(CONTENDERS[name]().fit, X[train], y[train])
    answers, predicting = timed(model.predict, X[test])
    size = model.n_neurons_ if hasattr(model, "n_neurons_") else len(model[-1].support_)
    return accuracy(answers, y[test]), size, fitting, predicting


def peak_memory(options):
    trial(PBL, options, seed=0)
    return harness.megabytes()


def letter(options):
    """Letter: medians over random splits with 13,333 rows to train."""
    for name in CONTENDERS:  # compiles
        trial(name, harness.Options(quick=True), seed=0)
    peak = harness.in_fresh_process(peak_memory, options)
    seeds = options.seeds(options.splits)
    trials = [[trial(name, options, seed) for name in CONTENDERS] for seed in seeds]
    medians = dict(zip(CONTENDERS, np.median(trials, 0), strict=True))
    header("Classifier", "Accuracy %", "Neurons or vectors", "Fit", "Predict")
    for name, (right, size, *seconds) in medians.items():
        row(name, right, round(size), *map(duration, seconds))
    right, size, fitting, _ = medians[PBL]
    targets(
        ("Within 0.7 point of the paper", right, 95.42, abs(right - 95.42) <= 0.7),
        ("1,200 to 2,100 neurons", round(size), None, 1200 <= size <= 2100),
        speed_up("Fit in half the time of one SVC", fitting, medians[BEST_SVC][2], 2),
        ("Peak memory under 500 MB", round(peak), None, peak < 500),
    )


if __name__ == "__main__":
    harness.run(__doc__, [letter], splits={"type": int, "default": 5})
