"""The thorough projection that ends `fit` or a file, and taking in a whole table."""

from dataclasses import replace

import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.kernels import monitoring, online
from evergrow.learners.base import Rows
from evergrow.learners.growing import columns, growth, rounds
from evergrow.learners.growing.calibration import Trial
from evergrow.learners.growing.core import NEVER, SAFE_SHARE, Core
from evergrow.learners.growing.projection import margins_of
from evergrow.learners.growing.reserve import Reserve
from evergrow.learners.growing.sampling import repeats
from evergrow.learners.growing.tuning import THOROUGH
from evergrow.learners.state import count_bytes
from evergrow.learners.threads import one_blas_thread

QUICK_TO_SETTLE = 2500  # rows, within the pause that a stream allows
SMALL_TABLE = 1024  # rows, all of which may be neurons
PROJECTED_ONLY = np.array([1.0, 0.0, 0.0])


@one_blas_thread()
def fit(core: Core, rows: Rows) -> None:
    """Take in a table, whose order means nothing, and settle.

    Past the reserve's size, a small network marks the easy rows, and those are thinned most.
    """
    marked_at = 0
    for table, labels, weights in rows:
        start = 0
        while start < len(labels):
            most = core.budget().rows
            # Thinning comes at fixed row counts, so the sizes of the batches do not matter.
            block = max(most, 256)
            stop = start + block - core.monitor.rows % block
            shares = None if weights is None else weights[start:stop]
            _take_in(core, table[start:stop], labels[start:stop], shares, marked_at > 0)
            start, reserve, now = stop, core.stored(), core.monitor.rows
            if len(reserve) <= most or now % block:
                continue
            rng = core.random()
            if now >= 4 * marked_at or core.n_classes > 1.5 * core.times.tuned_classes:
                core.install(*_best_fit(core, reserve, rng, quick=True)[:2])
                marked_at = now
            core.store(reserve.thinned(core.weigh(reserve), most, rng), 0)
    settle(core)
    tally(core)


def tally(core: Core) -> None:
    """Count the strategies of a table that was learned all at once, by where its rows ended up."""
    reserve, counts = core.stored(), core.monitor.counts
    others = reserve.margins[reserve.strengths == 0]
    counts[monitoring.GROWN] = core.n_neurons
    counts[monitoring.UPDATED], counts[monitoring.RESERVED] = (
        np.sum(others < 1),
        np.sum(others >= 1),
    )
    counts[monitoring.DELETED] = core.monitor.rows - core.n_neurons - len(others)
    core.monitor.past[0], counts[monitoring.RECORDED] = counts[: core.monitor.past.shape[1]], 1


@one_blas_thread()
def settle(core: Core) -> None:
    """Fold the local layers into the best projection that the reserve allows, and calibrate it."""
    rng = core.random()
    review_columns(core, rng)
    problem, solution, trial = _best_fit(core, core.stored(core.since), rng)
    if core.older:
        trial = columns.merged(core, trial)
    adopt(core, problem, solution, trial, rng)


def adopt(
    core: Core,
    problem: growth.Problem,
    solution: growth.Solution,
    trial: Trial,
    rng: np.random.Generator,
) -> None:
    """Make a settled solution the network, calibrated by its trial and ready for more rows."""
    core.monitor.calibrate(trial)
    core.monitor.steady(len(trial.y))
    interval = (core.monitor.rows - core.times.cut) // 3 + 1
    core.install(problem, solution, local=min(interval, 256))
    core.plan_ahead(interval, rng)
    core.limits[online.ALLOWED] = 0


def review_columns(core: Core, rng: np.random.Generator) -> bool:
    """Fold in columns that have enough rows by now, or take on new ones. True on a change."""
    if columns.ready_to_fold(core):
        columns.fold(core)
        return True
    start, settings = columns.late_start(core), core.settings
    if start is None:
        return False
    crowded = core.network.size > 0.7 * settings.max_neurons
    crowded |= count_bytes(core.network) > 0.3 * settings.max_memory
    if core.older:  # the sub-network takes these columns too, so the cost stays flat
        core.times.restart = start
    elif settings.max_neurons < 2 or not core.affords(SAFE_SHARE / 3):
        pass  # no room for two networks: to the one, the old rows have missing cells
    elif crowded or len(core.stored()) <= QUICK_TO_SETTLE:
        rebuild_older(core, start, rng)
    else:
        columns.freeze(core, core.monitor.gains, start)
    return True


@one_blas_thread()
def rebuild_older(core: Core, until: int, rng: np.random.Generator) -> None:
    """Freeze a fresh network, on half the budget, for the rows that came before `until`."""
    reserve = core.stored()
    reserve = reserve.take(slice(int(reserve.arrivals.searchsorted(until))))
    core.older = None
    if len(reserve):
        core.install(*_best_fit(core, reserve, rng, share=0.5)[:2])
        columns.freeze(core, PROJECTED_ONLY, until)


def _best_fit(
    core: Core, reserve: Reserve, rng: np.random.Generator, share: float = 1.0, quick: bool = False
) -> tuple[growth.Problem, growth.Solution, Trial]:
    """Tune afresh, then grow and project the best layer that the budget allows."""
    weights = core.weigh(reserve)
    distinct = weights
    if len(reserve) <= THOROUGH.exact:
        distinct = weights * ~repeats(reserve, core.categorical, rng)
    tuner = core.tuner(reserve, distinct, THOROUGH, rng)
    core.recipe = tuner.search(core.recipe)
    core.note_tuning()
    metric = tuner.metric(core.recipe)
    wanted = rounds.SIZES[1] if quick else max(rounds.SIZES[-1], core.n_classes)
    most = min(wanted, core.budget(metric, share).neurons)
    recipe = core.recipe.narrowed(min(len(reserve), most) / tuner.neurons)
    problem = growth.Problem(reserve, weights, metric, recipe, core.n_classes)
    if len(reserve) <= min(most, SMALL_TABLE):
        return problem, growth.project_all(problem, rng), tuner.trial(core.recipe)
    problem, solution, trial = rounds.grow_in_rounds(problem, most, rng)
    core.recipe = replace(core.recipe, ridge=problem.recipe.ridge)
    return problem, solution, trial if len(trial.y) >= 128 else tuner.trial(core.recipe)


def _take_in(core: Core, X: Floats, y: Ints, weights: Floats | None, mark: bool) -> None:
    while core.n_classes <= y.max():
        core.add_class()
    unused = core.first_values == NEVER
    if unused.any():
        core.first_values[unused & ~np.isnan(X).all(axis=0)] = 0
    rows = Reserve.of(X, y, core.monitor.rows)
    if weights is not None:
        rows.weights[:] = weights
    if mark:
        rows.margins[:] = margins_of(core.outputs(X, PROJECTED_ONLY), y)[0]
    core.reserve = core.stored().joined(rows)
    core.monitor.class_counts += np.bincount(y, minlength=core.n_classes)
    core.monitor.counts[[monitoring.ROWS, monitoring.STORED]] += len(y)
