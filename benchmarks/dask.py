"""Training on a local Dask cluster beside one machine: accuracy, speed-up, memory, a lost worker.

python -m benchmarks.dask
"""

import argparse
import multiprocessing
import os
import resource
import signal
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import dask
import dask.array as da
import numpy as np
from distributed import wait
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from evergrow import GrowingRBFClassifier
from evergrow.dask import connected, fit
from studies.data import read_set

COLUMNS, CLASSES, BLOBS, PARTITIONS = 16, 4, 48, 20
TRAINING_ROWS = {"shuttle": 43_500, "letter": 16_000}


class Run(NamedTuple):
    accuracy: float
    log_loss: float
    neurons: int
    trees: int
    seconds: float
    driver_seconds: float  # of CPU, in the thread that settles and solves
    peak: float  # MB, in the process of the driver and the scheduler
    probabilities: np.ndarray


def generate(rows, seed, only_class=None):
    """Overlapping Gaussian blobs, twelve to a class. The label is the last column."""
    shapes, rng = np.random.default_rng(2024), np.random.default_rng([1, seed])
    centres = 0.8 * shapes.normal(size=(BLOBS, COLUMNS))
    spreads = shapes.uniform(0.5, 1.2, (BLOBS, COLUMNS))
    blob = rng.integers(BLOBS, size=rows)
    if only_class is not None:
        blob += only_class - blob % CLASSES
    return np.c_[centres[blob] + spreads[blob] * rng.normal(size=(rows, COLUMNS)), blob % CLASSES]


def generated(rows, by_class=False):
    size = rows // PARTITIONS
    parts = [
        dask.delayed(generate)(size, i, i * CLASSES // PARTITIONS if by_class else None)
        for i in range(PARTITIONS)
    ]
    return da.concatenate([da.from_delayed(part, (size, COLUMNS + 1), float) for part in parts])


def measured(learn):
    test = generate(200_000, seed=PARTITIONS)
    start, start_cpu = time.perf_counter(), time.thread_time()
    model = learn()
    seconds = time.perf_counter() - start, time.thread_time() - start_cpu
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
    accuracy = 100 * model.score(test[:, :-1], test[:, -1])
    chances = model.predict_proba(test[:, :-1])
    sizes = model.n_neurons_, model.model_.learner.n_trees
    return Run(accuracy, log_loss(test[:, -1], chances), *sizes, *seconds, peak, chances[:999])


def alone(settings, rows):
    table = generated(rows).compute(scheduler="synchronous")
    X, y = np.ascontiguousarray(table[:, :-1]), table[:, -1].astype(int)
    GrowingRBFClassifier().fit(X[:2000], y[:2000])
    return measured(lambda: GrowingRBFClassifier(**settings).fit(X, y))


def on_cluster(settings, rows, workers, by_class=False, kill_after=None):
    with connected("local", workers) as client:

        def learn(table, **parameters):
            return fit(table[:, :-1], table[:, -1].astype(int), client=client, **parameters)

        learn(generated(8000), max_memory=200_000)  # every process loads its kernels
        table = client.persist(generated(rows, by_class))
        with client.as_current():
            wait(table)
        if kill_after:
            victim = min(client.run(os.getpid).values())
            threading.Timer(kill_after, os.kill, [victim, signal.SIGKILL]).start()
        run = measured(lambda: learn(table, **settings))
        if kill_after and run.seconds <= kill_after:
            raise RuntimeError("the fit ended before a worker was killed")
        return run


def real_sets(tables, settings, splits):
    print(
        "| Set | One machine % | Cluster % | Cluster, a class a partition % |\n" + "|---" * 4 + "|"
    )
    with connected("local", 2) as client:
        for name, rows in TRAINING_ROWS.items():
            (X, y), scores = tables[name], []
            for seed in range(splits):
                train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [rows])
                by_class = train[np.argsort(y[train], kind="stable")]
                sizes = tuple(np.unique(y[train], return_counts=True)[1].tolist())
                models = [GrowingRBFClassifier(**settings).fit(X[train], y[train])]
                for order, chunks in ((train, rows // 8), (by_class, sizes)):
                    parts = da.from_array(X[order], chunks=(chunks, -1))
                    models.append(fit(parts, y[order], client=client, **settings))
                scores.append([100 * model.score(X[test], y[test]) for model in models])
            print(f"| {name} | " + " | ".join(f"{s:.2f}" for s in np.mean(scores, 0)) + " |")
    sys.stdout.flush()


def in_new_process(function, *arguments):
    """So that each peak of memory is its own. The driver gets one thread, like a worker."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, threadpool_limits, (1,)) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=5_000_000, help="0 skips the generated rows")
    parser.add_argument("--splits", type=int, default=2, help="0 skips shuttle and letter")
    parser.add_argument("--max-memory", type=int, help="in bytes; the default otherwise")
    parser.add_argument("--brief", action="store_true", help="only one machine and two workers")
    options = parser.parse_args()
    settings = {"max_memory": options.max_memory} if options.max_memory else {}
    if options.splits:
        # Read here: from the other process, a missing table's exit comes without its message.
        tables = {name: read_set(name) for name in TRAINING_ROWS}
        in_new_process(real_sets, tables, settings, options.splits)
    if not (rows := options.rows):
        return

    def show(name, function, *arguments):
        run = in_new_process(function, settings, *arguments)
        times = f"{run.seconds:.1f} | {run.driver_seconds:.1f} | {run.peak:.0f}"
        model = f"{run.accuracy:.2f} | {run.log_loss:.4f} | {run.neurons:,} | {run.trees:,}"
        print(f"| {name} | {model} | {times} |", flush=True)
        return run

    columns = "Accuracy % | Log loss | Neurons | Trees | Fit s | Driver CPU s | Driver peak MB"
    print(f"\n| {rows:,} rows | {columns} |\n" + "|---" * 8 + "|")
    show("one machine, table in memory", alone, rows)
    two = show("two workers", on_cluster, rows, 2)
    if options.brief:
        return
    one = show("one worker", on_cluster, rows, 1)
    show("two workers, a class a partition", on_cluster, rows, 2, True)
    killed = show("two workers, one killed", on_cluster, rows, 2, False, two.seconds / 3)
    show("two workers, a tenth of the rows", on_cluster, rows // 10, 2)
    print(f"\nTwo workers are {one.seconds / two.seconds:.2f} times as fast as one.")
    for name, run in (("one worker", one), ("a worker killed", killed)):
        gap = np.abs(run.probabilities - two.probabilities).max()
        print(f"Largest change in a probability with {name}: {gap:g}")


if __name__ == "__main__":
    main()
