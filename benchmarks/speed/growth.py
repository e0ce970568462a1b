"""How time and memory grow with the table. Each case has a process of its own."""

from benchmarks import sets
from benchmarks.harness import (
    duration,
    header,
    in_fresh_process,
    megabytes,
    row,
    score,
    timed,
    typical_time,
)
from benchmarks.speed.preparing import warm_up
from evergrow import GrowingRBFClassifier

FIRST = {"rows": 10_000, "columns": 20, "categories": 100, "classes": 10}
TEXT_COLUMNS = 4
SPAN = 16  # of the values in a generated column, about
TEST_ROWS = 2000


def table(rows, columns, categories, classes, seed=0):
    """The first few columns are cut into categories."""
    X, y = sets.clouds(rows, columns, classes, seed)
    X[:, :TEXT_COLUMNS] = X[:, :TEXT_COLUMNS] * categories // SPAN % categories
    return sets.as_frame(X).astype(
        dict.fromkeys(sets.column_names(X)[:TEXT_COLUMNS], "category")
    ), y


def costs(shape):
    """The cells of one row. Working memory is the peak above that of the libraries and table."""
    warm_up(300)
    (X, y), (X_test, y_test) = table(**shape), table(**shape | {"rows": TEST_ROWS}, seed=1)
    model, before = GrowingRBFClassifier(), megabytes("VmRSS")
    times = timed(model.fit, X, y)[1], typical_time(model.predict, X_test) / TEST_ROWS
    sizes = model.summary()["memory"] / 1e6, round(megabytes() - before)
    return *map(duration, times), *sizes, score(model, X_test, y_test)


def growth(options):
    """Ten times the rows, columns, categories and classes.

    The categories are those of each of four columns.
    """
    header("Table", "`fit`", "`predict`, a row", "Model MB", "Working MB", "Accuracy %")
    first = FIRST | {"rows": options.rows(FIRST["rows"])}
    row(", ".join(f"{n:,} {name}" for name, n in first.items()), *in_fresh_process(costs, first))
    for name, n in first.items():
        row(f"{10 * n:,} {name}", *in_fresh_process(costs, first | {name: 10 * n}))
