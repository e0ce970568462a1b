"""Speed of `fit` and `predict` on real tables."""

import numpy as np
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from benchmarks import peers, sets
from benchmarks.everyday import lightgbm_trial, trial
from benchmarks.harness import (
    duration,
    geometric_mean,
    header,
    log_loss,
    row,
    score,
    timed,
    typical_time,
)
from benchmarks.speed.preparing import CORES, use_cores
from evergrow import GrowingRBFClassifier
from studies.data import SMALL_SETS, names_in

PATIENCE = 100  # rounds without a lower loss, after which LightGBM has done its best
LONGEST = 240  # seconds that it may train on a large table
LONG_FIT = 1.0  # seconds


def everyday(options):
    """The everyday tables: time as a share of LightGBM's.

    `predict_proba` is the first call after `fit`, on a pandas frame.
    """
    names, times = names_in("everyday"), []
    for name in names:
        parts = sets.shortened(sets.everyday_split(name), options)
        if not times:
            lightgbm_trial(options, *parts)  # loading it is not timed
        times.append([trial(GrowingRBFClassifier(), *parts), lightgbm_trial(options, *parts)])
    header("Call", "All tables", "LightGBM", "Geometric mean", "Lowest", "Highest")
    for call, (ours, theirs) in zip(("fit", "predict_proba"), np.array(times).T[1:], strict=True):
        shares = ours / theirs
        ends = (f"{shares[i]:.2f} ({names[i]})" for i in (shares.argmin(), shares.argmax()))
        row(
            f"`{call}`", duration(ours.sum()), duration(theirs.sum()), geometric_mean(shares), *ends
        )


def lightgbm_rounds(options, X, X_test, y, y_test):
    """After each round, the log loss on the test rows and the training time so far."""
    import lightgbm

    X, X_test, outputs = peers.numbered(X), peers.numbered(X_test), y.max() + 1
    task = {"objective": "multiclass", "num_class": outputs}
    settings = task if outputs > 2 else {"objective": "binary"}
    # Without a penalty, its loss on several classes may diverge.
    settings |= {"lambda_l2": 1, "num_threads": options.threads, "seed": 0, "verbose": -1}
    booster, seconds = timed(lightgbm.Booster, settings, lightgbm.Dataset(X, y, params=settings))
    scores = np.zeros((len(y_test), outputs))
    while seconds < LONGEST:
        done = booster.current_iteration()
        finished, taken = timed(booster.update)
        if finished:
            return
        added = booster.predict(X_test, done, 1, raw_score=True).reshape(len(y_test), -1)
        scores[:, -added.shape[1] :] += added  # one output is the second class's
        seconds += taken
        yield log_loss(softmax(scores, axis=1), y_test), seconds


def large(options):
    """Large tables, beside LightGBM run to the same log loss.

    The test rows tell LightGBM when to stop, which favours it, and scoring them is not timed.
    """
    header("Table", "Rows", "Log loss", "`fit`", "LightGBM's loss", "Rounds", "Time", "Speed-up")
    for name in sets.LARGE:
        parts = sets.shortened(sets.large_split(name), options)
        ours, best = trial(GrowingRBFClassifier(), *parts), (np.inf, 0, 0.0)
        for rounds, (loss, seconds) in enumerate(lightgbm_rounds(options, *parts), 1):
            best = min(best, (loss, rounds, seconds))
            if loss <= ours.loss or rounds >= best[1] + PATIENCE:
                break
        loss, rounds, taken = best
        outcome = taken / ours.fitting
        if loss > ours.loss:
            outcome = "never gets there" if seconds < LONGEST else f"not there in {LONGEST} s"
        own = f"{ours.loss:.4f}", duration(ours.fitting)
        row(name, len(parts[0]), *own, f"{loss:.4f}", rounds, duration(taken), outcome)


def svc(options):
    """Beside a support vector classifier.

    On letter it is one fit with the best settings. On the small sets it searches for them.
    """
    header("Work", "evergrow", "SVC", "Speed-up", "Accuracy %", "SVC's")

    def measured(peer, X, X_test, y, y_test):
        """Each model's time to fit, time to predict and accuracy."""
        return [
            (
                typical_time(model.fit, X, y),
                typical_time(model.predict, X_test, budget=0.1),
                score(model, X_test, y_test),
            )
            for model in (GrowingRBFClassifier(), peer)
        ]

    def show(work, times, accuracies):
        row(work, *map(duration, times), times[1] / times[0], *accuracies)

    letter = measured(peers.letter_svc(), *sets.shortened(sets.letter_split(), options))
    fitting, predicting, right = np.transpose(letter)
    show("letter, `fit`", fitting, right)
    show("letter, `predict`", predicting, (None, None))
    splits = (sets.small_split(name, seed=0) for name in SMALL_SETS)
    small = np.array([measured(peers.searched_svc(s[0].shape[1]), *s) for s in splits])
    show("The ten small sets, `fit`", small[..., 0].sum(0), small[..., 2].mean(0))


def fitted_on(cores, X, X_test, y, _):
    """The time to fit, and the probabilities of the test rows."""
    use_cores(cores)
    with threadpool_limits(cores):
        model, seconds = timed(GrowingRBFClassifier().fit, X, y)
        return seconds, model.predict_proba(X_test)


def threads(options):
    """One thread and two, on the fits that take over a second."""
    if len(CORES) < 2:
        print("\nThis needs two cores.")
        return
    splits = {name: sets.everyday_split(name) for name in names_in("everyday")}
    splits |= {"letter": sets.letter_split(), sets.LARGE[0]: sets.large_split(sets.LARGE[0])}
    header("Table", "One thread", "Two", "Speed-up", "Same probabilities")
    for name in list(splits)[-2 if options.quick else 0 :]:
        parts = sets.shortened(splits[name], options)
        one, chances = fitted_on(1, *parts)
        if one > LONG_FIT or options.quick:
            two, others = fitted_on(2, *parts)
            same = "yes" if np.array_equal(chances, others) else "no"
            row(name, duration(one), duration(two), one / two, same)
    use_cores(options.threads)
