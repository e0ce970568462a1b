from types import SimpleNamespace

import numpy as np

from evergrow.learners.growing.gaussians.recipes import Recipe
from evergrow.learners.growing.schedule import (
    BACKOFF,
    BURST,
    FIRST_FIT,
    GROWTH,
    LONGEST_GAP,
    LONGEST_INTERVAL,
    QUICK_TO_SETTLE,
    RECENT_INTERVAL,
    RECENT_ROWS,
    SEARCH_GROWTH,
    SETTLE_GROWTH,
    SMALL,
    Schedule,
    Window,
)

FIT = SimpleNamespace(recipe=Recipe(sharpness=7.0))


def test_fits_and_searches_thin_out_as_a_window_grows():
    window, fits, searches = Window(start=500, due=501), [], []
    while (now := window.due) < 10 * LONGEST_INTERVAL:
        orders = window.orders(now, "auto", thorough=False)
        fits.append(now - 500)
        searches += [now - 500] * orders.search
        window = window.after(now, orders, FIT)
    rows, gaps = np.array(fits[:-1]), np.diff(fits)
    later = np.minimum(GROWTH * rows, LONGEST_INTERVAL).astype(int)
    assert gaps.tolist() == np.where(rows < SMALL, rows, later).tolist()
    small = rows[(rows >= FIRST_FIT) & (rows < SMALL)].tolist()
    assert searches[: len(small)] == small and len(searches) > len(small) + 3
    growths = np.divide(searches[1:], searches[:-1])
    assert min(growths[len(small) - 1 :]) >= SEARCH_GROWTH
    assert window.recipe == FIT.recipe
    assert window.orders(now, "auto", thorough=True).search


def test_new_classes_bring_a_burst_of_fits_and_then_leave_gaps():
    schedule, fits, first = Schedule(long=Window(due=10**9)), [], 10**6
    for now in range(first, first + 4 * LONGEST_GAP):
        if now >= schedule.long.due:
            fits.append(now - first)
            schedule.note_long(Window(due=10**9), schedule.fitted_counts)
        schedule.add_class(now)
    assert fits[:BURST] == list(range(1, BURST + 1))
    assert set(np.diff(fits[BURST:])) == {LONGEST_GAP}


def test_a_fit_is_never_put_off():
    schedule = Schedule(long=Window(due=100))
    schedule.bring_forward(200, 90)
    assert (schedule.long.due, schedule.earliest) == (100, 0)


def test_a_sliding_window_without_a_say_is_fitted_ever_more_seldom():
    schedule, intervals = Schedule(), []
    for has_say in [False] * 12 + [True]:
        now = schedule.recent.due
        schedule.advance_recent(now, has_say, late_labels=False)
        schedule.note_recent(schedule.recent, now)
        assert schedule.recent.start == now - RECENT_ROWS
        intervals.append(schedule.recent.due - now)
    assert intervals[0] == BACKOFF * RECENT_INTERVAL
    assert intervals[-2:] == [LONGEST_INTERVAL, RECENT_INTERVAL]


def test_a_window_from_a_change_grows_while_it_is_young_or_has_a_say():
    schedule = Schedule(long=Window(recipe=FIT.recipe))
    schedule.anchor(100, 101, new_columns=True)
    assert schedule.recent == Window(100, 100 + FIRST_FIT, recipe=FIT.recipe)
    for rows, has_say in (RECENT_ROWS, False), (3 * RECENT_ROWS, True):
        schedule.advance_recent(100 + rows, has_say, late_labels=False)
        assert (schedule.anchored, schedule.recent.start) == (True, 100)
    schedule.advance_recent(100 + 4 * RECENT_ROWS, False, late_labels=False)
    assert (schedule.anchored, schedule.recent.start) == (False, 100 + 3 * RECENT_ROWS)


def test_a_large_model_settles_again_only_for_enough_rows_or_a_new_class():
    schedule, large = Schedule(), 10 * QUICK_TO_SETTLE
    schedule.note_settled(50)
    assert not schedule.worth_settling(50) and schedule.worth_settling(51)
    schedule.note_settled(large)
    assert schedule.recent.due == large + RECENT_ROWS
    enough = large + round(SETTLE_GROWTH * large)
    assert not schedule.worth_settling(enough - 1) and schedule.worth_settling(enough + 1)
    schedule.add_class(large)
    assert schedule.worth_settling(large + 1)
