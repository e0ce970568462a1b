"""What one pass over a partitioned table asks of each partition, and how the answers add up.

Each row is drawn by its own chance, from a generator seeded by its partition. So samples merge by
joining, and nothing depends on where or when a partition is read.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels.hinge import add_pull
from evergrow.kernels.tiles import TILE, fill_responses
from evergrow.learners.base import Rows
from evergrow.learners.growing.metric import Metric
from evergrow.learners.growing.projection import Basis, aligned, gram_of, margins_of, targets_of
from evergrow.learners.growing.reserve import Reserve
from evergrow.learners.threads import one_blas_thread

CHUNK = 16_384  # rows whose pull is summed in float32; the chunks' are added in float64
CACHED = 2**18  # responses held at a time, so that they stay in the processor's cache
GRAM_BLOCK = 2048  # rows


class _Scanner(Basis):
    def blocks(self, Z: Singles, step: int) -> Iterator[tuple[slice, Singles]]:
        """The padded responses of `step` rows at a time, all in one buffer.

        Dask's workers hand freed memory straight back, and faulting it in again doubles the time.
        """
        buffer = aligned(min(step, len(Z)), len(self._sharpness))
        for start in range(0, len(Z), step):
            rows, H = slice(start, start + step), buffer[: len(Z) - start]
            fill_responses(Z[rows], self._tiles, self._sharpness, H)
            H[:, self.size - 1] = 1
            yield rows, H


@dataclass(frozen=True)
class Surface:
    """A projected layer on its own."""

    metric: Metric
    sharpness: float
    centres: Floats  # raw rows
    classes: Ints
    weights: Singles  # (classes, neurons + 1), the bias last

    @cached_property
    def basis(self) -> _Scanner:
        return _Scanner(self.metric.embed(self.centres), self.sharpness)

    def with_neurons(self, rows: Reserve) -> Self:
        """The same outputs, from more neurons."""
        silent = np.zeros((len(self.weights), len(rows)), np.float32)
        return replace(
            self,
            centres=np.concatenate([self.centres, rows.rows]),
            classes=np.concatenate([self.classes, rows.labels]),
            weights=np.hstack([self.weights[:, :-1], silent, self.weights[:, -1:]]),
        )

    def blocks(self, X: Floats) -> Iterator[tuple[slice, Singles, Singles]]:
        """A few rows at a time: their responses, until the next, and outputs as (classes, rows)."""
        Z, size = self.metric.embed(X), self.basis.size
        step = max(CACHED // size, 64)
        for rows, H in self.basis.blocks(Z, step):
            yield rows, H, self.weights @ H[:, :size].T

    def outputs(self, X: Floats) -> Singles:
        """Shape (classes, rows)."""
        outputs = np.empty((len(self.weights), len(X)), np.float32)
        for rows, _, block in self.blocks(X):
            outputs[:, rows] = block
        return outputs

    def margins(self, rows: Reserve) -> Singles:
        return margins_of(self.outputs(rows.rows).T, rows.labels)[0]

    def gram(self, X: Floats, weights: Singles) -> Singles:
        return gram_of(self.basis.responses(self.metric.embed(X)), weights)


@dataclass(frozen=True)
class Lottery:
    """Draws each row with a chance of its class's rate times a power of its hardness."""

    rates: Floats
    power: int = 0

    def chances(self, rows: Reserve) -> Floats:
        return np.minimum(self.rates[rows.labels] * rows.hardness() ** self.power, 1)

    def drawn(self, rows: Reserve, luck: Floats) -> Reserve:
        """The winners, each weighing as many rows as it stands for. `luck` is uniform in [0, 1)."""
        chances = self.chances(rows)
        won = np.flatnonzero(luck < chances)
        winners = rows.take(won)
        winners.weights /= chances[won]
        return winners


@dataclass(frozen=True)
class Sums:
    """The answer of some partitions. Its size does not depend on how many rows they have."""

    samples: dict[str, Reserve] = field(default_factory=dict)
    pull: Floats | float = 0.0  # (classes, neurons + 1): minus half the hinge error's gradient
    gram: Singles | float = 0.0  # the lower triangle of H'SH, but for the sample called "gram"

    def __add__(self, other: "Sums") -> "Sums":
        if not (self.samples and other.samples):
            return self if self.samples else other
        samples = {name: rows.joined(other.samples[name]) for name, rows in self.samples.items()}
        return Sums(samples, self.pull + other.pull, self.gram + other.gram)


@dataclass(frozen=True)
class Pass:
    """Draws a sample by each lottery, under the margins of `surface` if there is one.

    With a lottery called "gram", it also sums the projection's matrices: the pull over every row,
    and the Gram matrix, which only has to point the way, over that lottery's winners.
    """

    seed: int
    number: int
    lotteries: dict[str, Lottery]
    holding: Lottery  # the same rows in every pass; only the first returns them, as "held"
    class_weights: Singles
    surface: Surface | None = None

    @one_blas_thread()
    def __call__(self, partition: int, table: Rows) -> Sums:
        holding = np.random.default_rng([self.seed, partition, 0])
        drawing = np.random.default_rng([self.seed, partition, 1 + self.number])
        total = Sums()
        for X, y, _ in table:
            for start in range(0, len(y), CHUNK):
                rows = Reserve.of(X[start : start + CHUNK], y[start : start + CHUNK], 0)
                luck = drawing.random((len(rows), len(self.lotteries)))
                total += self._read(rows, holding.random(len(rows)), luck)
                total = self.folded(total, GRAM_BLOCK)
        return self.merged([total])

    @one_blas_thread()
    def merged(self, parts: Sequence[Sums]) -> Sums:
        """A few rows travel more cheaply than their Gram matrix, so they wait for others."""
        total = sum(parts, Sums())
        return self.folded(total, 1 if np.ndim(total.gram) else GRAM_BLOCK // 4)

    def folded(self, sums: Sums, least: int = 1) -> Sums:
        """With the rows drawn for the Gram matrix added to it, if there are at least so many."""
        rows = sums.samples.get("gram")
        if rows is None or self.surface is None or len(rows) < least:
            return sums
        shares = rows.weights * self.class_weights[rows.labels] * rows.hardness()
        gram = sums.gram
        for start in range(0, len(rows), GRAM_BLOCK):
            at = slice(start, start + GRAM_BLOCK)
            gram = gram + self.surface.gram(rows.rows[at], shares[at])
        return Sums(sums.samples | {"gram": rows.take(np.arange(0))}, sums.pull, gram)

    def _read(self, rows: Reserve, holding: Floats, luck: Floats) -> Sums:
        held = holding < self.holding.chances(rows)
        pull = self._score(rows, self.class_weights[rows.labels] * ~held)
        luck[held] = 1
        samples = {
            name: lottery.drawn(rows, luck[:, i])
            for i, (name, lottery) in enumerate(self.lotteries.items())
        }
        if not self.number:
            samples["held"] = self.holding.drawn(rows, holding)
        return Sums(samples, pull)

    def _score(self, rows: Reserve, weights: Singles) -> Floats | float:
        """Note the rows' margins, and return their pull if it is wanted."""
        if self.surface is None:
            return 0.0
        if "gram" not in self.lotteries:
            rows.margins[:] = self.surface.margins(rows)
            return 0.0
        n_classes, size = self.surface.weights.shape
        pull = aligned(n_classes, -(-size // TILE) * TILE)
        pull[:] = 0
        outputs = np.empty((n_classes, len(rows)), np.float32)
        for at, H, block in self.surface.blocks(rows.rows):
            outputs[:, at] = block
            add_pull(H, block, targets_of(rows.labels[at], n_classes), weights[at], pull)
        rows.margins[:] = margins_of(outputs.T, rows.labels)[0]
        return pull[:, :size].astype(np.float64)
