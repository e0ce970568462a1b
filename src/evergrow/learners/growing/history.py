"""What the learner did with its rows, and how often it was right, as they came."""

from dataclasses import dataclass, field

import numpy as np

from evergrow.arrays import Ints
from evergrow.kernels import watching

ENTRIES = 128
STRATEGIES = ("deleted", "grown", "updated", "pruned", "reserved")
TALLIES = ("rows", "neurons", "correct", *STRATEGIES)


@dataclass(eq=False)
class History:
    """The arrays of `kernels.watching.Tallies`."""

    counts: Ints = field(default_factory=lambda: np.zeros(len(TALLIES) + 2, np.int64))
    past: Ints = field(default_factory=lambda: np.zeros((ENTRIES, len(TALLIES)), np.int64))

    @property
    def rows(self) -> int:
        return self.counts.item(watching.ROWS)

    @property
    def strategies(self) -> dict[str, int]:
        return {name: self.counts.item(TALLIES.index(name)) for name in STRATEGIES}

    def table(self) -> dict[str, Ints]:
        past = self.past[: self.counts[watching.RECORDED]]
        table = np.vstack([past[past[:, 0] < self.rows], self.counts[: len(TALLIES)]])
        return dict(zip(TALLIES, table.T, strict=True))

    def note_taken(self, rows: int) -> None:
        """Rows of a table, which join the reserve unanswered."""
        self.counts[[watching.ROWS, watching.RESERVED]] += rows

    def begin(self) -> None:
        """Start the record here, after a table."""
        self.past[0], self.counts[watching.RECORDED] = self.counts[: len(TALLIES)], 1

    def restart(self, held: int, neurons: int) -> None:
        """The rows so far were all fitted as a table, and the reserve has so many of them.

        Some may have been streamed first, for a question, and that must leave no trace.
        """
        rows, self.counts[:], self.past[:] = self.rows, 0, 0
        self.note_taken(rows)
        self.note_dropped(rows - held)
        self.note_neurons(neurons)
        self.begin()

    def note_dropped(self, rows: int) -> None:
        """Rows that left the reserve, which are mostly those that took no step."""
        self.counts[watching.DELETED] += rows
        for tally in (watching.RESERVED, watching.UPDATED, watching.GROWN):
            moved = min(rows, self.counts.item(tally))
            self.counts[tally] -= moved
            rows -= moved

    def note_neurons(self, count: int) -> None:
        self.counts[watching.NEURONS] = count

    def note_pruned(self, count: int) -> None:
        self.counts[watching.PRUNED] += count
