"""Speed on streams, where each row is answered and then learned."""

import numpy as np

from benchmarks import peers, sets
from benchmarks.harness import accuracy, duration, geometric_mean, header, row, timed
from evergrow import GrowingRBFClassifier, river
from studies.data import names_in

SHOWN = 3  # of the real streams, those with the longest pauses


def every_stream(options):
    """Each one's name, frame and labels. A set that is in both groups comes once."""
    rows, real = options.rows(sets.REAL_ROWS), names_in("streams")
    for name in sets.STREAMS:
        if name not in real:
            X, y = sets.stream(name, rows)
            yield name, sets.as_frame(X), y
    yield from sets.real_streams(rows)


def streams(options):
    """Test-then-train on up to 30,000 rows, beside River's Mondrian forest on dicts.

    The forest gets standardised numbers and indicators for text, and making those is not timed.
    """
    times = "Frames, a row", "Dicts", "Forest"
    header("Stream", "Rows", *times, "Speed-up, frames", "Dicts", "Errors %", "Forest's")
    speed_ups = []
    for name, X, y in every_stream(options):
        frames = timed(GrowingRBFClassifier().test_then_train, X, y)[1]
        model, rows = river.GrowingRBFClassifier(), sets.filled_dicts(X)
        answers, dicts = timed(peers.one_by_one, model, rows, y.tolist())
        forest = peers.measure(peers.AMF, peers.as_numbers(X), y)
        speed_ups.append(forest.wall_seconds / np.array([frames, dicts]))
        each = (duration(seconds / len(y)) for seconds in (frames, dicts, forest.wall_seconds))
        row(name, len(y), *each, *speed_ups[-1], 100 - accuracy(answers, y), 100 - forest.accuracy)
    for name, summary in ("Geometric mean", geometric_mean), ("Lowest", min):
        row(name, *[None] * 4, *map(summary, np.transpose(speed_ups)), None, None)


def row_times(X, y):
    """The median, the 99.9th percentile and the longest."""
    model = river.GrowingRBFClassifier()

    def step(x, label):
        model.predict_one(x)
        model.learn_one(x, label)

    pairs = zip(sets.filled_dicts(X), y.tolist(), strict=True)
    return np.percentile([timed(step, *pair)[1] for pair in pairs], [50, 99.9, 100])


def pauses(options):
    """The time to answer and learn one dict, on the real streams with the longest pauses."""
    found = [(name, len(y), row_times(X, y)) for name, X, y in every_stream(options)]
    found = sorted(found, key=lambda each: -each[2][-1])[:SHOWN]
    for rows, columns, classes in (150_000, 20, 5), (40_000, 200, 50):
        X, y = sets.clouds(options.rows(rows), columns, classes)
        name = f"generated, {columns} columns, {classes} classes"
        found.append((name, len(y), row_times(sets.as_frame(X), y)))
    header("Stream", "Rows", "Median", "99.9th percentile", "Longest")
    for name, rows, times in found:
        row(name, rows, *map(duration, times))
