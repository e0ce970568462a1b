"""Where the recent window should start: at a rise in mistakes, or at a late column.

A change only proposes that window. Its layers get a say from their answers to later rows.
"""

from dataclasses import dataclass, field

import numpy as np

from evergrow.arrays import Bools, Floats, Ints, Singles
from evergrow.kernels.watching import CALM_UNTIL, MEAN, MEMORY, SEEN, VARIANCE, fresh_run
from evergrow.learners.growing.absences import Columns
from evergrow.learners.growing.reserve import Rows

EVIDENCE = 20.0  # deviations, summed, which a steady stream seldom reaches
EVIDENCE_A_ROW = 0.02  # more, as a share, for each row of delay: late labels cannot use a blip
WARINESS, LATELY = 2.0, 8192  # a factor on it, for each alarm within the last so many rows
PROBATION = 24  # rows that show whether a new column is here to stay
LONGEST_PROBATION = 256
MOST_NOTICED = 48
NEVER = -1
LATE = 64  # rows; a column that begins sooner only has missing cells
FILLED = 0.6  # the share of rows that a late column must fill; other keys come and go
OLD_ENOUGH = 0.75  # a window's layers use a column once this share of its rows came after it began


@dataclass(eq=False)
class Changes:
    """The arrays of `kernels.watching`, and when each column had its first value."""

    watched: Floats = field(default_factory=lambda: np.zeros(5))
    run: Floats = field(default_factory=fresh_run)
    first_values: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    reviewed: int = LATE  # columns that began before this row have been dealt with
    tabled: int = 0  # the first rows, which came as a table
    # The latest rises in mistakes: the row where each began, and where it was noticed.
    noticed: Ints = field(default_factory=lambda: np.zeros((0, 2), np.int64))

    def rise_began(self, now: int) -> int:
        """Where the rise in mistakes began. The watch then starts again."""
        start = int(self.watched[CALM_UNTIL])
        self.watched[:] = 0
        self.noticed = np.vstack([self.noticed[1 - MOST_NOTICED :], (start, now)])
        return start

    def latest(self, since: int) -> int | None:
        """Where the last rise began, if it was noticed after so many rows."""
        later = self.noticed[self.noticed[:, 1] > since, 0]
        return later.item(-1) if len(later) else None

    def pass_over(self, start: int, now: int) -> None:
        """The rows from `start` on were a table after all, in which order means nothing."""
        self.noticed, self.run = self.noticed[self.noticed[:, 1] <= start], fresh_run()
        self.reviewed = max(now, LATE)

    def expect(self, confidences: Singles, now: int) -> None:
        """After a thorough fit, the watch starts from what the rows held back missed."""
        self.watched[:] = 0
        if len(confidences):
            usual = min(len(confidences), MEMORY), 1 - confidences.mean(), confidences.var(), now
            self.watched[[SEEN, MEAN, VARIANCE, CALM_UNTIL]] = usual

    def evidence(self, delay: int | None, now: int) -> tuple[float, int]:
        """What an alarm needs, and up to which row. Errors run in swings, so each raises the bar.

        Late labels need more in any case, and lean on the recent window too much to wait longer.
        """
        ends = self.noticed[:, 1] + LATELY
        ends = ends[(ends > now) & (not delay)]
        needed = EVIDENCE * (1 + EVIDENCE_A_ROW * (delay or 0)) * WARINESS ** len(ends)
        return float(needed), int(ends.min(initial=2**62))

    @property
    def awaits_columns(self) -> bool:
        return bool((self.first_values == NEVER).any())

    def add_columns(self, count: int) -> None:
        self.first_values = np.append(self.first_values, np.full(count, NEVER))

    def note_table(self, X: Floats) -> None:
        """In a table, a column that begins late only has missing cells."""
        waiting = np.flatnonzero(self.first_values == NEVER)
        self.first_values[waiting[~np.isnan(X[:, waiting]).all(axis=0)]] = 0

    def note_new_columns(self, row: Floats, now: int) -> bool:
        begun = (self.first_values == NEVER) & ~np.isnan(row)
        self.first_values[begun] = now
        return bool(begun.any())

    def rows_before_new_column(self, X: Floats) -> int:
        filled = ~np.isnan(X[:, self.first_values == NEVER]).all(axis=1)
        return int(filled.argmax()) if filled.any() else len(X)

    def review_due(self) -> int:
        """When to look at the columns that have begun. Many keys must not bring many looks."""
        began = int(self.first_values.min(where=self.first_values >= self.reviewed, initial=2**62))
        return began + min(max(began // LATE, PROBATION), LONGEST_PROBATION)

    def late_start(self, rows: Rows, now: int) -> int | None:
        """Where the columns not yet dealt with began, if any has been mostly filled since."""
        late = np.flatnonzero(self.first_values >= self.reviewed)
        began, self.reviewed = self.first_values[late], max(now, LATE)
        rows = rows.since(int(began.min(initial=now)))
        possible = len(rows) - rows.arrivals.searchsorted(began)
        steady = (~np.isnan(rows.X[:, late])).sum(axis=0) > FILLED * possible
        self.first_values[late[~steady]] = 0
        return int(began[steady].min()) if steady.any() else None

    def columns(self, categorical: Bools, start: int, now: int) -> Columns:
        """For the window from `start` on."""
        return Columns(categorical, self.usable(start, now), self.tabled * (self.first_values <= 0))

    def usable(self, start: int, now: int) -> Bools:
        """The columns that a window's layers may read."""
        latest = max(now - OLD_ENOUGH * (now - start), LATE - 1)
        return self.first_values <= latest
