"""What the benchmarks share: options, clocks, fresh processes and Markdown tables."""

import argparse
import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from studies import markdown

THREAD_VARIABLES = "OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS POLARS_MAX_THREADS"
ABSENT = "not installed"
EVERGROW = (sys.executable, "-m", "evergrow")

# A process inherits its parent's peak memory, so a small one starts the command.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


class Options(argparse.Namespace):
    def rows(self, count):
        """The full count, or a small part of it in a quick run."""
        return min(count, max(300, count // 50)) if self.quick else count

    def seeds(self, count):
        return range(1 if self.quick else count)


def run(description, sections, peers=False, prepare=None, threads=None, **more):
    """Parse the command line, and call each chosen section with the options.

    Each of `more` is a further option, as its name and the arguments of `add_argument`.
    """
    named = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(named)} (default: all)")
    threads = threads or os.cpu_count()
    parser.add_argument("--threads", type=int, default=threads, help=f"default: {threads}")
    parser.add_argument("--quick", action="store_true", help="only check that everything runs")
    if peers:
        parser.add_argument("--peers", type=Path, help="a JSON file that keeps the peers' results")
    for name, arguments in more.items():
        parser.add_argument(f"--{name}", **arguments)
    options = parser.parse_args(namespace=Options())
    if unknown := set(options.sections) - set(named):
        parser.error(f"no section {', '.join(sorted(unknown))}; choose from {', '.join(named)}")

    # The variables reach child processes and libraries that are not loaded yet.
    os.environ.update(dict.fromkeys(THREAD_VARIABLES.split(), str(options.threads)))
    sys.stdout.reconfigure(line_buffering=True)
    print(
        f"Threads: {options.threads}." + " A quick run: the figures mean nothing." * options.quick
    )
    with threadpool_limits(options.threads):
        if prepare:
            prepare(options)
        for name in options.sections or named:
            print(f"\n### {named[name].__doc__.splitlines()[0].rstrip('.')}")
            print(f"{name} took {duration(timed(named[name], options)[1])}", file=sys.stderr)


def timed(function, *arguments):
    """The result and the wall time in seconds."""
    start = time.perf_counter()
    result = function(*arguments)
    return result, time.perf_counter() - start


def typical_time(function, *arguments, budget=0.3):
    """The median wall time of as many calls as fit in `budget` seconds, and at least one."""
    times, end = [], time.perf_counter() + budget
    while not times or time.perf_counter() < end:
        times.append(timed(function, *arguments)[1])
    return float(np.median(times))


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


class Finished(NamedTuple):
    seconds: float
    megabytes: float
    notes: str


def command(*words, **variables):
    """Run a command to its end: wall time, peak memory and what it wrote to standard error."""
    done = subprocess.run(
        [sys.executable, "-c", LAUNCHER, *map(str, words)],
        stdin=subprocess.DEVNULL,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"{words} failed: {done.stderr}")
    seconds, kibibytes = map(float, done.stdout.split())
    return Finished(seconds, kibibytes * 1024 / 1e6, done.stderr)


def megabytes(field="VmHWM"):
    """This process's peak memory, or with VmRSS its present memory, on Linux.

    Unlike getrusage, this peak is not inherited from the parent process.
    """
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) * 1024 / 1e6


def accuracy(answers, y):
    """In percent. No answer counts as a wrong one."""
    return 100 * float(np.mean(np.asarray(answers) == y))


def score(model, X, y):
    return accuracy(model.predict(X), y)


def log_loss(chances, y):
    """A chance counts as at least one in a million."""
    return float(-np.mean(np.log(np.maximum(chances[np.arange(len(y)), y], 1e-6))))


def geometric_mean(ratios):
    return float(np.exp(np.mean(np.log(ratios))))


def duration(seconds):
    """Three figures, in the unit that suits."""
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def verdict(met):
    return "met" if met else "**missed**"


def header(*names):
    """Start a table. Its rows are printed as they are measured."""
    print("\n" + markdown.heading(names))


def row(*cells):
    print(markdown.line(cells))


def targets(*rows):
    """A table of (target, ours, peer, whether it is met)."""
    header("Target", "evergrow", "Peer", "Result")
    for *cells, met in rows:
        row(*cells, verdict(met))


def speed_up(target, ours, theirs, factor):
    """A row for `targets` from two times, of which ours should be `factor` times shorter."""
    ratio = theirs / ours
    return target, f"{duration(ours)} ({ratio:.1f}x)", duration(theirs), ratio >= factor
