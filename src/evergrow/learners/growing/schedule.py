"""Which rows are fitted again, and when. All goes by row counts, never by the end of a call."""

from dataclasses import dataclass, field, replace

import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.kernels.online import Patience
from evergrow.learners.growing.fitting import Fit, Orders
from evergrow.learners.growing.gaussians.recipes import Recipe

GROWTH = 0.6  # the share by which a window grows between fits
NUMBER_GROWTH = 1.5  # in a regression, whose steps do more, and lose more by starting again
SMALL = 256  # rows; a smaller window doubles
LONGEST_INTERVAL = 32_768  # rows between fits
FIRST_FIT = 24  # rows of the recent window, and of any that is searched for a recipe
SEARCH_GROWTH = 2  # how a window's rows multiply between searches
MANY_SEARCHED = 512  # rows, from which the recipe changes little, and that factor is squared
RECENT_ROWS = 1000  # in the recent window, while it slides
RECENT_INTERVAL = 600  # rows between its fits
LATE_INTERVAL = 300  # in any case, where labels are late: steps then help little between fits
ACCIDENT = 200, 600  # rows that may well be one, and rows that are surely none
BACKOFF = 3  # how that interval grows each time that the window has no say
# A new or young class brings the long window's fit forward. Such fits may come in a burst, but
# on average they leave a gap: a share of the rows, or so many.
BURST, GAP, LONGEST_GAP = 4, 1 / 16, 256
SETTLE_GROWTH = 0.1  # the share of new rows that makes settling worth a thorough fit
QUICK_TO_SETTLE = 10_000  # rows, under which it always is


@dataclass(frozen=True)
class Window:
    """The rows from `start` on."""

    start: int = 0
    due: int = 1
    searched: int = 0  # how many rows it had at the last search for a recipe
    recipe: Recipe = field(default_factory=Recipe)

    def orders(self, now: int, units: str, thorough: bool) -> Orders:
        growth = SEARCH_GROWTH ** (1 + (self.searched >= MANY_SEARCHED))
        search = thorough or now - self.start >= max(growth * self.searched, FIRST_FIT)
        return Orders(units, self.recipe, search)

    def after(self, now: int, orders: Orders, fit: Fit, regression: bool = False) -> Window:
        searched = now - self.start if orders.search else self.searched
        return replace(self.postponed(now, regression), searched=searched, recipe=fit.recipe)

    def postponed(self, now: int, regression: bool) -> Window:
        """Its layers know the rows up to now."""
        rows, growth = now - self.start, NUMBER_GROWTH if regression else GROWTH
        interval = rows if rows < SMALL else min(int(growth * rows), LONGEST_INTERVAL)
        return replace(self, due=now + max(interval, 1))


@dataclass(eq=False)
class Schedule:
    """The long window has every row. The recent one slides, or grows from a change."""

    long: Window = field(default_factory=Window)
    recent: Window = field(default_factory=lambda: Window(due=2 * RECENT_ROWS))
    anchored: bool = False  # whether the recent window starts at a change
    interval: int = RECENT_INTERVAL  # of the recent window, while it slides
    fitted_counts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # by class
    unlearned: Floats = field(default_factory=lambda: np.zeros(1))
    earliest: int = 0  # the row count from which a fit may be brought forward
    settled: int = 0  # the row count at the last thorough fit

    def patience(self) -> Patience:
        return Patience(self.fitted_counts, self.unlearned, self.earliest)

    def add_class(self, now: int) -> None:
        self.fitted_counts, self.settled = np.append(self.fitted_counts, 0), 0
        self.bring_forward(max(now + 1, self.earliest), now)

    def bring_forward(self, due: int, now: int) -> None:
        if due < self.long.due:
            gap = min(int(GAP * now), LONGEST_GAP)
            self.long = replace(self.long, due=due)
            self.earliest = max(self.earliest, due - (BURST - 1) * gap) + gap

    def fit_long_at(self, due: int) -> None:
        self.long = replace(self.long, due=due)

    def trust_in_recent(self, now: int) -> float:
        """From 0 to 1, as the rows since a change become too many for an accident."""
        return float(np.interp(now - self.recent.start, ACCIDENT, (0, 1)))

    def fit_recent_if_anchored(self, due: int) -> None:
        if self.anchored:
            self.recent = replace(self.recent, due=due)

    def anchor(self, start: int, now: int, new_columns: bool, regression: bool = False) -> None:
        """On the same columns, the recipe so far is better than one from a few rows."""
        searched = 0 if new_columns else SMALL
        recipe = (self.recent if self.anchored else self.long).recipe
        first = ACCIDENT[0] if regression and not new_columns else FIRST_FIT
        self.recent = Window(start, max(start + first, now), searched, recipe)
        self.anchored, self.interval = True, RECENT_INTERVAL

    def advance_recent(self, now: int, has_say: bool, late_labels: bool) -> None:
        """Before its fit. A window that began at a change grows for as long as it has a say."""
        self.anchored &= has_say or now - self.recent.start <= RECENT_ROWS
        if not self.anchored:
            waning = min(BACKOFF * self.interval, LONGEST_INTERVAL)
            self.interval = LATE_INTERVAL if late_labels else RECENT_INTERVAL if has_say else waning
            start, recipe = max(now - RECENT_ROWS, 0), self.long.recipe
            self.recent = replace(self.recent, start=start, searched=RECENT_ROWS, recipe=recipe)

    def note_long(self, window: Window, class_counts: Ints) -> None:
        self.long, self.fitted_counts, self.unlearned[0] = window, class_counts.copy(), 0

    def note_recent(self, window: Window, now: int) -> None:
        self.recent = window if self.anchored else replace(window, due=now + self.interval)

    def worth_settling(self, now: int) -> bool:
        new = now - self.settled
        return new > 0 and (now < QUICK_TO_SETTLE or new >= SETTLE_GROWTH * self.settled)

    def note_settled(self, now: int) -> None:
        self.settled, self.earliest = now, 0
        if not self.anchored:  # a table's last rows are no more recent than its others
            self.recent = replace(self.recent, due=max(now, RECENT_ROWS) + RECENT_ROWS)
