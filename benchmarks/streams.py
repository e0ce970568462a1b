"""The default classifier on streams, test-then-train, beside the best stream classifiers.

python -m benchmarks.streams [SECTION ...] [--peers FILE] [--only NAME ...]

evergrow gets raw columns, and the peers get columns standardised over the whole stream. The peers
take a long time: `python -m benchmarks.peers FILE` runs them once.
"""

import pickle

import numpy as np

from benchmarks import peers, sets
from benchmarks.harness import (
    ABSENT,
    accuracy,
    duration,
    geometric_mean,
    header,
    in_fresh_process,
    megabytes,
    row,
    run,
    score,
    targets,
    timed,
    verdict,
)
from evergrow import GrowingRBFClassifier, river

CAP = 256 * 1024


def ours_on(X, y):
    return accuracy(GrowingRBFClassifier().test_then_train(X, y), y)


def peer_on(options, peer, X, y, delay=0, first=0):
    result = peers.remembered(options.peers, peer, X, y, delay, first)
    return result.accuracy if result else ABSENT


def last_label(y):
    return accuracy(np.r_[-1, y[:-1]], y)


def fewer_errors(ours, theirs):
    """As a percentage of the peer's errors."""
    return 100 * (ours - theirs) / (100 - theirs)


def ten(options):
    """Ten streams, the first 10,000 rows."""
    others = (peers.AMF, peers.SRP)
    header("Stream", "evergrow %", "Best peer", "Its %", "Fewer errors %", *others, "Last label")
    savings, over_all = [], []
    for name in sets.STREAMS:
        X, y = sets.stream(name, options.rows(sets.STREAM_ROWS))
        ours = ours_on(X, y)
        best, *rest = (peer_on(options, peer, X, y) for peer in (peers.BEST[name], *others))
        saving = None if best == ABSENT else fewer_errors(ours, best)
        row(name, ours, peers.BEST[name], best, saving, *rest, last_label(y))
        if saving is not None:
            savings.append(saving)
        if ABSENT not in (best, *rest):
            over_all.append(fewer_errors(ours, max(best, *rest)))

    for found, rival in (savings, "the best peer"), (over_all, "the best peer, counting SRP"):
        if len(found) < len(sets.STREAMS):
            print(f"\nNo verdict against {rival}: a peer is {ABSENT}.")
            continue
        wins, mean = int(np.count_nonzero(np.array(found) > 0)), np.mean(found)
        targets(
            (f"Ahead of {rival}, on all ten", wins, None, wins == len(found)),
            ("At least 25% fewer errors on average", mean, None, mean >= 25),
        )


def full(options):
    """The streams that have more than 10,000 rows, at full length."""
    header("Stream", "Rows", "evergrow %", f"{peers.AMF} %", "Last label %")
    for name in sets.STREAMS:
        X, y = sets.stream(name)
        if len(y) > sets.STREAM_ROWS:
            X, y = sets.shortened((X, y), options)
            row(name, len(y), ours_on(X, y), peer_on(options, peers.AMF, X, y), last_label(y))


def through_river(X, y, delay):
    """Accuracy and mean confidence in percent, over the rows that came after the first label."""
    model = river.GrowingRBFClassifier(label_delay=delay)
    rows = sets.filled_dicts(X)
    chances = peers.in_turn(model.predict_proba_one, model.learn_one, rows, y.tolist(), delay)
    chances = chances[delay + 1 :]
    right = accuracy([max(each, key=each.get) for each in chances], y[delay + 1 :])
    return right, 100 * float(np.mean([max(each.values()) for each in chances]))


def beside_every_peer(options, delay):
    """Print a row a stream. Returns our errors over the best peer's, and our overconfidence."""
    print("\nErrors in percent. The best peer is the best classifier that ran.")
    rivals = (*peers.PACKAGES, "LightGBM, retrained")
    header("Stream", "evergrow", *rivals, "Last label", "Over the best peer", "Overconfidence")
    ratios, gaps, first = [], [], delay + 1
    for name, X, y in sets.real_streams(options.rows(sets.REAL_ROWS), delay > 0, options.only):
        (ours, confidence), numbers = through_river(X, y, delay), peers.as_numbers(X)
        theirs = [peer_on(options, peer, numbers, y, delay, first) for peer in peers.PACKAGES]
        theirs.append(accuracy(peers.retrained_lightgbm(options, X, y, delay)[first:], y[first:]))
        best = max(right for right in theirs if right != ABSENT)
        ratios.append((100 - ours) / np.float64(100 - best))
        gaps.append(confidence - ours)
        shown = ours, *theirs, accuracy(y[:-first], y[first:])
        errors = (right if right == ABSENT else 100 - right for right in shown)
        row(name, *errors, ratios[-1], gaps[-1])
    return np.array(ratios), np.array(gaps)


def real(options):
    """Real streams through the River adapter, the first 30,000 rows, with labels at once."""
    ratios = beside_every_peer(options, 0)[0]
    mean, wins = geometric_mean(ratios), int(np.count_nonzero(ratios < 1))
    targets(
        ("At most 0.75 of the best peer's errors", mean, None, mean <= 0.75),
        (f"Ahead on all {len(ratios)}", wins, None, wins == len(ratios)),
    )


def late(options):
    """The long ones among the real streams, with each label 500 rows late."""
    ratios, gaps = beside_every_peer(options, sets.DELAY // (10 if options.quick else 1))
    mean, gap = geometric_mean(ratios), np.abs(gaps).mean()
    targets(
        ("At most 0.98 of the best peer's errors", mean, None, mean <= 0.98),
        ("Confidence within 3 points of accuracy, on average", gap, None, gap <= 3),
    )


def drift(options):
    """River's drift generators, 100,000 rows each."""
    header("Generator", "evergrow %", f"{peers.ARF} %")
    scores = []
    for name in sets.GENERATORS:
        X, y = sets.generated(name, options.rows(sets.GENERATOR_ROWS))
        scores.append((ours_on(X, y), peer_on(options, peers.ARF, X, y)))
        row(name, *scores[-1])
    ours, theirs = np.mean(scores, 0)
    targets(("Mean at or above the adaptive random forest", ours, theirs, ours >= theirs))


def cap(options):
    """Segment within 256 KiB, a fifth of the rows held out, 5 splits."""
    results = []
    for seed in options.seeds(5):
        X, X_test, y, y_test = sets.shortened(sets.split("segment", seed), options)
        model = GrowingRBFClassifier(max_memory=CAP)
        largest = max(
            model.partial_fit(X[i : i + 1], y[i : i + 1]).summary()["memory"] for i in range(len(y))
        )
        rows, test_rows = peers.standardised_dicts(X, X_test)
        forest = peers.teach(peers.river_style(peers.ARF), rows, y.tolist())
        theirs = accuracy(list(map(forest.predict_one, test_rows)), y_test)
        results.append((score(model, X_test, y_test), theirs, largest, len(pickle.dumps(forest))))
    ours, theirs = np.mean(results, 0)[:2]
    sizes = np.max(results, 0)[2:]
    targets(
        ("At least 93%", ours, f"{theirs:.2f} ({peers.ARF}, no cap)", ours >= 93),
        (
            "Within the cap after every row",
            *(f"{n / 1024:.0f} KiB" for n in sizes),
            sizes[0] <= CAP,
        ),
    )


def fifths(block_rows):
    """For each fifth of 100 blocks: seconds a row, the process's MB and the model's MB."""
    model, results = GrowingRBFClassifier(), []
    for seed in range(100):
        seconds = timed(model.test_then_train, *sets.clouds(block_rows, seed=seed))[1]
        results.append((seconds / block_rows, megabytes("VmRSS"), model.summary()["memory"] / 1e6))
    parts = np.reshape(results, (5, 20, 3))
    return np.c_[parts[:, :, 0].mean(1), parts[:, :, 1:].max(1)]


def endless(options):
    """Time and memory over 5,000,000 rows of 20 columns."""
    block_rows = options.rows(50_000)
    results = in_fresh_process(fifths, block_rows)
    header("Up to row", "Time a row", "Process MB", "Model MB")
    for fifth, (seconds, *sizes) in enumerate(results, 1):
        row(fifth * 20 * block_rows, duration(seconds), *sizes)
    # The model is still filling during the first fifth.
    slower, larger = results[-1, :2] / results[1, :2]
    header("Target", "Last fifth over second fifth", "Result")
    row("Time a row stays flat (within 20%)", slower, verdict(slower <= 1.2))
    row("Process memory stays flat (within 5%)", larger, verdict(larger <= 1.05))


if __name__ == "__main__":
    only = {"nargs": "+", "metavar": "NAME", "help": "the streams for real and late (default: all)"}
    run(__doc__, [ten, full, real, late, drift, cap, endless], peers=True, only=only)
