"""How time and memory grow with the table and the model. Each case has a process of its own."""

from benchmarks import sets
from benchmarks.harness import (
    accuracy,
    duration,
    header,
    in_fresh_process,
    megabytes,
    row,
    targets,
    timed,
    typical_time,
)
from benchmarks.speed.warming import warm_up
from evergrow import GrowingRBFClassifier

SOON_FULL = 16 * 2**20  # bytes, whose reserve holds fewer than 100,000 rows of 20 columns


def costs(rows, columns, classes, settings):
    """The cells of one row: memory is the peak above that of the libraries and the table."""
    warm_up(300)
    X, y = sets.clouds(rows, columns, classes)
    X_test, y_test = sets.clouds(min(rows, 1000), columns, classes, seed=1)
    model, before = GrowingRBFClassifier(**settings), megabytes("VmRSS")
    fitting = timed(model.fit, X, y)[1]
    predicting = typical_time(model.predict, X_test) / len(X_test)
    sizes = model.summary()["memory"] / 1e6, round(megabytes() - before)
    right = accuracy(model.predict(X_test), y_test)
    return model.n_neurons_, model.n_trees_, duration(fitting), duration(predicting), *sizes, right


def table_of_costs(options, cases):
    header(
        "Case",
        "Neurons",
        "Trees",
        "`fit`",
        "`predict`, a row",
        "Model MB",
        "Working MB",
        "Accuracy %",
    )
    for name, (rows, columns, classes, settings) in cases.items():
        shape = options.rows(rows), options.rows(columns), min(classes, options.rows(rows) // 10)
        row(name, *in_fresh_process(costs, *shape, settings))


def growth(options):
    """Ten times the rows, columns, classes and neurons."""
    few = {"max_neurons": 200}
    cases = {
        "10,000 rows, 20 columns, 10 classes, 200 neurons at most": (10_000, 20, 10, few),
        "100,000 rows": (100_000, 20, 10, few),
        "200 columns": (10_000, 200, 10, few),
        "100 classes": (10_000, 20, 100, few),
        "100 classes, 2,000 neurons at most": (10_000, 20, 100, {"max_neurons": 2000}),
    }
    table_of_costs(options, cases)


def time_and_peak(blocks, block_rows):
    warm_up(300)
    learn = GrowingRBFClassifier(max_memory=SOON_FULL).partial_fit
    seconds = sum(timed(learn, *sets.clouds(block_rows, seed=seed))[1] for seed in range(blocks))
    return seconds, megabytes()


def limits(options):
    """Very wide, very many classes, and ten times the rows for a model that is full."""
    cases = {
        "100 rows, 100,000 columns": (100, 100_000, 2, {}),
        "10,000 rows, 1,000 classes": (10_000, 20, 1000, {}),
    }
    table_of_costs(options, cases)
    (short, low), (long, high) = (
        in_fresh_process(time_and_peak, blocks, options.rows(20_000)) for blocks in (5, 50)
    )
    times = f"{duration(short)} to {duration(long)}"
    peaks = f"{low:.0f} to {high:.0f} MB"
    targets(
        (
            "From 100,000 to 1,000,000 rows: at most 12 times the time",
            times,
            None,
            long <= 12 * short,
        ),
        ("No more memory (within 5%)", peaks, None, high <= 1.05 * low),
    )
