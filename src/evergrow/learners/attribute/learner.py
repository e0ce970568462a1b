"""The learner: scale, grow the sub-networks, then put a network on top of them."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from evergrow.arrays import Bools, Floats, Ints
from evergrow.errors import InputError
from evergrow.learners.attribute.chain import Table, grow_chain, shrunk
from evergrow.learners.attribute.folds import MIN_ROWS, Fold, calibrate, known_rows, make_folds
from evergrow.learners.attribute.growth import Grower
from evergrow.learners.attribute.inputs import SOFT_LIMIT, extended, limited, read_inputs, without
from evergrow.learners.attribute.network import Network, merged, sigmoid, softmax
from evergrow.learners.attribute.settings import IALSettings
from evergrow.learners.attribute.top import Top, fit_top, without_idle_units
from evergrow.learners.base import Rows, gather
from evergrow.learners.scaled import ScaledLearner
from evergrow.learners.scaling import Scaling
from evergrow.learners.threads import one_blas_thread
from evergrow.ordering import rank_columns

# Rows with new columns may lack a class only if fewer than this many of it were to be expected.
RARE = 5
ENOUGH = 0.8  # of the earlier rows, to train the top network afresh


@dataclass(eq=False, kw_only=True)
class IALLearner(ScaledLearner):
    """`fit` learns a table. After `set_columns` has added columns, `learn` collects rows that
    have them and `settle` grows their sub-networks.
    """

    method: ClassVar[str] = "ial"

    settings: IALSettings = field(default_factory=IALSettings)
    subnetworks: Network | None = None
    top: Network | None = None  # reads the sub-networks' outputs, then the inputs
    sharpness: float = 1.0
    class_rows: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # (n_classes,)
    # The learned columns in the order that they were added. The next three follow that order.
    order: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # (n_learned,)
    errors: Floats = field(default_factory=lambda: np.zeros(0))  # (n_learned,)
    useful: Bools = field(default_factory=lambda: np.zeros(0, np.bool_))  # (n_learned,)
    discriminability: Floats = field(default_factory=lambda: np.zeros(0))  # (n_learned,)
    waiting: list[tuple[Floats, Ints]] = field(init=False, default_factory=list)

    @property
    def n_neurons(self) -> int:
        return sum(network.n_units for network in (self.subnetworks, self.top) if network)

    @property
    def soft_limit(self) -> float:
        return np.inf if self.settings.published else SOFT_LIMIT

    def outputs(self, inputs: Floats) -> Floats:
        assert self.subnetworks is not None
        inputs = limited(inputs, self.soft_limit)
        sums = self.subnetworks(inputs)
        return self.top(np.hstack([sigmoid(sums), inputs])) if self.top else sums

    def probabilities(self, X: Floats) -> Floats:
        return softmax(self.sharpness * self.scores(X))

    def importances(self, owners: Ints) -> Floats:
        """The summed Single Discriminability of each group of columns in `owners`."""
        sums = np.bincount(owners[self.order], self.discriminability, owners.max() + 1)
        return sums.astype(np.float64)

    def summary(self) -> dict[str, Any]:
        return {
            "subnetwork_units": self.subnetworks.n_units if self.subnetworks else 0,
            "top_units": self.top.n_units if self.top else 0,
            "columns_used": len(np.unique(self.scaling.sources)) if self.scaling else 0,
        }

    def fit(self, rows: Rows) -> None:
        self.grow(*gather(self.unweighted(rows)))

    def set_columns(self, categorical: Bools) -> None:
        self.n_columns, self.categorical = len(categorical), categorical.copy()
        self.waiting = [
            (np.pad(X, ((0, 0), (0, self.n_columns - X.shape[1])), constant_values=np.nan), y)
            for X, y in self.waiting
        ]

    def learn(self, X: Floats, y: Ints, weights: Floats | None = None) -> None:
        self.refuse_weights(weights)
        if not 0 < len(self.order) < self.n_columns:
            raise self.unsupported("learn more rows unless they bring new columns")
        if y.max(initial=0) >= self.n_classes:
            raise self.unsupported("learn new classes")
        self.waiting.append((X.copy(), y.copy()))

    def settle(self, keep_copies: bool = False) -> None:
        if not self.waiting:
            return
        (X, y), self.waiting = gather(self.waiting), []
        if len(y) < MIN_ROWS:
            raise InputError(f"new columns need at least {MIN_ROWS} labelled rows, not {len(y)}")
        absent = np.bincount(y, minlength=self.n_classes) == 0
        shares = self.class_rows / self.class_rows.sum()
        if len(y) * shares[absent].sum() >= RARE:
            raise InputError(
                "the rows with new columns lack a common class, which the model would forget; "
                "include rows of every class"
            )
        self.grow(X, y)

    @one_blas_thread()
    def grow(self, X: Floats, y: Ints, folds: list[Fold] | None = None) -> None:
        """Learn the columns that have no sub-network yet. `folds` fix the rows' roles.

        Nothing is changed until the end, so an interrupted call leaves the learner as it was.
        """
        settings, n_old = self.settings, len(self.order)
        counts = np.bincount(y, minlength=self.n_classes)
        rng = np.random.default_rng([settings.random_state, n_old])
        folds = folds or make_folds(y, settings.published, rng)
        scaling = extended(self.scaling, X[known_rows(folds)], self.categorical, settings.published)
        table = self._table(X, y, scaling, folds)
        columns, frozen = np.arange(n_old, self.n_columns), self._frozen_sums(table, counts)
        chain = survey = grow_chain(table, columns, frozen, settings, rng)
        select, top = settings.select_columns, None
        if select is None and survey.early_error < 1 and not (n_old or settings.published):
            top = self._new_top(table, survey.sums, counts, rng)
            select = survey.early_error < top.error
        if select and not survey.useful.all():
            scaling, top = without(scaling, survey.order[~survey.useful]), None
            table = self._table(X, y, scaling, folds)
            chain = grow_chain(table, np.sort(survey.order[survey.useful]), frozen, settings, rng)
        if n_old and not settings.published:
            chain = shrunk(chain, frozen, y)

        subnetworks = chain.network
        if self.subnetworks:
            subnetworks = merged([self.subnetworks.widened(scaling.n_inputs), subnetworks])
        else:
            subnetworks.bias[:] += frozen[0]
        if self.scaling and scaling.n_inputs == self.scaling.n_inputs:
            top = Top(self.top, self.sharpness)
        top = top or self._new_top(table, chain.sums, counts, rng)
        ranking = rank_columns(X[:, n_old:], y, self.categorical[n_old:])
        by_column = ranking.scores[np.argsort(ranking.order)]

        self.scaling, self.subnetworks, self.top = scaling, subnetworks, top.network
        self.sharpness, self.n_classes = top.sharpness, len(counts)
        self.class_rows = np.maximum(self.class_rows, counts) if n_old else counts
        self.order = np.append(self.order, survey.order)
        self.errors = np.append(self.errors, survey.errors)
        self.useful = np.append(self.useful, survey.useful)
        self.discriminability = np.append(self.discriminability, by_column[survey.order - n_old])

    def _table(self, X: Floats, y: Ints, scaling: Scaling, folds: list[Fold]) -> Table:
        inputs = read_inputs(X, scaling, self.soft_limit)
        return Table(X, y, self.categorical, inputs, scaling.sources, folds)

    def _frozen_sums(self, table: Table, counts: Ints) -> Floats:
        """What the new sub-networks add to: the old ones' sums, or at first the classes' odds."""
        if self.subnetworks:
            return self.subnetworks.in_blocks(table.inputs[: len(self.subnetworks.direct)].T)
        odds = np.log((counts + 1) / (len(table.y) - counts + 1))
        return np.tile(0 * odds if self.settings.published else odds, (len(table.y), 1))

    def _new_top(self, table: Table, sums: Floats, counts: Ints, rng: np.random.Generator) -> Top:
        """ILIA2's top network, if there is to be one."""
        settings, y, fold = self.settings, table.y, table.folds[0]
        rows = fold.validation if len(table.folds) == 1 else slice(None)
        if settings.architecture != "ilia2":
            return Top(None, calibrate(sums[rows], y[rows])[1], float(np.mean(sums.argmax(1) != y)))
        features = np.vstack([sigmoid(sums).T.astype(np.float32), table.inputs])
        if settings.published:
            grower = Grower(features, y, np.zeros_like(sums), fold, settings, rng)
            grower.grow(np.arange(len(features)))
            if settings.prune:
                grower.prune()
            grown = grower.network()
            return Top(grown, calibrate(grown.in_blocks(features.T[rows]), y[rows])[1])

        # Fewer rows than the old top learned from may adjust it, but not replace it.
        earlier = self.top
        if earlier:
            n_values = (~np.isnan(table.X[:, : len(self.order)])).sum(0).min()
            if counts.all() and n_values >= ENOUGH * self.class_rows.sum():
                earlier = None
        network, sharpness, error = fit_top(features, y, len(counts), rng, earlier)
        if network and settings.prune:
            network = without_idle_units(network)
        # These rows may be few, or known to the old top, so they do not recalibrate it.
        return Top(network, self.sharpness if earlier else sharpness, error)
